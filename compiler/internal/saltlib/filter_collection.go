package saltlib

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/value"
)

func isList(c value.Call) Value {
	_, ok := value.AsList(c.Args[0])
	return ok
}

func isIterable(v Value) bool {
	_, text := value.AsString(v)
	return !text && value.Iterable(v)
}

// setFilter gives a set if both sides are hashable, as tuples and generators are, and otherwise a list.
func setFilter(name string) func(value.Call) Value {
	return func(c value.Call) Value {
		a, b := c.Args[0], c.Args[1]
		if value.Hashable(a) && value.Hashable(b) {
			return value.NewSet(jinja.SetOperation(name, value.Items(a), value.Items(b)))
		}
		if name == "union" || name == "symmetric_difference" {
			value.Binary("+", a, b)
			return value.NewList(jinja.SetOperation(name, value.Items(a), value.Items(b)))
		}
		inOther := func(item Value) bool { return value.Contains(b, item) }
		if list, ok := b.(*value.List); ok {
			inOther = value.DistinctOf(list.Items).Has
		}
		kept := slices.DeleteFunc(slices.Clone(value.Items(a)), func(item Value) bool { return inOther(item) == (name == "difference") })
		return value.NewList(jinja.SetOperation("union", kept, nil))
	}
}

func flatten(into *value.List, from Value, levels int, keepNulls bool, seen map[Value]bool) {
	if list, isList := from.(*value.List); seen[from] && !(isList && list.Tuple && len(list.Items) == 0) {
		panic(value.Errorf(value.RuntimeError, "flatten met the same list twice"))
	}
	seen[from] = true
	for _, item := range value.Items(from) {
		switch {
		case !keepNulls && (item == nil || value.Equal(item, "None") || value.Equal(item, "null")):
		case levels > 0 && isIterable(item):
			flatten(into, item, levels-1, keepNulls, seen)
		default:
			into.Append(item)
		}
	}
}

func countTrue(v Value) (count int) {
	for _, item := range value.Items(v) {
		if value.Truth(item) {
			count++
		}
	}
	return count
}

func compareLists(c value.Call) Value {
	changes := value.NewDict(0)
	for i, side := range []string{"new", "old"} {
		only := slices.DeleteFunc(slices.Clone(value.Items(c.Args[1-i])), func(item Value) bool { return value.Contains(c.Args[i], item) })
		if len(only) > 0 {
			changes.Set(side, value.NewList(only))
		}
	}
	return changes
}

func addListFilters(add adder) {
	for filter, operation := range map[string]string{
		"union": "union", "intersect": "intersection", "difference": "difference", "symmetric_difference": "symmetric_difference",
	} {
		add(filter+"(lst1, lst2)", setFilter(operation))
	}
	add("unique(values)", func(c value.Call) Value {
		if value.Hashable(c.Args[0]) {
			return value.NewSet(value.Items(c.Args[0]))
		}
		return value.NewList(jinja.SetOperation("union", value.Items(c.Args[0]), nil))
	})
	// Salt replaces Jinja's min and max with Python's, which take no attribute.
	for name, op := range map[string]string{"min": "<", "max": ">"} {
		add(name+"(obj)", func(c value.Call) Value {
			items := value.Items(c.Args[0])
			if len(items) == 0 {
				panic(value.Errorf(value.ValueError, "an empty sequence has no %s", name))
			}
			return jinja.Extreme(op, items, func(v Value) Value { return v })
		})
	}
	add("avg(lst)", func(c value.Call) Value {
		if value.Hashable(c.Args[0]) {
			return value.ToFloat(c.Args[0])
		}
		total := Value(0)
		for _, item := range value.Items(c.Args[0]) {
			total = value.Binary("+", total, item)
		}
		return value.Binary("/", total, value.Len(c.Args[0]))
	})
	add("sequence(data)", func(c value.Call) Value {
		switch c.Args[0].(type) {
		case *value.List, *value.Dict, *value.Set:
			return c.Args[0]
		}
		return value.NewList([]Value{c.Args[0]})
	})
	add("is_list(value)", isList)
	add("is_iter(thing, ignore=True)", func(c value.Call) Value {
		return isIterable(c.Args[0]) || (!c.Bool(1) && value.Iterable(c.Args[0]))
	})
	add("exactly_n_true(iterable, amount=1)", func(c value.Call) Value { return countTrue(c.Args[0]) == max(c.Int(1), 0) })
	add("exactly_one_true(iterable)", func(c value.Call) Value { return countTrue(c.Args[0]) == 1 })
	add("substring_in_list(string_to_search_for, list_to_search)", func(c value.Call) Value {
		return slices.ContainsFunc(value.Items(c.Args[1]), func(item Value) bool { return value.Contains(item, c.Args[0]) })
	})
	add("sorted_ignorecase(to_sort)", func(c value.Call) Value {
		return value.NewList(value.Sorted(value.Items(c.Args[0]), func(v Value) Value { return jinja.Lower(value.Text(v)) }, false))
	})
	add("flatten(data, levels=None, preserve_nulls=False)", func(c value.Call) Value {
		flat, levels := value.NewList(nil), value.MaxDepth
		if c.Args[1] != nil {
			levels = min(c.Int(1), levels)
		}
		flatten(flat, c.Args[0], levels, c.Bool(2), map[Value]bool{})
		return flat
	})
	add("compare_lists(old=None, new=None)", compareLists)
	add("method_call(obj, f_name, *args, **kwargs)", func(c value.Call) Value {
		method, ok := jinja.Getattr(c.Args[0], c.Text(1))
		if !ok {
			return nil
		}
		return jinja.Of(c).Call(method, slices.Clone(c.Rest), c.Keywords)
	})
}

