package pipeline

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"unicode/utf8"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/judge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// Status lists the saltenvs by name.
func (p *Pipeline) Status() *api.Status {
	s, assigned := p.saltenvs.Now(), p.inventory.Assigned()
	status := &api.Status{Envs: []api.Env{}, LastFetch: s.LastFetch, Export: p.exportAge(), Building: convert(p.Judge.RunningBuilds(), func(b judge.Progress) api.Progress { return api.Progress(b) })}
	for _, loop := range slices.Sorted(maps.Keys(s.Failures)) {
		if loop == "fetch" {
			status.FetchError = s.Failures[loop].Error()
		} else {
			status.Errors = append(status.Errors, loop+": "+s.Failures[loop].Error())
		}
	}
	p.describeCluster(status)
	status.Warnings = p.masterWarnings()
	groups, failing := p.groupsOf(s), p.inventory.Failing()
	status.Stranded = p.stranded(s)
	for _, name := range slices.Sorted(maps.Keys(s.Envs)) {
		e := s.Envs[name]
		if e.Head+e.Served == "" {
			continue
		}
		shown := api.Env{
			Name: name, Head: e.HeadCommit, Served: e.ServedCommit, HeadRelease: e.Head, ServedRelease: e.Served, State: api.Current,
			Freeze: (*api.Freeze)(e.Freeze), Minions: assigned[name], Failing: failing[name], Group: slices.DeleteFunc(slices.Clone(groups[name]), func(mate string) bool { return mate == name || s.Envs[mate].Head+s.Envs[mate].Served == "" }),
		}
		shown.Plans = servedPlans(s, name)
		switch {
		case e.Head == e.Served:
		case e.Hold == nil:
			shown.State = api.Checking
		default:
			shown.State, shown.Hold = api.Held, (*api.Hold)(e.Hold)
		}
		if e.Rollout.IsActive() {
			shown.Rollout = gate.Progress(e.Rollout)
		}
		if e.Rollout.IsUnderWay() && (e.Hold == nil || e.Hold.Reason == records.HeldInQueue) {
			shown.State = api.RollingOut
		}
		status.Envs = append(status.Envs, shown)
	}
	return status
}

func (p *Pipeline) groupsOf(s *saltenvs.State) map[string][]string {
	assigned := p.inventory.Assigned()
	return gate.Groups(s.Envs, func(name string) bool { return name == p.usual || assigned[name] > 0 })
}

// History lists what a saltenv has served, newest first.
func (p *Pipeline) History(saltenv string) ([]api.Promotion, error) {
	s, name := p.saltenvs.Now(), cmp.Or(saltenv, p.usual)
	if e := s.Envs[name]; e != nil && len(e.History) > 0 {
		return convert(e.History, func(entry records.Promotion) api.Promotion { return api.Promotion(entry) }), nil
	}
	_, err := s.ServedEnv(name)
	return nil, err
}

// control changes a saltenv and its group, with neither git nor a compile, and has the judges look again.
func (p *Pipeline) control(by *api.Token, a api.Action, change func(e *saltenvs.Edit, group []*records.Env) ([]records.Event, error)) (*api.Env, error) {
	name := cmp.Or(a.Saltenv, p.usual)
	if utf8.RuneCountInString(a.Why) > 1000 {
		return nil, api.Problemf(http.StatusBadRequest, "why is longer than the limit of 1000 characters")
	}
	err := p.saltenvs.Operate(func(e *saltenvs.Edit) error {
		if _, err := e.ServedEnv(name); err != nil && (e.Envs[name] == nil || e.Envs[name].Head == "" || !a.Force) {
			return err
		}
		group := []*records.Env{e.Env(name)}
		for _, mate := range p.groupsOf(e.State)[name] {
			if mate != name {
				group = append(group, e.Env(mate))
			}
		}
		if i := slices.IndexFunc(group, func(member *records.Env) bool { return !MayOperate(by, member.Name) }); i == 0 {
			return refusal.Forbidden.Errorf("the token may not change what %s serves", name)
		} else if i > 0 {
			return refusal.Forbidden.Errorf("%s is served together with %s, which the token may not change", name, group[i].Name)
		}
		var err error
		e.Events, err = change(e, group)
		return err
	})
	if err != nil {
		return nil, err
	}
	p.Judge.Wake()
	envs := p.Status().Envs
	if i := slices.IndexFunc(envs, func(e api.Env) bool { return e.Name == name }); i >= 0 {
		return &envs[i], nil
	}
	return &api.Env{Name: name, State: api.Current}, nil
}

