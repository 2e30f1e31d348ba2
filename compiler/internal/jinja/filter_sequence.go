package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// getter follows an attribute path. A fallback other than None replaces what is undefined.
func (r *Render) getter(attribute, fallback Value, caseSensitive bool) func(Value) Value {
	keys := path(attribute)
	return func(item Value) Value {
		for _, key := range keys {
			if item = r.item(item, key); fallback != nil && is[*value.Undefined](item) {
				item = fallback
			}
		}
		if text, ok := value.AsString(item); ok && !caseSensitive {
			return Lower(text)
		}
		return item
	}
}

// lazily makes a generator that, like Python's, touches its input only when it is read.
func lazily(start func() value.Next) Value {
	var next value.Next
	return &value.Generator{Next: func() (Value, bool) {
		if next == nil {
			next = start()
		}
		return next()
	}}
}

// transform yields what convert keeps of each item. A false input has no items.
func (r *Render) transform(input Value, prepare func() func(Value) (Value, bool)) Value {
	depth := 0
	return lazily(func() value.Next {
		if !value.Truth(input) {
			return value.Iterate("")
		}
		convert, next := prepare(), value.Iterate(input)
		return func() (Value, bool) {
			// Generators can be chained in a loop, and reading one descends the whole chain.
			r.generators++
			depth++
			defer func() { r.generators--; depth-- }()
			if value.CheckDepth(r.generators); depth > 1 {
				panic(value.Errorf(value.ValueError, "a generator reads from itself"))
			}
			for item, ok := next(); ok; item, ok = next() {
				r.step()
				if converted, keep := convert(item); keep {
					return converted, true
				}
			}
			return nil, false
		}
	})
}

// named returns a function that applies the filter or test that args names, with the rest of args.
func (r *Render) named(kind string, table value.Table, args []Value, keywords []value.Keyword) func(Value) Value {
	if len(args) == 0 {
		panic(value.Errorf(value.TypeError, "the name of a %s is missing", kind))
	}
	name := value.Str(args[0])
	return func(item Value) Value {
		builtin := table[name]
		if builtin == nil {
			panic(value.Errorf(value.RuntimeError, "there is no %s named '%s'", kind, name).WithHint(spell.Hint(name, table.Names())))
		}
		return r.Call(builtin, append([]Value{item}, args[1:]...), keywords)
	}
}

func mapFilter(c value.Call) Value {
	r, args := Of(c), slices.Clone(c.Rest)
	return r.transform(c.Args[0], func() func(Value) (Value, bool) {
		var convert func(Value) Value
		if attribute := c.Keyword("attribute", unset); len(args) == 0 && attribute != unset {
			convert = r.getter(attribute, c.Keyword("default", nil), true)
		} else {
			convert = r.named("filter", r.Library.Filters, args, c.Keywords)
		}
		return func(item Value) (Value, bool) { return convert(item), true }
	})
}

func selectFilter(wanted, byAttribute bool) func(value.Call) Value {
	return func(c value.Call) Value {
		r, args := Of(c), slices.Clone(c.Rest)
		var attribute Value
		if byAttribute {
			attribute = c.Args[1]
		}
		return r.transform(c.Args[0], func() func(Value) (Value, bool) {
			get, test := r.getter(attribute, nil, true), func(v Value) Value { return v }
			if len(args) > 0 {
				test = r.named("test", r.Library.Tests, args, c.Keywords)
			}
			return func(item Value) (Value, bool) { return item, value.Truth(test(get(item))) == wanted }
		})
	}
}

func sortFilter(c value.Call) Value {
	attributes := []Value{c.Args[3]}
	if text, ok := value.AsString(c.Args[3]); ok {
		attributes = value.Strings(split(text, ",", -1)).Items
	}
	var getters []func(Value) Value
	for _, attribute := range attributes {
		getters = append(getters, Of(c).getter(attribute, nil, c.Bool(2)))
	}
	return value.NewList(value.Sorted(value.Items(c.Args[0]), func(item Value) Value {
		key := make([]Value, len(getters))
		for i, get := range getters {
			key[i] = get(item)
		}
		return value.NewList(key)
	}, c.Bool(1)))
}