func compareDicts(c value.Call) Value {
	before, after, changes := c.Dict(0), c.Dict(1), value.NewDict(0)
	for _, key := range jinja.SetOperation("union", after.Keys(), before.Keys()) {
		was, had := before.Get(key)
		now, has := after.Get(key)
		switch {
		case !had:
			changes.Set(key, value.DictOf("old", "", "new", now))
		case !has:
			changes.Set(key, value.DictOf("new", "", "old", was))
		case !value.Equal(was, now):
			changes.Set(key, value.DictOf("old", was, "new", now))
		}
	}
	return changes
}

// editKey makes a filter that changes the value at a path, creating the dicts on the way.
// edit is given the present value, or None, and returns the new one.
func editKey(edit func(c value.Call, present Value) Value) func(value.Call) Value {
	return func(c value.Call) Value {
		d, keys := c.Dict(0), strings.Split(c.Text(1), c.Text(3))
		value.CheckDepth(len(keys))
		for _, key := range keys[:len(keys)-1] {
			inner, ok := d.At(key).(*value.Dict)
			if !ok {
				inner = &value.Dict{Ordered: c.Bool(4)}
				d.Set(key, inner)
			}
			d = inner
		}
		last := keys[len(keys)-1]
		d.Set(last, edit(c, d.At(last)))
		return c.Args[0]
	}
}

func appended(present Value, items ...Value) Value {
	list, ok := value.AsList(present)
	if present == nil {
		list = value.NewList(nil)
	} else if !ok {
		panic(value.Errorf(value.TypeError, "the last key holds %s, not a list", value.TypeName(present)))
	}
	list.Append(items...)
	return list
}

func addDictFilters(add adder) {
	const params = "_dict_key_value(in_dict, keys, value, delimiter=':', ordered_dict=False)"
	add("set"+params, editKey(func(c value.Call, _ Value) Value { return c.Args[2] }))
	add("append"+params, editKey(func(c value.Call, present Value) Value { return appended(present, c.Args[2]) }))
	add("extend"+params, editKey(func(c value.Call, present Value) Value { return appended(present, value.Items(c.Args[2])...) }))
	add("update"+params, editKey(func(c value.Call, present Value) Value {
		if present == nil {
			present = &value.Dict{Ordered: c.Bool(4)}
		}
		return jinja.UpdateDict(value.Mapping(present), c.Args[2:3], nil)
	}))
	add("compare_dicts(old=None, new=None)", compareDicts)
	add("traverse(data, key, default=None, delimiter=':')", func(c value.Call) Value {
		if found, ok := data.TraverseKeys(c.Args[0], c.Args[1], c.Text(3)); ok {
			return found
		}
		return c.Args[2]
	})
}
