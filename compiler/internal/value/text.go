package value

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"unicode"
)

// IsSpace is Python's str.isspace for one character.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || (r >= 0x1c && r <= 0x1f) }

// Str is Python's str(v).
func Str(v Value) string { return text(v, false, nil) }

// Output is v as {{ v }} prints it under Salt, where an OrderedDict looks like a dict.
// quoteLines, if set, quotes a dict's values that hold a line break or a tab.
func Output(v Value, quoteLines func(string) string) string { return text(v, true, quoteLines) }

func text(v Value, plainDicts bool, quoteLines func(string) string) string {
	switch v := v.(type) {
	case string:
		return v
	case Markup:
		return string(v)
	case int:
		return strconv.Itoa(v)
	case *Undefined:
		v.Use()
		return ""
	case fmt.Stringer:
		return v.String()
	}
	p := printer{plainDicts: plainDicts, quoteLines: quoteLines}
	if d, ok := v.(*Dict); ok && plainDicts {
		p.dict(d, 0, true)
	} else {
		p.repr(v, 0)
	}
	return string(p.out)
}

// Repr is Python's repr(v).
func Repr(v Value) string {
	var p printer
	p.repr(v, 0)
	return string(p.out)
}

type printer struct {
	out        []byte
	plainDicts bool
	quoteLines func(string) string
}

func (p *printer) write(text string) { p.out = append(p.out, text...) }

func (p *printer) repr(v Value, depth int) {
	CheckDepth(depth)
	CheckText(len(p.out))
	switch v := v.(type) {
	case nil:
		p.write("None")
	case bool:
		if v {
			p.write("True")
		} else {
			p.write("False")
		}
	case int:
		p.out = strconv.AppendInt(p.out, int64(v), 10)
	case *big.Int:
		p.write(v.String())
	case float64:
		p.write(FormatFloat(v))
	case string:
		p.quote(v, false)
	case Markup:
		p.write("Markup(")
		p.quote(string(v), false)
		p.write(")")
	case Bytes:
		p.write("b")
		p.quote(string(v), true)
	case *List:
		switch {
		case !v.Tuple:
			p.items("[", v.Items, "]", depth)
		case len(v.Items) == 1:
			p.items("(", v.Items, ",)", depth)
		default:
			p.items("(", v.Items, ")", depth)
		}
	case *Dict:
		switch {
		case !v.Ordered || p.plainDicts:
			p.dict(v, depth, false)
		case v.Len() == 0:
			p.write("OrderedDict()")
		default:
			p.items("OrderedDict([", Items(&View{v, ItemsView}), "])", depth)
		}
	default:
		p.object(v, depth)
	}
}

func (p *printer) object(v Value, depth int) {
	switch v := v.(type) {
	case *Set:
		if v.Members.Len() == 0 {
			p.write("set()")
		} else {
			p.items("{", v.ordered(), "}", depth)
		}
	case *View:
		plain := p.plainDicts
		p.plainDicts = false
		p.items(v.TypeName()+"([", Items(v), "])", depth)
		p.plainDicts = plain
	case *Range:
		bounds := []Value{v.Start, v.Stop, v.Step}
		if v.Step == 1 {
			bounds = bounds[:2]
		}
		p.items("range(", bounds, ")", depth)
	case *Undefined:
		p.write("Undefined")
	case *Unknown:
		panic(ErrUnknown())
	case interface{ Repr() string }:
		p.write(v.Repr())
	default:
		p.write("<" + TypeName(v) + " object>")
	}
}

func (p *printer) items(open string, items []Value, closing string, depth int) {
	p.write(open)
	for i, item := range items {
		if i > 0 {
			p.write(", ")
		}
		p.repr(item, depth+1)
	}
	p.write(closing)
}

// dict prints a mapping. In one that is output directly, Salt applies str() to
// the values that are not strings, so an undefined one raises there.
func (p *printer) dict(d *Dict, depth int, direct bool) {
	p.write("{")
	for i, e := range d.Entries() {
		if i > 0 {
			p.write(", ")
		}
		p.repr(e.Key, depth+1)
		p.write(": ")
		switch val := e.Val.(type) {
		case *Dict:
			if direct {
				CheckDepth(depth)
				p.dict(val, depth+1, true)
				continue
			}
		case string:
			if p.plainDicts && p.quoteLines != nil && strings.ContainsAny(val, "\n\r\t") {
				p.write(p.quoteLines(val))
				continue
			}
		case *Undefined, DateTime:
			if direct {
				p.write(Str(val))
				continue
			}
		}
		p.repr(e.Val, depth+1)
	}
	p.write("}")
}

func (p *printer) quote(text string, binary bool) {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	p.out = append(p.out, byte(quote))
	write := func(r rune) {
		switch {
		case r == quote || r == '\\':
			p.out = append(p.out, '\\', byte(r))
		case r >= ' ' && r < 0x7f:
			p.out = append(p.out, byte(r))
		case r == '\n':
			p.write(`\n`)
		case r == '\r':
			p.write(`\r`)
		case r == '\t':
			p.write(`\t`)
		case !binary && unicode.IsPrint(r):
			p.write(string(r))
		default:
			p.write(escapeRune(r))
		}
	}
	if binary {
		for i := range len(text) {
			write(rune(text[i]))
		}
	} else {
		for _, r := range text {
			write(r)
		}
	}
	p.out = append(p.out, byte(quote))
}

func escapeRune(r rune) string {
	switch {
	case r < 0x100:
		return fmt.Sprintf(`\x%02x`, r)
	case r < 0x10000:
		return fmt.Sprintf(`\u%04x`, r)
	}
	return fmt.Sprintf(`\U%08x`, r)
}

// ASCII is Python's ascii(v).
func ASCII(v Value) string {
	var out strings.Builder
	for _, r := range Repr(v) {
		if r < 0x80 {
			out.WriteRune(r)
		} else {
			out.WriteString(escapeRune(r))
		}
	}
	return out.String()
}

// SplitLines is Python's str.splitlines.
func SplitLines(text string, keepEnds bool) []string {
	var lines []string
	start := 0
	for i, r := range text {
		if i < start || (r > 0x1e && r < 0x85) || !strings.ContainsRune("\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029", r) {
			continue
		}
		end := i + len(string(r))
		if strings.HasPrefix(text[i:], "\r\n") {
			end++
		}
		if keepEnds {
			i = end
		}
		lines, start = append(lines, text[start:i]), end
	}
	if start < len(text) {
		lines = append(lines, text[start:])
	}
	return lines
}

// Join is strings.Join within the limit on a text's size.
func Join(parts []string, separator string) string {
	size := Product(len(parts), len(separator))
	for _, part := range parts {
		size += len(part)
	}
	CheckText(size)
	return strings.Join(parts, separator)
}

// Replace is strings.Replace within the limit on a text's size.
func Replace(text, old, replacement string, count int) string {
	if growth := len(replacement) - len(old); growth > 0 {
		CheckText(len(text) + Product(strings.Count(text, old), growth))
	}
	return strings.Replace(text, old, replacement, count)
}
