package outline

import "strings"

// entry is a key, an item of a list, or both. Entries nest by their indentation alone, as all sides of the conditions stand together.
type entry struct {
	// key is empty for a plain scalar, and value for a key with nothing after it. Neither has its quotes.
	key, value Span
	isItem     bool
	column     int
	children   []*entry
}

func (e *entry) hasKey() bool { return e.key.End > e.key.Start }

// name is the key or, while the colon has yet to be typed, the scalar.
func (e *entry) name() Span {
	if e.hasKey() {
		return e.key
	}
	return e.value
}

// scalars lists an entry's value, or else the items below it.
func (e *entry) scalars() (all []*entry) {
	if e.value.End > e.value.Start {
		return []*entry{{value: e.value}}
	}
	return e.children
}

const blanks = " \t\r\x02"

// Entries deeper than this are left out.
const maxDepth = 32

// entries returns those at the top of the text.
func (o *Outline) entries() []*entry {
	root := &entry{column: -1}
	open, blockColumn, at := []*entry{root}, -1, len(o.masked)-len(strings.TrimPrefix(o.masked, "\ufeff"))
	for line := range strings.Lines(o.masked[at:]) {
		content := strings.TrimLeft(line, blanks)
		start, column := at+len(line)-len(content), strings.Count(line[:len(line)-len(content)], " ")
		at += len(line)
		content = strings.TrimSuffix(content, "\n")
		if content == "" || content[0] == '#' || strings.HasPrefix(content, "---") || (blockColumn >= 0 && column > blockColumn) {
			continue
		}
		e := &entry{column: 2 * column}
		if rest := strings.TrimLeft(content[1:], blanks); content[0] == '-' && (rest == "" || len(rest) < len(content)-1) {
			// An item may stand at its key's own indentation.
			e.isItem, e.column, start, content = true, e.column+1, start+len(content)-len(rest), rest
		}
		o.readEntry(e, Span{start, start + len(withoutComment(content))}, 0)
		if blockColumn = -1; e.value.End > e.value.Start && strings.IndexByte("|>", o.masked[e.value.Start]) >= 0 {
			if e.value, blockColumn = (Span{}), column; e.isItem && e.hasKey() {
				blockColumn += 2
			}
		}
		for open[len(open)-1].column >= e.column {
			open = open[:len(open)-1]
		}
		parent := open[len(open)-1]
		// A line that only prints may hold anything, at any depth.
		if !e.isItem && !e.hasKey() && strings.Trim(content, blanks+"\x01") == "" && parent == root {
			continue
		}
		if parent.children = append(parent.children, e); len(open) < maxDepth {
			open = append(open, e)
		}
	}
	return root.children
}

func withoutComment(content string) string {
	for _, start := range []string{" #", "\t#"} {
		if i := strings.Index(content, start); i >= 0 && strings.Count(content[:i], `"`)%2 == 0 && strings.Count(content[:i], "'")%2 == 0 {
			return content[:i]
		}
	}
	return content
}

// readEntry reads `key: value` or a scalar. The items within brackets or braces become its children.
func (o *Outline) readEntry(e *entry, s Span, depth int) {
	s = o.trim(s)
	if colon := o.separator(s, ':'); colon >= 0 {
		e.key, s = o.unquote(o.trim(Span{s.Start, colon})), o.trim(Span{colon + 1, s.End})
	}
	if s.End == s.Start || strings.IndexByte("[{", o.masked[s.Start]) < 0 || depth > 3 {
		e.value = o.unquote(s)
		return
	}
	isList := o.masked[s.Start] == '['
	if s.Start++; s.End > s.Start && strings.IndexByte("]}", o.masked[s.End-1]) >= 0 {
		s.End--
	}
	for s.Start < s.End {
		end := o.separator(s, ',')
		if end < 0 {
			end = s.End
		}
		item := &entry{isItem: isList}
		o.readEntry(item, Span{s.Start, end}, depth+1)
		e.children, s.Start = append(e.children, item), end+1
	}
	// An item that is a mapping of one key is that key.
	if !isList && !e.hasKey() && len(e.children) == 1 {
		e.key, e.value, e.children = e.children[0].key, e.children[0].value, e.children[0].children
	}
}

// separator finds a comma, or a colon with a blank after it, outside quotes and brackets. It is -1 if there is none.
func (o *Outline) separator(s Span, sign byte) int {
	depth, quote := 0, byte(0)
	for i := s.Start; i < s.End; i++ {
		switch c := o.masked[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case (c == '"' || c == '\'') && (i == s.Start || strings.IndexByte(" [{,", o.masked[i-1]) >= 0):
			quote = c
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == sign && depth <= 0 && (c == ',' || i+1 == s.End || strings.IndexByte(blanks, o.masked[i+1]) >= 0):
			return i
		}
	}
	return -1
}

func (o *Outline) trim(s Span) Span {
	text := strings.TrimLeft(o.masked[s.Start:s.End], blanks)
	s.Start = s.End - len(text)
	return Span{s.Start, s.Start + len(strings.TrimRight(text, blanks))}
}

func (o *Outline) unquote(s Span) Span {
	if s.End > s.Start && (o.masked[s.Start] == '"' || o.masked[s.Start] == '\'') {
		if s.Start++; s.End > s.Start && o.masked[s.End-1] == o.masked[s.Start-1] {
			s.End--
		}
	}
	return s
}