var groupFields = []string{"grouper", "list"}

// groupMarks tells a tuple made by groupby, which has named fields, from others.
var groupMarks = []value.Mark{{Key: -1, Val: -1}}

func isGroup(l *value.List) bool { return len(l.Marks) == 1 && &l.Marks[0] == &groupMarks[0] }

func groupBy(c value.Call) Value {
	key, shown := Of(c).getter(c.Args[1], c.Args[2], c.Bool(3)), Of(c).getter(c.Args[1], c.Args[2], true)
	groups := value.NewList(nil)
	var members *value.List
	for _, item := range value.Sorted(value.Items(c.Args[0]), key, false) {
		if members == nil || !value.Equal(key(members.Items[0]), key(item)) {
			members = value.NewList(nil)
			groups.Append(&value.List{Tuple: true, Items: []Value{shown(item), members}, Marks: groupMarks})
		}
		members.Append(item)
	}
	return groups
}

func dictSort(c value.Call) Value {
	by := slices.Index([]string{"key", "value"}, c.Str(2))
	if by < 0 {
		panic(value.Errorf(value.ValueError, "dictsort sorts by 'key' or by 'value'"))
	}
	items := value.Items(&value.View{Dict: c.Dict(0), Kind: value.ItemsView})
	return value.NewList(value.Sorted(items, Of(c).getter(by, nil, c.Bool(1)), c.Bool(3)))
}

func batch(c value.Call) Value {
	input, size, fill := c.Args[0], c.Int(1), c.Args[2]
	return value.Generate(func() (batches []Value) {
		last := value.NewList(nil)
		for _, item := range value.Items(input) {
			if len(last.Items) == size {
				batches, last = append(batches, last), value.NewList(nil)
			}
			last.Append(item)
		}
		if len(last.Items) == 0 {
			return batches
		}
		for fill != nil && len(last.Items) < size {
			last.Append(fill)
		}
		return append(batches, last)
	})
}

func sliceFilter(c value.Call) Value {
	input, count, fill := c.Args[0], c.Int(1), c.Args[2]
	return value.Generate(func() (columns []Value) {
		items := value.Items(input)
		size, longer := value.Index(value.Binary("//", len(items), count)), len(items)%count
		value.CheckLength(max(count, 0))
		for i := range max(count, 0) {
			column := value.NewList(slices.Clone(items[i*size+min(i, longer) : (i+1)*size+min(i+1, longer)]))
			if fill != nil && i >= longer {
				column.Append(fill)
			}
			columns = append(columns, column)
		}
		return columns
	})
}

// Extreme returns the least item for "<" and the greatest for ">".
func Extreme(op string, items []Value, key func(Value) Value) Value {
	best := items[0]
	for _, item := range items[1:] {
		if value.Compare(op, key(item), key(best)) {
			best = item
		}
	}
	return best
}

func noItem(c value.Call, which string) Value {
	return Of(c).Undefined(value.Undefined{Reason: "an empty sequence has no " + which + " item"})
}

