// Package compare finds what differs between two plans of one minion.
package compare

import (
	"slices"
	"sort"
	"strings"

	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/validate"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// Side is a plan with the files that it deploys.
type Side struct {
	Plan     *plan.Encoded
	Deployed []validate.Deployed
}

// Compare returns one minion's change, and whether there is any.
func (t *Texts) Compare(before, after Side) (g plan.Group, changed bool) {
	g.Before, g.After = before.Plan.Status, after.Plan.Status
	if g.Before == plan.Failed || g.After == plan.Failed {
		return g, g.Before != g.After
	}
	if before.Plan.Digest() != after.Plan.Digest() {
		old, now := t.readStates(before.Plan), t.readStates(after.Plan)
		pairs, taken := pair(old, now)
		compareStates(&g, old, now, pairs, taken)
		g.Moved = moves(now, pairs)
	}
	g.Files = t.compareFiles(before.Deployed, after.Deployed)
	return g, g.Before != g.After || len(g.Added)+len(g.Removed)+len(g.Changed)+len(g.Moved)+len(g.Files) > 0
}

// unpaired stands for the old self of a state that has none.
const unpaired = -1

// pair gives each new state the index of its old self. A state whose ID stands for no other keeps its identity under a new name.
func pair(old, now lowstate) (pairs []int, taken []bool) {
	pairs, taken = slices.Repeat([]int{unpaired}, len(now)), make([]bool, len(old))
	// first leads to the earliest old state that waits under a key, and next from each to the one after it. Both count from 1.
	first, next := make(map[value.Sum]int, len(old)), make([]int, len(old))
	for round, left := 0, min(len(old), len(now)); round < len(state{}.keys) && left > 0; round++ {
		clear(first)
		for i, s := range slices.Backward(old) {
			if !taken[i] {
				next[i], first[s.keys[round]] = first[s.keys[round]], i+1
			}
		}
		for i, s := range now {
			if j := first[s.keys[round]] - 1; pairs[i] == unpaired && j != unpaired {
				pairs[i], taken[j], first[s.keys[round]] = j, true, next[j]
				left--
			}
		}
	}
	return pairs, taken
}

// change copies the names, which would keep the whole plan's text alive.
func (s *state) change(arguments []plan.Argument) plan.StateChange {
	return plan.StateChange{ID: strings.Clone(s.id), Function: s.module + "." + s.function, Name: strings.Clone(s.name), Arguments: arguments}
}

// Where a state is written, and its number, say nothing of what it does.
var unseen = []string{"order", "name_order", "__sls__", "__sls_included_from__", "__id__", "state"}

func compareStates(g *plan.Group, old, now lowstate, pairs []int, taken []bool) {
	for i, s := range now {
		if pairs[i] == unpaired {
			all := s.parse()
			heading := value.DictOf("name", all.At("name"), "fun", all.At("fun"), "__env__", all.At("__env__"))
			g.Added = append(g.Added, s.change(arguments(nil, "", heading, all)))
		} else if before := old[pairs[i]]; before.unnumbered != s.unnumbered || before.function != s.function {
			if changes := arguments(nil, "", before.parse(), s.parse()); changes != nil {
				g.Changed = append(g.Changed, s.change(changes))
			}
		}
	}
	for i, s := range old {
		if !taken[i] {
			g.Removed = append(g.Removed, s.change(nil))
		}
	}
}

// arguments descends into mappings, so that one changed key of a large context is one line.
func arguments(changes []plan.Argument, within string, old, now *value.Dict) []plan.Argument {
	for _, key := range slices.Concat(now.StringKeys(), slices.DeleteFunc(old.StringKeys(), func(key string) bool { return now.Has(key) })) {
		before, had := old.GetString(key)
		after, has := now.GetString(key)
		a, wasMapping := before.(*value.Dict)
		b, isMapping := after.(*value.Dict)
		switch {
		case within == "" && slices.Contains(unseen, key):
		case wasMapping && isMapping:
			changes = arguments(changes, within+key+".", a, b)
		case had != has || value.Fingerprint(before) != value.Fingerprint(after):
			changes = append(changes, argument(within+key, before, after, had, has, within == "" && highstate.IsRequisite(key))...)
		}
	}
	return changes
}

func encode(v value.Value, present bool) string {
	if !present {
		return ""
	}
	return string(value.Compact.Append(nil, v))
}

// argument shows of two lists only the entries that came and went, unless it is their order that changed.
func argument(path string, before, after value.Value, had, has, unordered bool) (changes []plan.Argument) {
	a, wasList := before.(*value.List)
	b, isList := after.(*value.List)
	if wasList && isList {
		surplus := map[value.Sum]int{}
		for _, item := range a.Items {
			surplus[value.Fingerprint(item)]++
		}
		var gained []plan.Argument
		for _, item := range b.Items {
			if surplus[value.Fingerprint(item)]--; surplus[value.Fingerprint(item)] < 0 {
				gained = append(gained, plan.Argument{Path: path + "[]", After: encode(item, true)})
			}
		}
		for _, item := range a.Items {
			if surplus[value.Fingerprint(item)]--; surplus[value.Fingerprint(item)] >= 0 {
				changes = append(changes, plan.Argument{Path: path + "[]", Before: encode(item, true)})
			}
		}
		if changes = append(changes, gained...); changes != nil || unordered {
			return changes
		}
	}
	return []plan.Argument{{Path: path, Before: encode(before, had), After: encode(after, has)}}
}

// moves returns the states outside a longest run of those that kept their order.
func moves(now lowstate, pairs []int) (moved []plan.Move) {
	position := slices.DeleteFunc(slices.Clone(pairs), func(old int) bool { return old == unpaired })
	if slices.IsSorted(position) {
		return nil
	}
	var common lowstate
	for i, s := range now {
		if pairs[i] != unpaired {
			common = append(common, s)
		}
	}
	var tails []int
	previous := make([]int, len(common))
	for i := range common {
		at := sort.Search(len(tails), func(j int) bool { return position[tails[j]] > position[i] })
		if previous[i] = -1; at > 0 {
			previous[i] = tails[at-1]
		}
		if at == len(tails) {
			tails = append(tails, i)
		}
		tails[at] = i
	}
	stays := make([]bool, len(common))
	for i := append([]int{-1}, tails...)[len(tails)]; i >= 0; i = previous[i] {
		stays[i] = true
	}
	uses := map[string]int{}
	for _, s := range now {
		uses[s.id]++
	}
	which := func(s *state) string {
		if uses[s.id] == 1 {
			return ""
		}
		return s.module + ": " + s.name
	}
	for i, s := range common {
		if stays[i] {
			continue
		}
		move := plan.Move{ID: s.id, State: which(s)}
		if i > 0 {
			move.After, move.AfterState = common[i-1].id, which(common[i-1])
		}
		moved = append(moved, move)
	}
	return moved
}
