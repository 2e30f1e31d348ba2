package yaml

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

// plainReader reads the common subset of YAML straight into values: no anchors,
// tags, explicit keys or merges, and tabs only within text. It reports no
// errors; whatever it is not sure of, it declines, and yaml.v3 decides.
type plainReader struct {
	text    string
	at      int
	dialect Dialect
	// line is where the current line starts.
	line     int
	declined bool
	// values and marks hold the entries of the containers being read.
	values  []Value
	marks   []value.Mark
	scratch []byte
	// known boxes the strings seen lately, since most keys repeat.
	known [512]Value
}

var plainReaders = sync.Pool{New: func() any { return new(plainReader) }}

// A key must end within 1,024 characters of its start.
const maxKeyBytes = 1000

func loadPlain(text string, dialect Dialect) (Value, bool) {
	if !isOrdinary(text) {
		return nil, false
	}
	r := plainReaders.Get().(*plainReader)
	defer plainReaders.Put(r)
	r.text, r.at, r.line, r.dialect, r.declined = text, 0, 0, dialect, false
	r.values, r.marks = r.values[:0], r.marks[:0]
	r.skipStart()
	var v Value
	if r.column() >= 0 {
		v = r.node(-1, 0, true)
	}
	return v, !r.declined && r.at == len(text)
}

// skipStart moves to a document's first token.
func (r *plainReader) skipStart() {
	if r.skipBlank(); r.column() == 0 && strings.HasPrefix(r.text[r.at:], "---\n") {
		r.at += len("---")
		r.skipBlank()
	}
}

// isOrdinary reports whether a text has no control characters, and no line break but \n.
func isOrdinary(text string) bool {
	for i := 0; i < len(text); i++ {
		// Eight bytes from space to tilde pass at once.
		const ones, highs = 0x0101010101010101, 0x8080808080808080
		if i+8 <= len(text) {
			if word := binary.LittleEndian.Uint64([]byte(text[i : i+8])); (word|(word+ones)|(word-' '*ones))&highs == 0 {
				i += 7
				continue
			}
		}
		if c := text[i]; c-' ' < 0x7f-' ' || c == '\n' || c == '\t' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || (r >= 0xfffd && r <= 0xffff) {
			return false
		}
		i += size - 1
	}
	return true
}

// decline ends the reading, by moving to the end of the text.
func (r *plainReader) decline() Value {
	r.declined, r.at = true, len(r.text)
	return nil
}

