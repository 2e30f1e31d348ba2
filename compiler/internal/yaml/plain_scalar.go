package yaml

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// box returns text as a value that does not keep the document alive.
func (r *plainReader) box(text string) Value {
	if len(text) == 0 || len(text) > 48 {
		return strings.Clone(text)
	}
	hash := uint(len(text))*131 + uint(text[0])*31 + uint(text[len(text)-1])*17 + uint(text[len(text)/2])*7
	slot := &r.known[hash%uint(len(r.known))]
	if known, ok := (*slot).(string); !ok || known != text {
		*slot = strings.Clone(text)
	}
	return *slot
}

// words passes the part of an unquoted scalar that is on this line, and returns it.
func (r *plainReader) words(inFlow bool) string {
	text, start, end := r.text, r.at, r.at
scan:
	for i := start; i < len(text); i++ {
		switch text[i] {
		case ' ':
			continue
		case '\n':
			break scan
		case '#':
			if i > 0 && isBlank(text[i-1]) {
				break scan
			}
		case ':':
			if i+1 == len(text) || isBlank(text[i+1]) {
				break scan
			}
			if inFlow && strings.IndexByte(",?[]{}", text[i+1]) >= 0 {
				r.decline()
				return ""
			}
		case ',', '[', ']', '{', '}', '?':
			if inFlow {
				break scan
			}
		}
		end = i + 1
	}
	if r.at = end; end > start && (text[start] == '\t' || text[end-1] == '\t') {
		r.decline()
	}
	return text[start:end]
}

// skipBreaks passes spaces and line breaks, and counts the breaks.
func (r *plainReader) skipBreaks() (breaks int) {
	for r.skipSpaces(); r.peek(0) == '\n'; r.skipSpaces() {
		r.at++
		r.line = r.at
		breaks++
	}
	if breaks > 0 && (r.peek(0) == '\t' || r.atDocumentMarker()) {
		r.decline()
	}
	return breaks
}

// fold writes what a run of line breaks within a scalar stands for.
func fold(out []byte, breaks int) []byte {
	if breaks == 1 {
		return append(out, ' ')
	}
	return append(out, strings.Repeat("\n", max(breaks-1, 0))...)
}

func (r *plainReader) unquoted(parent int, inFlow bool) Value {
	text := r.words(inFlow)
	folded := r.scratch[:0]
	for !r.declined {
		at, line := r.at, r.line
		more, breaks := "", r.skipBreaks()
		if breaks > 0 && (inFlow || r.column() > parent) {
			more = r.words(inFlow)
		}
		if more == "" {
			if !r.declined {
				r.at, r.line = at, line
			}
			break
		}
		if len(folded) == 0 {
			folded = append(folded, text...)
		}
		folded = append(fold(folded, breaks), more...)
	}
	if r.scratch = folded; len(folded) > 0 {
		text = string(folded)
	}
	k := resolve(text)
	if k == stringKind {
		return r.box(text)
	}
	if k == timeKind {
		text = strings.Clone(text)
	}
	v, ok := construct(k, text, r.dialect)
	if !ok || text == "" {
		return r.decline()
	}
	return v
}

func (r *plainReader) quoted(quote byte) Value {
	r.at++
	stops := "'\n"
	if quote == '"' {
		stops = "\"\n\\"
	}
	out := r.scratch[:0]
	for {
		length := strings.IndexAny(r.text[r.at:], stops)
		if length < 0 {
			return r.decline()
		}
		run := r.text[r.at : r.at+length]
		r.at += length
		switch c := r.peek(0); {
		case c == '\n':
			out = fold(append(out, strings.TrimRight(run, " \t")...), r.skipBreaks())
		case c == '\\':
			out = r.escape(append(out, run...))
		case c == '\'' && r.peek(1) == '\'':
			out = append(append(out, run...), '\'')
			r.at += 2
		case len(out) == 0:
			r.at++
			return r.box(run)
		default:
			r.at++
			r.scratch = append(out, run...) //nolint:gocritic // out is the scratch buffer, grown
			return string(r.scratch)
		}
	}
}

func (r *plainReader) escape(out []byte) []byte {
	c := r.peek(1)
	if i := strings.IndexByte(`nrt"\ `, c); i >= 0 {
		r.at += 2
		return append(out, "\n\r\t\"\\ "[i])
	}
	if i := strings.IndexByte("xuU", c); i >= 0 && r.at+2+2<<i <= len(r.text) {
		code, err := strconv.ParseUint(r.text[r.at+2:r.at+2+2<<i], 16, 31)
		if err == nil && utf8.ValidRune(rune(code)) {
			r.at += 2 + 2<<i
			return utf8.AppendRune(out, rune(code))
		}
	}
	r.decline()
	return out
}

// blockScalar reads a scalar that starts with | or >, up to the start of the line after it.
func (r *plainReader) blockScalar(parent int) Value {
	literal := r.peek(0) == '|'
	r.at++
	chomping := r.peek(0)
	if chomping == '-' || chomping == '+' {
		r.at++
	}
	if r.skipSpaces(); r.peek(0) != '\n' {
		return r.decline()
	}
	out := r.scratch[:0]
	indent, breaks, wasIndented := 0, -1, false
	for widest := 0; r.peek(0) == '\n'; r.at = r.lineEnd() {
		r.at++
		r.line = r.at
		breaks++
		for r.peek(0) == ' ' && (indent == 0 || r.at-r.line < indent) {
			r.at++
		}
		column := r.at - r.line
		if r.peek(0) == '\t' && (indent == 0 || column < indent) {
			return r.decline()
		}
		if widest = max(widest, column); r.peek(0) == '\n' {
			continue
		}
		if indent == 0 {
			indent = max(widest, parent+1)
		}
		if column < indent || r.at == len(r.text) {
			break
		}
		indented := r.peek(0) == ' ' || r.peek(0) == '\t'
		if literal || len(out) == 0 || indented || wasIndented {
			out = append(out, strings.Repeat("\n", breaks)...)
		} else {
			out = fold(out, breaks)
		}
		out, breaks, wasIndented = append(out, r.text[r.at:r.lineEnd()]...), 0, indented
	}
	if chomping != '+' {
		if breaks = min(breaks, 1); chomping == '-' || len(out) == 0 {
			breaks = 0
		}
	}
	r.scratch = append(out, strings.Repeat("\n", breaks)...) //nolint:gocritic // out is the scratch buffer, grown
	return string(r.scratch)
}
