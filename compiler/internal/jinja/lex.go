package jinja

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

type tokenKind uint8

const (
	endOfFile tokenKind = iota
	textToken
	printStart
	blockStart
	tagEnd
	nameToken
	stringToken
	numberToken
	operatorToken
)

type token struct {
	text string
	at   int32
	kind tokenKind
}

// maxNesting bounds brackets and blocks. Python's own stack gives out near 70 brackets.
const maxNesting = 200

// scanners lends out their buffers, which are several times the size of a template.
var scanners = sync.Pool{New: func() any { return new(scanner) }}

// lex cuts a template into tokens. gonja finds them in the masked tags; their text is taken from the real source.
// The result is valid until the scanner's next use.
func (s *scanner) lex(file *source.File, syntax Syntax) []token {
	*s = scanner{Syntax: syntax, file: file, text: file.Text, pieces: s.pieces[:0], masked: s.masked[:0], maskEnds: s.maskEnds[:0], lengths: s.lengths[:0], tokens: s.tokens[:0]}
	if !syntax.KeepTrailingNewline {
		s.text = strings.TrimSuffix(s.text, "\n")
	}
	s.run()
	shapes := shapesOf(s.masked, s.maskEnds)
	count := 1 + len(s.pieces) + len(shapes)
	for _, shape := range shapes {
		count += len(shape)
	}
	all := slices.Grow(s.tokens, count)
	for _, p := range s.pieces {
		if p.kind == textPiece {
			all = append(all, token{s.text[p.start:p.end], int32(p.start), textToken})
			continue
		}
		opening := blockStart
		if p.kind == printPiece {
			opening = printStart
		}
		all = append(all, token{s.text[p.open:p.start], int32(p.open), opening})
		s.at = p.start
		for _, t := range shapes[0] {
			all = append(all, s.cut(t, p.end))
		}
		all, shapes = append(all, token{"", int32(p.end), tagEnd}), shapes[1:]
	}
	all = append(all, token{at: int32(len(s.text))})
	s.tokens = all
	return all
}

func (s *scanner) cut(t shapeToken, limit int) token {
	s.skipSpace()
	size := int(t.size)
	if t.kind != operatorToken && s.standIns < len(s.lengths) {
		size = int(s.lengths[s.standIns])
		s.standIns++
	}
	if t.kind == endOfFile || s.at+size > limit {
		panic(s.fail(s.at, "this tag cannot be read"))
	}
	s.at += size
	return token{s.text[s.at-size : s.at], int32(s.at - size), t.kind}
}

// tag masks one tag. gonja reads newlines, escapes, some numbers and some words
// differently from Jinja, so each string, number and word becomes a harmless stand-in.
func (s *scanner) tag(kind pieceKind, open int) {
	start := s.at
	brackets := make([]int, 0, 8)
	s.masked = append(s.masked, "{{ "...)
	for {
		end := s.at
		if len(brackets) == 0 && s.acceptTagEnd(kind) {
			s.pieces = append(s.pieces, piece{kind, open, start, end})
			s.masked = append(s.masked, " }}"...)
			s.maskEnds = append(s.maskEnds, len(s.masked))
			return
		}
		r, size := utf8.DecodeRuneInString(s.text[s.at:])
		switch {
		case size == 0 && len(brackets) > 0:
			last := brackets[len(brackets)-1]
			panic(s.fail(last, "%q is never closed", s.text[last]))
		case size == 0:
			panic(s.fail(open, "the tag %s is never closed", s.text[open:start]))
		case value.IsSpace(r):
			s.skipSpace()
			s.maskSpace()
		case r == '"' || r == '\'':
			s.mask(`"x"`, s.stringLength())
		case r >= '0' && r <= '9':
			s.mask("1 ", numberLength(s.text[s.at:], s.text[s.at-1] == '.'))
		case isWordRune(r):
			s.mask("x", len(s.text)-s.at-len(strings.TrimLeftFunc(s.text[s.at:], isWordRune)))
		case r == '{' && (strings.HasPrefix(s.text[s.at:], "{%") || strings.HasPrefix(s.text[s.at:], "{{ ")):
			panic(s.nestedTag(open, start))
		default:
			brackets = s.operator(r, brackets)
		}
	}
}

// nestedTag explains a tag that opens within another, which is never valid.
func (s *scanner) nestedTag(open, start int) *value.Error {
	if s.text[s.at+1] == '{' && !strings.Contains(s.text[start:s.at], "\n") {
		return s.fail(s.at, "{{ stands within another tag").WithHint("write the expression without the inner braces, and join texts with ~")
	}
	return s.fail(open, "the tag %s is not closed before the next one opens", s.text[open:start]).WithHint("check that it ends as it began, and that its brackets pair up")
}

func isWordRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || (r > 0x7f && unicode.IsMark(r))
}

