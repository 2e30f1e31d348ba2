package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

func listOf(c value.Call) *value.List { return c.Args[0].(*value.List) }

func membersOf(c value.Call) *value.Dict { return &c.Args[0].(*value.Set).Members }

func indexOf(items []Value, item Value) int {
	i := slices.IndexFunc(items, func(other Value) bool { return value.Equal(other, item) })
	if i < 0 {
		panic(value.Errorf(value.ValueError, "the item is not in the list"))
	}
	return i
}

// changing defines a method that changes a list in place and returns None.
func changing(change func(l *value.List, c value.Call)) func(value.Call) Value {
	return func(c value.Call) Value {
		listOf(c).Touch()
		change(listOf(c), c)
		return nil
	}
}

func addListMethods(add adder) {
	add("append(self, item)", func(c value.Call) Value {
		listOf(c).Append(c.Args[1])
		return nil
	})
	add("extend(self, items)", func(c value.Call) Value {
		if value.IsUnknown(c.Args[1]) {
			listOf(c).Append(value.Rest)
			return nil
		}
		items := value.Items(c.Args[1])
		Of(c).charge(len(items))
		listOf(c).Append(items...)
		return nil
	})
	add("insert(self, index, item)", changing(func(l *value.List, c value.Call) {
		l.Items = slices.Insert(l.Items, value.Span(len(l.Items), c.Int(1), nil, nil).Start, c.Args[2])
	}))
	add("remove(self, item)", changing(func(l *value.List, c value.Call) {
		i := indexOf(l.Items, c.Args[1])
		l.Items = slices.Delete(l.Items, i, i+1)
	}))
	add("clear(self)", changing(func(l *value.List, _ value.Call) { l.Items = nil }))
	add("reverse(self)", changing(func(l *value.List, _ value.Call) { slices.Reverse(l.Items) }))
	add("sort(self, key=None, reverse=False)", changing(func(l *value.List, c value.Call) {
		var key func(Value) Value
		if c.Args[1] != nil {
			key = func(item Value) Value { return Of(c).Call(c.Args[1], []Value{item}, nil) }
		}
		l.Items = value.Sorted(slices.Clone(l.Items), key, c.Bool(2))
	}))
	add("pop(self, index=-1)", func(c value.Call) Value {
		l := listOf(c)
		item := value.MustItem(l, c.Int(1))
		i := (c.Int(1) + len(l.Items)) % len(l.Items)
		l.Touch()
		l.Items = slices.Delete(l.Items, i, i+1)
		return item
	})
	add("copy(self)", func(c value.Call) Value { return value.NewList(slices.Clone(listOf(c).Items)) })
}

func addSequenceMethods(add adder) {
	add("index(self, item, start=None, stop=None)", func(c value.Call) Value {
		span := value.Span(len(listOf(c).Items), c.Args[2], c.Args[3], nil)
		return span.Start + indexOf(listOf(c).Items[span.Start:max(span.Start, span.Stop)], c.Args[1])
	})
	add("count(self, item)", func(c value.Call) Value {
		count := 0
		for _, item := range listOf(c).Items {
			if value.Equal(item, c.Args[1]) {
				count++
			}
		}
		return count
	})
}

