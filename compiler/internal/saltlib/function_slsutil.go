package saltlib

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// orEmpty returns a dict, and takes None for an empty one if asked to.
func orEmpty(v Value, convertNone bool) *value.Dict {
	if v == nil && convertNone {
		return value.NewDict(0)
	}
	return mergeable(v)
}

// destination is the first argument of defaults.merge or defaults.update, or a copy of it.
func destination(c value.Call) *value.Dict {
	if c.Bool(3) {
		return c.Dict(0)
	}
	return deepCopy(c, orEmpty(c.Args[0], c.Bool(4))).(*value.Dict)
}

func defaultsGet(c value.Call) Value {
	formula, key, _ := strings.Cut(c.Text(0), ":")
	host, base := hostOf(c), tree.Env{Name: "base"}
	var defaults Value
	file := host.Door().File(base, formula+"/defaults.yaml")
	if file != nil {
		defaults = host.LoadYAML(file.Source().Text, yaml.Filter, source.Verbatim(file.Source()))
	} else if file = host.Door().File(base, formula+"/defaults.json"); file != nil {
		defaults = value.ParseJSON(file.Source().Text, false)
	}
	if file != nil && !value.Truth(defaults) {
		defaults = value.NewDict(0)
	}
	if key == "" {
		return defaults
	}
	if found, ok := data.Traverse(defaults, key, ":"); ok {
		return found
	}
	return c.Args[1]
}

func addDefaultsFunctions(add adder) {
	add("defaults.get(key, default='')", defaultsGet)
	add("defaults.deepcopy(source)", func(c value.Call) Value { return deepCopy(c, c.Args[0]) })
	add("defaults.merge(dest, src, merge_lists=False, in_place=True, convert_none=True)", func(c value.Call) Value {
		return data.Update(destination(c), orEmpty(c.Args[1], c.Bool(4)), c.Bool(2))
	})
	add("defaults.update(dest, defaults, merge_lists=True, in_place=True, convert_none=True)", func(c value.Call) Value {
		nodes := destination(c)
		for _, node := range nodes.Entries() {
			defaults := deepCopy(c, orEmpty(c.Args[1], c.Bool(4))).(*value.Dict)
			nodes.Set(node.Key, data.Update(defaults, orEmpty(node.Val, c.Bool(4)), c.Bool(2)))
		}
		return nodes
	})
}

// mergeBy merges with the strategy, renderer and merge_lists that are the call's last arguments.
func mergeBy(c value.Call, a, b Value) Value {
	last := len(c.Args) - 1
	strategy := c.Str(last - 2)
	if renderer := c.Str(last - 1); strategy == "smart" && (strings.HasSuffix(renderer, "yamlex") || strings.HasPrefix(renderer, "yamlex_")) {
		strategy = "aggregate"
	}
	if strategy == "smart" || strategy == "recurse" {
		return data.Update(deepCopy(c, value.Mapping(a)).(*value.Dict), mergeable(b), c.Bool(last))
	}
	if r := jinja.Of(c); r.Unsure && (value.HoldsUnknown(a) || value.HoldsUnknown(b)) {
		return &value.Unknown{}
	} else if strategy == "overwrite" {
		r.Changing(a)
	}
	jinja.Of(c).Made(value.Mapping(a).Len())
	return data.Merge(value.Mapping(a), value.Mapping(b), strategy, c.Bool(last))
}

func serialize(c value.Call) Value {
	switch c.Str(0) {
	case "json":
		return dumpJSON(c.Args[1], c.Keywords, false)
	case "yaml":
		style := yaml.Style{
			Flow: c.Keyword("default_flow_style", nil), ASCII: !value.Truth(c.Keyword("allow_unicode", false)),
			SortAll: true, Unsorted: !value.Truth(c.Keyword("sort_keys", true)),
			Width: value.Index(c.Keyword("width", 0)), Indent: value.Index(c.Keyword("indent", 0)),
		}
		if !slices.ContainsFunc(c.Keywords, func(k value.Keyword) bool {
			return !slices.Contains([]string{"default_flow_style", "allow_unicode", "sort_keys", "width", "indent"}, k.Name)
		}) {
			return yaml.Dump(c.Args[1], style)
		}
	}
	return ask(c, "slsutil.serialize")
}