// maskSpace keeps a space only where the tokens around it could run together. Tags that are spaced differently then share a shape.
func (s *scanner) maskSpace() {
	last := s.masked[len(s.masked)-1]
	next, _ := utf8.DecodeRuneInString(s.text[s.at:])
	if last != ' ' && (last == 'x' || last == '"') == (next == '"' || next == '\'' || isWordRune(next)) {
		s.masked = append(s.masked, ' ')
	}
}

func (s *scanner) mask(with string, length int) {
	s.masked, s.lengths = append(s.masked, with...), append(s.lengths, int32(length))
	s.at += length
}

func (s *scanner) operator(r rune, brackets []int) []int {
	closes := strings.IndexRune(")]}", r)
	switch {
	case strings.ContainsRune("([{", r):
		if brackets = append(brackets, s.at); len(brackets) > maxNesting {
			panic(s.fail(s.at, "brackets nest deeper than the limit of %d", maxNesting))
		}
	case closes >= 0 && len(brackets) == 0:
		panic(s.fail(s.at, "unexpected %q", r).WithHint("check that the tag ends as it began, and that its brackets pair up"))
	case closes >= 0:
		last := brackets[len(brackets)-1]
		if s.text[last] != "([{"[closes] {
			panic(s.fail(s.at, "unexpected %q while %q is still open", r, s.text[last]))
		}
		brackets = brackets[:len(brackets)-1]
	case r == '#':
		panic(s.fail(s.at, "unexpected character '#' in a tag, within which Jinja has no comments").
			WithHint("write the comment outside the tag, as " + s.CommentStart + " comment " + s.CommentEnd))
	case !strings.ContainsRune("+-*/%~<>=.:|,", r) && !strings.HasPrefix(s.text[s.at:], "!="):
		panic(s.fail(s.at, "unexpected character %q in a tag", r))
	}
	s.masked = append(s.masked, byte(r))
	if r == '+' || r == '-' {
		s.masked = append(s.masked, ' ')
	}
	s.at++
	return brackets
}

func (s *scanner) stringLength() int {
	for i := s.at + 1; i < len(s.text); i++ {
		switch s.text[i] {
		case '\\':
			i++
		case s.text[s.at]:
			return i + 1 - s.at
		}
	}
	panic(s.fail(s.at, "the string is never closed"))
}

// digitRun measures digits with single underscores between them.
func digitRun(text, digits string) int {
	n := 0
	for i := 0; i < len(text); i++ {
		if strings.IndexByte(digits, text[i]) >= 0 {
			n = i + 1
		} else if text[i] != '_' || n == 0 || n != i {
			break
		}
	}
	return n
}

// numberLength measures the number that text starts with. After a dot, as in
// pair.0.1, it cannot be a float.
func numberLength(text string, afterDot bool) int {
	const decimal = "0123456789"
	whole := digitRun(text, decimal)
	end := whole
	if strings.HasPrefix(text[end:], ".") && digitRun(text[end+1:], decimal) > 0 {
		end += 1 + digitRun(text[end+1:], decimal)
	}
	if exponent := end + 1; exponent < len(text) && text[end]|0x20 == 'e' {
		if text[exponent] == '+' || text[exponent] == '-' {
			exponent++
		}
		if n := digitRun(text[exponent:], decimal); n > 0 {
			end = exponent + n
		}
	}
	switch {
	case end > whole && !afterDot:
		return end
	case text[0] != '0':
		return whole
	}
	if len(text) > 2 {
		if base := strings.IndexByte("box", text[1]|0x20); base >= 0 {
			digits := strings.TrimPrefix(text[2:], "_")
			if n := digitRun(digits, [...]string{"01", "01234567", decimal + "abcdefABCDEF"}[base]); n > 0 {
				return len(text) - len(digits) + n
			}
		}
	}
	return digitRun(text, "0")
}

// unquote decodes a string literal's escapes as Python does.
func unquote(literal string) (string, bool) {
	rest := literal[1 : len(literal)-1]
	if !strings.Contains(rest, `\`) {
		return rest, true
	}
	var out bytes.Buffer
	for {
		before, after, found := strings.Cut(rest, `\`)
		if out.WriteString(before); !found {
			return out.String(), true
		}
		c := after[0]
		rest = after[1:]
		octal := min(len(after)-len(strings.TrimLeft(after, "01234567")), 3)
		switch simple, hex := strings.IndexByte(`abfnrtv\'"`, c), strings.IndexByte("xuU", c); {
		case simple >= 0:
			out.WriteByte("\a\b\f\n\r\t\v\\'\""[simple])
		case hex >= 0:
			size := 2 << hex
			code, err := strconv.ParseUint(rest[:min(size, len(rest))], 16, 32)
			if err != nil || len(rest) < size || code > unicode.MaxRune {
				return "", false
			}
			out.WriteRune(rune(code))
			rest = rest[size:]
		case octal > 0:
			code, _ := strconv.ParseUint(after[:octal], 8, 32)
			out.WriteRune(rune(code))
			rest = after[octal:]
		case c == 'N':
			return "", false
		case c != '\n':
			out.WriteByte('\\')
			rest = after
		}
	}
}
