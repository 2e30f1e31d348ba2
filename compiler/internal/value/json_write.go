package value

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// JSONStyle holds the options of Python's json.dumps.
type JSONStyle struct {
	SortKeys, ASCII bool
	// Multiline puts each item on its own line, after Indent for each level.
	Multiline    bool
	Indent       string
	Comma, Colon string
	// Strict writes standard JSON for any data: what JSON lacks becomes a string.
	Strict bool
	tagged bool
}

// Compact is the style of plans and facts.
var Compact = &JSONStyle{Comma: ",", Colon: ":", Strict: true}

// Append writes v as JSON.
func (s *JSONStyle) Append(out []byte, v Value) []byte { return s.append(out, v, 0) }

func (s *JSONStyle) append(out []byte, v Value, depth int) []byte {
	if s.tagged {
		if kind, data := tagOf(v); kind != "" {
			return append(s.append(append(out, `{"`+TagKey+`":"`+kind+`","value":`...), data, depth+1), '}')
		}
	}
	switch v := v.(type) {
	case string:
		return AppendJSONString(out, v, s.ASCII)
	case Markup:
		return AppendJSONString(out, string(v), s.ASCII)
	case *Unknown:
		if s.Strict {
			return AppendJSONString(out, Show(v.Marked()), s.ASCII)
		}
	case nil:
		return append(out, "null"...)
	case bool:
		return strconv.AppendBool(out, v)
	case int:
		return strconv.AppendInt(out, int64(v), 10)
	case *big.Int:
		return v.Append(out, 10)
	case float64:
		if s.Strict && (math.IsInf(v, 0) || math.IsNaN(v)) {
			return AppendJSONString(out, JSONKey(v), false)
		}
		return append(out, JSONKey(v)...)
	case *List:
		out = append(out, '[')
		for i, item := range v.Items {
			out = s.append(s.separate(out, i, depth+1), item, depth+1)
		}
		return append(s.finish(out, len(v.Items), depth), ']')
	case *Dict:
		entries := v.Entries()
		if v.open && s.Strict {
			// That there may be other keys is true of every dict of some pillars, and goes without saying.
			entries = slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return isRest(e.Key) })
		} else if s.SortKeys {
			entries = SortedEntries(v)
		}
		out = append(out, '{')
		for i, e := range entries {
			out = AppendJSONString(s.separate(out, i, depth+1), s.key(e.Key), s.ASCII)
			out = s.append(append(out, s.Colon...), e.Val, depth+1)
		}
		return append(s.finish(out, len(entries), depth), '}')
	}
	if s.Strict {
		if Defined(v); Iterable(v) && !IsScalar(v) {
			return s.append(out, NewList(Items(v)), depth)
		}
		if raw, ok := v.(Bytes); ok && utf8.ValidString(string(raw)) {
			return AppendJSONString(out, string(raw), false)
		}
		return AppendJSONString(out, Str(v), false)
	}
	e := Errorf(TypeError, "a value of type %s cannot be written as JSON", TypeName(Defined(v)))
	if Iterable(v) {
		e.Hint = "put | list before it"
	}
	panic(e)
}

func (s *JSONStyle) key(key Value) string {
	if u, ok := listed(key).(*Unknown); ok && s.Strict {
		return Show(u.Marked())
	}
	if _, text := AsString(key); s.Strict && !text && key != nil && !IsNumber(key) {
		return Str(key)
	}
	return JSONKey(key)
}

func (s *JSONStyle) separate(out []byte, i, depth int) []byte {
	CheckDepth(depth)
	CheckText(len(out))
	if i > 0 {
		out = append(out, s.Comma...)
	}
	return s.finish(out, 1, depth)
}

func (s *JSONStyle) finish(out []byte, items, depth int) []byte {
	if s.Multiline && items > 0 {
		out = append(append(out, '\n'), Repeat(s.Indent, depth)...)
	}
	return out
}

var floatNames = strings.NewReplacer("nan", "NaN", "inf", "Infinity")

// JSONKey is the text that Python's json makes of a dictionary key.
func JSONKey(key Value) string {
	switch key := key.(type) {
	case string:
		return key
	case nil:
		return "null"
	case bool:
		return strconv.FormatBool(key)
	case float64:
		return floatNames.Replace(FormatFloat(key))
	case Markup, int, *big.Int:
		return Str(key)
	}
	panic(Errorf(TypeError, "a key of type %s cannot be written as JSON", TypeName(key)))
}

// AppendJSONString writes a quoted string.
func AppendJSONString(out []byte, text string, ascii bool) []byte {
	out = append(out, '"')
	start := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c >= ' ' && c != '"' && c != '\\' && (c < 0x7f || !ascii) {
			continue
		}
		out = append(out, text[start:i]...)
		r, size := utf8.DecodeRuneInString(text[i:])
		if short := strings.IndexByte("\"\\\n\r\t\b\f", c); short >= 0 {
			out = append(out, '\\', `"\nrtbf`[short])
		} else {
			for _, unit := range utf16.AppendRune(nil, r) {
				const hex = "0123456789abcdef"
				out = append(out, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
		i += size - 1
		start = i + 1
	}
	return append(append(out, text[start:]...), '"')
}
