package saltlib

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/value"
)

func pools(c value.Call) (all [][]Value) {
	for _, iterable := range c.Rest {
		all = append(all, slices.Clone(value.Items(iterable)))
	}
	return all
}

// tuples yields, in lexical order, each way to take one item from every pool
// for which allowed accepts each position after those chosen before.
func tuples(c value.Call, pools [][]Value, allowed func(chosen []int, next int) bool) Value {
	value.CheckDepth(len(pools))
	render := jinja.Of(c)
	return value.Generate(func() (found []Value) {
		var extend func(chosen []int)
		extend = func(chosen []int) {
			render.Made(len(chosen) + 1)
			if len(chosen) == len(pools) {
				items := make([]Value, len(chosen))
				for i, position := range chosen {
					items[i] = pools[i][position]
				}
				found = append(found, value.NewTuple(items...))
				return
			}
			for next := range pools[len(chosen)] {
				if len(chosen) == 0 || allowed(chosen, next) {
					extend(append(chosen, next))
				}
			}
		}
		extend(make([]int, 0, len(pools)))
		return found
	})
}

func selections(allowed func(chosen []int, next int) bool) func(value.Call) Value {
	return func(c value.Call) Value {
		items := slices.Clone(value.Items(c.Args[0]))
		size := len(items)
		if c.Args[1] != nil {
			size = c.Int(1)
		}
		return tuples(c, repeated([][]Value{items}, size), allowed)
	}
}

func repeated(pools [][]Value, times int) [][]Value {
	if times < 0 {
		panic(value.Errorf(value.ValueError, "the count cannot be negative"))
	}
	value.CheckDepth(value.Product(len(pools), times))
	return slices.Repeat(pools, times)
}

func zip(c value.Call, longest bool, fill Value) Value {
	all := pools(c)
	render, row := jinja.Of(c), 0
	return &value.Generator{Next: func() (Value, bool) {
		render.Made(len(all))
		items, present := make([]Value, len(all)), 0
		for i, pool := range all {
			if items[i] = fill; row < len(pool) {
				items[i] = pool[row]
				present++
			}
		}
		row++
		return value.NewTuple(items...), present > 0 && (longest || present == len(all))
	}}
}

func addIteratorFilters(add adder) {
	add("zip(*iterables)", func(c value.Call) Value { return zip(c, false, nil) })
	add("zip_longest(*iterables, fillvalue=None)", func(c value.Call) Value { return zip(c, true, c.Args[0]) })
	add("product(*iterables, repeat=1)", func(c value.Call) Value {
		return tuples(c, repeated(pools(c), c.Int(0)), func([]int, int) bool { return true })
	})
	add("permutations(iterable, r=None)", selections(func(chosen []int, next int) bool { return !slices.Contains(chosen, next) }))
	add("combinations(iterable, r)", selections(func(chosen []int, next int) bool { return next > chosen[len(chosen)-1] }))
	add("combinations_with_replacement(iterable, r)", selections(func(chosen []int, next int) bool { return next >= chosen[len(chosen)-1] }))
	add("compress(data, selectors)", func(c value.Call) Value {
		items, selectors := value.Items(c.Args[0]), value.Items(c.Args[1])
		var kept []Value
		for i := range min(len(items), len(selectors)) {
			if value.Truth(selectors[i]) {
				kept = append(kept, items[i])
			}
		}
		return &value.Generator{Next: value.Iterate(value.NewList(kept))}
	})
}
