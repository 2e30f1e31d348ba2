package judge

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// previews are builds with secrets hidden. They are never served, and run one at a time.
type previews struct {
	turn chan struct{}
	// standing holds the last "before" of each saltenv that has minions, so that the next costs only what changed.
	standing map[string]*compiler.Build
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

func (j *Judge) buildPreview(ctx context.Context, r *releases.Release, minions []compiler.Minion, previous *compiler.Build) (*compiler.Build, error) {
	o := j.Options(r)
	o.KeepTexts, o.WholeTree, o.Incremental, o.StandIns, o.Saltenvs = true, true, true, j.Config.StandIns, []string{cmp.Or(r.Pin(), j.Config.UsualSaltenv())}
	o.Deployable = false
	return j.buildWatched(ctx, r, minions, o, previous)
}

// previewBranch reports on the usual head and on a branch without minions, for the whole inventory.
func (j *Judge) previewBranch(ctx context.Context, name string) (usual, own *diag.Report, err error) {
	if err := j.Demand(ctx, name); err != nil {
		return nil, nil, err
	}
	err = j.withPreviewTurn(ctx, func() error {
		s, inventory, previous := j.Saltenvs.Now(), j.Fleet.Roll(), j.previews.standing[j.Config.UsualSaltenv()]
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

// compare builds two releases of a saltenv for its minions, or for all if it has none. With after nil, it only gets before ready.
func (j *Judge) compare(ctx context.Context, before, after *releases.Release) (*plan.Diff, error) {
	inventory, name := j.Fleet.Roll(), before.Saltenv
	minions, standing := inventory.BySaltenv[name], j.previews.standing[name]
	if !inventory.IsActive(name) {
		minions, standing = inventory.All, j.previews.standing[j.Config.UsualSaltenv()]
		standsAlone, err := j.standsAlone(ctx, before, inventory)
		if err != nil {
			return nil, err
		}
		if !standsAlone {
			before, after = before.AsBase(j.Config.UsualSaltenv()), after.AsBase(j.Config.UsualSaltenv())
		}
	}
	old, err := j.buildPreview(ctx, before, minions, standing)
	if err != nil {
		return nil, err
	}
	if j.previews.standing == nil {
		j.previews.standing = map[string]*compiler.Build{}
	}
	j.previews.standing[name] = old
	if maps.DeleteFunc(j.previews.standing, func(name string, _ *compiler.Build) bool { return !inventory.IsActive(name) }); after == nil {
		return nil, nil
	}
	now, err := j.buildPreview(ctx, after, minions, old)
	if err != nil {
		return nil, err
	}
	return now.Diff(ctx, old)
}

// Diff compares two releases, each named by its id or its commit. They default to a saltenv's served one and its head.
// If to is of another saltenv, or names one, its files are compiled in the place of the first's.
func (j *Judge) Diff(ctx context.Context, saltenv, from, to string) (d *plan.Diff, err error) {
	err = j.withPreviewTurn(ctx, func() error {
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
	err = j.withPreviewTurn(ctx, func() error {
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

// WarmPreviews builds the usual head with secrets hidden once it has been judged, so that the next pull request need not.
func (j *Judge) WarmPreviews(ctx context.Context) error {
	return j.withPreviewTurn(ctx, func() error {
		e := j.Saltenvs.Now().Envs[j.Config.UsualSaltenv()]
		if e == nil || e.Head == "" || e.Judged < e.Moves {
			return nil
		}
		r, err := j.Releases.Release(e.Head)
		if err == nil {
			_, err = j.compare(ctx, r, nil)
		}
		return err
	})
}
