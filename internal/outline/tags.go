package outline

import (
	"slices"
	"strings"
)

// These stand in the masked text for each byte of a tag that prints, and of one that does not.
const printed, silent = '\x01', '\x02'

// tag is a {{ }} or a {% %}.
type tag struct {
	Span
	prints bool
	tokens []token
}

type tokenKind uint8

const (
	nameToken tokenKind = iota + 1
	stringToken
	numberToken
	signToken
)

// token is a word of a tag. The span of a string has its quotes, and its text has not.
type token struct {
	Span
	kind tokenKind
	text string
	// mate is the position of a bracket's other half, or 0.
	mate int
}

// at returns a token, or an empty one beyond the ends.
func (t *tag) at(i int) token {
	if i < 0 || i >= len(t.tokens) {
		return token{}
	}
	return t.tokens[i]
}

// is reports whether a token is one of some names or signs.
func (t *tag) is(i int, words ...string) bool {
	return t.at(i).kind != stringToken && slices.Contains(words, t.at(i).text)
}

// span covers the tokens from first up to end, of which there must be some.
func (t *tag) span(first, end int) Span { return Span{t.tokens[first].Start, t.tokens[end-1].End} }

// until returns the position of the first of some words outside brackets, or of the end of the brackets that it starts in.
func (t *tag) until(i int, words ...string) int {
	for ; i < len(t.tokens) && !t.is(i, words...) && !t.is(i, ")", "]", "}"); i++ {
		i = max(i, t.tokens[i].mate)
	}
	return min(i, len(t.tokens))
}

func (o *Outline) scanTags() {
	text, masked, isRaw := o.Text, []byte(o.Text), false
	lastCommentEnd := strings.LastIndex(text, "#}")
	for at := 0; at+1 < len(text); at++ {
		if text[at] != '{' {
			continue
		}
		end, filling := at, byte(silent)
		switch opening := text[at+1]; {
		case isRaw && (opening != '%' || !strings.HasPrefix(strings.TrimLeft(text[at+2:], "-+ \t"), "endraw")):
		case opening == '#' && lastCommentEnd >= at+2:
			end = at + 4 + strings.Index(text[at+2:], "#}")
		case opening == '{' || opening == '%':
			t := readTag(text, at)
			if end, o.tags, isRaw = t.End, append(o.tags, t), !t.prints && t.is(0, "raw"); t.prints {
				filling = printed
			}
		}
		for i := at; i < end; i++ {
			masked[i] = filling
		}
		at = max(at, end-1)
	}
	o.masked = string(masked)
}

// readTag reads the tag that opens at an offset. One that is never closed ends with its first line, or where the next opens.
func readTag(text string, open int) tag {
	t, closing := tag{Span: Span{Start: open}, prints: text[open+1] == '{'}, "%}"
	if t.prints {
		closing = "}}"
	}
	at := open + 2
	if at < len(text) && (text[at] == '-' || text[at] == '+') {
		at++
	}
	var brackets []int
	for at < len(text) && !strings.HasPrefix(text[at:], "{%") && !strings.HasPrefix(text[at:], "{{") {
		inDict := len(brackets) > 0 && t.is(brackets[len(brackets)-1], "{")
		for _, ending := range []string{closing, "-" + closing, "+" + closing} {
			if strings.HasPrefix(text[at:], ending) && !(t.prints && inDict) {
				t.End = at + len(ending)
				return t
			}
		}
		if strings.IndexByte(" \t\r\n", text[at]) >= 0 {
			at++
			continue
		}
		next, position := readToken(text, at), len(t.tokens)
		switch t.tokens, at = append(t.tokens, next), next.End; {
		case t.is(position, "(", "[", "{"):
			brackets = append(brackets, position)
		case t.is(position, ")", "]", "}") && len(brackets) > 0:
			opener := brackets[len(brackets)-1]
			t.tokens[opener].mate, t.tokens[position].mate, brackets = position, opener, brackets[:len(brackets)-1]
		}
	}
	if line := strings.IndexAny(text[open:at], "\r\n"); line >= 0 {
		return readTag(text[:open+line], open)
	}
	t.End = at
	return t
}