func (r *plainReader) peek(ahead int) byte {
	if r.at+ahead < len(r.text) {
		return r.text[r.at+ahead]
	}
	return 0
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' || c == 0 || c == '\t' }

// column is the current column, or -1 at the end of the text.
func (r *plainReader) column() int {
	if r.at >= len(r.text) {
		return -1
	}
	return r.at - r.line
}

func (r *plainReader) skipSpaces() {
	for r.at < len(r.text) && r.text[r.at] == ' ' {
		r.at++
	}
}

func (r *plainReader) lineEnd() int {
	if i := strings.IndexByte(r.text[r.at:], '\n'); i >= 0 {
		return r.at + i
	}
	return len(r.text)
}

// skipBlank moves to the next token, and reports whether that is on a later line or there is none.
func (r *plainReader) skipBlank() bool {
	start := r.line
	for {
		r.skipSpaces()
		switch r.peek(0) {
		case '\n':
			r.at++
			r.line = r.at
		case '#':
			if r.at > r.line && r.text[r.at-1] != ' ' {
				r.decline()
			}
			r.at = r.lineEnd()
		case '\t':
			r.decline()
		default:
			return r.line != start || r.at == len(r.text)
		}
	}
}

func (r *plainReader) atDocumentMarker() bool {
	return r.at == r.line && (strings.HasPrefix(r.text[r.at:], "---") || strings.HasPrefix(r.text[r.at:], "..."))
}

func (r *plainReader) atDash() bool { return r.peek(0) == '-' && isBlank(r.peek(1)) }

// node reads a value within a block at the column parent, and moves to the next
// line's token. Only with blocks may a mapping or list start right here.
func (r *plainReader) node(parent, depth int, blocks bool) Value {
	switch c := r.peek(0); {
	case depth > value.MaxDepth/2:
		return r.decline()
	case blocks && r.atDash():
		return r.sequence(depth)
	case c == '|' || c == '>':
		if parent < 0 || r.column() <= parent {
			return r.decline()
		}
		v := r.blockScalar(parent)
		r.skipBlank()
		return v
	}
	start, line := r.at, r.line
	v := r.flowNode(parent, depth, false)
	if r.skipSpaces(); blocks && r.atKeyEnd(v, start, line) {
		return r.mapping(v, start, depth)
	}
	if !r.skipBlank() {
		return r.decline()
	}
	return v
}

func (r *plainReader) atKeyEnd(key Value, start, line int) bool {
	return r.peek(0) == ':' && isBlank(r.peek(1)) && r.line == line && r.at-start < maxKeyBytes && value.IsScalar(key)
}

func (r *plainReader) sequence(depth int) Value {
	values, marks := len(r.values), len(r.marks)
	column := r.column()
	for r.column() == column && r.atDash() {
		r.at++
		var item Value
		at := r.at
		if r.skipBlank(); r.column() > column {
			at = r.at
			item = r.node(column, depth+1, true)
		}
		r.values, r.marks = append(r.values, item), append(r.marks, value.Mark{Key: int32(at), Val: int32(at)})
	}
	if r.column() > column {
		return r.decline()
	}
	return r.list(values, marks)
}

// mapping reads a block mapping from the colon after its first key.
func (r *plainReader) mapping(key Value, start, depth int) Value {
	values, marks := len(r.values), len(r.marks)
	column := start - r.line
	for {
		r.at++
		var val Value
		at := r.at
		below := r.skipBlank()
		if r.column() > column || (r.column() == column && r.atDash()) {
			at = r.at
			val = r.node(column, depth+1, below)
		}
		r.values, r.marks = append(r.values, key, val), append(r.marks, value.Mark{Key: int32(start), Val: int32(at)})
		if r.column() < column {
			return r.dict(values, marks)
		}
		if r.column() > column {
			return r.decline()
		}
		line := r.line
		start = r.at
		key = r.flowNode(column, depth, false)
		if r.skipSpaces(); !r.atKeyEnd(key, start, line) {
			return r.decline()
		}
	}
}

func (r *plainReader) list(values, marks int) Value {
	list := value.ListWithRoom(len(r.values) - values)
	list.Items, list.Marks = append(list.Items, r.values[values:]...), r.takeMarks(marks)
	clear(r.values[values:])
	r.values = r.values[:values]
	return list
}

func (r *plainReader) dict(values, marks int) Value {
	if r.declined {
		return nil
	}
	d := value.DictOf(r.values[values:]...)
	if 2*d.Len() != len(r.values)-values {
		return r.decline()
	}
	d.Ordered = r.dialect == Renderer
	if kept := r.takeMarks(marks); kept != nil {
		d.SetMarks(kept)
	}
	clear(r.values[values:])
	r.values = r.values[:values]
	return d
}

func (r *plainReader) takeMarks(from int) (marks []value.Mark) {
	if r.dialect == Renderer {
		marks = slices.Clone(r.marks[from:])
	}
	r.marks = r.marks[:from]
	return marks
}

// flowNode reads a scalar or a collection in brackets.
func (r *plainReader) flowNode(parent, depth int, inFlow bool) Value {
	switch c := r.peek(0); c {
	case '[':
		return r.flowCollection(']', parent, depth)
	case '{':
		return r.flowCollection('}', parent, depth)
	case '"', '\'':
		return r.quoted(c)
	case 0, '?', ':', ',', ']', '}', '#', '&', '*', '!', '|', '>', '%', '@', '`':
		return r.decline()
	}
	if r.atDash() || r.atDocumentMarker() {
		return r.decline()
	}
	return r.unquoted(parent, inFlow)
}

func (r *plainReader) flowCollection(closing byte, parent, depth int) Value {
	if depth > value.MaxDepth/2 {
		return r.decline()
	}
	values, marks := len(r.values), len(r.marks)
	r.at++
	for r.skipBlank(); r.peek(0) != closing; r.skipBlank() {
		start, line := r.at, r.line
		item := r.flowNode(parent, depth+1, true)
		at := start
		if closing == '}' {
			if r.skipSpaces(); !r.atKeyEnd(item, start, line) {
				return r.decline()
			}
			r.at++
			r.skipBlank()
			r.values, at = append(r.values, item), r.at
			item = r.flowNode(parent, depth+1, true)
		}
		r.values, r.marks = append(r.values, item), append(r.marks, value.Mark{Key: int32(start), Val: int32(at)})
		if r.skipBlank(); r.peek(0) == ',' {
			r.at++
		} else if r.peek(0) != closing {
			return r.decline()
		}
	}
	r.at++
	if closing == '}' {
		return r.dict(values, marks)
	}
	return r.list(values, marks)
}