func addReducingFilters(add adder) {
	add("length(value)", func(c value.Call) Value { return value.Len(c.Args[0]) }, "count")
	add("first(value)", func(c value.Call) Value {
		if item, ok := value.Iterate(c.Args[0])(); ok {
			return item
		}
		return noItem(c, "first")
	})
	add("last(value)", func(c value.Call) Value {
		if is[*value.Set](c.Args[0]) {
			panic(value.Errorf(value.TypeError, "a set has no last item"))
		}
		if n := value.Len(c.Args[0]); n > 0 {
			if is[value.Markup](c.Args[0]) {
				return value.MustItem(c.Args[0], -1)
			}
			return value.Items(c.Args[0])[n-1]
		}
		return noItem(c, "last")
	})
	for name, op := range map[string]string{"min": "<", "max": ">"} {
		add(name+"(value, case_sensitive=False, attribute=None)", func(c value.Call) Value {
			if items := value.Items(c.Args[0]); len(items) > 0 {
				return Extreme(op, items, Of(c).getter(c.Args[2], nil, c.Bool(1)))
			}
			return noItem(c, name)
		})
	}
	add("sum(iterable, attribute=None, start=0)", func(c value.Call) Value {
		total, get := c.Args[2], Of(c).getter(c.Args[1], nil, true)
		if isString(total) {
			panic(value.Errorf(value.TypeError, "sum cannot add strings; use join"))
		}
		for _, item := range value.Items(c.Args[0]) {
			total = Of(c).made(value.Binary("+", total, get(item)))
		}
		return total
	})
	add("join(value, d='', attribute=None)", func(c value.Call) Value {
		items := value.Items(c.Args[0])
		if c.Args[2] != nil {
			get := Of(c).getter(c.Args[2], nil, true)
			items = slices.Clone(items)
			for i, item := range items {
				items[i] = get(item)
			}
		}
		return Of(c).join(items, c.Args[1])
	})
}

func init() {
	add := filters.Add
	addReducingFilters(add)
	add("list(value)", func(c value.Call) Value { return value.NewList(slices.Clone(value.Items(c.Args[0]))) })
	add("map(value, *args, **kwargs)", mapFilter)
	add("select(value, *args, **kwargs)", selectFilter(true, false))
	add("reject(value, *args, **kwargs)", selectFilter(false, false))
	add("selectattr(value, attribute, *args, **kwargs)", selectFilter(true, true))
	add("rejectattr(value, attribute, *args, **kwargs)", selectFilter(false, true))
	add("sort(value, reverse=False, case_sensitive=False, attribute=None)", sortFilter)
	add("dictsort(value, case_sensitive=False, by='key', reverse=False)", dictSort)
	add("groupby(value, attribute, default=None, case_sensitive=False)", groupBy)
	add("batch(value, linecount, fill_with=None)", batch)
	add("slice(value, slices, fill_with=None)", sliceFilter)
	add("unique(value, case_sensitive=False, attribute=None)", func(c value.Call) Value {
		key, seen := Of(c).getter(c.Args[2], nil, c.Bool(1)), value.NewDict(0)
		return Of(c).transform(c.Args[0], func() func(Value) (Value, bool) {
			return func(item Value) (Value, bool) { return item, seen.Set(key(item), nil) }
		})
	})
	add("reverse(value)", func(c value.Call) Value {
		if isString(c.Args[0]) {
			return value.Slice(c.Args[0], nil, nil, -1)
		}
		backward := value.Slice(value.NewList(value.Items(c.Args[0])), nil, nil, -1)
		if is[*value.Generator](c.Args[0]) || is[*value.Set](c.Args[0]) {
			return backward
		}
		return &value.Generator{Next: value.Iterate(backward)}
	})
	add("items(value)", func(c value.Call) Value {
		input := c.Args[0]
		return lazily(func() value.Next {
			if is[*value.Undefined](input) {
				return value.Iterate("")
			}
			return value.Iterate(&value.View{Dict: value.Mapping(input), Kind: value.ItemsView})
		})
	})
	add("attr(value, name)", func(c value.Call) Value {
		if v, ok := Getattr(c.Args[0], c.Text(1)); ok {
			return v
		}
		return Of(c).Undefined(value.Undefined{Reason: "the " + value.TypeName(c.Args[0]) + " has no attribute " + value.Repr(c.Args[1])})
	})
	add("default(value, default_value='', boolean=False)", func(c value.Call) Value {
		if is[*value.Undefined](c.Args[0]) || (c.Bool(2) && !c.Bool(0)) {
			return c.Args[1]
		}
		return c.Args[0]
	}, "d")
}