func isNameByte(c byte) bool {
	return c == '_' || c >= 0x80 || isDigit(c) || (c|0x20 >= 'a' && c|0x20 <= 'z')
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

// A string that is longer than this is taken to lack its closing quote.
const maxString = 8 << 10

func readToken(text string, start int) token {
	end, kind := start+1, signToken
	switch c := text[start]; {
	case c == '\'' || c == '"':
		return readString(text, start)
	case isNameByte(c):
		if kind = nameToken; isDigit(c) {
			kind = numberToken
		}
		for end < len(text) && isNameByte(text[end]) {
			end++
		}
	case end < len(text) && text[end] == '=' && strings.IndexByte("=!<>", c) >= 0:
		end++
	}
	return token{Span: Span{start, end}, kind: kind, text: text[start:end]}
}

// readString ends a string that is not closed on its line, and has a tag's end after it, with its first word.
func readString(text string, start int) token {
	for end, spansLines := start+1, false; end < min(len(text), start+maxString); end++ {
		if spansLines = spansLines || text[end] == '\n'; text[end] == '\\' {
			end++
		} else if text[end] == text[start] {
			if inside := text[start+1 : end]; !spansLines || (!strings.Contains(inside, "}}") && !strings.Contains(inside, "%}")) {
				return token{Span: Span{start, end + 1}, kind: stringToken, text: inside}
			}
			break
		}
	}
	end := start + 1
	for end < len(text) && strings.IndexByte(" \t\r\n)]}%", text[end]) < 0 {
		end++
	}
	return token{Span: Span{start, end}, kind: stringToken, text: text[start+1 : end]}
}

// inside is a string's span without its quotes.
func (t token) inside() Span { return Span{t.Start + 1, t.Start + 1 + len(t.text)} }

// tagAt returns the tag that holds a byte, or nil.
func (o *Outline) tagAt(offset int) *tag {
	i, _ := slices.BinarySearchFunc(o.tags, offset+1, func(t tag, end int) int { return t.End - end })
	if i == len(o.tags) || o.tags[i].Start > offset {
		return nil
	}
	return &o.tags[i]
}

// partsOf splits some of the text into what is typed and what is printed.
func (o *Outline) partsOf(s Span) (parts []Part) {
	for at := s.Start; at < s.End; {
		typed := strings.IndexAny(o.masked[at:s.End], string([]byte{printed, silent}))
		if typed < 0 {
			typed = s.End - at
		}
		t := o.tagAt(at)
		switch {
		case typed > 0:
			parts = append(parts, Part{Text: o.Text[at : at+typed]})
		case t != nil && t.prints && len(t.tokens) > 0:
			parts = append(parts, Part{Expression: t.span(0, len(t.tokens))})
		}
		if at += max(typed, 1); t != nil {
			at = t.End
		}
	}
	return parts
}

// readURLs finds the salt:// URLs outside the tags.
func (o *Outline) readURLs() {
	for at := 0; ; {
		skip := strings.Index(o.masked[at:], "salt://")
		if skip < 0 {
			return
		}
		start := at + skip
		at = start + urlLength(o.masked[start:])
		// Within quotes, a path may have spaces.
		if start > 0 && strings.IndexByte(`'"`, o.masked[start-1]) >= 0 {
			if end := strings.IndexAny(o.masked[at:], "'\"\n"); end > 0 && o.masked[at+end] == o.masked[start-1] {
				at += end
			}
		}
		o.add(Source, Span{start, at}, "", o.partsOf(Span{start, at})...)
	}
}

func urlLength(text string) int {
	if end := strings.IndexAny(text, " \t\r\n'\",]})`"); end >= 0 {
		return end
	}
	return len(text)
}

// URLs lists the salt:// URLs in a text that a template has computed, or the text itself if that is one.
func URLs(text string) (urls []string) {
	if strings.HasPrefix(text, "salt://") && !strings.Contains(text, "\n") {
		return []string{text}
	}
	for _, rest := range strings.Split(text, "salt://")[1:] {
		urls = append(urls, "salt://"+rest[:urlLength(rest)])
	}
	return urls
}