func addDictMethods(add adder) {
	for _, kind := range []value.ViewKind{value.KeysView, value.ValuesView, value.ItemsView} {
		add(string(kind)+"(self)", func(c value.Call) Value { return &value.View{Dict: c.Dict(0), Kind: kind} })
	}
	// Python takes this default by position only.
	add("get(self, key, *default)", func(c value.Call) Value {
		if len(c.Rest) > 1 {
			panic(value.Errorf(value.TypeError, "get() takes a key and one default"))
		}
		v, ok := c.Dict(0).Lookup(c.Args[1])
		if !ok && len(c.Rest) > 0 {
			return c.Rest[0]
		}
		return v
	})
	add("setdefault(self, key, default=None)", func(c value.Call) Value {
		if v, ok := c.Dict(0).Lookup(value.Known(c.Args[1])); ok {
			return v
		}
		c.Dict(0).Set(c.Args[1], c.Args[2])
		return c.Args[2]
	})
	add("update(*args, **kwargs)", func(c value.Call) Value {
		d := c.Rest[0].(*value.Dict)
		before := d.Len()
		Of(c).charge(2 * (UpdateDict(d, c.Rest[1:], c.Keywords).Len() - before))
		return nil
	})
	add("pop(self, key, default=...)", func(c value.Call) Value {
		if c.Args[2] == value.Omitted {
			value.MustItem(c.Args[0], c.Args[1])
		}
		if v, ok := c.Dict(0).Delete(value.Known(c.Args[1])); ok {
			return v
		}
		if c.Dict(0).MayHaveMore() {
			return &value.Unknown{}
		}
		return c.Args[2]
	})
	add("popitem(self, last=True)", func(c value.Call) Value {
		entries := c.Dict(0).Entries()
		if len(entries) == 0 {
			panic(value.Errorf(value.KeyError, "popitem() on an empty dictionary"))
		}
		e := entries[0]
		if c.Bool(1) {
			e = entries[len(entries)-1]
		}
		c.Dict(0).Delete(e.Key)
		return value.NewTuple(e.Key, e.Val)
	})
	add("clear(self)", func(c value.Call) Value {
		c.Dict(0).Clear()
		return nil
	})
	add("copy(self)", func(c value.Call) Value {
		Of(c).charge(2 * c.Dict(0).Len())
		return c.Dict(0).Copy(0)
	})
	add("fromkeys(self, keys, value=None)", func(c value.Call) Value {
		d := &value.Dict{Ordered: c.Dict(0).Ordered}
		for _, key := range value.Items(c.Args[1]) {
			d.Set(key, c.Args[2])
		}
		Of(c).charge(2 * d.Len())
		return d
	})
}

func moveToEnd(c value.Call) Value {
	d, key := c.Dict(0), c.Args[1]
	moved := value.MustItem(d, key)
	d.Delete(key)
	if c.Bool(2) {
		d.Set(key, moved)
		return nil
	}
	rest := d.Copy(0)
	d.Clear()
	d.Set(key, moved)
	d.Update(rest)
	return nil
}

// SetOperation is union, intersection, difference or symmetric_difference, in order of first appearance.
func SetOperation(name string, a, b []Value) []Value {
	inA, inB := value.DistinctOf(a), value.DistinctOf(b)
	var seen value.Distinct
	var kept []Value
	for _, item := range slices.Concat(a, b) {
		left, right := inA.Has(item), inB.Has(item)
		keep := name == "union" || (name == "intersection" && left && right) ||
			(name == "difference" && !right) || (name == "symmetric_difference" && left != right)
		if keep && seen.Add(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

func addSetMethods(add adder) {
	for _, name := range []string{"union", "intersection", "difference", "symmetric_difference"} {
		add(name+"(self, *others)", func(c value.Call) Value {
			items := value.Items(c.Args[0])
			for _, other := range c.Rest {
				items = SetOperation(name, items, value.Items(other))
			}
			return value.NewSet(items)
		})
	}
	add("issubset(self, other)", func(c value.Call) Value { return value.IsSubset(c.Args[0], value.NewSet(value.Items(c.Args[1]))) })
	add("issuperset(self, other)", func(c value.Call) Value { return value.IsSubset(c.Args[1], c.Args[0]) })
	add("isdisjoint(self, other)", func(c value.Call) Value { return !slices.ContainsFunc(value.Items(c.Args[1]), membersOf(c).Has) })
	add("copy(self)", func(c value.Call) Value { return value.NewSet(value.Items(c.Args[0])) })
	add("add(self, item)", func(c value.Call) Value {
		membersOf(c).Set(c.Args[1], nil)
		return nil
	})
	add("update(self, items)", func(c value.Call) Value {
		membersOf(c).Update(&value.NewSet(value.Items(c.Args[1])).Members)
		return nil
	})
	add("discard(self, item)", func(c value.Call) Value {
		membersOf(c).Delete(c.Args[1])
		return nil
	})
	add("remove(self, item)", func(c value.Call) Value {
		value.MustItem(membersOf(c), c.Args[1])
		membersOf(c).Delete(c.Args[1])
		return nil
	})
	add("pop(self)", func(c value.Call) Value {
		item := value.MustItem(value.NewList(value.Items(c.Args[0])), 0)
		membersOf(c).Delete(item)
		return item
	})
	add("clear(self)", func(c value.Call) Value {
		membersOf(c).Clear()
		return nil
	})
}

func init() {
	addListMethods(listMethods.Add)
	addSequenceMethods(listMethods.Add)
	addSequenceMethods(tupleMethods.Add)
	addDictMethods(dictMethods.Add)
	addSetMethods(setMethods.Add)
	addMethod("OrderedDict", "move_to_end(self, key, last=True)", moveToEnd)
}
