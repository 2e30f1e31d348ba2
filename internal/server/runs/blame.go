package runs

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
)

// FailedBefore is the kind of cause of a failure that is not new.
const FailedBefore = "failed-before"

type causeKey struct {
	minion, release, before, id, function string
	record                                time.Time
}

const maxKeptCauses = 5000

// causeOf compares a minion's state in a release with that in the one which the minion had before.
func (r *Runs) causeOf(ctx context.Context, id, releaseID string, s records.StateResult) (records.Cause, error) {
	unknown := func(why string) (records.Cause, error) {
		return records.Cause{Kind: string(plan.CauseUnknown), Detail: why}, nil
	}
	m, err := r.Judge.Fleet.Get(id)
	if err != nil {
		return unknown("the minion has been removed")
	}
	now, err := r.Judge.Releases.Release(releaseID)
	if refusal.Is(err, refusal.NotFound) {
		return unknown("saltern does not have the release that it ran")
	} else if err != nil {
		return records.Cause{}, err
	}
	before := r.releaseBefore(id, now)
	if before == nil {
		return unknown("there is no earlier release to compare with")
	}
	key := causeKey{id, now.ID, before.ID, s.ID, s.Function, m.Updated}
	cause, err := r.causes.Get(key, maxKeptCauses, func() (locatedCause, int, error) {
		cause, err := r.blame(ctx, m, before, now, s)
		return cause, 1, err
	})
	if cause.File != "" {
		// This is not kept, since the mirrors may not have been there to ask.
		found := r.Author(ctx, cause.Origin)
		cause.Commit, cause.Author, cause.Subject = found.ID, found.Author, found.Subject
	}
	return cause.Cause, err
}

// releaseBefore is the served one that a minion ran last before another, or else the one that its saltenv served before. It may be nil.
func (r *Runs) releaseBefore(id string, now *releases.Release) *releases.Release {
	var ids []string
	if baseline := r.Judge.Fleet.ActivityOf(id).Baseline; baseline != nil {
		ids = append(ids, baseline.Release)
	}
	if e := r.Judge.Saltenvs.Now().Envs[now.Saltenv]; e != nil {
		// A release that is still being rolled out is not in the history, and comes after all of it.
		for _, entry := range e.History[slices.IndexFunc(e.History, func(p records.Promotion) bool { return p.Release == now.ID })+1:] {
			ids = append(ids, entry.Release)
		}
	}
	for _, id := range ids {
		if before, err := r.Judge.Releases.Release(id); err == nil && id != now.ID {
			return before
		}
	}
	return nil
}

// locatedCause is a cause whose commit is still to be found.
type locatedCause struct {
	records.Cause
	Origin Line
}

func (r *Runs) blame(ctx context.Context, m *fleet.Minion, before, now *releases.Release, s records.StateResult) (cause locatedCause, err error) {
	var found plan.Cause
	err = r.Judge.WithCompileTurn(ctx, func() error {
		var traces [2]*compiler.Trace
		for i, release := range []*releases.Release{before, now} {
			options := r.Judge.Options(release)
			options.KeepTexts = true
			if traces[i], err = r.Judge.Compiler.Trace(ctx, r.Judge.Releases.ForCompiler(release), m.Compiled, options); err != nil {
				return err
			}
		}
		found, err = traces[1].Blame(traces[0], s.ID, s.Function)
		return err
	})
	cause.Cause = records.Cause{Kind: string(found.Kind), Detail: inWords(found), File: found.File, Line: found.Line}
	if err != nil || found.File == "" {
		return cause, err
	}
	if cause.Origin, err = r.lineIn(now, found); found.Removed {
		cause.Origin.Number = 0
	}
	return cause, err
}

func inWords(c plan.Cause) string {
	switch c.Kind {
	case plan.CauseAdded:
		return "this release added the state"
	case plan.CauseChanged:
		return "this release changed its " + cut(c.Subject, maxName)
	case plan.CauseFile:
		return "this release changed the file that it writes"
	case plan.CauseRequisite:
		return fmt.Sprintf("this release changed '%s', which it requires", cut(c.Subject, maxName))
	case plan.CauseNone:
		return "this release changed neither the state, its files nor what it requires"
	}
	return "saltern cannot see all of this state in both releases"
}

// lineIn says where in git a cause's line is. It is zero for a file of a folder.
func (r *Runs) lineIn(release *releases.Release, cause plan.Cause) (Line, error) {
	for _, id := range release.CompiledFrom(cmp.Or(r.Judge.Saltenvs.Now().Envs[release.Saltenv], &records.Env{})) {
		snapshot, err := r.Judge.Releases.Snapshot(id)
		if err != nil {
			return Line{}, err
		}
		if i := slices.IndexFunc(snapshot.Files, func(e releases.Entry) bool { return e.Name == cause.File && e.SHA256 == cause.SHA256 }); i >= 0 {
			commit, err := r.Judge.Releases.CommitOf(id, snapshot.Files[i].Path)
			return Line{Commit: cmp.Or(commit.ID, release.Commit), Path: cause.File, Blob: snapshot.Files[i].Version, Number: cause.Line}, err
		}
	}
	return Line{}, nil
}
