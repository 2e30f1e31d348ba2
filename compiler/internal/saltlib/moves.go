package saltlib

import (
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/value"
)

// This file lists what only moves texts about. A merge of lists compares their items, and so does more.

func setLibraryMoves(lib *jinja.Library) {
	lib.Filters.SetMoves("traverse", "[data] default", nil)
	lib.Filters.SetMoves("is_list", "value", nil)
	lib.Tests.SetMoves("list", "value", nil)
}

func setFunctionMoves(functions value.Table) {
	isSet := func(i int) func(value.Call) bool { return func(c value.Call) bool { return c.Bool(i) } }
	functions.SetMoves("grains.get config.get", "default", nil)
	functions.SetMoves("pillar.get", "default", func(c value.Call) bool {
		_, isList := c.Args[1].(*value.List)
		return c.Bool(2) && (isList || c.Bool(3) || hostOf(c).Settings().MergeLists)
	})
	functions.SetMoves("defaults.deepcopy", "source", nil)
	functions.SetMoves("defaults.merge", "dest src", isSet(2))
	functions.SetMoves("slsutil.update", "dest upd", isSet(3))
	functions.SetMoves("slsutil.merge", "obj_a obj_b", isSet(4))
}
