package pipeline

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/httpapi/api"
)

// Status lists the saltenvs by name.
func (p *Pipeline) Status() *api.Status {
	s, assigned := p.state.Load(), p.inventory.assigned(p.usual)
	status := &api.Status{Envs: []api.Env{}, LastFetch: s.lastFetch, Export: p.inventory.exportAge(), Building: p.runningBuilds()}
	for _, loop := range slices.Sorted(maps.Keys(s.failures)) {
		if loop == "fetch" {
			status.FetchError = s.failures[loop].Error()
		} else {
			status.Errors = append(status.Errors, loop+": "+s.failures[loop].Error())
		}
	}
	p.describeCluster(status)
	groups := p.groupsOf(s)
	for _, name := range slices.Sorted(maps.Keys(s.envs)) {
		e := s.envs[name]
		if e.Head+e.Served == "" {
			continue
		}
		shown := api.Env{
			Name: name, Head: e.HeadCommit, Served: e.ServedCommit, HeadRelease: e.Head, ServedRelease: e.Served, State: api.Current,
			Freeze: e.Freeze, Minions: assigned[name], Group: slices.DeleteFunc(slices.Clone(groups[name]), func(mate string) bool { return mate == name }),
		}
		switch {
		case e.Head == e.Served:
		case e.Hold == nil:
			shown.State = api.Checking
		default:
			shown.State, shown.Hold = api.Held, e.Hold
		}
		status.Envs = append(status.Envs, shown)
	}
	return status
}

func (p *Pipeline) groupsOf(s *state) map[string][]string {
	assigned := p.inventory.assigned(p.usual)
	return s.groups(func(name string) bool { return name == p.usual || assigned[name] > 0 })
}

// History lists what a saltenv has served, newest first.
func (p *Pipeline) History(saltenv string) ([]api.Promotion, error) {
	s, name := p.state.Load(), cmp.Or(saltenv, p.usual)
	if e := s.envs[name]; e != nil && len(e.History) > 0 {
		return e.History, nil
	}
	_, err := s.servedEnv(name)
	return nil, err
}

func refused(format string, args ...any) error {
	return api.Problemf(http.StatusConflict, format, args...)
}

// control changes a saltenv and its group, with neither git nor a compile, and has the judges look again.
func (p *Pipeline) control(a api.Action, change func(e *edit, own *env, group []*env) error) (*api.Env, error) {
	name := cmp.Or(a.Saltenv, p.usual)
	if len(a.Why) > 1000 {
		return nil, api.Problemf(http.StatusBadRequest, "why is longer than the limit of 1000 bytes")
	}
	err := p.operate(func(e *edit) error {
		if _, err := e.servedEnv(name); err != nil && (e.envs[name] == nil || e.envs[name].Head == "" || !a.Force) {
			return err
		}
		group := []*env{e.env(name)}
		for _, mate := range p.groupsOf(e.state)[name] {
			if mate != name {
				group = append(group, e.env(mate))
			}
		}
		return change(e, group[0], group)
	})
	if err != nil {
		return nil, err
	}
	p.active.wake.raise()
	p.idle.wake.raise()
	envs := p.Status().Envs
	if i := slices.IndexFunc(envs, func(e api.Env) bool { return e.Name == name }); i >= 0 {
		return &envs[i], nil
	}
	return &api.Env{Name: name, State: api.Current}, nil
}

func names(prefix string, to pointer) bool {
	return len(prefix) >= 4 && (strings.HasPrefix(to.Release, prefix) || strings.HasPrefix(to.Commit, prefix))
}

