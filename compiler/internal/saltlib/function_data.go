package saltlib

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// lookup follows a key into one of the minion's dicts.
func lookup(c value.Call, view memo.View, key, delimiter Value) (Value, bool) {
	door := hostOf(c).Door()
	if path, ok := value.AsString(key); ok {
		return door.Path(view, path, value.Text(delimiter))
	}
	return data.TraverseKeys(door.Dict(view), key, value.Text(delimiter))
}

func lookupOr(c value.Call, view memo.View, key, delimiter, fallback Value) Value {
	if found, ok := lookup(c, view, key, delimiter); ok {
		return found
	}
	return fallback
}

func dictOf(c value.Call, view memo.View) *value.Dict { return hostOf(c).Door().Dict(view) }

// deepCopy is copy.deepcopy, counted against the render's memory.
func deepCopy(c value.Call, v Value) Value {
	var copier value.Copier
	copied := copier.Copy(v)
	jinja.Of(c).Made(copier.Values)
	return copied
}

func pillarGet(c value.Call) Value {
	key, fallback, delimiter := c.Args[0], c.Args[1], c.Args[4]
	if masks(c, c.Args[7]) || c.Args[5] != nil || c.Args[6] != nil {
		return ask(c, "pillar.get", "default", "merge", "merge_nested_lists", "delimiter", "pillarenv", "saltenv", "unmask")
	}
	options := hostOf(c).Settings()
	if u, ok := fallback.(*value.Undefined); ok {
		u.Use()
	}
	found, ok := lookup(c, memo.FunctionPillar, key, delimiter)
	if c.Bool(2) {
		if _, isDict := fallback.(*value.Dict); isDict && value.IsUnknown(found) {
			found = mergeable(found)
		}
		if !value.IsScalar(found) {
			value.Known(fallback)
		}
		mergeLists := c.Bool(3) || (c.Args[3] == nil && options.MergeLists)
		if _, isDict := fallback.(*value.Dict); isDict && !ok {
			return deepCopy(c, fallback)
		} else if from, isMergeable := found.(*value.Dict); isDict && isMergeable {
			return data.Update(deepCopy(c, fallback).(*value.Dict), from, mergeLists)
		}
		if _, isList := value.AsList(fallback); isList && !ok {
			return deepCopy(c, fallback)
		} else if from, isMergeable := value.AsList(found); isList && isMergeable {
			return data.AppendNew(deepCopy(c, fallback).(*value.List), from)
		}
	}
	switch {
	case ok:
		return unmasked(c, found)
	case fallback != value.Omitted:
		return fallback
	case options.RaiseOnMissing:
		panic(missingPillar(key).WithHint("pillar_raise_on_missing is set; give a default"))
	}
	return ""
}

func missingPillar(key Value) *value.Error {
	return value.Errorf(value.UndefinedError, "pillar has no key %s", value.Repr(key))
}

func itemsOf(c value.Call, view memo.View) *value.Dict {
	found := value.NewDict(len(c.Rest))
	for _, key := range c.Rest {
		found.Set(key, lookupOr(c, view, key, c.Keyword("delimiter", ":"), c.Keyword("default", "")))
	}
	return found
}

// pillarItems compiles pillar afresh in Salt, so it shows no template's changes.
func pillarItems(c value.Call) Value {
	if since(c, settings.Salt3008) {
		c.Keywords = slices.DeleteFunc(slices.Clone(c.Keywords), func(k value.Keyword) bool { return k.Name == "unmask" && !masks(c, k.Val) })
	}
	switch {
	case len(c.Rest) > 0:
		c.Keywords = nil
		return itemsOf(c, memo.FunctionPillar)
	case len(c.Keywords) > 0 || hostOf(c).InPillar():
		return ask(c, "pillar.items")
	}
	return hostOf(c).Door().Snapshot()
}

func obfuscate(v Value) Value {
	switch v := v.(type) {
	case *value.Dict:
		hidden := v.Copy(0)
		for _, e := range v.Entries() {
			hidden.Set(e.Key, obfuscate(e.Val))
		}
		return hidden
	case *value.List:
		hidden := &value.List{Tuple: v.Tuple}
		for _, item := range v.Items {
			hidden.Append(obfuscate(item))
		}
		return hidden
	}
	return "<" + value.TypeName(v) + ">"
}

