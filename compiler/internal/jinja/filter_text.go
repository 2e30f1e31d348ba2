package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

func indentFilter(c value.Call) Value {
	prefix, ok := value.AsString(c.Args[1])
	if !ok {
		prefix = value.Repeat(" ", c.Int(1))
	}
	lines := value.SplitLines(c.Text(0)+"\n", false)
	value.CheckText(value.Product(len(lines), len(prefix)))
	var out strings.Builder
	for i, line := range lines {
		if i > 0 {
			out.WriteByte('\n')
		}
		if (i == 0 && c.Bool(2)) || (i > 0 && (line != "" || c.Bool(3))) {
			out.WriteString(prefix)
		}
		out.WriteString(line)
	}
	Of(c).keepOrigins(c.Args[0], out.String())
	return like(c.Args[0], out.String())
}

func truncate(c value.Call) Value {
	length, end, leeway := c.Int(1), c.Text(3), 5
	if c.Args[4] != nil {
		leeway = c.Int(4)
	}
	if length < value.Len(end) || leeway < 0 {
		panic(value.Errorf(value.ValueError, "truncate needs a length of at least %d and no negative leeway", value.Len(end)))
	}
	if value.Len(c.Args[0]) <= length+leeway {
		return c.Args[0]
	}
	kept := value.Slice(c.Text(0), nil, length-value.Len(end), nil).(string)
	if !c.Bool(2) {
		kept = rsplit(kept, " ", 1)[0]
	}
	return value.Binary("+", like(c.Args[0], kept), c.Args[3])
}

func formatFilter(c value.Call) Value {
	var args Value = value.NewTuple(slices.Clone(c.Rest)...)
	if len(c.Keywords) > 0 {
		if len(c.Rest) > 0 {
			panic(value.Errorf(value.TypeError, "format takes arguments by position or by name, not both"))
		}
		args = UpdateDict(value.NewDict(0), nil, c.Keywords)
	}
	return value.Binary("%", like(c.Args[0], c.Str(0)), args)
}

func wordwrap(c value.Call) Value {
	joiner := "\n"
	if c.Args[3] != nil {
		joiner = c.Text(3)
	}
	paragraphs := value.SplitLines(c.Text(0), false)
	for i, paragraph := range paragraphs {
		paragraphs[i] = value.Join(Wrap(paragraph, c.Int(1), c.Bool(2), c.Bool(4)), joiner)
	}
	return value.Join(paragraphs, joiner)
}

func titleFilter(text string) string {
	inWord := func(r rune) bool { return !value.IsSpace(r) && !strings.ContainsRune("-({[<", r) }
	return mapWords(text, inWord, func(word string) string {
		return upper(value.Slice(word, nil, 1, nil).(string)) + Lower(value.Slice(word, 1, nil, nil).(string))
	})
}

func init() {
	add := filters.Add
	for name, convert := range map[string]func(string) string{
		"lower": Lower, "upper": upper, "capitalize": Capitalize, "string": func(text string) string { return text },
	} {
		add(name+"(value)", func(c value.Call) Value { return like(c.Args[0], convert(c.Str(0))) })
	}
	add("title(value)", func(c value.Call) Value { return titleFilter(c.Str(0)) })
	add("trim(value, chars=None)", func(c value.Call) Value { return like(c.Args[0], strip(c.Str(0), c.Args[1], true, true)) })
	add("center(value, width=80)", func(c value.Call) Value { return like(c.Args[0], Center(c.Str(0), c.Int(1), " ")) })
	add("replace(value, old, new, count=None)", func(c value.Call) Value {
		count := -1
		if c.Args[3] != nil {
			count = c.Int(3)
		}
		return value.Replace(c.Str(0), c.Str(1), c.Str(2), count)
	})
	add("wordcount(value)", func(c value.Call) Value {
		return len(strings.FieldsFunc(c.Str(0), func(r rune) bool { return r != '_' && !isAlnum(r) }))
	})
	add("indent(value, width=4, first=False, blank=False)", indentFilter)
	add("truncate(value, length=255, killwords=False, end='...', leeway=None)", truncate)
	add("format(value, *args, **kwargs)", formatFilter)
	add("wordwrap(value, width=79, break_long_words=True, wrapstring=None, break_on_hyphens=True)", wordwrap)
	add("pprint(value)", func(c value.Call) Value { return Pretty(c.Args[0]) })
}
