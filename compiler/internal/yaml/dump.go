package yaml

import (
	"encoding/base64"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Style holds the options of PyYAML's dump.
type Style struct {
	// Flow is default_flow_style: true, false, or None for brackets around the innermost collections only.
	Flow Value
	// ASCII escapes other characters.
	ASCII bool
	// SortAll sorts an OrderedDict's keys too, and Unsorted no mapping's.
	SortAll, Unsorted bool
	Width, Indent     int
}

// Dump writes v as libyaml does, without the final line break. What YAML cannot hold becomes NULL.
func Dump(v Value, style Style) string {
	if style.Indent < 2 || style.Indent > 9 {
		style.Indent = 2
	}
	if style.Width < 0 {
		style.Width = value.MaxText
	} else if style.Width <= 2*style.Indent {
		style.Width = 80
	}
	e := emitters.Get().(*emitter)
	*e = emitter{Style: style, indent: -1, spaced: true, indenting: true, out: e.out[:0], sorted: e.sorted[:0]}
	if value.HasAliases(v) {
		e.anchors = map[Value]int{}
		e.findAnchors(v, 0)
	}
	e.node(v, false)
	text := strings.TrimSuffix(string(e.out), "\n")
	if clear(e.sorted); len(e.out) < 1<<20 {
		emitters.Put(e)
	}
	return text
}

var emitters = sync.Pool{New: func() any { return new(emitter) }}

type emitter struct {
	Style
	out            []byte
	column, indent int
	flowDepth      int
	// spaced says that no space is needed next, and indenting that the line holds only indentation and indicators.
	spaced, indenting bool
	// anchors numbers the containers that occur twice. The number turns negative once written.
	anchors map[Value]int
	named   int
	// sorted holds the entries of each mapping that has been sorted.
	sorted []value.Entry
}

func (e *emitter) entries(d *value.Dict) []value.Entry {
	entries := d.Entries()
	if len(entries) < 2 || e.Unsorted || (d.Ordered && !e.SortAll) {
		return entries
	}
	if slices.ContainsFunc(entries, func(entry value.Entry) bool { _, isText := entry.Key.(string); return !isText }) {
		value.Try(func() { entries = value.SortedEntries(d) }, value.TypeError)
		return entries
	}
	byKey := func(a, b value.Entry) int { return strings.Compare(a.Key.(string), b.Key.(string)) }
	if !slices.IsSortedFunc(entries, byKey) {
		e.sorted = append(e.sorted, entries...)
		entries = e.sorted[len(e.sorted)-len(entries):]
		slices.SortFunc(entries, byKey)
	}
	return entries
}

func (e *emitter) findAnchors(v Value, depth int) {
	list, isList := v.(*value.List)
	dict, isDict := v.(*value.Dict)
	if (!isList && !isDict) || (isList && list.Tuple && len(list.Items) == 0) {
		return
	}
	value.CheckDepth(depth)
	if number, seen := e.anchors[v]; seen {
		if number == 0 {
			e.named++
			e.anchors[v] = e.named
		}
		return
	}
	if e.anchors[v] = 0; isList {
		for _, item := range list.Items {
			e.findAnchors(item, depth+1)
		}
	} else if slices.ContainsFunc(dict.Entries(), func(entry value.Entry) bool { return !value.IsScalar(entry.Val) }) {
		for _, entry := range e.entries(dict) {
			e.findAnchors(entry.Val, depth+1)
		}
	}
}

func (e *emitter) indicator(text string, needsSpace, isSpace, keepsIndenting bool) {
	if needsSpace && !e.spaced {
		e.put(" ")
	}
	e.put(text)
	e.spaced, e.indenting = isSpace, e.indenting && keepsIndenting
}

// put writes ASCII text.
func (e *emitter) put(text string) {
	e.out, e.column = append(e.out, text...), e.column+len(text)
}

func (e *emitter) lineBreak() {
	value.CheckText(len(e.out))
	e.out, e.column = append(e.out, '\n'), 0
}

func (e *emitter) freshLine() {
	indent := max(e.indent, 0)
	if !e.indenting || e.column > indent || (e.column == indent && !e.spaced) {
		e.lineBreak()
	}
	for e.column < indent {
		e.put(" ")
	}
	e.spaced, e.indenting = true, true
}

// deepen indents by one level, and returns the indentation to go back to.
func (e *emitter) deepen(flow bool) int {
	before := e.indent
	if e.indent = 0; before >= 0 || flow {
		e.indent = max(before, 0) + e.Indent
	}
	return before
}

func (e *emitter) node(v Value, inMapping bool) {
	if e.named > 0 && !value.IsScalar(v) {
		if number := e.anchors[v]; number < 0 {
			e.indicator(fmt.Sprintf("*id%03d", -number), true, false, false)
			return
		} else if number > 0 {
			e.indicator(fmt.Sprintf("&id%03d", number), true, false, false)
			e.anchors[v] = -number
		}
	}
	switch v := v.(type) {
	case *value.List:
		e.sequence(v.Items, inMapping)
	case *value.Dict:
		e.mapping(e.entries(v))
	case *value.Set:
		e.indicator("!!set", true, false, false)
		e.mapping(e.entries(&v.Members))
	case value.Bytes:
		e.binary(v)
	default:
		e.scalar(v, false)
	}
}

func (e *emitter) inBrackets(count int, hasCollections func() bool) bool {
	if e.Flow == nil && e.flowDepth == 0 {
		return !hasCollections()
	}
	return e.flowDepth > 0 || count == 0 || value.Truth(e.Flow)
}

func isCollection(v Value) bool {
	switch v.(type) {
	case *value.List, *value.Dict, *value.Set, value.Bytes:
		return true
	}
	return false
}

func (e *emitter) bracketed(open, closing string, count int, item func(int)) {
	e.indicator(open, true, true, false)
	before := e.deepen(true)
	e.flowDepth++
	for i := range count {
		if i > 0 {
			e.indicator(",", false, false, false)
		}
		if e.column > e.Width {
			e.freshLine()
		}
		item(i)
	}
	e.flowDepth--
	e.indent = before
	e.indicator(closing, false, false, false)
}

func (e *emitter) sequence(items []Value, inMapping bool) {
	if e.inBrackets(len(items), func() bool { return slices.ContainsFunc(items, isCollection) }) {
		e.bracketed("[", "]", len(items), func(i int) { e.node(items[i], false) })
		return
	}
	before := e.indent
	if !inMapping || e.indenting {
		e.deepen(false)
	}
	for _, item := range items {
		e.freshLine()
		e.indicator("-", true, false, true)
		e.node(item, false)
	}
	e.indent = before
}

func (e *emitter) mapping(entries []value.Entry) {
	nested := func(entry value.Entry) bool { return isCollection(entry.Key) || isCollection(entry.Val) }
	if e.inBrackets(len(entries), func() bool { return slices.ContainsFunc(entries, nested) }) {
		e.bracketed("{", "}", len(entries), func(i int) { e.entry(entries[i], false) })
		return
	}
	before := e.deepen(false)
	for _, entry := range entries {
		e.freshLine()
		e.entry(entry, true)
	}
	e.indent = before
}

func (e *emitter) entry(entry value.Entry, block bool) {
	text, _ := entry.Key.(string)
	if !isCollection(entry.Key) && len(text) <= 128 && (isWord(text) || !strings.ContainsFunc(text, isBreak)) {
		e.scalar(entry.Key, true)
		e.indicator(":", false, false, false)
	} else {
		e.indicator("?", true, false, block)
		if e.node(entry.Key, true); block || e.column > e.Width {
			e.freshLine()
		}
		e.indicator(":", true, false, block)
	}
	e.node(entry.Val, true)
}

func (e *emitter) binary(raw value.Bytes) {
	e.indicator("!!binary", true, false, false)
	lines := Base64Lines(raw)
	if e.flowDepth > 0 || lines == "" {
		before := e.deepen(true)
		e.doubleQuoted(lines, true)
		e.indent = before
		return
	}
	e.indicator("|", true, false, false)
	before := e.deepen(true)
	e.lineBreak()
	for line := range strings.Lines(lines) {
		e.spaced, e.indenting = true, true
		e.freshLine()
		e.put(strings.TrimSuffix(line, "\n"))
		e.lineBreak()
	}
	e.indent = before
}

// Base64Lines is Python's base64.encodebytes.
func Base64Lines(raw value.Bytes) string {
	var out []byte
	for chunk := range slices.Chunk([]byte(raw), 57) {
		out = append(base64.StdEncoding.AppendEncode(out, chunk), '\n')
	}
	return string(out)
}

var floatWords = map[string]string{"inf": ".inf", "-inf": "-.inf", "nan": ".nan"}

// ScalarText is how YAML writes a scalar that is not a string.
func ScalarText(v Value) (text string, ok bool) {
	switch v := v.(type) {
	case nil:
		return "null", true
	case bool:
		return value.JSONKey(v), true
	case int, *big.Int, value.DateTime:
		return value.Str(v), true
	case float64:
		if text = value.FormatFloat(v); floatWords[text] != "" {
			return floatWords[text], true
		}
		if !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".0e", 1)
		}
		return text, true
	}
	return "NULL", false
}
