package saltlib

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/value"
)

// matches applies a matcher as the match module does: a malformed target is simply false.
func matches(c value.Call, matcher string, target, minionID, delimiter Value) (matched bool) {
	host := hostOf(c)
	minion := match.Minion{
		ID: host.Door().ID, Grains: dictOf(c, memo.FunctionGrains), Pillar: dictOf(c, memo.FunctionPillar),
		Nodegroups: host.Settings().Nodegroups, MatchKeys: host.Patched(),
	}
	if value.Truth(minionID) {
		minion.ID = func() string { return value.Str(minionID) }
	}
	known := true
	value.Try(func() { matched, known = minion.Decide(matcher, target, value.Text(delimiter)) }, value.TypeError, value.ValueError, value.UndefinedError)
	if !known {
		panic(value.ErrUnknown())
	}
	return matched
}

func matchesByType(c value.Call, kind, target, minionID Value) bool {
	matcher := value.Str(kind)
	if matcher == "list_" {
		matcher = "list"
	} else if matcher == "list" || matcher == "nodegroup" || !slices.Contains(match.Matchers, matcher) {
		panic(value.Errorf(value.ValueError, "%s is not a tgt_type of the match module", value.Repr(kind)))
	}
	return matches(c, matcher, target, minionID, ":")
}

// firstMatch returns the row of the first target that matches, with merge merged into it.
func firstMatch(c value.Call, rows []value.Entry, options []Value) (Value, bool) {
	for _, row := range rows {
		if matchesByType(c, options[0], row.Key, options[1]) {
			return mergeIntoRow(c, row.Val, options[2], value.Truth(options[3])), true
		}
	}
	return nil, false
}

func ifElse(c value.Call) Value {
	if len(c.Rest)%2 == 0 {
		panic(value.Errorf(value.TypeError, "ifelse takes pairs of a target and a value, and then a default"))
	}
	rows := value.NewDict(0)
	for pair := range slices.Chunk(c.Rest[:len(c.Rest)-1], 2) {
		if pair[0] == true {
			rows.Set("*", pair[1])
		} else if pair[0] != false {
			rows.Set(pair[0], pair[1])
		}
	}
	if row, ok := firstMatch(c, rows.Entries(), c.Args); ok {
		return row
	}
	return c.Rest[len(c.Rest)-1]
}

func addMatchFunctions(add adder) {
	for _, matcher := range []string{"compound", "glob", "list", "pcre"} {
		add("match."+matcher+"(tgt, minion_id=None)", func(c value.Call) Value { return matches(c, matcher, c.Args[0], c.Args[1], ":") })
	}
	for _, matcher := range []string{"grain", "grain_pcre", "pillar", "pillar_pcre"} {
		add("match."+matcher+"(tgt, delimiter=':')", func(c value.Call) Value { return matches(c, matcher, c.Args[0], nil, c.Args[1]) })
	}
	add("match.ipcidr(tgt)", func(c value.Call) Value {
		if problem, _ := match.Lint("ipcidr", c.Args[0], nil); problem != "" {
			return value.NewList(nil)
		}
		return matches(c, "ipcidr", c.Args[0], nil, ":")
	})
	add("match.ifelse(*args, tgt_type='compound', minion_id=None, merge=None, merge_lists=False)", ifElse)
	add("match.filter_by(lookup, tgt_type='compound', minion_id=None, merge=None, merge_lists=False, default='default')", func(c value.Call) Value {
		row, ok := firstMatch(c, c.Dict(0).Entries(), c.Args[1:])
		if !ok {
			row, _ = c.Dict(0).Get(c.Args[5])
		}
		return row
	})
	add("match.search_by(lookup, tgt_type='compound', minion_id=None)", func(c value.Call) Value {
		var keys []Value
		for _, row := range c.Dict(0).Entries() {
			for _, target := range value.Items(row.Val) {
				if matchesByType(c, c.Args[1], target, c.Args[2]) {
					keys = append(keys, row.Key)
				}
			}
		}
		if keys == nil {
			return nil
		}
		return value.NewList(keys)
	})
}
