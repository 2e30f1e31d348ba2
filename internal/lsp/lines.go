package lsp

import (
	"slices"
	"strings"
	"unicode/utf16"

	"go.lsp.dev/protocol"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/outline"
)

const byteOrderMark = "\ufeff"

// lines turns offsets in a text into the protocol's positions and back. Those count UTF-16 units, and end a line at LF, CRLF or CR.
type lines struct {
	text   string
	starts []int
}

// newLines indexes a text. With hidesMark, a byte order mark is no part of the editor's text.
func newLines(text string, hidesMark bool) *lines {
	l := &lines{text, []int{0}}
	if hidesMark && strings.HasPrefix(text, byteOrderMark) {
		l.starts[0] = len(byteOrderMark)
	}
	for i := range len(text) {
		if text[i] == '\n' || (text[i] == '\r' && !strings.HasPrefix(text[i:], "\r\n")) {
			l.starts = append(l.starts, i+1)
		}
	}
	return l
}

func (l *lines) position(offset int) (p protocol.Position) {
	offset = max(l.starts[0], min(offset, len(l.text)))
	next, _ := slices.BinarySearch(l.starts, offset+1)
	p.Line = uint32(next - 1)
	for _, r := range l.text[l.starts[next-1]:offset] {
		p.Character += uint32(utf16.RuneLen(r))
	}
	return p
}

// offset takes a position beyond the end of its line for that end.
func (l *lines) offset(p protocol.Position) int {
	if int(p.Line) >= len(l.starts) {
		return len(l.text)
	}
	start, units := l.starts[p.Line], uint32(0)
	for i, r := range l.text[start:] {
		if units >= p.Character || r == '\r' || r == '\n' {
			return start + i
		}
		units += uint32(utf16.RuneLen(r))
	}
	return len(l.text)
}

func (l *lines) rangeOf(s outline.Span) protocol.Range {
	return protocol.Range{Start: l.position(s.Start), End: l.position(s.End)}
}

func (l *lines) restOfLine(offset int) string {
	line := l.text[offset:]
	if end := strings.IndexAny(line, "\r\n"); end >= 0 {
		return line[:end]
	}
	return line
}

// subjectAt is what to underline for a diagnostic. That of a requisite is placed at the module, but is about the target.
func (l *lines) subjectAt(offset int, code diag.Code) outline.Span {
	if module, _, found := strings.Cut(l.restOfLine(offset), ": "); found && (code == diag.RequisiteMissing || code == diag.RequisiteIgnored) {
		offset += len(module) + len(": ")
	}
	return l.wordAt(offset)
}

// wordAt is a tag, a quoted text or a word.
func (l *lines) wordAt(offset int) outline.Span {
	line := l.restOfLine(offset)
	for _, pair := range [][2]string{{"{{", "}}"}, {"{%", "%}"}, {"'", "'"}, {`"`, `"`}} {
		if rest, opens := strings.CutPrefix(line, pair[0]); opens && strings.Contains(rest, pair[1]) {
			return outline.Span{Start: offset, End: offset + len(pair[0]) + strings.Index(rest, pair[1]) + len(pair[1])}
		}
	}
	if end := strings.IndexAny(line, " \t,()[]|"); end > 0 && line[:end] != "-" {
		line = line[:end]
	}
	// A word may run into a tag, or end a mapping in braces.
	if !strings.Contains(line, "{") {
		line = strings.TrimRight(line, ":}")
	} else if end := strings.LastIndex(l.restOfLine(offset), "}}"); end >= len(line) {
		line = l.text[offset : offset+end+len("}}")]
	}
	return outline.Span{Start: offset, End: offset + len(line)}
}
