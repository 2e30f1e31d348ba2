// Package saltlib is what Salt adds to Jinja: its filters, tests, tags and
// globals, and the functions behind salt[...] whose answers need no node.
package saltlib

import (
	"slices"
	"sync"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// Value is a Python value.
type Value = value.Value

// Host is the jinja.Host of a render that uses this library.
type Host interface {
	Door() *memo.Door
	Settings() *settings.Settings
	Version() settings.Version
	// Patched reports whether Salt has the fixes of 3006.26.
	Patched() bool
	// InPillar reports whether pillar is being rendered, which happens on the master.
	InPillar() bool
	// Ask returns the node's answer to a call. Without one it returns an unknown, or in a run ends the render.
	Ask(function string, args []Value, keywords []value.Keyword) Value
	// LoadYAML returns a live value. origin may be nil.
	LoadYAML(text string, dialect yaml.Dialect, origin *source.Text) Value
	// LoadPartial is LoadYAML for a text with unknowns, in the format "yaml" or "json".
	LoadPartial(text, format string, origin *source.Text) Value
	// RenderInline is slsutil.renderer. ok is false if only Salt has the renderers.
	RenderInline(file *source.File, env tree.Env, pipe string, variables []value.Keyword) (result Value, ok bool)
	// Mounted returns the file behind an absolute path that the settings say means a root.
	Mounted(absolute string) (file *tree.File, isMounted bool)
	// Variables lists the names that the render started with.
	Variables() *value.Dict
}

func hostOf(c value.Call) Host { return jinja.Of(c).Host.(Host) }

// Functions of our own that stand for questions to a node which are not calls of salt[...].
const (
	// FactFilter takes a filter's name, its input and its arguments.
	FactFilter = "saltern.filter"
	// FactLoaded takes the name of a function, and answers whether the node has it.
	FactLoaded = "saltern.loaded"
	// FactRender takes a file's path, its saltenv and its SLS name, and answers with its data.
	FactRender = "saltern.render"
)

// Raised is the Kind of the error that a template raises on purpose.
const Raised value.Kind = "Raised"

// nodeFilters depend on the node's disk, network, users, clock or luck.
var nodeFilters = []string{
	"dns_check", "file_hashsum", "gen_mac", "get_uid", "http_query", "is_bin_file", "is_empty", "is_text_file",
	"list_files", "rand_str", "random", "random_hash", "random_sample", "random_shuffle", "random_str", "which",
}

// IsNodeFilter reports whether only a node can apply a filter.
func IsNodeFilter(name string) bool { return name == "lipsum" || slices.Contains(nodeFilters, name) }

func askFilter(c value.Call, name string, args []Value) Value {
	return hostOf(c).Ask(FactFilter, slices.Concat([]Value{name}, args), c.Keywords)
}

// Library returns Jinja's library with Salt's additions.
var Library = sync.OnceValue(func() *jinja.Library {
	lib := jinja.NewLibrary()
	for _, add := range []func(adder){
		addSerializerFilters, addTextFilters, addRegexFilters, addHashFilters,
		addListFilters, addDictFilters, addIteratorFilters, addNetworkFilters, addEntryFilters,
	} {
		add(lib.Filters.Add)
	}
	for _, name := range nodeFilters {
		lib.Filters.Add(name+"(*args, **kwargs)", func(c value.Call) Value { return askFilter(c, name, c.Rest) })
	}
	followReleases(lib.Filters)
	lib.Total["yaml"] = true
	lib.Reload = jinja.Reload{Dump: lib.Filters["yaml"], Load: lib.Filters["load_yaml"], Copy: yaml.Reload}
	for _, format := range []string{"yaml", "json", "text"} {
		lib.Tags["import_"+format] = jinja.Tag{Shape: jinja.ImportTag, Filter: "load_" + format}
		lib.Tags["load_"+format] = jinja.Tag{Shape: jinja.CaptureTag, Filter: "load_" + format, End: "endload"}
	}
	lib.Tags["profile"] = jinja.Tag{Shape: jinja.LabelTag, End: "endprofile"}
	lib.Tests.Add("list(value)", isList)
	lib.Tests.Add("match(txt, rgx, ignorecase=False, multiline=False)", func(c value.Call) Value {
		return regexOf(c, 2, true).Groups(c.Text(0)) != nil
	})
	addGlobals(lib.Globals.Add)
	setLibraryFlows(lib)
	setLibraryMoves(lib)
	return lib
})

type adder func(signature string, run func(value.Call) Value, aliases ...string)

func addGlobals(add adder) {
	add("raise(msg)", func(c value.Call) Value {
		message := value.Shown
		if u, ok := c.Args[0].(*value.Unknown); ok {
			message = value.Show(u.Marked())
		}
		value.Try(func() { message = c.Str(0) }, value.UnknownError)
		panic(value.Errorf(Raised, "the template raised: %s", message))
	})
	add("odict(*args, **kwargs)", func(c value.Call) Value {
		return jinja.UpdateDict(&value.Dict{Ordered: true}, c.Rest, c.Keywords)
	})
	add("lipsum(*args, **kwargs)", func(c value.Call) Value { return askFilter(c, "lipsum", c.Rest) })
	add("show_full_context()", func(c value.Call) Value { return hostOf(c).Variables() })
	add("ifelse(*args, tgt_type='compound', minion_id=None, merge=None, merge_lists=False)", ifElse)
}
