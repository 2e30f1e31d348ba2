package jinja

import (
	"slices"
	"strings"
	"unicode"

	"github.com/saltern/saltern/compiler/internal/value"
)

func isWrapSpace(r rune) bool { return strings.ContainsRune(" \t\n\v\f\r", r) }

// breaksBefore reports whether a word may break before word[i]: after a hyphen
// between letters, or around a dash written as two hyphens.
func breaksBefore(word []rune, i int) bool {
	at := func(j int) rune {
		if j < 0 || j >= len(word) {
			return ' '
		}
		return word[j]
	}
	letter := func(j int) bool { return at(j) == '_' || unicode.IsLetter(at(j)) }
	wordy := func(j int) bool { return letter(j) || unicode.IsDigit(at(j)) }
	if at(i-1) == '-' && letter(i-2) && (letter(i-3) || (at(i-3) == '-' && letter(i-4))) &&
		letter(i) && (letter(i+1) || (at(i+1) == '-' && letter(i+2))) {
		return true
	}
	if (at(i-1) == '-') == (at(i) == '-') {
		return false
	}
	start, end := i, i
	for at(start-1) == '-' {
		start--
	}
	for at(end) == '-' {
		end++
	}
	return end-start >= 2 && wordy(end) && (wordy(start-1) || strings.ContainsRune(`!"'&.,?`, at(start-1)))
}

func wrapChunks(text []rune, hyphens bool) (chunks [][]rune) {
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isWrapSpace(text[i]) != isWrapSpace(text[i-1]) || (hyphens && breaksBefore(text, i)) {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

// Wrap fills lines of at most width characters, as Python's textwrap does.
func Wrap(text string, width int, breakLong, hyphens bool) (lines []string) {
	if width <= 0 {
		panic(value.Errorf(value.ValueError, "the width to wrap at must be positive"))
	}
	blank := func(chunk []rune) bool {
		return !slices.ContainsFunc(chunk, func(r rune) bool { return !value.IsSpace(r) })
	}
	for chunks := wrapChunks([]rune(text), hyphens); len(chunks) > 0; {
		if len(lines) > 0 && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := width
		for len(chunks) > 0 && len(chunks[0]) <= room {
			line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
		}
		switch {
		case len(chunks) == 0 || len(chunks[0]) <= width:
		case breakLong:
			cut := longWordCut(chunks[0], room, hyphens)
			line, chunks[0] = append(line, chunks[0][:cut]), chunks[0][cut:]
		case len(line) == 0:
			line, chunks = append(line, chunks[0]), chunks[1:]
		}
		if len(line) > 0 && blank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	return lines
}

func longWordCut(word []rune, room int, hyphens bool) int {
	for i := room - 1; hyphens && i > 0; i-- {
		if word[i] == '-' {
			if slices.ContainsFunc(word[:i], func(r rune) bool { return r != '-' }) {
				return i + 1
			}
			break
		}
	}
	return room
}
