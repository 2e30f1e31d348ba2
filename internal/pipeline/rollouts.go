package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/server/wake"
)

const gatherReports = 50 * time.Millisecond

// follow runs a step of the lease's holder after each change of the saltenvs, when it is woken, and at the time that it asks for.
func (p *Pipeline) follow(woken wake.Signal, step func(context.Context) (next time.Time)) {
	p.loops.Go(func() {
		for p.life.Err() == nil {
			changed, next := p.saltenvs.Now().Changed(), time.Time{}
			p.whileLeading(func(ctx context.Context) { next = step(ctx) })(p.life)
			// The longest wait only retries what has failed.
			wait := min(p.config.PollInterval, time.Minute)
			if !next.IsZero() {
				wait = min(wait, time.Until(next))
			}
			select {
			case <-changed:
			case <-woken:
				// Each look reads a whole stage, so a fleet's reports must share them.
				time.Sleep(gatherReports)
			case <-time.After(wait):
			case <-p.life.Done():
			}
		}
	})
}

func (p *Pipeline) startRollouts() {
	// Noting a failure is a change of the saltenvs, after which the step would fail again at once.
	note := func(ctx context.Context, task string, err error) {
		if p.saltenvs.NoteFailure(ctx, task, err); err != nil {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
	}
	p.follow(nil, func(ctx context.Context) (never time.Time) {
		note(ctx, "rollout's preparation", p.rollouts.Prepare(ctx))
		return never
	})
	p.follow(p.reported, func(ctx context.Context) time.Time {
		next, err := p.rollouts.Drive(ctx, p.term())
		note(ctx, "rollout", err)
		return next
	})
}

// Rollout describes a saltenv's present or last one.
func (p *Pipeline) Rollout(saltenv string) (*api.Rollout, error) {
	s := p.saltenvs.Now()
	e, err := s.ServedEnv(cmp.Or(saltenv, p.usual))
	if err != nil {
		return nil, err
	}
	if e.Rollout == nil {
		return nil, p.noRollout(e.Name)
	}
	return p.shownRollout(s, e), nil
}

// Staging reports whether a saltenv is set up for rollouts, and whether it has one to show.
func (p *Pipeline) Staging(saltenv string) (isStaged, hasRollout bool) {
	e := p.saltenvs.Now().Envs[saltenv]
	return p.config.Saltenvs[saltenv].Rollout != nil, e != nil && e.Rollout != nil
}

// ReleaseFor is the one that a minion should have: its saltenv's served one, or that of a rollout which has reached it.
func (p *Pipeline) ReleaseFor(m *api.Minion) string {
	if e := p.saltenvs.Now().Envs[m.Saltenv]; e != nil {
		return e.ReleaseFor(m.ID)
	}
	return ""
}

func (p *Pipeline) noRollout(saltenv string) error {
	if p.config.Saltenvs[saltenv].Rollout == nil {
		return refusal.NotFound.Errorf("%[1]s has no rollouts; they are set under saltern.saltenvs.%[1]s.rollout", saltenv)
	}
	return refusal.NotFound.Errorf("%s has had no rollout yet; the next push starts one", saltenv)
}

func (p *Pipeline) shownRollout(s *saltenvs.State, e *records.Env) *api.Rollout {
	r := e.Rollout
	shown := &api.Rollout{
		Saltenv: e.Name, Release: r.Release, Commit: r.Commit, From: r.From, State: r.State, Paused: r.Paused, Started: r.Started, Ended: r.Ended,
		Changed: r.Changed, Untried: r.Untried, Stages: []api.Stage{}, Failures: convert(r.Failures, shownFailure),
	}
	tallies, failed := gate.Tallies(r, p.rollouts.Heard(e.Name)), slices.Sorted(slices.Values(r.Failed))
	for i, stage := range r.Stages {
		own := api.Stage{Label: stage.Label, Minions: append([]string{}, stage.Minions...), Tolerance: stage.Tolerance}
		if own.State, own.Until = gate.StageState(r, i, p.rollouts.Since(e.Name)); i < len(tallies) {
			own.Good, own.Failed, own.Waiting = tallies[i].Good, slices.Concat(tallies[i].Failed, tallies[i].Excused), tallies[i].Waiting
		} else {
			own.Failed = slices.DeleteFunc(slices.Clone(stage.Minions), func(id string) bool { _, found := slices.BinarySearch(failed, id); return !found })
		}
		shown.Stages = append(shown.Stages, own)
	}
	if shown.Summary = gate.Progress(r); r.State == records.RolloutRunning && r.Stage < len(tallies) {
		shown.Summary += fmt.Sprintf(" (%d of %s good)", len(tallies[r.Stage].Good), report.Count(len(r.Stages[r.Stage].Minions), "minion"))
	}
	group := convert(gate.RolloutGroup(s.Envs, e.Name), func(name string) *records.Env { return s.Envs[name] })
	if why := gate.Standstill(group); why != "" && r.IsUnderWay() && !r.Paused {
		shown.Summary += "; it stands still, since " + why
	}
	return shown
}

// SteerRollout pauses, resumes, advances or aborts a saltenv's rollout.
func (p *Pipeline) SteerRollout(by *api.Token, how string, a api.Action) (*api.Rollout, error) {
	act, name := gate.Now(by.Name, a.Why), cmp.Or(a.Saltenv, p.usual)
	steer := map[string]func([]*records.Env) ([]records.Event, error){
		"pause": act.Pause, "resume": act.Resume, "abort": act.Abort,
		"advance": func(group []*records.Env) ([]records.Event, error) { return act.Advance(group, p.rollouts.Heard(name)) },
	}[how]
	if steer == nil {
		return nil, refusal.Invalid.Errorf("a rollout can pause, resume, advance or abort")
	}
	_, err := p.control(by, a, func(edit *saltenvs.Edit, group []*records.Env) ([]records.Event, error) {
		switch r := group[0].Rollout; {
		case r == nil:
			return nil, p.noRollout(name)
		case a.Release != "" && !gate.Names(a.Release, records.Pointer{Release: r.Release, Commit: r.Commit}):
			return nil, refusal.Conflict.Errorf("the rollout on %s is of %s, not of %.40s", name, r.Release, a.Release)
		case how == "advance" && a.Stage != 0 && a.Stage != r.Stage+1:
			return nil, refusal.Conflict.Errorf("the rollout on %s is no longer at stage %d", name, a.Stage)
		}
		return steer(rolloutGroup(edit, name))
	})
	if err != nil {
		return nil, err
	}
	return p.Rollout(name)
}

func rolloutGroup(edit *saltenvs.Edit, name string) []*records.Env {
	return convert(gate.RolloutGroup(edit.Envs, name), edit.Env)
}
