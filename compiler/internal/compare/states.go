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
	if g.Before != plan.OK || g.After != plan.OK {
		return g, g.Before != g.After
	}
	if before.Plan.Digest() != after.Plan.Digest() {
		old, now := readStates(before.Plan), readStates(after.Plan)
		compareStates(&g, old, now)
		g.Moved = moves(old, now)
	}
	g.Files = t.compareFiles(before.Deployed, after.Deployed)
	return g, len(g.Added)+len(g.Removed)+len(g.Changed)+len(g.Moved)+len(g.Files) > 0
}

type state struct {
	*value.Dict
	id, module, name, function string
}

// lowstate is a plan's states in the order in which they run.
type lowstate []*state

func readStates(e *plan.Encoded) lowstate {
	// The states and the run order come first, and pillar need not be read.
	text := []byte{'{'}
	for _, p := range e.Parts {
		text = p.Append(text)
	}
	members := value.ParseMembers(string(text), 2)
	position := map[string]int{}
	for i, tag := range value.Items(members.At("run_order")) {
		position[value.Str(tag)] = i
	}
	var states lowstate
	runs := map[*state]int{}
	for _, item := range value.Items(members.At("states")) {
		d := item.(*value.Dict)
		s := &state{d, value.Str(d.At("__id__")), value.Str(d.At("state")), value.Str(d.At("name")), value.Str(d.At("fun"))}
		states, runs[s] = append(states, s), position[strings.Join([]string{s.module, s.id, s.name, s.function}, "_|-")]
	}
	slices.SortStableFunc(states, func(a, b *state) int { return runs[a] - runs[b] })
	return states
}

// pair gives each new state its old self, if it has one. A state whose ID stands for no other keeps its identity under a new name.
func pair(old, now lowstate) map[*state]*state {
	pairs, taken := map[*state]*state{}, map[*state]bool{}
	for _, key := range []func(*state) [3]string{
		func(s *state) [3]string { return [3]string{s.module, s.id, s.name} },
		func(s *state) [3]string { return [3]string{s.module, s.id} },
	} {
		waiting := map[[3]string][]*state{}
		for _, s := range old {
			if !taken[s] {
				waiting[key(s)] = append(waiting[key(s)], s)
			}
		}
		for _, s := range now {
			if alike := waiting[key(s)]; pairs[s] == nil && len(alike) > 0 {
				pairs[s], taken[alike[0]], waiting[key(s)] = alike[0], true, alike[1:]
			}
		}
	}
	return pairs
}

func (s *state) change(arguments []plan.Argument) plan.StateChange {
	return plan.StateChange{ID: s.id, Function: s.module + "." + s.function, Name: s.name, Arguments: arguments}
}

// Where a state is written, and its number, say nothing of what it does.
var unseen = []string{"order", "name_order", "__sls__", "__id__", "state"}

func compareStates(g *plan.Group, old, now lowstate) {
	pairs, kept := pair(old, now), map[*state]bool{}
	for _, s := range now {
		before := pairs[s]
		if before == nil {
			heading := value.DictOf("name", s.At("name"), "fun", s.At("fun"), "__env__", s.At("__env__"))
			g.Added = append(g.Added, s.change(arguments(nil, "", heading, s.Dict)))
		} else if changes := arguments(nil, "", before.Dict, s.Dict); changes != nil {
			g.Changed = append(g.Changed, s.change(changes))
		}
		kept[before] = true
	}
	for _, s := range old {
		if !kept[s] {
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
func moves(old, now lowstate) (moved []plan.Move) {
	pairs, position := pair(old, now), map[*state]int{}
	for i, s := range old {
		position[s] = i
	}
	common := slices.DeleteFunc(slices.Clone(now), func(s *state) bool { return pairs[s] == nil })
	var tails []int
	previous := make([]int, len(common))
	for i, s := range common {
		at := sort.Search(len(tails), func(j int) bool { return position[pairs[common[tails[j]]]] > position[pairs[s]] })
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
	for i, s := range common {
		if stays[i] {
			continue
		}
		if moved = append(moved, plan.Move{ID: s.id}); i > 0 {
			moved[len(moved)-1].After = common[i-1].id
		}
	}
	return moved
}
