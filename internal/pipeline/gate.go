package pipeline

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/report"
)

// groups gives each saltenv that shares a highstate with minions its whole group, sorted.
// An idle branch that reads base is in no group, so it never holds base.
func (s *state) groups(isActive func(string) bool) map[string][]string {
	groups := map[string][]string{}
	for name, e := range s.envs {
		if !isActive(name) {
			continue
		}
		members := []string{name}
		for _, read := range e.Reads {
			if s.envs[read] != nil {
				members = append(members, read)
			}
		}
		for _, member := range members {
			members = append(members, groups[member]...)
		}
		slices.Sort(members)
		members = slices.Compact(members)
		for _, member := range members {
			groups[member] = members
		}
	}
	return groups
}

// decideActive reaches a verdict on each group, as it stood when its builds began.
func (p *Pipeline) decideActive(heard *state, cases map[string]*hearing) error {
	return p.update(func(e *edit) error {
		maps.DeleteFunc(e.served, func(name string, _ *built) bool { return cases[name] == nil })
		maps.DeleteFunc(e.heads, func(name string, b *built) bool { return cases[name] == nil && b.build != nil })
		groups := e.groups(func(name string) bool { return cases[name] != nil })
		for name, members := range groups {
			if name != members[0] {
				continue
			}
			var group []*hearing
			for _, member := range members {
				if h := cases[member]; h != nil {
					group = append(group, h)
				} else if heard.envs[member] != nil {
					group = append(group, &hearing{env: heard.envs[member]})
				}
			}
			p.decide(e, group, true)
		}
		return nil
	})
}

// decide promotes a group whole, or holds it whole.
func (p *Pipeline) decide(e *edit, group []*hearing, active bool) {
	if !p.leads() {
		return
	}
	// An operator has stepped in since the builds began, and has woken the judge again.
	if slices.ContainsFunc(group, func(h *hearing) bool { return e.envs[h.env.Name] == nil || e.envs[h.env.Name].Served != h.env.Served }) {
		return
	}
	group = slices.DeleteFunc(slices.Clone(group), func(h *hearing) bool { return h.env.Head == h.env.Served })
	holds := make([]*api.Hold, len(group))
	for i, h := range group {
		holds[i] = p.objection(h, e.envs[h.env.Name].Freeze, active)
	}
	// Waiting for an operator is no fault, and must not hide one.
	first := slices.IndexFunc(holds, func(h *api.Hold) bool { return h != nil && h.Reason != "manual" })
	if first < 0 {
		first = slices.IndexFunc(holds, func(h *api.Hold) bool { return h != nil })
	}
	for i, h := range group {
		hold := holds[i]
		if first >= 0 && h.env.Served != "" && (hold == nil || hold.Reason == "manual") && first != i && holds[first].Reason != "manual" {
			hold = &api.Hold{Reason: "group", Detail: fmt.Sprintf("it promotes with %s, which is held: %s", group[first].env.Name, holds[first].Detail)}
		}
		p.record(e, h, hold)
	}
}

// record writes down a verdict. The head may have moved on; then the one that was judged is still served.
func (p *Pipeline) record(e *edit, h *hearing, hold *api.Hold) {
	now := e.envs[h.env.Name]
	isLatest := now.Moves == h.env.Moves
	if hold != nil && now.Judged >= h.env.Moves && (!isLatest || reflect.DeepEqual(now.Hold, hold)) {
		return
	}
	own := e.env(h.env.Name)
	if own.noteBuild(h.head, hold != nil); hold == nil {
		e.events = append(e.events, own.serve(h.env.head(), "promote", automatic, ""))
		if h.head.buildOrNil() != nil && e.heads[own.Name] == h.head {
			e.served[own.Name] = h.head
		}
		// The head went back to what was served, and so must be judged after all.
		if !isLatest && own.Judged == own.Moves {
			own.Moves++
		}
	} else if isLatest {
		if own.Hold == nil || own.Hold.Reason != hold.Reason {
			e.events = append(e.events, api.Event{By: automatic, Action: "hold", Subject: own.Name, Detail: hold.Detail})
		}
		own.Hold = hold
	}
	own.Judged = max(own.Judged, h.env.Moves)
}

// The most that a hold quotes. The report has the rest.
const maxQuotedErrors, maxQuotedMinions = 10, 10

// objection returns why a head must not be served, or nil.
func (p *Pipeline) objection(h *hearing, freeze *api.Freeze, active bool) *api.Hold {
	switch {
	case h.env.Served == "":
		return nil
	case h.env.Head == "" && active && h.served != nil:
		return &api.Hold{Reason: "deleted", Detail: "the branch is deleted, but minions are assigned to it"}
	case h.head != nil && h.served != nil && p.config.Promote != config.Always:
		if hold := p.regressionHold(h); hold != nil {
			return hold
		}
	}
	switch {
	case freeze != nil:
		return frozenHold(freeze)
	case p.config.Promote == config.Manual && h.env.Head != "":
		return &api.Hold{Reason: "manual", Detail: "it has no new errors, and waits to be promoted"}
	}
	return nil
}

func frozenHold(freeze *api.Freeze) *api.Hold {
	if freeze.Pinned {
		return &api.Hold{Reason: "frozen", Detail: "a rollback by " + freeze.By + " has pinned it"}
	}
	return &api.Hold{Reason: "frozen", Detail: "it is frozen by " + freeze.By}
}

func (p *Pipeline) regressionHold(h *hearing) *api.Hold {
	worse := h.head.build.Regressions(h.served.build)
	if len(worse.Incomplete) > 0 && h.env.Judged < h.env.Moves {
		p.log.Warn("plans are newly incomplete", "saltenv", h.env.Name, "minions", report.Some(worse.Incomplete))
	}
	switch {
	case len(worse.Errors) > 0:
		first := worse.Errors[0]
		hold := &api.Hold{Reason: "errors", Errors: worse.Errors[:min(len(worse.Errors), maxQuotedErrors)]}
		hold.Detail = fmt.Sprintf("%s, first in %s:%d: %s", report.CountDiagnostics(worse.Errors, "new error"), first.File, first.Line, first.Message)
		for i := range hold.Errors {
			hold.Errors[i].Minions = slices.Clone(hold.Errors[i].Minions[:min(len(hold.Errors[i].Minions), maxQuotedMinions)])
		}
		return hold
	case len(worse.Emptied) > 0:
		return &api.Hold{Reason: "emptied", Detail: report.Count(len(worse.Emptied), "minion") + " would lose every state: " + report.Some(worse.Emptied)}
	}
	return nil
}
