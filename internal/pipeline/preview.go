package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// previews are builds with stand-ins for secrets. They are never served, and run one at a time.
type previews struct {
	turn chan struct{}
	// standing holds the last "before" of each saltenv that has minions, so that the next costs only what changed.
	standing map[string]*compiler.Build
}

func (p *Pipeline) withPreviewTurn(ctx context.Context, run func() error) error {
	select {
	case p.previews.turn <- struct{}{}:
		defer func() { <-p.previews.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	p.sweeping.RLock()
	defer p.sweeping.RUnlock()
	return run()
}

func (p *Pipeline) buildPreview(ctx context.Context, r *releases.Release, minions []compiler.Minion, previous *compiler.Build) (*compiler.Build, error) {
	o := p.options(r)
	o.KeepTexts, o.WholeTree, o.Incremental, o.StandIns, o.Saltenvs = true, true, true, p.config.StandIns, []string{cmp.Or(r.Pin(), p.usual)}
	o.Deployable = false
	return p.buildWatched(ctx, r, minions, o, previous)
}

// previewBranch reports on the usual head and on a branch without minions, for the whole inventory.
func (p *Pipeline) previewBranch(ctx context.Context, name string) (usual, own *diag.Report, err error) {
	if err := p.demand(ctx, name); err != nil {
		return nil, nil, err
	}
	err = p.withPreviewTurn(ctx, func() error {
		s, inventory, previous := p.saltenvs.Now(), p.inventory.Roll(), p.previews.standing[p.usual]
		reports := [2]*diag.Report{{}, {}}
		for i, e := range []*records.Env{s.Envs[p.usual], s.Envs[name]} {
			if e == nil || e.Head == "" {
				continue
			}
			r, err := p.releases.Release(e.Head)
			if err == nil {
				r, err = p.asCompiled(ctx, r, inventory)
			}
			if err != nil {
				return err
			}
			if previous, err = p.buildPreview(ctx, r, inventory.All, previous); err != nil {
				return err
			}
			reports[i] = previous.Report()
		}
		usual, own = reports[0], reports[1]
		return nil
	})
	return usual, own, err
}

// compare builds two releases of a saltenv for its minions, or for all if it has none. With after nil, it only gets before ready.
func (p *Pipeline) compare(ctx context.Context, before, after *releases.Release) (*plan.Diff, error) {
	inventory, name := p.inventory.Roll(), before.Saltenv
	minions, standing := inventory.BySaltenv[name], p.previews.standing[name]
	if !inventory.IsActive(name) {
		minions, standing = inventory.All, p.previews.standing[p.usual]
		hasTargets, err := p.hasTargets(ctx, before, inventory)
		if err != nil {
			return nil, err
		}
		if !hasTargets {
			before, after = before.AsBase(p.usual), after.AsBase(p.usual)
		}
	}
	old, err := p.buildPreview(ctx, before, minions, standing)
	if err != nil {
		return nil, err
	}
	if p.previews.standing == nil {
		p.previews.standing = map[string]*compiler.Build{}
	}
	p.previews.standing[name] = old
	if maps.DeleteFunc(p.previews.standing, func(name string, _ *compiler.Build) bool { return !inventory.IsActive(name) }); after == nil {
		return nil, nil
	}
	now, err := p.buildPreview(ctx, after, minions, old)
	if err != nil {
		return nil, err
	}
	return now.Diff(ctx, old)
}

// Diff compares two releases, each named by its id or its commit. They default to a saltenv's served one and its head.
// If to is of another saltenv, or names one, its files are compiled in the place of the first's.
func (p *Pipeline) Diff(ctx context.Context, saltenv, from, to string) (d *plan.Diff, err error) {
	err = p.withPreviewTurn(ctx, func() error {
		before, after, err := p.sides(saltenv, from, to)
		if err != nil {
			return err
		}
		if after.Saltenv != before.Saltenv {
			after = after.InPlaceOf(before)
		}
		d, err = p.compare(ctx, before, after)
		return err
	})
	return d, err
}

func (p *Pipeline) sides(saltenv, from, to string) (before, after *releases.Release, err error) {
	if before, err = p.lookUpAnywhere(saltenv, from); err != nil {
		return nil, nil, err
	}
	if e := p.saltenvs.Now().Envs[before.Saltenv]; e != nil {
		to = cmp.Or(to, e.Head)
	}
	after, err = p.lookUpAnywhere(before.Saltenv, to)
	return before, after, err
}

// Sides names the releases that Diff would compare now.
func (p *Pipeline) Sides(saltenv, from, to string) (sides [2]api.Manifest, err error) {
	before, after, err := p.sides(saltenv, from, to)
	for i := 0; err == nil && i < len(sides); i++ {
		r := [...]*releases.Release{before, after}[i]
		sides[i] = api.Manifest{Release: r.ID, Saltenv: r.Saltenv, Commit: r.Commit}
	}
	return sides, err
}

// previewPull compares a branch's tip with that tip under a commit's changes, for every saltenv that this affects.
func (p *Pipeline) previewPull(ctx context.Context, repository gitfs.Remote, branch, commit string) (all *plan.Diff, err error) {
	err = p.withPreviewTurn(ctx, func() error {
		pairs, conflicts, err := p.fetcher.Affected(repository, branch, commit)
		for i := 0; err == nil && i < len(pairs); i++ {
			var d *plan.Diff
			if d, err = p.compare(ctx, pairs[i][0], pairs[i][1]); err == nil {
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

// warmPreviews builds the usual head with stand-ins once it has been judged, so that the next pull request need not.
func (p *Pipeline) warmPreviews(ctx context.Context) error {
	return p.withPreviewTurn(ctx, func() error {
		e := p.saltenvs.Now().Envs[p.usual]
		if e == nil || e.Head == "" || e.Judged < e.Moves {
			return nil
		}
		r, err := p.releases.Release(e.Head)
		if err == nil {
			_, err = p.compare(ctx, r, nil)
		}
		return err
	})
}
