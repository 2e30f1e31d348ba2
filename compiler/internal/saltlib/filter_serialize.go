package saltlib

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/jmespath/go-jmespath"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// dumpJSON is json.dumps with its keyword options.
func dumpJSON(v Value, options []value.Keyword, ascii bool) string {
	style := value.JSONStyle{ASCII: ascii, Colon: ": "}
	for _, option := range options {
		switch option.Name {
		case "sort_keys":
			style.SortKeys = value.Truth(option.Val)
		case "ensure_ascii":
			style.ASCII = value.Truth(option.Val)
		case "indent":
			var isText bool
			style.Multiline = option.Val != nil
			if style.Indent, isText = value.AsString(option.Val); style.Multiline && !isText {
				style.Indent = value.Repeat(" ", value.Index(option.Val))
			}
		case "separators":
			if option.Val != nil {
				style.Comma, style.Colon = value.Text(value.MustItem(option.Val, 0)), value.Text(value.MustItem(option.Val, 1))
			}
		case "allow_nan", "check_circular":
		default:
			panic(value.Errorf(value.TypeError, "JSON has no option %s here", value.Repr(option.Name)))
		}
	}
	if style.Comma == "" {
		if style.Comma = ", "; style.Multiline {
			style.Comma = ","
		}
	}
	return string(style.Append(nil, v))
}

var htmlSafeJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`)

func dumpYAML(v, flow Value) Value {
	return value.Markup(strings.TrimFunc(yaml.Dump(v, yaml.Style{Flow: flow}), value.IsSpace))
}

// loadable returns the text of a string or an imported file.
func loadable(v Value) string {
	if module, ok := v.(*jinja.Module); ok {
		return module.String()
	}
	return rawBytes(v)
}

// loadPartial reads an input that holds unknowns. ok is false for any other.
func loadPartial(c value.Call, input Value, format string) (loaded Value, ok bool) {
	if !jinja.Of(c).Unsure {
		return nil, false
	}
	text := ""
	if u, isUnknown := input.(*value.Unknown); isUnknown {
		text = u.Marked()
	} else if text = loadable(input); !value.IsMarked(text) {
		return nil, false
	}
	return hostOf(c).LoadPartial(text, format, jinja.Of(c).Origin(input)), true
}

func loadJSON(c value.Call, input Value) (loaded Value) {
	if partly, ok := loadPartial(c, input, "json"); ok {
		return partly
	}
	text := loadable(input)
	jinja.Of(c).Made(len(text) / 8)
	if raised := value.Catch(func() { loaded = value.ParseJSON(text, false) }); raised != nil {
		panic(Locate(raised, text, jinja.Of(c).Origin(input)))
	}
	return loaded
}

func yamlEncode(c value.Call) Value {
	if text, ok := c.Args[0].(string); ok {
		return yaml.DoubleQuote(text)
	}
	if raw, ok := c.Args[0].(value.Bytes); ok {
		return yaml.Base64Lines(raw)
	}
	text, ok := yaml.ScalarText(c.Args[0])
	if !ok {
		panic(value.Errorf(value.TypeError, "yaml_encode takes a plain scalar, not %s", value.TypeName(value.Defined(c.Args[0]))).WithHint("use | yaml or | json"))
	}
	return text
}

// jsonQuery goes through JSON, so a mapping that the query builds comes back sorted by key.
func jsonQuery(c value.Call) Value {
	var document any
	err := json.Unmarshal(value.Compact.Append(nil, c.Args[0]), &document)
	if err == nil {
		document, err = searchJSON(c.Text(1), document)
	}
	var encoded []byte
	if err == nil {
		encoded, err = json.Marshal(document)
	}
	if err != nil {
		panic(value.Errorf(value.ValueError, "json_query failed: %v", err))
	}
	return restoreMappings(value.ParseJSON(string(encoded), false), c.Args[0])
}

func searchJSON(expression string, document any) (result any, err error) {
	if len(expression) > 4096 {
		return nil, value.Errorf(value.LimitError, "the expression is longer than the limit of 4096 bytes")
	}
	defer func() {
		if p := recover(); p != nil {
			err = value.Errorf(value.ValueError, "%v", p)
		}
	}()
	return jmespath.Search(expression, document)
}

// restoreMappings puts back the input's own mapping for each one in a query's result
// that equals it, which restores its key order.
func restoreMappings(result, input Value) Value {
	style := value.JSONStyle{SortKeys: true, Strict: true}
	originals := map[string]Value{}
	var index func(v Value)
	index = func(v Value) {
		switch v := v.(type) {
		case *value.Dict:
			value.Try(func() { originals[string(style.Append(nil, v))] = v }, value.TypeError)
			for _, e := range v.Entries() {
				index(e.Val)
			}
		case *value.List:
			for _, item := range v.Items {
				index(item)
			}
		}
	}
	index(input)
	var restore func(v Value) Value
	restore = func(v Value) Value {
		switch v := v.(type) {
		case *value.Dict:
			if original, ok := originals[string(style.Append(nil, v))]; ok {
				return original
			}
			for _, e := range v.Entries() {
				v.Set(e.Key, restore(e.Val))
			}
		case *value.List:
			for i, item := range v.Items {
				v.Items[i] = restore(item)
			}
		}
		return v
	}
	return restore(result)
}

// encodeAll turns every string within a value into bytes.
func encodeAll(v Value, depth int) Value {
	value.CheckDepth(depth)
	switch v := v.(type) {
	case string:
		return value.Bytes(v)
	case *value.List:
		encoded := value.NewList(nil)
		for _, item := range v.Items {
			encoded.Append(encodeAll(item, depth+1))
		}
		return encoded
	case *value.Dict:
		encoded := value.NewDict(v.Len())
		for _, e := range v.Entries() {
			encoded.Set(encodeAll(e.Key, depth+1), encodeAll(e.Val, depth+1))
		}
		return encoded
	}
	return v
}

func addSerializerFilters(add adder) {
	add("yaml(value, flow_style=True)", func(c value.Call) Value { return dumpYAML(c.Args[0], c.Args[1]) })
	add("json(value, sort_keys=True, indent=None)", func(c value.Call) Value {
		return value.Markup(dumpJSON(c.Args[0], []value.Keyword{{Name: "sort_keys", Val: c.Args[1]}, {Name: "indent", Val: c.Args[2]}}, false))
	})
	add("tojson(val, indent=None, **options)", func(c value.Call) Value {
		return htmlSafeJSON.Replace(dumpJSON(c.Args[0], append(slices.Clone(c.Keywords), value.Keyword{Name: "indent", Val: c.Args[1]}), true))
	})
	add("python(value)", func(c value.Call) Value { return value.Markup(jinja.Pretty(c.Args[0])) })
	add("xml(value)", func(c value.Call) Value { return value.Markup(dumpXML(c.Args[0])) })
	add("dict_to_sls_yaml_params(value, flow_style=False)", func(c value.Call) Value {
		params := value.NewList(nil)
		for _, e := range c.Dict(0).Entries() {
			params.Append(value.DictOf(e.Key, e.Val))
		}
		return dumpYAML(params, c.Args[1])
	})
	add("yaml_dquote(text)", func(c value.Call) Value { return yaml.DoubleQuote(c.Str(0)) })
	add("yaml_squote(text)", func(c value.Call) Value { return yaml.SingleQuote(c.Str(0)) })
	add("yaml_encode(data)", yamlEncode)
	add("load_yaml(value)", func(c value.Call) Value {
		if partly, ok := loadPartial(c, c.Args[0], "yaml"); ok {
			return partly
		}
		return hostOf(c).LoadYAML(loadable(c.Args[0]), yaml.Filter, jinja.Of(c).Origin(c.Args[0]))
	})
	add("load_json(value)", func(c value.Call) Value { return loadJSON(c, c.Args[0]) })
	add("load_text(value)", func(c value.Call) Value {
		if module, ok := c.Args[0].(*jinja.Module); ok && jinja.Of(c).Unsure {
			return value.FromText(module.String())
		} else if ok {
			return module.String()
		}
		return c.Args[0]
	})
	add("json_query(data, expr)", jsonQuery)
	add("json_encode_dict(data)", func(c value.Call) Value {
		value.Repr(c.Args[0]) // refuses a value that grows without bound when written out
		return encodeAll(c.Dict(0), 0)
	}, "json_decode_dict")
	add("json_encode_list(data)", func(c value.Call) Value {
		value.Repr(c.Args[0])
		return encodeAll(value.NewList(value.Items(c.Args[0])), 0)
	}, "json_decode_list")
}
