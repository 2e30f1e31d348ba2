// Package linediff says which lines of a text are new.
package linediff

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Hunk is a run of lines that took the place of others. Line counts from 1, in the new text.
type Hunk struct{ Line, Added, Removed int }

// Hunks compares two texts. Line endings make no difference.
func Hunks(before, after string) (hunks []Hunk) {
	before, after = normal(before), normal(after)
	line, offset := 1, 0
	for _, edit := range udiff.Lines(before, after) {
		line += strings.Count(before[offset:edit.Start], "\n")
		h := Hunk{line, strings.Count(edit.New, "\n"), strings.Count(before[edit.Start:edit.End], "\n")}
		if last := len(hunks) - 1; last >= 0 && edit.Start == offset {
			hunks[last].Added, hunks[last].Removed = hunks[last].Added+h.Added, hunks[last].Removed+h.Removed
		} else {
			hunks = append(hunks, h)
		}
		line, offset = line+h.Added, edit.End
	}
	return hunks
}

func normal(text string) string {
	if text = strings.ReplaceAll(text, "\r\n", "\n"); text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return text
}

// Origin gives the number that a line had before, or 0 if it is new.
func Origin(hunks []Hunk, line int) int {
	shift := 0
	for _, h := range hunks {
		switch {
		case line < h.Line:
		case line < h.Line+h.Added:
			return 0
		default:
			shift += h.Removed - h.Added
		}
	}
	return line + shift
}