// Promote serves a saltenv's head, with those of its group. Without force, the gate must have had no objection.
func (p *Pipeline) Promote(by string, a api.Action) (*api.Env, error) {
	return p.control(a, func(e *edit, own *env, group []*env) error {
		switch {
		case a.Release != "" && !names(a.Release, own.head()):
			return refused("the head of %s is %s, not %.40s", own.Name, own.Head, a.Release)
		case own.Head == own.Served:
			return refused("the head of %s is served already", own.Name)
		}
		for _, member := range slices.DeleteFunc(group, func(member *env) bool { return member.Head == member.Served }) {
			isPinned := member.Freeze != nil && member.Freeze.Pinned
			action := "force"
			switch hold := member.Hold; {
			case a.Force:
			case hold == nil:
				return refused("the head of %s is still being checked; wait, or promote by force", member.Name)
			case hold.Reason == "manual" || hold.Reason == "group" || (hold.Reason == "frozen" && isPinned && member.Judged == member.Moves):
				action = "promote"
			default:
				return refused("%s is held, and only force promotes it: %s", member.Name, hold.Detail)
			}
			if e.events = append(e.events, member.serve(member.head(), action, by, a.Why)); isPinned {
				member.Freeze = nil
			}
			member.Judged = member.Moves
		}
		return nil
	})
}

// Rollback serves an earlier release and pins it. The saltenvs of its group go back to what they served with it.
func (p *Pipeline) Rollback(by string, a api.Action) (*api.Env, error) {
	return p.control(a, func(e *edit, own *env, group []*env) error {
		target, err := p.rollbackTarget(own, a.Release)
		if err != nil {
			return err
		}
		pin := &api.Freeze{Pinned: true, By: by, Why: a.Why, At: time.Now().UTC()}
		for _, member := range group {
			r := target
			if member != own {
				if r, err = p.companion(member, target); err != nil {
					return err
				}
			}
			if r == nil || r.id == member.Served {
				continue
			}
			e.events = append(e.events, member.serve(pointer{r.id, r.Commit}, "rollback", by, a.Why))
			// Until the judges have compared the head with this release, only force promotes it.
			if member.Freeze = cmp.Or(member.Freeze, pin); member.Head != member.Served {
				member.Hold, member.Moves = frozenHold(member.Freeze), member.Moves+1
			}
		}
		return nil
	})
}

// rollbackTarget finds the release that is named, or else the one first served before the present one.
func (p *Pipeline) rollbackTarget(e *env, prefix string) (*release, error) {
	history := e.History
	for i, entry := range history {
		if prefix == "" && entry.Release == e.Served && entry.Action != "rollback" {
			history = history[i:]
			break
		}
	}
	for _, entry := range history {
		if entry.Release != e.Served && entry.Release != "" && (prefix == "" || names(prefix, pointer{entry.Release, entry.Commit})) {
			return p.release(entry.Release)
		}
	}
	if prefix == "" {
		return nil, refused("%s has no earlier release that is still kept", e.Name)
	}
	return nil, api.Problemf(http.StatusNotFound, "%.40q is not among the earlier releases of %s", prefix, e.Name)
}

// companion returns the newest release of a saltenv that agrees with target on the files of both, or nil.
func (p *Pipeline) companion(e *env, target *release) (*release, error) {
	reads := slices.Contains(e.Reads, target.Saltenv)
	for _, entry := range e.History {
		if entry.Release == "" {
			continue
		}
		r, err := p.release(entry.Release)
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
func (p *Pipeline) Freeze(by string, a api.Action) (*api.Env, error) {
	return p.control(a, func(e *edit, own *env, _ []*env) error {
		own.Freeze = &api.Freeze{By: by, Why: a.Why, At: time.Now().UTC()}
		if own.Hold != nil && own.Hold.Reason == "manual" {
			own.Hold = frozenHold(own.Freeze)
		}
		e.events = append(e.events, api.Event{By: by, Action: "freeze", Subject: own.Name, Why: a.Why})
		return nil
	})
}

// Unfreeze ends a saltenv's freeze, and the pins of its group. The head is then judged again.
func (p *Pipeline) Unfreeze(by string, a api.Action) (*api.Env, error) {
	return p.control(a, func(e *edit, own *env, group []*env) error {
		if own.Freeze == nil {
			return refused("%s is not frozen", own.Name)
		}
		for _, member := range group {
			if member.Freeze == nil || (member != own && !member.Freeze.Pinned) {
				continue
			}
			if member.Freeze = nil; member.Head != member.Served {
				member.Hold, member.Moves = nil, member.Moves+1
			}
			e.events = append(e.events, api.Event{By: by, Action: "unfreeze", Subject: member.Name, Why: a.Why})
		}
		return nil
	})
}
