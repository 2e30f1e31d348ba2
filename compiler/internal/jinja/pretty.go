package jinja

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

const prettyWidth = 80

// Pretty is Python's pprint.pformat.
func Pretty(v Value) string {
	value.Repr(v) // refuses cycles and bombs before the slower walks below
	var out strings.Builder
	pretty(&out, v, 0, 0)
	return out.String()
}

func prettyEntries(d *value.Dict) []value.Entry {
	entries := slices.Clone(d.Entries())
	slices.SortStableFunc(entries, func(a, b value.Entry) int {
		order := strings.Compare(value.TypeName(a.Key), value.TypeName(b.Key))
		value.Try(func() {
			if value.Compare("<", a.Key, b.Key) {
				order = -1
			} else {
				order = 1
			}
		}, value.TypeError)
		return order
	})
	return entries
}

// sortedKeys copies v with its plain dicts in key order.
func sortedKeys(v Value) Value {
	switch v := v.(type) {
	case *value.List:
		sorted := &value.List{Tuple: v.Tuple}
		for _, item := range v.Items {
			sorted.Append(sortedKeys(item))
		}
		return sorted
	case *value.Dict:
		if !v.Ordered {
			sorted := value.NewDict(v.Len())
			for _, e := range prettyEntries(v) {
				sorted.Set(e.Key, sortedKeys(e.Val))
			}
			return sorted
		}
	}
	return v
}

// pretty writes v from column indent, leaving room for allowance characters after it.
func pretty(out *strings.Builder, v Value, indent, allowance int) {
	value.CheckText(out.Len())
	flat := value.Repr(sortedKeys(v))
	if utf8.RuneCountInString(flat) <= prettyWidth-indent-allowance {
		out.WriteString(flat)
		return
	}
	each := func(open string, count int, closing string, item func(i, allowance int)) {
		out.WriteString(open)
		for i := range count - 1 {
			item(i, 1)
			out.WriteString(",\n" + strings.Repeat(" ", indent+1))
		}
		if count > 0 {
			item(count-1, allowance+len(closing))
		}
		out.WriteString(closing)
	}
	switch v := v.(type) {
	case *value.List:
		open, closing := "[", "]"
		if v.Tuple {
			if open, closing = "(", ")"; len(v.Items) == 1 {
				closing = ",)"
			}
		}
		each(open, len(v.Items), closing, func(i, allowance int) { pretty(out, v.Items[i], indent+1, allowance) })
	case *value.Dict:
		if v.Ordered && v.Len() > 0 {
			out.WriteString("OrderedDict(")
			pretty(out, value.NewList(value.Items(&value.View{Dict: v, Kind: value.ItemsView})), indent+len("OrderedDict("), allowance+1)
			out.WriteString(")")
			return
		}
		entries := prettyEntries(v)
		each("{", len(entries), "}", func(i, allowance int) {
			key := value.Repr(entries[i].Key) + ": "
			out.WriteString(key)
			pretty(out, entries[i].Val, indent+1+utf8.RuneCountInString(key), allowance)
		})
	case string:
		prettyString(out, v, indent, allowance)
	default:
		out.WriteString(flat)
	}
}

func prettyString(out *strings.Builder, text string, indent, allowance int) {
	outermost := indent == 0
	if outermost {
		indent, allowance = 1, allowance+1
	}
	var pieces []string
	lines := value.SplitLines(text, true)
	for i, line := range lines {
		for piece := ""; line != ""; {
			rest := strings.TrimLeftFunc(strings.TrimLeftFunc(line, func(r rune) bool { return !value.IsSpace(r) }), value.IsSpace)
			word, room := line[:len(line)-len(rest)], prettyWidth-indent
			if line = rest; rest == "" && i == len(lines)-1 {
				room -= allowance
			}
			if piece != "" && utf8.RuneCountInString(value.Repr(piece+word)) > room {
				pieces, piece = append(pieces, value.Repr(piece)), ""
			}
			if piece += word; rest == "" {
				pieces = append(pieces, value.Repr(piece))
			}
		}
	}
	joined := strings.Join(pieces, "\n"+strings.Repeat(" ", indent))
	switch {
	case len(pieces) <= 1:
		joined = value.Repr(text)
	case outermost:
		joined = "(" + joined + ")"
	}
	out.WriteString(joined)
}
