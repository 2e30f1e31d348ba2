// Package rollouts takes releases through their stages. The gate starts a rollout, and holds the rules; this package brings it the facts.
//
// All that a rollout has reached is in its saltenv's record, and its reports are the minions' last highstates. So
// a restart, or another holder of the lease, goes on where it stood.
package rollouts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/judge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/runs"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// Rollouts has two loops, Prepare and Drive, so that no decision waits for a compile of the fleet.
type Rollouts struct {
	Judge    *judge.Judge
	Runs     *runs.Runs
	Enrolled func(minion string) bool

	mu sync.Mutex
	// running holds since when each saltenv's rollout has been watched without a standstill, in the term of the lease.
	running map[string]time.Time
	term    context.Context
}

// Heard tells the gate of a saltenv's minions.
func (r *Rollouts) Heard(saltenv string) gate.Heard {
	return func(id string) (*records.Result, bool) {
		m, err := r.Judge.Fleet.Get(id)
		if err != nil || cmp.Or(m.Saltenv, r.Judge.Config.UsualSaltenv()) != saltenv {
			return nil, false
		}
		return r.Judge.Fleet.ActivityOf(id).Highstate, true
	}
}

// Since is the time from which a saltenv's deadline runs at the earliest. It is zero on a replica without the lease.
func (r *Rollouts) Since(saltenv string) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.running[saltenv]
}

// watch notes whether a rollout may move, and returns since when it may. Minions cannot report to a server that is down.
func (r *Rollouts) watch(term context.Context, saltenv string, moves bool) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term != term {
		r.term, r.running = term, map[string]time.Time{}
	}
	if !moves {
		delete(r.running, saltenv)
	} else if r.running[saltenv].IsZero() {
		r.running[saltenv] = time.Now().UTC()
	}
	return r.running[saltenv]
}

// errStale says that a saltenv has changed while a step was worked out. That change brings another look.
var errStale = errors.New("the saltenv has changed")

// draft is copies of a rollout's saltenvs for the gate to change. The first is the one that it is about.
type draft struct {
	seen  *saltenvs.State
	group []*records.Env
}

func newDraft(s *saltenvs.State, name string) draft {
	d := draft{seen: s}
	for _, member := range gate.RolloutGroup(s.Envs, name) {
		d.group = append(d.group, new(*s.Envs[member]))
	}
	return d
}

// commit publishes a draft, if that has changed a rollout.
func (r *Rollouts) commit(d draft, events []records.Event) error {
	if !slices.ContainsFunc(d.group, func(e *records.Env) bool { return e.Rollout != d.seen.Envs[e.Name].Rollout }) {
		return nil
	}
	defer r.Judge.Wake()
	err := r.Judge.Saltenvs.Update(func(edit *saltenvs.Edit) error {
		for _, e := range d.group {
			if edit.Envs[e.Name] != d.seen.Envs[e.Name] {
				return errStale
			}
			*edit.Env(e.Name) = *e
			if head := edit.Heads[e.Name]; head.BuildOrNil() != nil && head.Release.ID == e.Served {
				edit.Served[e.Name] = head
			}
		}
		edit.Events = events
		return nil
	})
	if errors.Is(err, errStale) {
		return nil
	}
	return err
}

// Drive takes each rollout one step on. It returns when to look again, unless a report or a change of a saltenv comes first.
func (r *Rollouts) Drive(ctx, term context.Context) (next time.Time, err error) {
	for _, name := range slices.Sorted(maps.Keys(r.Judge.Saltenvs.Now().Envs)) {
		s := r.Judge.Saltenvs.Now()
		if e := s.Envs[name]; e == nil || !e.Rollout.IsActive() {
			continue
		}
		d := newDraft(s, name)
		events, due := r.step(ctx, term, d)
		if err = errors.Join(err, r.commit(d, events)); !due.IsZero() && (next.IsZero() || due.Before(next)) {
			next = due
		}
	}
	return next, err
}

func (r *Rollouts) step(ctx, term context.Context, d draft) (events []records.Event, next time.Time) {
	e, act := d.group[0], gate.Now(records.Automatic, "")
	if why := gate.Outdated(d.seen.Envs, e); why != "" {
		return act.Drop(e, why), next
	}
	if failed := gate.NewlyFailed(e.Rollout, r.Heard(e.Name)); failed != nil {
		failures := r.explain(ctx, e.Rollout, failed)
		return act.Fail(d.group, e, failed, failures, causeInWords(failed, failures)), next
	}
	moves := gate.Standstill(d.group) == ""
	switch since := r.watch(term, e.Name, moves); {
	case moves && e.Rollout.State == records.RolloutRunning:
		return act.Step(d.group, e, r.Heard(e.Name), since)
	case moves && !slices.ContainsFunc(d.group, func(mate *records.Env) bool { return gate.NewlyFailed(mate.Rollout, r.Heard(mate.Name)) != nil }):
		return gate.Now(records.Automatic, "its rollout has passed").Complete(d.group), next
	}
	return nil, next
}

// A failing release must not stay out for long while its cause is looked for, nor fill the saltenv's record.
const (
	explainFor                             = 5 * time.Second
	maxExplained, maxExamined, maxFailures = 200, 3, 10
)

// explain does what it can. A rollout stops whether or not the cause is found.
func (r *Rollouts) explain(ctx context.Context, rollout *records.Rollout, failed []string) []records.Failure {
	ctx, cancel := context.WithTimeout(ctx, explainFor)
	defer cancel()
	failures, err := r.Runs.Failures(ctx, failed[:min(len(failed), maxExplained)], maxExamined)
	if err != nil {
		r.Judge.Log.Warn("the cause of a rollout's failure was not found", "cause", err)
	}
	failures = slices.DeleteFunc(failures, func(f records.Failure) bool { return f.FailedBefore || f.Release != rollout.Release })
	return failures[:min(len(failures), maxFailures)]
}

// causeInWords leaves Salt's comment out, since these words go to forges and chat channels.
func causeInWords(failed []string, failures []records.Failure) string {
	if len(failures) == 0 {
		return "the run failed on " + report.Some(failed)
	}
	first := failures[0]
	text := fmt.Sprintf("the state %s (%s) failed on %s", first.ID, first.Function, report.Some(first.Minions))
	if first.Function == "" {
		text = fmt.Sprintf("the run failed on %s: %s", report.Some(first.Minions), first.ID)
	}
	if i := slices.IndexFunc(first.Causes, func(c records.Cause) bool { return c.Kind != runs.FailedBefore }); i >= 0 {
		c := first.Causes[i]
		text += ": " + c.Detail + report.Blamed(c.File, c.Line, c.Commit, c.Author, c.Subject)
	}
	return text
}