func deserialize(c value.Call) Value {
	switch c.Str(0) {
	case "json":
		return loadJSON(c, c.Args[1])
	case "yaml":
		return hostOf(c).LoadYAML(rawBytes(c.Args[1]), yaml.Stock, nil)
	}
	return ask(c, "slsutil.deserialize")
}

func renderInline(c value.Call) Value {
	env := tree.Env{Name: value.Str(c.Keyword("saltenv", "base"))}
	var file *source.File
	switch {
	case c.Bool(0):
		found, inTree := saltFile(c, c.Text(0), env.Name)
		if !inTree {
			found, inTree = hostOf(c).Mounted(c.Text(0))
		}
		if found != nil {
			file = found.Source()
		} else if inTree {
			return value.NewDict(0)
		}
	case c.Bool(1):
		file = &source.File{Text: c.Text(1)}
	default:
		panic(value.Errorf(value.TypeError, "slsutil.renderer needs a path or a string"))
	}
	if file != nil {
		if result, ok := hostOf(c).RenderInline(file, env, c.Text(2), c.Keywords); ok {
			return result
		}
	}
	return ask(c, "slsutil.renderer", "path", "string", "default_renderer")
}

func banner(c value.Call) Value {
	width, comment := c.Int(0), c.Text(1)
	left, right := strings.TrimRightFunc(comment, value.IsSpace), strings.TrimSpace(comment)
	room := width - value.Len(left) - value.Len(right) - 2
	paragraph := func(text Value, usual string, align func(string) string) (lines []string) {
		if text == nil {
			text = usual
		}
		for _, line := range jinja.Wrap(strings.NewReplacer("\n", " ", "\t", " ").Replace(value.Text(text)), room, true, true) {
			lines = append(lines, left+" "+align(line)+" "+right)
		}
		return lines
	}
	optional := func(line Value) []string {
		if line == nil {
			return nil
		}
		return []string{value.Text(line)}
	}
	border := []string{comment + value.Repeat(value.Slice(c.Text(2), nil, 1, nil).(string), room+2) + right}
	blank := []string{comment + value.Repeat(" ", width-2*value.Len(comment)) + comment}
	text := value.Join(slices.Concat(optional(c.Args[3]), border, blank,
		paragraph(c.Args[5], "THIS FILE IS MANAGED BY SALT - DO NOT EDIT", func(line string) string { return jinja.Center(line, room, " ") }),
		blank,
		paragraph(c.Args[6], "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning.",
			func(line string) string { return line + value.Repeat(" ", room-value.Len(line)) }),
		border, optional(c.Args[4])), "\n")
	if c.Bool(7) {
		text += "\n"
	}
	return text
}

func addSLSUtilFunctions(add adder) {
	add("slsutil.update(dest, upd, recursive_update=True, merge_lists=False)", func(c value.Call) Value {
		if c.Bool(2) {
			return data.Update(c.Dict(0), mergeable(c.Args[1]), c.Bool(3))
		}
		c.Dict(0).Update(mergeable(c.Args[1]))
		return c.Args[0]
	})
	add("slsutil.merge(obj_a, obj_b, strategy='smart', renderer='yaml', merge_lists=False)", func(c value.Call) Value {
		return mergeBy(c, c.Args[0], c.Args[1])
	})
	add("slsutil.merge_all(lst, strategy='smart', renderer='yaml', merge_lists=False)", func(c value.Call) Value {
		var merged Value = value.NewDict(0)
		for _, next := range value.Items(c.Args[0]) {
			merged = mergeBy(c, merged, next)
		}
		return merged
	})
	add("slsutil.boolstr(value, true='true', false='false')", func(c value.Call) Value {
		if c.Bool(0) {
			return c.Args[1]
		}
		return c.Args[2]
	})
	add("slsutil.serialize(serializer, obj, **kwargs)", serialize)
	add("slsutil.deserialize(serializer, stream_or_string, **kwargs)", deserialize)
	add("slsutil.renderer(path=None, string=None, default_renderer='jinja|yaml', **kwargs)", renderInline)
	add("slsutil.banner(width=72, commentchar='#', borderchar='#', blockstart=None, blockend=None, title=None, text=None, newline=False)", banner)
}
