package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff"

	"github.com/saltern/saltern/compiler/plan"
)

// Line is a line of a diff. Its Start begins with a sign or a space. Differs is set where a removed line has an
// added one to go with it, and holds the stretch in which they differ.
type Line struct{ Start, Differs, End string }

func (l Line) String() string { return l.Start + l.Differs + l.End }

// GroupLines writes a group's changes. Only text that has not changed is ever left out.
func GroupLines(g plan.Group) (lines []Line) {
	heading := func(format string, args ...any) {
		lines = append(lines, Line{Start: Visible(fmt.Sprintf(format, args...))})
	}
	if g.Before != g.After {
		heading("! the plan goes from %s to %s", g.Before, g.After)
	}
	states := func(sign string, changes []plan.StateChange) {
		for _, s := range changes {
			switch {
			case s.ID == s.Name:
				heading("%s %s %s", sign, s.Function, s.Name)
			case sign == "!":
				// A name that has changed is among the arguments.
				heading("! %s %s (%s)", s.Function, clip(s.Name), s.ID)
			default:
				heading("%s %s %s (%s)", sign, s.Function, s.Name, s.ID)
			}
			lines = append(lines, compared(argumentLines(s.Arguments))...)
		}
	}
	states("+", g.Added)
	states("-", g.Removed)
	states("!", g.Changed)
	for _, move := range g.Moved {
		heading("! %s now runs after %s", cmp.Or(move.State, move.ID), cmp.Or(move.AfterState, move.After, "nothing"))
	}
	for _, f := range g.Files {
		heading("! the file %s", f.Path)
		lines = append(lines, compared(hunkLines(f.Diff, ""))...)
	}
	return wrapped(lines)
}

func argumentLines(arguments []plan.Argument) (lines []string) {
	for _, a := range arguments {
		before, wasText := textIn(a.Before)
		after, isText := textIn(a.After)
		if wasText && isText && strings.Contains(strings.TrimSuffix(before, "\n")+strings.TrimSuffix(after, "\n"), "\n") {
			lines = append(lines, textLines(a, before, after)...)
			continue
		}
		if a.Before != "" {
			lines = append(lines, "-     "+a.Path+": "+a.Before)
		}
		if a.After != "" {
			lines = append(lines, "+     "+a.Path+": "+a.After)
		}
	}
	return lines
}

// textIn decodes a JSON string. An absent value counts as an empty one.
func textIn(encoded string) (text string, isText bool) {
	return text, encoded == "" || (encoded[0] == '"' && json.Unmarshal([]byte(encoded), &text) == nil)
}

// textLines compares an argument of several lines as a file is compared.
func textLines(a plan.Argument, before, after string) []string {
	sign := " "
	if a.Before == "" {
		sign = "+"
	} else if a.After == "" {
		sign = "-"
	}
	// Only a change of the last line break is worth a remark.
	if sign != " " || (!strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n")) {
		before, after = withLineBreak(before), withLineBreak(after)
	}
	unified, _ := udiff.ToUnified("", "", before, udiff.Lines(before, after), 1) // the edits are its own
	lines := hunkLines(unified, "       ")
	// The names of the two sides go, and for a whole text the numbers of its lines too.
	if lines = lines[min(2, len(lines)):]; sign != " " {
		lines = lines[min(1, len(lines)):]
	}
	return append([]string{sign + "     " + a.Path + ":"}, lines...)
}

func withLineBreak(text string) string {
	if text == "" {
		return ""
	}
	return strings.TrimSuffix(text, "\n") + "\n"
}

func hunkLines(hunks, indent string) (lines []string) {
	for line := range strings.Lines(hunks) {
		switch line = strings.TrimSuffix(line, "\n"); {
		case strings.HasPrefix(line, "@"):
			lines = append(lines, line)
		case line != "" && strings.Contains("+- ", line[:1]):
			lines = append(lines, line[:1]+indent+line[1:])
		default:
			lines = append(lines, " "+indent+line)
		}
	}
	return lines
}

// compared sets each removed line against the added one in its place.
func compared(texts []string) []Line {
	lines := make([]Line, len(texts))
	var removed []int
	for i, text := range texts {
		switch lines[i].Start = Visible(strings.TrimSuffix(text, "\r")); {
		case text[0] == '-':
			if i > 0 && texts[i-1][0] != '-' {
				removed = nil
			}
			removed = append(removed, i)
		case text[0] == '+' && len(removed) > 0:
			lines[removed[0]], lines[i] = contrast([]rune(texts[removed[0]]), []rune(text))
			removed = removed[1:]
		case text[0] != '+':
			lines[i].Start, removed = clip(lines[i].Start), nil
		}
	}
	return lines
}

// A stretch that two lines share is shown up to this many characters from each of its ends.
const sharedEnds = 60

func contrast(removed, added []rune) (Line, Line) {
	start, end := 1, 0
	for start < min(len(removed), len(added)) && removed[start] == added[start] {
		start++
	}
	for start+end < min(len(removed), len(added)) && removed[len(removed)-1-end] == added[len(added)-1-end] {
		end++
	}
	shared := func(text []rune) string {
		if len(text) > 2*sharedEnds+20 {
			text = slices.Concat(text[:sharedEnds], []rune(" … "), text[len(text)-sharedEnds:])
		}
		return Visible(strings.TrimSuffix(string(text), "\r"))
	}
	was, is := string(removed[start:len(removed)-end]), string(added[start:len(added)-end])
	if slices.Equal(strings.Fields(string(removed[1:])), strings.Fields(string(added[1:]))) {
		was, is = blanks.Replace(was), blanks.Replace(is)
	}
	rest := shared(added[len(added)-end:])
	return Line{shared(removed[:start]), Visible(was), rest}, Line{shared(added[:start]), Visible(is), rest}
}

// blanks shows a change that is one of white space alone.
var blanks = strings.NewReplacer(" ", "·", "\t", "→")

// Visible is Printable for text in which one invisible character may be the whole change. Tabs stay.
func Visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		switch {
		case r == '\t' || unicode.IsPrint(r):
			out.WriteRune(r)
		case r < ' ':
			out.WriteRune('␀' + r)
		default:
			fmt.Fprintf(&out, "<%U>", r)
		}
	}
	return out.String()
}

// A longer line goes on in the next, so that a comment or a page can end within it.
const maxLineLength = 1000

func wrapped(lines []Line) (short []Line) {
	for _, l := range lines {
		text := []rune(l.String())
		if len(text) <= maxLineLength {
			short = append(short, l)
			continue
		}
		start := string(text[0])
		for piece := range slices.Chunk(text[1:], maxLineLength) {
			short, start = append(short, Line{Start: start + string(piece)}), string(text[0])+" ↪"
		}
	}
	return short
}
