package runs

import (
	"cmp"
	"context"
	"slices"

	"github.com/saltern/saltern/internal/server/records"
)

// Failures groups what failed in some minions' last highstates, by state and release. New failures come first, and
// those that only follow from others last. It looks for the cause on up to budget minions, since each takes two compiles.
func (r *Runs) Failures(ctx context.Context, minions []string, budget int) ([]records.Failure, error) {
	var groups []*failureGroup
	byKey := map[[3]string]*failureGroup{}
	for _, id := range minions {
		a := r.Judge.Fleet.ActivityOf(id)
		if last := a.LastHighstate(); last == nil || last.Outcome == records.RunSucceeded {
			continue
		}
		last, err := r.Judge.Fleet.Highstates(id, 1)
		if err != nil {
			return nil, err
		}
		for _, run := range last {
			for _, s := range failedStates(run, a.Baseline) {
				key := [3]string{run.Release, s.Function, s.ID}
				if byKey[key] == nil {
					byKey[key] = &failureGroup{Failure: records.Failure{StateResult: s, Release: run.Release, Causes: []records.Cause{}}}
					groups = append(groups, byKey[key])
				}
				byKey[key].add(id, s)
			}
		}
	}
	rank := func(g *failureGroup) int {
		return slices.Index([]bool{!g.Blocked && !g.FailedBefore, !g.Blocked, true}, true)
	}
	slices.SortStableFunc(groups, func(a, b *failureGroup) int { return cmp.Or(rank(a)-rank(b), len(b.Minions)-len(a.Minions)) })
	err := r.examine(ctx, groups, budget)
	failures := make([]records.Failure, len(groups))
	for i, g := range groups {
		failures[i] = g.Failure
	}
	return failures, err
}

// failedStates gives a run that names no failed state one in its place, without a function.
func failedStates(run records.Run, baseline *records.Result) (failed []records.StateResult) {
	if failed = slices.DeleteFunc(run.States, func(s records.StateResult) bool { return !s.Failed }); len(failed) > 0 {
		return failed
	}
	for _, name := range run.FailingNames() {
		s := records.StateResult{ID: name, Failed: true}
		s.FailedBefore = baseline.HadFailed(s.Key())
		failed = append(failed, s)
	}
	return failed
}

type failureGroup struct {
	records.Failure
	// fresh lists the minions on which it did not fail before.
	fresh []string
}

func (g *failureGroup) add(minion string, s records.StateResult) {
	// A state with several names is listed for each.
	if len(g.Minions) > 0 && g.Minions[len(g.Minions)-1] == minion {
		return
	}
	if g.Minions = append(g.Minions, minion); s.FailedBefore {
		g.attribute(minion, records.Cause{Kind: FailedBefore, Detail: "it failed on the release before too"})
	} else {
		g.fresh = append(g.fresh, minion)
	}
	g.FailedBefore, g.Blocked = g.FailedBefore && s.FailedBefore, g.Blocked && s.Blocked
}

func (g *failureGroup) attribute(minion string, cause records.Cause) {
	i := slices.IndexFunc(g.Causes, func(c records.Cause) bool {
		return c.Detail == cause.Detail && c.File == cause.File && c.Line == cause.Line && c.Commit == cause.Commit
	})
	if i < 0 {
		i, g.Causes = len(g.Causes), append(g.Causes, cause)
	}
	g.Causes[i].Minions = append(g.Causes[i].Minions, minion)
}

// examine takes one minion of each group in turn, so that a large group does not spend the budget alone.
func (r *Runs) examine(ctx context.Context, groups []*failureGroup, budget int) error {
	for round := 0; budget > 0 && len(groups) > 0; round++ {
		groups = slices.DeleteFunc(slices.Clone(groups), func(g *failureGroup) bool { return round >= len(g.fresh) || g.Function == "" || g.Blocked })
		for _, g := range groups[:min(len(groups), budget)] {
			cause, err := r.causeOf(ctx, g.fresh[round], g.Release, g.StateResult)
			if budget--; err != nil {
				return err
			}
			g.attribute(g.fresh[round], cause)
		}
	}
	return nil
}
