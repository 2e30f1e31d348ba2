package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
)

// These are what an operator does to a rollout. The first saltenv of each group is the one that was named.

func needsActive(e *records.Env) error {
	if !e.Rollout.IsActive() {
		return refusal.Conflict.Errorf("%s has no rollout at present", e.Name)
	}
	return nil
}

// Pause keeps a rollout at its stage.
func (a Act) Pause(group []*records.Env) ([]records.Event, error) {
	e := group[0]
	if err := needsActive(e); err != nil {
		return nil, err
	}
	if e.Rollout.Paused || !e.Rollout.IsUnderWay() {
		return nil, refusal.Conflict.Errorf("the rollout on %s is standing still already", e.Name)
	}
	changeRollout(e).Paused = true
	return []records.Event{a.event("rollout pause", e, "")}, nil
}

// Resume ends a pause, has a halted rollout wait for new runs, or starts one anew that was rolled back or aborted.
func (a Act) Resume(group []*records.Env) ([]records.Event, error) {
	e := group[0]
	switch r := e.Rollout; {
	case r.HasStopped() && !r.IsActive() && e.Head == r.Release:
		for _, member := range group {
			own := changeRollout(member)
			own.State, own.Ended = records.RolloutReplaced, a.At
			judgeAgain(member)
		}
	case !r.IsActive():
		return nil, needsActive(e)
	case r.State == records.RolloutHalted:
		a.restart(group)
	case !slices.ContainsFunc(group, func(member *records.Env) bool { return member.Rollout.Paused }):
		return nil, refusal.Conflict.Errorf("the rollout on %s is neither paused nor halted", e.Name)
	default:
		for _, member := range group {
			changeRollout(member).Paused = false
		}
	}
	return []records.Event{a.event("rollout resume", e, "")}, nil
}

// restart lets halted rollouts go on. The stage that each had come to needs its good runs anew, since some may have failed afterwards.
func (a Act) restart(group []*records.Env) {
	for _, e := range group {
		r := changeRollout(e)
		r.State, r.Detail, r.Resumed, r.Failed, r.Failures = records.RolloutPreparing, "", a.At, nil, nil
		if len(r.Stages) > 0 {
			r.State, r.Stage = records.RolloutRunning, min(r.Stage, len(r.Stages)-1)
			r.Stages[r.Stage].Ready, r.Stages[r.Stage].Asked = time.Time{}, time.Time{}
		}
		if e.Hold != nil && e.Hold.Reason == records.HeldByRollout {
			e.Hold = nil
		}
	}
}

// Advance passes the present stage, whatever it has reported. The minions that have failed so far no longer count.
func (a Act) Advance(group []*records.Env, heard Heard) ([]records.Event, error) {
	e := group[0]
	if err := needsActive(e); err != nil {
		return nil, err
	}
	if why := Standstill(group); why != "" {
		return nil, refusal.Conflict.Errorf("the rollout on %s cannot advance, since %s", e.Name, why)
	}
	switch r := e.Rollout; {
	case r.State == records.RolloutHalted && r.Changed == 0 && len(group) > 1:
		return nil, refusal.Conflict.Errorf("%s has no stage of its own to pass: %s", e.Name, r.Detail)
	case r.State == records.RolloutPreparing:
		return nil, refusal.Conflict.Errorf("the stages of the rollout on %s are still being chosen", e.Name)
	case r.State == records.RolloutPassed:
		return nil, refusal.Conflict.Errorf("the rollout on %s has passed its last stage", e.Name)
	}
	excused := slices.Concat(e.Rollout.Excused, e.Rollout.Failed)
	for _, t := range Tallies(e.Rollout, heard) {
		excused = append(excused, t.Failed...)
	}
	if slices.Sort(excused); e.Rollout.State == records.RolloutHalted {
		a.restart(group)
	}
	r := changeRollout(e)
	r.Excused = slices.Compact(excused)
	return append([]records.Event{a.event("rollout advance", e, fmt.Sprintf("past stage %d", r.Stage+1))}, a.enter(e, r.Stage+1)...), nil
}

// Abort ends a rollout. Its minions go back to the served release, and its own is held.
func (a Act) Abort(group []*records.Env) ([]records.Event, error) {
	if err := needsActive(group[0]); err != nil {
		return nil, err
	}
	return a.stop(group, group[0], records.RolloutAborted, RolloutAbort, a.By+" aborted it"), nil
}

// Withdraw is a rollback to the served release: it aborts the rollouts, and pins what is served.
func (a Act) Withdraw(group []*records.Env) []records.Event {
	a.stop(group, group[0], records.RolloutAborted, RolloutAbort, a.By+" rolled it back")
	a.Pin(group[0])
	return []records.Event{a.event("rollback", group[0], fmt.Sprintf("%s %.12s", group[0].Served, group[0].ServedCommit))}
}

// RolloutGroup lists a saltenv's name, and then those of the others whose present rollouts began with its own.
func RolloutGroup(envs map[string]*records.Env, name string) []string {
	names, own := []string{name}, envs[name].Rollout
	for i := 0; own != nil && i < len(own.Group); i++ {
		if mate := envs[own.Group[i]]; mate != nil && mate.Name != name && mate.Rollout != nil && mate.Rollout.Started.Equal(own.Started) && mate.Rollout.IsActive() == own.IsActive() {
			names = append(names, mate.Name)
		}
	}
	return names
}
