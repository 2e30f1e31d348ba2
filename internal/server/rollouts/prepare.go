package rollouts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
)

// Prepare chooses the stages of each rollout that the gate has started.
func (r *Rollouts) Prepare(ctx context.Context) (err error) {
	envs := r.Judge.Saltenvs.Now().Envs
	for _, name := range slices.Sorted(maps.Keys(envs)) {
		if rollout := envs[name].Rollout; rollout != nil && rollout.State == records.RolloutPreparing {
			err = errors.Join(err, r.prepare(ctx, name, rollout))
		}
	}
	return err
}

func (r *Rollouts) prepare(ctx context.Context, name string, rollout *records.Rollout) error {
	schedule, err := r.schedule(ctx, name, rollout)
	// Other changes to the saltenv must not cost the compiles again.
	for err == nil && ctx.Err() == nil {
		s := r.Judge.Saltenvs.Now()
		if e := s.Envs[name]; e == nil || e.Rollout == nil || e.Rollout.State != records.RolloutPreparing || !e.Rollout.Started.Equal(rollout.Started) {
			break
		}
		d := newDraft(s, name)
		err = r.commit(d, gate.Now(records.Automatic, "").Begin(d.group, d.group[0], schedule))
	}
	return err
}

func (r *Rollouts) schedule(ctx context.Context, name string, rollout *records.Rollout) (s gate.Schedule, err error) {
	// Without stages of its own, a saltenv only waits for the others of its group.
	configured := r.Judge.Config.Saltenvs[name].Rollout
	if configured == nil || !r.Judge.Fleet.Roll().IsActive(name) {
		return s, nil
	}
	groups, err := r.Judge.Changed(ctx, rollout.From, rollout.Release)
	if err != nil {
		return s, err
	}
	for _, group := range groups {
		s.Changed += len(group)
		r.sortByFitness(group, rollout.Failed)
	}
	matches := map[[2]string]bool{}
	for i, stage := range configured.Stages {
		ids, err := r.match(ctx, name, rollout.Release, stage.Target)
		if _, isInvalid := errors.AsType[*compiler.QuestionError](err); isInvalid {
			s.Problem = fmt.Sprintf("the target of stage %d is not valid: %v", i+1, err)
		} else if err != nil {
			return s, err
		}
		for _, id := range ids {
			matches[[2]string{stage.Target, id}] = true
		}
	}
	audience := gate.Audience{Groups: groups, Enrolled: r.Enrolled, Matches: func(target, id string) bool { return matches[[2]string{target, id}] }}
	s.Stages, s.Untried = audience.Stages(configured.Stages)
	s.RollsBack = configured.RollsBack
	return s, nil
}

func (r *Rollouts) match(ctx context.Context, saltenv, releaseID, target string) ([]string, error) {
	release, err := r.Judge.Releases.Release(releaseID)
	if err != nil || target == "" {
		return nil, err
	}
	return r.Judge.Compiler.Select(ctx, r.Judge.Releases.ForCompiler(release), r.Judge.Fleet.Roll().BySaltenv[saltenv], r.Judge.Options(release),
		compiler.Target{Matcher: "compound", Expression: target})
}

// An agent that has not reported for this long may be gone, and would halt its stage.
const lately = 24 * time.Hour

// sortByFitness puts first the minions that the last rollout broke, then those whose agents have reported lately.
func (r *Rollouts) sortByFitness(minions, broken []string) {
	ranks := make(map[string]int, len(minions))
	for _, id := range minions {
		a := r.Judge.Fleet.ActivityOf(id)
		isAlive := a.LastRun != nil && !a.LastRun.FromMaster && time.Since(a.LastRun.At) < lately
		ranks[id] = 1 + slices.Index([]bool{isAlive && a.LastRun.Outcome == records.RunSucceeded, isAlive, true}, true)
	}
	for _, id := range broken {
		ranks[id] = 0
	}
	slices.SortStableFunc(minions, func(a, b string) int { return ranks[a] - ranks[b] })
}
