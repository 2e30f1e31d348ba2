package yaml

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

func isBreak(r rune) bool { return r == '\n' || r == '\r' || r == 0x85 || r == 0x2028 || r == 0x2029 }

func (e *emitter) printable(r rune) bool {
	if r < 0x7f {
		return r >= ' ' || r == '\n'
	}
	return !e.ASCII && r >= 0xa0 && r < 0xfffe && r != 0xfeff
}

var wordBytes = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_/.-+=@") {
		table[c] = true
	}
	return table
}()

// isWord reports whether a text needs neither quotes nor folding, wherever it stands.
func isWord(text string) bool {
	for i := range len(text) {
		if !wordBytes[text[i]] {
			return false
		}
	}
	return text != "" && text[0] != '-' && text[0] != '.' && text[0] != '@'
}

// quoting returns the weakest quote that a text needs, or 0 for none.
func (e *emitter) quoting(text string) (quote byte) {
	flow := e.flowDepth > 0
	if text == "" || text[0] == ' ' || text[len(text)-1] == ' ' || strings.HasPrefix(text, "---") || strings.HasPrefix(text, "...") ||
		strings.IndexByte("#,[]{}&*!|>'\"%@`", text[0]) >= 0 {
		quote = '\''
	}
	previous := rune(0)
	for i, r := range text {
		if r|0x20 >= 'a' && r|0x20 <= 'z' {
			previous = r
			continue
		}
		if !e.printable(r) || (r == ' ' && isBreak(previous)) || (previous == ' ' && isBreak(r)) {
			return '"'
		}
		lone := i+1 == len(text) || text[i+1] == ' '
		if isBreak(r) || (r == '#' && previous == ' ') || (flow && strings.ContainsRune(",?[]{}:", r)) ||
			(lone && (r == ':' || (i == 0 && (r == '-' || r == '?')))) {
			quote = '\''
		}
		previous = r
	}
	return quote
}

func (e *emitter) scalar(v Value, isKey bool) {
	value.CheckText(len(e.out))
	text, isString := v.(string)
	if !isString {
		text, _ = ScalarText(v)
	}
	if isWord(text) && (!isString || resolve(text) == stringKind) {
		e.indicator(text, true, false, false)
		return
	}
	quote := e.quoting(text)
	if quote == 0 && isString && resolve(text) != stringKind {
		quote = '\''
	}
	if quote != 0 && !isString {
		e.indicator("!", true, false, false)
	}
	before := e.deepen(true)
	if quote == '"' {
		e.doubleQuoted(text, !isKey)
	} else {
		e.folded(text, quote == '\'', !isKey)
	}
	e.indent = before
}

// foldsAt reports whether the line is full and may end at the space text[i].
func (e *emitter) foldsAt(text string, i int) bool {
	return e.column > e.Width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

func (e *emitter) putRune(r rune) {
	if e.column++; r < utf8.RuneSelf {
		e.out = append(e.out, byte(r))
	} else {
		e.out = utf8.AppendRune(e.out, r)
	}
}

// folded writes a scalar plain or in single quotes.
func (e *emitter) folded(text string, quoted, mayFold bool) {
	quote := ""
	if quoted {
		quote = "'"
	}
	e.indicator(quote, true, false, false)
	inBreaks := false
	for i, r := range text {
		switch {
		case r == ' ' && mayFold && e.foldsAt(text, i) && text[i+1] != ' ':
			e.freshLine()
		case isBreak(r):
			if !inBreaks && r == '\n' {
				e.lineBreak()
			}
			e.putRune(r)
			e.column, e.indenting, e.spaced, inBreaks = 0, true, true, true
		default:
			if inBreaks {
				e.freshLine()
			}
			if r == '\'' && quoted {
				e.put("'")
			}
			e.putRune(r)
			e.indenting, inBreaks = false, false
		}
	}
	if inBreaks {
		e.freshLine()
	}
	e.indicator(quote, false, false, false)
}

var shortEscapes = map[rune]string{
	0: "0", 7: "a", 8: "b", '\t': "t", '\n': "n", 11: "v", 12: "f", '\r': "r", 27: "e",
	'"': `"`, '\\': `\`, 0x85: "N", 0xa0: "_", 0x2028: "L", 0x2029: "P",
}

func (e *emitter) doubleQuoted(text string, mayFold bool) {
	e.indicator(`"`, true, false, false)
	for i, r := range text {
		switch {
		case r == ' ' && mayFold && e.foldsAt(text, i):
			if e.freshLine(); text[i+1] == ' ' {
				e.put(`\`)
			}
		case e.printable(r) && !isBreak(r) && r != '"' && r != '\\':
			e.putRune(r)
		case shortEscapes[r] != "":
			e.put(`\` + shortEscapes[r])
		case r <= 0xff:
			e.put(fmt.Sprintf(`\x%02X`, r))
		case r <= 0xffff:
			e.put(fmt.Sprintf(`\u%04X`, r))
		default:
			e.put(fmt.Sprintf(`\U%08X`, r))
		}
		e.indenting = false
	}
	e.indicator(`"`, false, false, false)
}

func oneLine() *emitter {
	return &emitter{Style: Style{ASCII: true}, spaced: true}
}

// DoubleQuote writes text as a double-quoted scalar in ASCII.
func DoubleQuote(text string) string {
	e := oneLine()
	e.doubleQuoted(text, false)
	return string(e.out)
}

// DoubleQuoteUnicode is DoubleQuote, but leaves printable characters as they are.
func DoubleQuoteUnicode(text string) string {
	e := oneLine()
	e.ASCII = false
	e.doubleQuoted(text, false)
	return string(e.out)
}

// SingleQuote writes text as a single-quoted scalar.
func SingleQuote(text string) string {
	e := oneLine()
	e.folded(text, true, false)
	return string(e.out)
}
