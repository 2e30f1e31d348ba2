package judge

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// previews are builds with secrets hidden. They are never served, and run one at a time.
type previews struct {
	turn chan struct{}
	// bases holds the last "before" of each saltenv that has minions, so that the next costs only what changed.
	bases sync.Map
	// stopWarming, if set, ends the build that nobody waits for.
	stopWarming atomic.Pointer[context.CancelFunc]
}

func (p *previews) base(saltenv string) *compiler.Build {
	known, _ := p.bases.Load(saltenv)
	b, _ := known.(*compiler.Build)
	return b
}

func (j *Judge) keepBase(saltenv string, b *compiler.Build, inventory *fleet.Roll) {
	j.previews.bases.Store(saltenv, b)
	for name := range j.previews.bases.Range {
		if !inventory.IsActive(name.(string)) {
			j.previews.bases.Delete(name)
		}
	}
	j.built.Raise()
}

// withComparisonTurn first waits for the served build after a start, since a comparison takes most of its outcomes from that.
func (j *Judge) withComparisonTurn(ctx context.Context, run func() error) error {
	select {
	case <-j.started:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if stop := j.previews.stopWarming.Load(); stop != nil {
		(*stop)()
	}
	return j.withPreviewTurn(ctx, run)
}

func (j *Judge) withPreviewTurn(ctx context.Context, run func() error) error {
	select {
	case j.previews.turn <- struct{}{}:
		defer func() { <-j.previews.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	j.Sweeping.RLock()
	defer j.Sweeping.RUnlock()
	return run()
}

func (j *Judge) previewOptions(r *releases.Release) compiler.Options {
	o := j.Options(r)
	o.KeepTexts, o.WholeTree, o.Incremental, o.StandIns, o.Saltenvs = true, true, true, j.Config.StandIns, []string{cmp.Or(r.Pin(), j.Config.UsualSaltenv())}
	o.Deployable = false
	return o
}

func (j *Judge) buildPreview(ctx context.Context, r *releases.Release, minions []compiler.Minion, previous *compiler.Build) (*compiler.Build, error) {
	return j.buildWatched(ctx, r, minions, j.previewOptions(r), compiler.Earlier{Build: previous})
}

// previewBranch reports on the usual head and on a branch without minions, for the whole inventory.
func (j *Judge) previewBranch(ctx context.Context, name string) (usual, own *diag.Report, err error) {
	if err := j.Demand(ctx, name); err != nil {
		return nil, nil, err
	}
	err = j.withPreviewTurn(ctx, func() error {
		s, inventory, previous := j.Saltenvs.Now(), j.Fleet.Roll(), j.previews.base(j.Config.UsualSaltenv())
		reports := [2]*diag.Report{{}, {}}
		for i, e := range []*records.Env{s.Envs[j.Config.UsualSaltenv()], s.Envs[name]} {
			if e == nil || e.Head == "" {
				continue
			}
			r, err := j.Releases.Release(e.Head)
			if err == nil {
				r, err = j.asCompiled(ctx, r, inventory)
			}
			if err != nil {
				return err
			}
			b, err := j.buildPreview(ctx, r, inventory.All, previous)
			if err != nil {
				return err
			}
			if reports[i] = b.Report(); i == 1 && !r.Pinned && previous != nil {
				reports[i].Emptied = j.emptiedAsUsual(r, b, previous)
				reports[i].Tally()
			}
			previous = b
		}
		usual, own = reports[0], reports[1]
		return nil
	})
	return usual, own, err
}

// compare builds two releases of a saltenv for its minions, or for all if it has none.
func (j *Judge) compare(ctx context.Context, before, after *releases.Release) (*plan.Diff, error) {
	inventory, name := j.Fleet.Roll(), before.Saltenv
	minions, nearest := inventory.BySaltenv[name], name
	if !inventory.IsActive(name) {
		minions, nearest = inventory.All, j.Config.UsualSaltenv()
		standsAlone, err := j.standsAlone(ctx, before, inventory)
		if err != nil {
			return nil, err
		}
		if !standsAlone {
			before, after = before.AsBase(j.Config.UsualSaltenv()), after.AsBase(j.Config.UsualSaltenv())
		}
	}
	earlier := j.earlier(j.previews.base(nearest), previewName(nearest))
	earlier.Checked = j.Saltenvs.Now().Served[nearest].BuildOrNil()
	progress, stop := j.watch(before, true)
	defer stop()
	side := func(r *releases.Release) compiler.Side {
		o := j.previewOptions(r)
		o.Progress = progress
		return compiler.Side{Release: j.Releases.ForCompiler(r), Options: o}
	}
	old, now, err := j.Compiler.BuildSides(ctx, side(before), side(after), minions, earlier)
	if err != nil {
		return nil, err
	}
	j.keepBase(name, old, inventory)
	return now.Diff(ctx, old)
}

// Diff compares two releases, each named by its id or its commit. They default to a saltenv's served one and its head.
// If to is of another saltenv, or names one, its files are compiled in the place of the first's.
func (j *Judge) Diff(ctx context.Context, saltenv, from, to string) (d *plan.Diff, err error) {
	err = j.withComparisonTurn(ctx, func() error {
		before, after, err := j.sides(saltenv, from, to)
		if err != nil {
			return err
		}
		if after.Saltenv != before.Saltenv {
			after = after.InPlaceOf(before)
		}
		d, err = j.compare(ctx, before, after)
		return err
	})
	return d, err
}

func (j *Judge) sides(saltenv, from, to string) (before, after *releases.Release, err error) {
	if before, err = j.lookUpAnywhere(saltenv, from); err != nil {
		return nil, nil, err
	}
	if e := j.Saltenvs.Now().Envs[before.Saltenv]; e != nil {
		to = cmp.Or(to, e.Head)
	}
	after, err = j.lookUpAnywhere(before.Saltenv, to)
	return before, after, err
}

// Sides names the releases that Diff would compare now.
func (j *Judge) Sides(saltenv, from, to string) (sides [2]*releases.Release, err error) {
	sides[0], sides[1], err = j.sides(saltenv, from, to)
	return sides, err
}

// PreviewPull compares a branch's tip with that tip under a commit's changes, for every saltenv that this affects.
func (j *Judge) PreviewPull(ctx context.Context, repository gitfs.Remote, branch, commit string) (all *plan.Diff, err error) {
	err = j.withComparisonTurn(ctx, func() error {
		pairs, conflicts, err := j.Fetcher.Affected(repository, branch, commit)
		for i := 0; err == nil && i < len(pairs); i++ {
			var d *plan.Diff
			if d, err = j.compare(ctx, pairs[i][0], pairs[i][1]); err == nil {
				all = joined(all, d)
			}
		}
		if err == nil && conflicts != nil {
			all.Notes = append(all.Notes, "Both sides changed "+report.Some(conflicts)+", so this compiles the pull request's own head. Bring it up to date for an exact diff.")
		}
		return err
	})
	return all, err
}

// joined adds one saltenv's diff to that of others, which may be nil.
func joined(all, more *plan.Diff) *plan.Diff {
	if all == nil {
		return more
	}
	return &plan.Diff{
		Minions: all.Minions + more.Minions, Groups: slices.Concat(all.Groups, more.Groups),
		Assumed:    slices.Concat(all.Assumed, more.Assumed),
		Unverified: slices.Concat(all.Unverified, more.Unverified), Emptied: slices.Concat(all.Emptied, more.Emptied),
		Change:    diag.Change{Unchecked: slices.Concat(all.Unchecked, more.Unchecked), Incomplete: slices.Concat(all.Incomplete, more.Incomplete)},
		NewErrors: slices.Concat(all.NewErrors, more.NewErrors), OldErrors: slices.Concat(all.OldErrors, more.OldErrors),
		FixedErrors: slices.Concat(all.FixedErrors, more.FixedErrors), NewWarnings: slices.Concat(all.NewWarnings, more.NewWarnings),
	}
}

// WarmPreviews builds the usual head with secrets hidden once it has been judged, so that the next pull request
// need compile only its own side. It gives way to a comparison.
func (j *Judge) WarmPreviews(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	j.previews.stopWarming.Store(&stop)
	err := j.withPreviewTurn(ctx, func() error {
		name, inventory := j.Config.UsualSaltenv(), j.Fleet.Roll()
		e := j.Saltenvs.Now().Envs[name]
		if e == nil || e.Head == "" || e.Judged < e.Moves {
			return nil
		}
		r, err := j.Releases.Release(e.Head)
		if err != nil {
			return err
		}
		b, err := j.buildPreview(ctx, r, inventory.BySaltenv[name], j.previews.base(name))
		if err == nil {
			j.keepBase(name, b, inventory)
		}
		return err
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
