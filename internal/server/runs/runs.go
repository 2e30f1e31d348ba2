// Package runs takes in what minions report of their runs, and says what failed, why, and what has drifted.
//
// No text of a run is stored before its minion's secrets have been masked in it.
package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/judge"
	"github.com/saltern/saltern/internal/server/recent"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
)

// Runs is safe for concurrent use.
type Runs struct {
	Judge *judge.Judge
	// Author finds the commit that wrote a line, which takes the mirrors.
	Author func(context.Context, Line) Commit
	// OnNoted hears of runs once they are durable.
	OnNoted func([]fleet.Report)

	causes recent.Cache[causeKey, locatedCause]
}

// Line is a line of a file of a release. Number is 0 for the file as a whole.
type Line struct {
	Commit, Path, Blob string
	Number             int
}

// Commit is the one that wrote a line. It is zero if that is not known.
type Commit struct{ ID, Author, Subject string }

// Note keeps runs that Prepare has passed.
func (r *Runs) Note(reports ...fleet.Report) error {
	err := r.Judge.Fleet.NoteRuns(reports...)
	if err == nil {
		r.OnNoted(reports)
	}
	return err
}

// Prepare checks a run, finds the lines of its states, and masks its texts.
func (r *Runs) Prepare(ctx context.Context, id string, run records.Run) (report fleet.Report, err error) {
	m, err := r.Judge.Fleet.Get(id)
	if err = cmp.Or(check(&run), err); err != nil {
		return report, err
	}
	saltenv, usedRelease := r.saltenvOf(m), run.Release
	if e := r.Judge.Saltenvs.Now().Envs[saltenv]; e != nil {
		usedRelease = cmp.Or(usedRelease, e.Served)
	}
	release, err := r.Judge.Releases.Release(usedRelease)
	if refusal.Is(err, refusal.NotFound) {
		return report, refusal.NotFound.Errorf("the run is of the release %.40q, which is not known", run.Release)
	}
	if err == nil && len(run.States) > 0 {
		err = r.describe(ctx, m, release, &run)
	}
	return fleet.Report{Minion: id, Run: run, WasServed: func(release string) bool {
		e := r.Judge.Saltenvs.Now().Envs[saltenv]
		return e != nil && e.HasServed(release)
	}}, err
}

func (r *Runs) saltenvOf(m *fleet.Minion) string {
	return cmp.Or(m.Saltenv, r.Judge.Config.UsualSaltenv())
}

// The limits on a run's counts and states, and on the rest of it, which is kept in memory.
const maxCount, maxStates, maxSummaryBytes = 10_000_000, 500, 16 << 10

func check(run *records.Run) error {
	failed, changed := 0, 0
	for _, s := range run.States {
		if s.Function == "" || (!s.Failed && (!s.Changed || s.Blocked)) {
			return refusal.Invalid.Errorf("each of states needs its function, and must have failed or changed")
		}
		if s.Failed {
			failed++
		}
		if s.Changed {
			changed++
		}
	}
	summary := *run
	summary.States = nil
	switch counts := []int{run.Succeeded, run.Changed, run.Failed}; {
	case !slices.Contains([]string{records.RunSucceeded, records.RunFailed, records.RunRefused}, run.Outcome):
		return refusal.Invalid.Errorf("outcome must be succeeded, failed or refused")
	case slices.Min(counts) < 0 || slices.Max(counts) > maxCount || run.Seconds < 0:
		return refusal.Invalid.Errorf("the counts must be from 0 to %d, and seconds not negative", maxCount)
	case run.Changed > run.Succeeded+run.Failed:
		return refusal.Invalid.Errorf("more states changed than ran")
	case failed > run.Failed || changed > run.Changed:
		return refusal.Invalid.Errorf("more states are listed than the counts allow")
	case run.Outcome == records.RunRefused && run.Succeeded+run.Failed > 0:
		return refusal.Invalid.Errorf("a refused run has run no states")
	case run.Outcome == records.RunSucceeded && run.Failed > 0 && run.Succeeded == 0:
		// With one that succeeded, it may be an onfail state that has mended the others.
		return refusal.Invalid.Errorf("a run in which every state failed has not succeeded")
	case run.PlanFailed && run.Outcome != records.RunRefused:
		return refusal.Invalid.Errorf("only a refused run has plan_failed")
	case len(run.States) > maxStates:
		return refusal.TooLarge.Errorf("a run may list up to %d states", maxStates)
	case len(records.Put("", summary).Value) > maxSummaryBytes:
		return refusal.TooLarge.Errorf("the summary is larger than the limit of %d KiB", maxSummaryBytes>>10)
	}
	return nil
}

// The lengths to which a state's names and its comment are cut.
const maxName, maxComment = 200, 500

const withheld = "(not kept: saltern does not know all of this minion's pillar, and so cannot mask its secrets)"

func (r *Runs) describe(ctx context.Context, m *fleet.Minion, release *releases.Release, run *records.Run) error {
	options := r.Judge.Options(release)
	for i := 0; run.Partial && i < len(run.States); i++ {
		if sls := run.States[i].SLS; sls != "" && !slices.Contains(options.SLS, sls) {
			options.SLS = append(options.SLS, sls)
		}
	}
	var outline *compiler.Outline
	if err := r.Judge.WithCompileTurn(ctx, func() (err error) {
		outline, err = r.Judge.Compiler.Outline(ctx, r.Judge.Releases.ForCompiler(release), m.Compiled, options)
		return err
	}); err != nil {
		return err
	}
	run.States = slices.Clone(run.States)
	for i := range run.States {
		s := &run.States[i]
		place := outline.Place(s.ID, s.Function)
		if s.File, s.Line = place.File, place.Line; s.Name == s.ID {
			s.Name = ""
		}
		// An agent's pillar comes from here, but a master may add to it.
		if run.FromMaster && !outline.KnowsSecrets {
			s.Name, s.Comment = "", withheld
		}
		s.ID, s.Name, s.Comment = cut(outline.Mask(s.ID), maxName), cut(outline.Mask(s.Name), maxName), cut(outline.Mask(s.Comment), maxComment)
		s.Function, s.SLS = cut(s.Function, maxName), cut(s.SLS, maxName)
	}
	return nil
}

func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Minions names those of a saltenv, or all, in order.
func (r *Runs) Minions(saltenv string) (ids []string, err error) {
	if saltenv != "" {
		if _, err := r.Judge.Saltenvs.Now().ServedEnv(saltenv); err != nil {
			return nil, err
		}
	}
	for _, m := range r.Judge.Fleet.Sorted() {
		if saltenv == "" || r.saltenvOf(m) == saltenv {
			ids = append(ids, m.ID)
		}
	}
	return ids, nil
}