// Promote serves a saltenv's head, with those of its group.
func (p *Pipeline) Promote(by *api.Token, a api.Action) (*api.Env, error) {
	return p.control(by, a, func(_ *saltenvs.Edit, group []*records.Env) ([]records.Event, error) {
		assigned := p.inventory.Assigned()
		staged := slices.ContainsFunc(group, func(e *records.Env) bool {
			return p.config.Saltenvs[e.Name].Rollout != nil && e.Head != e.Served && (e.Name == p.usual || assigned[e.Name] > 0)
		})
		return gate.Now(by.Name, a.Why).Promote(group, a.Release, a.Force, staged)
	})
}

// Rollback serves an earlier release and pins it. The saltenvs of its group go back to what they served with it.
func (p *Pipeline) Rollback(by *api.Token, a api.Action) (*api.Env, error) {
	return p.control(by, a, func(edit *saltenvs.Edit, group []*records.Env) (events []records.Event, err error) {
		// During a rollout, the release before the newest is the served one.
		if own := group[0]; own.Rollout.IsActive() && (a.Release == "" || gate.Names(a.Release, records.Pointer{Release: own.Served, Commit: own.ServedCommit})) {
			return gate.Now(by.Name, a.Why).Withdraw(rolloutGroup(edit, own.Name)), nil
		}
		id, err := gate.RollbackTarget(group[0], a.Release)
		if err != nil || id == group[0].Served {
			return nil, err
		}
		target, err := p.releases.Release(id)
		for i := 0; err == nil && i < len(group); i++ {
			r := target
			if i > 0 {
				r, err = p.companion(group[i], target)
			}
			if r != nil && r.ID != group[i].Served {
				events = append(events, gate.Now(by.Name, a.Why).Rollback(group[i], records.Pointer{Release: r.ID, Commit: r.Commit}))
			}
		}
		return events, err
	})
}

// companion returns the newest release of a saltenv that agrees with target on the files of both, or nil.
func (p *Pipeline) companion(e *records.Env, target *releases.Release) (*releases.Release, error) {
	reads := slices.Contains(e.Reads, target.Saltenv)
	for _, entry := range e.History {
		if entry.Release == "" {
			continue
		}
		r, err := p.releases.Release(entry.Release)
		if err != nil {
			return nil, err
		}
		if (reads && r.States[target.Saltenv] == target.States[target.Saltenv]) || (!reads && r.States[e.Name] == target.States[e.Name]) {
			return r, nil
		}
	}
	return nil, nil
}

// Freeze keeps a saltenv, and so its group, from being promoted.
func (p *Pipeline) Freeze(by *api.Token, a api.Action) (*api.Env, error) {
	return p.control(by, a, func(_ *saltenvs.Edit, group []*records.Env) ([]records.Event, error) {
		return []records.Event{gate.Now(by.Name, a.Why).Freeze(group[0])}, nil
	})
}

// Unfreeze ends a saltenv's freeze, or the pins of its group.
func (p *Pipeline) Unfreeze(by *api.Token, a api.Action) (*api.Env, error) {
	return p.control(by, a, func(_ *saltenvs.Edit, group []*records.Env) ([]records.Event, error) {
		return gate.Now(by.Name, a.Why).Unfreeze(group)
	})
}
