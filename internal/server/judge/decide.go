package judge

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// decideActive reaches a verdict on each group whose saltenvs have all been heard, as it stood when its builds began.
func (j *Judge) decideActive(heard *saltenvs.State, cases map[string]*hearing, inventory *fleet.Roll) error {
	return j.Saltenvs.Update(func(e *saltenvs.Edit) error {
		hasMinions := func(name string) bool { return isHeard(heard.Envs[name], inventory) }
		maps.DeleteFunc(e.Served, func(name string, _ *builds.Built) bool { return !hasMinions(name) })
		maps.DeleteFunc(e.Heads, func(name string, b *builds.Built) bool { return !hasMinions(name) && b.Build != nil })
		for name, members := range gate.Groups(e.Envs, hasMinions) {
			if name != members[0] || slices.ContainsFunc(members, func(member string) bool { return hasMinions(member) && cases[member] == nil }) {
				continue
			}
			var group []*hearing
			for _, member := range members {
				if h := cases[member]; h != nil {
					group = append(group, h)
				} else if heard.Envs[member] != nil {
					group = append(group, &hearing{env: heard.Envs[member]})
				}
			}
			j.decide(e, group, inventory)
		}
		return nil
	})
}

// isHeard reports whether a saltenv is one for the judge of those with minions.
func isHeard(e *records.Env, inventory *fleet.Roll) bool {
	return e != nil && inventory.IsActive(e.Name) && e.Head+e.Served != ""
}

func holds(minions []compiler.Minion) func(string) bool {
	return func(id string) bool {
		_, found := slices.BinarySearchFunc(minions, id, func(m compiler.Minion, id string) int { return strings.Compare(m.ID, id) })
		return found
	}
}

// decide puts a group to the gate, and writes down what it says.
func (j *Judge) decide(e *saltenvs.Edit, group []*hearing, inventory *fleet.Roll) {
	// An operator has stepped in since the builds began, and has woken the judge again.
	if !j.Leads() || inventory.Version < e.Dismissed || slices.ContainsFunc(group, func(h *hearing) bool { return e.Envs[h.env.Name] == nil || e.Envs[h.env.Name].Served != h.env.Served }) {
		return
	}
	group = slices.DeleteFunc(slices.Clone(group), func(h *hearing) bool { return h.env.Head == h.env.Served })
	cases := make([]gate.Case, len(group))
	for i, h := range group {
		name, heard := h.env.Name, *h.env
		if e.Envs[name].Moves == heard.Moves {
			heard.Harmed = e.Envs[name].Harmed
		}
		cases[i] = gate.Case{Env: &heard, Freeze: e.Envs[name].Freeze, HasMinions: inventory.IsActive(name), Worse: h.worse, Knows: holds(inventory.All), Judges: holds(inventory.All)}
		cases[i].Rollout, cases[i].Approved = e.Envs[name].Rollout, e.Envs[name].Approved
		cases[i].Promote, cases[i].Staged = j.Config.PromoteOf(name), j.Config.Saltenvs[name].Rollout != nil
		if cases[i].HasMinions {
			cases[i].Judges = holds(inventory.BySaltenv[name])
		}
		if h.worse != nil && len(h.worse.Incomplete) > 0 && e.Envs[name].Judged < h.env.Moves {
			j.Log.Warn("plans are newly incomplete", "saltenv", name, "minions", report.Some(h.worse.Incomplete))
		}
	}
	verdicts, act := gate.Decide(cases), gate.Now(records.Automatic, "")
	var starting []string
	for i, v := range verdicts {
		if v.StartsRollout {
			starting = append(starting, group[i].env.Name)
		}
	}
	for i, v := range verdicts {
		h := group[i]
		if v.StartsRollout {
			e.Events = append(e.Events, act.StartRollout(e.Env(h.env.Name), h.env.HeadPointer(), starting))
		}
		if v.StartsRollout || v.IsRollingOut {
			recordRollout(e, h)
		} else {
			recordVerdict(e, h, v)
		}
	}
}

// recordRollout writes down that the gate has nothing against a head which is being rolled out.
func recordRollout(e *saltenvs.Edit, h *hearing) {
	now := e.Envs[h.env.Name]
	isLatest := now.Moves == h.env.Moves
	if now.Judged >= h.env.Moves && (now.Hold == nil || !isLatest) {
		return
	}
	own := e.Env(h.env.Name)
	if noteBuild(own, h.head, false); isLatest {
		gate.Release(own)
	}
	own.Judged = max(own.Judged, h.env.Moves)
}

// recordVerdict writes down a verdict. The head may have moved on; then the one that was judged is still served.
func recordVerdict(e *saltenvs.Edit, h *hearing, v gate.Verdict) {
	now := e.Envs[h.env.Name]
	isLatest := now.Moves == h.env.Moves
	if v.Hold != nil && now.Judged >= h.env.Moves && (!isLatest || (reflect.DeepEqual(now.Hold, v.Hold) && slices.Equal(now.Harmed, v.Harmed))) {
		return
	}
	own := e.Env(h.env.Name)
	if noteBuild(own, h.head, v.Hold != nil); v.Hold == nil {
		e.Events = append(e.Events, gate.Now(records.Automatic, "").Serve(own, h.env.HeadPointer(), "promote"))
		if h.head.BuildOrNil() != nil && e.Heads[own.Name] == h.head {
			e.Served[own.Name] = h.head
		}
		// The head went back to what was served, and so must be judged after all.
		if !isLatest && own.Judged == own.Moves {
			own.Moves++
		}
	} else if isLatest {
		if own.Hold == nil || own.Hold.Reason != v.Hold.Reason {
			e.Events = append(e.Events, records.Event{By: records.Automatic, Action: "hold", Subject: own.Name, Detail: v.Hold.Detail})
		}
		own.Hold, own.Harmed, own.HeldIdle = v.Hold, v.Harmed, v.Idle
	}
	own.Judged = max(own.Judged, h.env.Moves)
}

// ForgetHarm lets the holds end that protect a minion which an operator has removed.
func (j *Judge) ForgetHarm(id string) error {
	defer j.Wake()
	version := j.Fleet.Roll().Version
	return j.Saltenvs.Operate(func(e *saltenvs.Edit) error {
		e.Dismissed = version
		for name, own := range e.Envs {
			if slices.Contains(own.Harmed, id) {
				e.Env(name).Harmed = slices.DeleteFunc(slices.Clone(own.Harmed), func(other string) bool { return other == id })
			}
		}
		return nil
	})
}
