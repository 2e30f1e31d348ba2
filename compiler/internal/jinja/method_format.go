package jinja

import (
	"html"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// formatter is str.format as the sandbox runs it, with Jinja's look-ups in field names.
type formatter struct {
	render   *Render
	args     []Value
	named    *value.Dict
	escape   bool
	next     int
	numbered bool
}

func format(r *Render, text Value, args []Value, named *value.Dict) Value {
	f := formatter{render: r, args: args, named: named, escape: is[value.Markup](text)}
	return f.expand(value.Text(text), 0)
}

func badFormat(problem string) *value.Error {
	return value.Errorf(value.ValueError, "the format string %s", problem)
}

func (f *formatter) expand(text string, depth int) string {
	if depth > 2 {
		panic(badFormat("nests fields too deeply"))
	}
	var out strings.Builder
	for {
		i := strings.IndexAny(text, "{}")
		if i < 0 {
			return out.String() + text
		}
		out.WriteString(text[:i])
		if text = text[i:]; len(text) > 1 && text[1] == text[0] {
			out.WriteByte(text[0])
			text = text[2:]
			continue
		}
		end, open := 0, 0
		for ; end < len(text); end++ {
			if text[end] == '{' {
				open++
			} else if text[end] == '}' {
				if open--; open <= 0 {
					break
				}
			}
		}
		if open != 0 {
			panic(badFormat("has a lone brace").WithHint("write a literal brace twice"))
		}
		out.WriteString(f.field(text[1:end], depth))
		value.CheckText(out.Len())
		text = text[end+1:]
	}
}

func (f *formatter) field(field string, depth int) string {
	end := 0
	for ; end < len(field) && field[end] != '!' && field[end] != ':'; end++ {
		if field[end] == '[' {
			end += max(strings.IndexByte(field[end:], ']'), 0)
		}
	}
	v := f.lookup(field[:end])
	conversion, specification, _ := strings.Cut(field[end:], ":")
	if len(conversion) == 2 {
		v = value.Convert(conversion[1], v)
	} else if conversion != "" {
		panic(badFormat("has an unknown conversion"))
	}
	text := value.Format(v, f.expand(specification, depth+1))
	if f.escape && !is[value.Markup](v) {
		return string(value.Escape(text))
	}
	return text
}

func cutField(text string) (first, rest string) {
	if i := strings.IndexAny(text, ".["); i >= 0 {
		return text[:i], text[i:]
	}
	return text, ""
}

func fieldKey(text string) Value {
	if keys := path(text); len(keys) == 1 {
		return keys[0]
	}
	return text
}

func (f *formatter) lookup(name string) Value {
	first, rest := cutField(name)
	key := fieldKey(first)
	if name == "" {
		key = f.next
		f.next++
	} else if rest == "" && is[int](key) {
		f.numbered = true
	}
	if f.numbered && f.next > 0 {
		panic(badFormat("mixes {} with numbered fields"))
	}
	v, ok := f.named.Get(key)
	if is[int](key) {
		v, ok = value.Item(value.NewTuple(f.args...), key)
	}
	if !ok {
		panic(value.Errorf(value.KeyError, "format() has no argument for the field %s", value.Repr(key)))
	}
	for rest != "" {
		if rest[0] == '.' {
			first, rest = cutField(rest[1:])
			attribute := newAttribute(first)
			v = f.render.attr(v, &attribute)
		} else if first, rest, ok = strings.Cut(rest[1:], "]"); ok {
			v = f.render.item(v, fieldKey(first))
		} else {
			panic(badFormat("has a [ without its ]"))
		}
	}
	return v
}

// markupMethod wraps a string method so that its results stay Markup and the text it inserts is escaped.
func markupMethod(name string) *value.Builtin {
	method := stringMethods[name]
	switch {
	case name == "unescape":
		return value.Define("unescape(self)", func(c value.Call) Value { return html.UnescapeString(c.Text(0)) })
	case name == "striptags":
		return filters[name]
	case method == nil:
		return nil
	}
	return value.Define(name+"(*args, **kwargs)", func(c value.Call) Value {
		args := slices.Clone(c.Rest)
		if len(args) > 2 && slices.Contains([]string{"replace", "ljust", "rjust", "center"}, name) {
			args[2] = value.Escape(args[2])
		}
		if len(args) == 2 && name == "join" {
			escaped := value.NewList(nil)
			for _, item := range value.Items(args[1]) {
				escaped.Append(value.Escape(item))
			}
			args[1] = escaped
		}
		result := method.Call(c.Caller, args, c.Keywords)
		if list, ok := result.(*value.List); ok {
			for i, item := range list.Items {
				list.Items[i] = like(args[0], value.Text(item))
			}
		} else if text, ok := result.(string); ok {
			return value.Markup(text)
		}
		return result
	})
}

// like returns text as Markup if model is Markup.
func like(model Value, text string) Value {
	if is[value.Markup](model) {
		return value.Markup(text)
	}
	return text
}