func addPillarFunctions(add adder) {
	add("pillar.get(key, default=..., merge=False, merge_nested_lists=None, delimiter=':', pillarenv=None, saltenv=None, unmask=None)", pillarGet, "pillar.fetch")
	add("pillar.items(*args, **kwargs)", pillarItems, "pillar.data")
	add("pillar.ls(*args)", func(c value.Call) Value { return value.NewList(value.Mapping(pillarItems(c)).Keys()) })
	add("pillar.obfuscate(*args, **kwargs)", func(c value.Call) Value { return obfuscate(deepCopy(c, pillarItems(c))) })
	add("pillar.item(*args, **kwargs)", func(c value.Call) Value {
		if c.Keyword("pillarenv", nil) != nil || c.Keyword("saltenv", nil) != nil || (since(c, settings.Salt3008) && masks(c, c.Keyword("unmask", nil))) {
			return ask(c, "pillar.item")
		}
		if since(c, settings.Salt3007) {
			// None has come to mean the usual default and delimiter.
			c.Keywords = slices.DeleteFunc(slices.Clone(c.Keywords), func(k value.Keyword) bool { return k.Val == nil })
		}
		return itemsOf(c, memo.FunctionPillar)
	})
	add("pillar.raw(key=None, unmask=None)", func(c value.Call) Value {
		if masks(c, c.Args[1]) {
			return ask(c, "pillar.raw", "key", "unmask")
		}
		if !c.Bool(0) {
			return dictOf(c, memo.FunctionPillar).Copy(0)
		}
		if found, ok := dictOf(c, memo.FunctionPillar).Lookup(c.Args[0]); ok {
			return unmasked(c, found)
		}
		return value.NewDict(0)
	})
	add("pillar.keys(key, delimiter=':')", func(c value.Call) Value {
		found, ok := lookup(c, memo.FunctionPillar, c.Args[0], c.Args[1])
		if !ok {
			panic(missingPillar(c.Args[0]))
		}
		return value.NewList(value.Mapping(found).Keys())
	})
	add("pillar.filter_by(lookup_dict, pillar, merge=None, default='default', base=None)", filterBy(memo.FunctionPillar))
}

func addGrainsFunctions(add adder) {
	add("grains.get(key, default='', delimiter=':', ordered=True)", func(c value.Call) Value {
		found, ok := lookup(c, memo.FunctionGrains, c.Args[0], c.Args[2])
		if !ok {
			return c.Args[1]
		} else if c.Args[3] != true {
			return deepCopy(c, found)
		}
		return found
	}, "grains.fetch")
	add("grains.has_value(key)", func(c value.Call) Value {
		found, ok := lookup(c, memo.FunctionGrains, c.Args[0], ":")
		value.Known(found)
		return ok
	})
	add("grains.equals(key, value)", func(c value.Call) Value {
		return c.Str(1) == value.Str(lookupOr(c, memo.FunctionGrains, c.Args[0], ":", ""))
	})
	add("grains.items(sanitize=False)", func(c value.Call) Value {
		if c.Bool(0) {
			return ask(c, "grains.items", "sanitize")
		}
		return dictOf(c, memo.FunctionGrains).Copy(0)
	})
	add("grains.item(*args, **kwargs)", func(c value.Call) Value {
		if value.Truth(c.Keyword("sanitize", nil)) {
			return ask(c, "grains.item")
		}
		return itemsOf(c, memo.FunctionGrains)
	})
	add("grains.ls()", func(c value.Call) Value {
		return value.NewList(value.Sorted(dictOf(c, memo.FunctionGrains).Keys(), nil, false))
	})
	add("grains.filter_by(lookup_dict, grain='os_family', merge=None, default='default', base=None)", filterBy(memo.FunctionGrains))
}

// chooseRow returns the first row, other than None, whose key is a glob for one of the wanted values.
// With literally, a key that equals the value fits too, whatever brackets it has.
func chooseRow(table *value.Dict, wanted Value, literally bool) Value {
	candidates := []Value{wanted}
	if list, ok := value.AsList(wanted); ok {
		candidates = list.Items
	}
	for _, candidate := range candidates {
		text := value.Str(candidate)
		for _, row := range table.Entries() {
			if key := value.Str(row.Key); glob.Match(key, text) || (literally && key == text) {
				if row.Val != nil {
					return row.Val
				}
				break
			}
		}
	}
	return nil
}

func filterBy(view memo.View) func(value.Call) Value {
	return func(c value.Call) Value {
		table := c.Dict(0)
		var row Value
		if wanted, ok := lookup(c, view, c.Args[1], ":"); ok {
			row = chooseRow(table, wanted, hostOf(c).Patched() && !since(c, settings.Salt3008))
		}
		if row == nil {
			row, _ = table.Lookup(c.Args[3])
		}
		if c.Bool(4) {
			base, _ := table.Lookup(c.Args[4])
			if _, isDict := base.(*value.Dict); row == nil {
				row = base
			} else if isDict {
				row = data.Update(deepCopy(c, base).(*value.Dict), mergeable(row), false)
			} else {
				value.Known(base)
			}
		}
		return mergeIntoRow(c, row, c.Args[2], false)
	}
}

// mergeIntoRow changes the table's own row, as Salt does.
func mergeIntoRow(c value.Call, row, more Value, mergeLists bool) Value {
	if truth, known := value.Decide(more); known && !truth {
		return row
	} else if !known && row == nil {
		return &value.Unknown{}
	}
	from := mergeable(more)
	if row == nil {
		return from
	}
	jinja.Of(c).Changing(row)
	return data.Update(value.Mapping(row), deepCopy(c, from).(*value.Dict), mergeLists)
}
