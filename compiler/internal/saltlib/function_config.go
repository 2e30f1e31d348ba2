package saltlib

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// masterOptions is the master's configuration, which pillar_opts puts into pillar.
func masterOptions(c value.Call) *value.Dict {
	if master, ok := dictOf(c, memo.FunctionPillar).At("master").(*value.Dict); ok {
		return master
	}
	return value.NewDict(0)
}

func configGet(c value.Call) Value {
	found, ok := findOption(c)
	if text, _ := found.(string); strings.HasPrefix(text, "sdb://") {
		return hostOf(c).Ask("sdb.get", []Value{text}, nil)
	}
	if !ok {
		return c.Args[1]
	}
	return found
}

func findOption(c value.Call) (Value, bool) {
	key, delimiter := c.Args[0], c.Text(2)
	if c.Args[3] != nil {
		return mergedOption(c, key, delimiter)
	}
	for _, source := range [...]struct {
		view    memo.View
		omitted int
	}{{memo.FunctionOpts, 4}, {memo.FunctionGrains, 7}, {memo.FunctionPillar, 5}} {
		if !c.Bool(source.omitted) {
			if found, ok := lookup(c, source.view, key, c.Args[2]); ok {
				return found, true
			}
		}
	}
	if !c.Bool(6) && dictOf(c, memo.FunctionPillar).Has("master") {
		if found, ok := data.TraverseKeys(masterOptions(c), key, delimiter); ok {
			return found, true
		}
	}
	found, ok := data.TraverseKeys(settings.ModuleDefaults(), key, delimiter)
	return value.Thaw(found), ok
}

// mergedOption merges every source, as far as the key's first part reaches.
func mergedOption(c value.Call, key Value, delimiter string) (Value, bool) {
	first, _, _ := strings.Cut(value.Text(key), delimiter)
	strategy := "recurse"
	if c.Args[3] == "overwrite" {
		strategy = "overwrite"
	}
	merged := value.NewDict(1)
	if fallback, ok := settings.ModuleDefaults().GetString(first); ok {
		merged.Set(first, value.Thaw(fallback))
	}
	for _, source := range []*value.Dict{
		masterOptions(c), dictOf(c, memo.FunctionPillar), dictOf(c, memo.FunctionGrains), dictOf(c, memo.FunctionOpts),
	} {
		part := value.NewDict(1)
		if v, ok := data.Traverse(source, first, delimiter); ok {
			part.Set(first, v)
		}
		merged = data.Merge(merged, part, strategy, false)
	}
	return data.TraverseKeys(merged, key, delimiter)
}

func configOption(c value.Call) Value {
	var sources []*value.Dict
	for i, source := range []*value.Dict{dictOf(c, memo.FunctionOpts), dictOf(c, memo.FunctionGrains), dictOf(c, memo.FunctionPillar), masterOptions(c)} {
		if !c.Bool(2+i) && !c.Bool(6) {
			sources = append(sources, source)
		}
	}
	if c.Bool(7) {
		return optionsLike(c, sources)
	}
	for _, source := range sources {
		if found, ok := source.Lookup(c.Args[0]); ok {
			return found
		}
	}
	if found, ok := settings.ModuleDefaults().Get(c.Args[0]); ok {
		return value.Thaw(found)
	}
	if c.Args[1] == nil {
		return ""
	}
	return c.Args[1]
}

func optionsLike(c value.Call, sources []*value.Dict) Value {
	found := value.NewDict(0)
	for _, source := range slices.Backward(sources) {
		if value.IsOpen(source) {
			return &value.Unknown{}
		}
		for _, key := range glob.Filter(c.Text(0), source.StringKeys()) {
			found.Set(key, source.At(key))
		}
	}
	for _, key := range glob.Filter(c.Text(0), settings.ModuleDefaults().StringKeys()) {
		if !found.Has(key) {
			found.Set(key, value.Thaw(settings.ModuleDefaults().At(key)))
		}
	}
	if found.Len() == 0 && c.Args[1] != nil {
		return c.Args[1]
	}
	return found
}

func configMerge(c value.Call) Value {
	var merged Value
	for i, source := range []*value.Dict{dictOf(c, memo.FunctionOpts), masterOptions(c), dictOf(c, memo.FunctionPillar)} {
		if c.Bool(2 + i) {
			continue
		}
		next, _ := source.Lookup(c.Args[0])
		value.Known(next)
		switch sofar := merged.(type) {
		case nil:
			merged = next
		case *value.Dict:
			if weaker, ok := next.(*value.Dict); ok {
				weaker.Update(sofar)
				merged = weaker
			}
		case *value.List:
			if more, ok := next.(*value.List); ok {
				merged = value.NewList(slices.Concat(sofar.Items, more.Items))
			}
		}
	}
	if merged != nil {
		return merged
	}
	if found, ok := settings.ModuleDefaults().Get(c.Args[0]); ok {
		return value.Thaw(found)
	}
	return c.Args[1]
}

// NormalMode writes a file mode as four digits, as Salt does before it reads one.
func NormalMode(mode Value) string {
	text := strings.TrimLeft(strings.Trim(strings.Trim(strings.ReplaceAll(value.Str(mode), "0o", "0"), `"`), "'"), "0")
	return value.Repeat("0", 4-len(text)) + text
}

func addConfigFunctions(add adder) {
	add("config.get(key, default='', delimiter=':', merge=None, omit_opts=False, omit_pillar=False, omit_master=False, omit_grains=False)", configGet)
	add("config.option(value, default=None, omit_opts=False, omit_grains=False, omit_pillar=False, omit_master=False, omit_all=False, wildcard=False)", configOption)
	add("config.merge(value, default='', omit_opts=False, omit_master=False, omit_pillar=False)", configMerge)
	add("config.items()", func(c value.Call) Value { return dictOf(c, memo.FunctionOpts) })
	add("config.backup_mode(backup='')", func(c value.Call) Value {
		if c.Bool(0) {
			return c.Args[0]
		}
		return dictOf(c, memo.FunctionOpts).At("backup_mode")
	})
	add("config.manage_mode(mode)", func(c value.Call) Value {
		if c.Args[0] == nil {
			return nil
		}
		return NormalMode(c.Args[0])
	})
	add("config.valid_fileproto(uri)", func(c value.Call) Value {
		scheme, _, found := strings.Cut(strings.ToLower(c.Text(0)), ":")
		return found && slices.Contains([]string{"salt", "file", "http", "https", "ftp", "swift", "s3"}, scheme)
	})
	add("config.dot_vals(value)", func(c value.Call) Value {
		found := value.NewDict(0)
		for _, source := range []*value.Dict{masterOptions(c), dictOf(c, memo.FunctionOpts)} {
			for _, key := range source.StringKeys() {
				if strings.HasPrefix(key, c.Str(0)+".") {
					found.Set(key, source.At(key))
				}
			}
		}
		return found
	})
}
