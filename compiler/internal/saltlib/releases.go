package saltlib

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
)

// This file holds what the releases after 3006.0 have added to the library.

func since(c value.Call, version settings.Version) bool { return hostOf(c).Version() >= version }

// masks reports whether the argument unmask asks for Salt 3008's stars in place of pillar's values.
func masks(c value.Call, unmask Value) bool {
	if unmask != nil && !since(c, settings.Salt3008) {
		panic(value.Errorf(value.TypeError, "pillar's functions take no argument 'unmask' before Salt 3008"))
	}
	return unmask != nil && !value.Truth(unmask)
}

func addEntryFilters(add adder) {
	add("to_entries(data)", func(c value.Call) Value {
		entries := value.NewList(nil)
		if list, ok := value.AsList(c.Args[0]); ok {
			for i, item := range list.Items {
				entries.Append(value.DictOf("key", i, "value", item))
			}
			return entries
		}
		for _, e := range c.Dict(0).Entries() {
			entries.Append(value.DictOf("key", e.Key, "value", e.Val))
		}
		return entries
	})
	add("from_entries(entries)", func(c value.Call) Value {
		result := value.NewDict(0)
		for _, entry := range value.Items(c.Args[0]) {
			fields := map[string]Value{}
			for _, e := range value.Mapping(entry).Entries() {
				fields[strings.ToLower(value.Str(e.Key))] = e.Val
			}
			if value.Truth(fields["key"]) {
				result.Set(fields["key"], fields["value"])
			} else if value.Truth(fields["name"]) {
				result.Set(fields["name"], fields["value"])
			}
		}
		return result
	})
}

func followReleases(filters value.Table) {
	for _, name := range []string{"to_entries", "from_entries"} {
		filters[name].Before(func(c value.Call) Value {
			if !since(c, settings.Salt3007) {
				panic(value.Errorf(jinja.SyntaxError, "there is no filter '%s' before Salt 3007", name))
			}
			return nil
		})
	}
	// These hand on an undefined value, however deep it lies, where 3006.0 wrote NULL for it or failed at once.
	for name := range strings.FieldsSeq("yaml json tojson python xml dict_to_sls_yaml_params load_yaml load_json load_text") {
		filters[name].Before(func(c value.Call) Value {
			if !hostOf(c).Patched() {
				return nil
			}
			budget := value.MaxItems
			return undefinedIn(c.Args[0], 0, &budget)
		})
	}
}

// undefinedIn returns the first strict undefined within a value, or nil. Past a limit it gives up, and the filter reports the limit.
func undefinedIn(v Value, depth int, budget *int) (found Value) {
	if *budget--; depth > value.MaxDepth || *budget < 0 {
		*budget = -1
		return nil
	}
	holds := func(item Value) bool {
		found = undefinedIn(item, depth+1, budget)
		return found != nil || *budget < 0
	}
	switch v := v.(type) {
	case *value.Undefined:
		if !v.Lenient {
			return v
		}
	case *value.List:
		_ = slices.ContainsFunc(v.Items, holds)
	case *value.Dict:
		_ = value.IsOpen(v) || slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return holds(e.Val) })
	}
	return found
}

// unmasked is what pillar.get and pillar.raw return of pillar. With a master, Salt 3008 copies it
// to unmask it, so a template that changes the result no longer changes pillar.
func unmasked(c value.Call, found Value) Value {
	if host := hostOf(c); host.Settings().ViaMaster && host.Version() >= settings.Salt3008 && !host.InPillar() {
		return deepCopy(c, found)
	}
	return found
}
