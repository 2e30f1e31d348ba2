package compiler

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/compare"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// Diff compares the build with an earlier one of the same minions. Both must have kept their plans and texts.
func (b *Build) Diff(ctx context.Context, before *Build) (*plan.Diff, error) {
	if !b.options.KeepPlans || !b.options.KeepTexts || !before.options.KeepPlans || !before.options.KeepTexts {
		return nil, errors.New("a diff needs builds with KeepPlans and KeepTexts")
	}
	if !b.isComparable(before) {
		return nil, errors.New("a build from BuildSides can be compared only with its other side")
	}
	d := &plan.Diff{Minions: len(b.minions), Groups: []plan.Group{}, Unverified: []string{}, Emptied: append([]string{}, b.Regressions(before).Emptied...)}
	var pairs [][2]*outcome
	var err error
	if d.Change, err = b.Change(before); err != nil {
		return nil, err
	}
	for o, old := range b.beside(before) {
		if o.status == plan.Incomplete || (o.status == plan.Failed && (old == nil || old.status == plan.Failed)) {
			d.Unverified = append(d.Unverified, o.minion.ID)
		} else if o.status == plan.Assumed {
			d.Assumed = append(d.Assumed, o.minion.ID)
		}
		if old != nil && old != o {
			pairs = append(pairs, [2]*outcome{old, o})
		}
	}
	b.sortDiagnostics(d, before, pairs)
	d.Groups, err = b.groups(ctx, pairs)
	return d, err
}

// sortDiagnostics tells new errors from old and fixed ones.
func (b *Build) sortDiagnostics(d *plan.Diff, before *Build, pairs [][2]*outcome) {
	lost := ledger.Merger{Reader: before.reader}
	for _, pair := range pairs {
		// A plan that has failed, or that is not all seen, may only hide an error.
		if old, o := pair[0], pair[1]; o.isWhole() || (o.status == plan.Incomplete && old.status == plan.Incomplete && (old.unseen || !o.unseen)) {
			lost.Add(o.minion.ID, before.notIn(b.known(diag.Error, o.notes), diag.Error, old.notes, false))
		}
	}
	lost.Add("", before.notIn(b.known(diag.Error, b.minionless()), diag.Error, before.minionless(), false))
	report, isNew, remains := b.Report(), map[diag.Identity]bool{}, map[diag.Identity]bool{}
	d.NewErrors, d.NewWarnings, d.OldErrors = b.gained(diag.Error, before), b.gained(diag.Warning, before), []diag.Diagnostic{}
	for _, e := range d.NewErrors {
		isNew[e.Identity()] = true
	}
	for _, e := range report.Diagnostics {
		if remains[e.Identity()] = true; e.IsError() && !isNew[e.Identity()] {
			d.OldErrors = append(d.OldErrors, e)
		}
	}
	d.FixedErrors = slices.DeleteFunc(lost.Diagnostics(), func(e diag.Diagnostic) bool { return e.Minions == nil && remains[e.Identity()] })
	for _, list := range []*[]diag.Diagnostic{&d.NewErrors, &d.NewWarnings, &d.FixedErrors} {
		if *list == nil {
			*list = []diag.Diagnostic{}
		}
	}
}

func (b *Build) groups(ctx context.Context, pairs [][2]*outcome) ([]plan.Group, error) {
	type gathered struct {
		plan.Group
		shown string
	}
	var mu sync.Mutex
	var texts compare.Texts
	bySignature := map[value.Sum]*gathered{}
	// The workers' figures belong to no build.
	pool := &Build{settings: b.settings, layers: b.layers, profile: render.Profile{}}
	err := pool.inParallel(ctx, nil, len(pairs), func(_ *worker, i int) error {
		side := func(o *outcome) compare.Side {
			return compare.Side{Plan: &plan.Encoded{Status: o.status, Parts: o.parts}, Deployed: o.deployed}
		}
		if pairs[i][1].isBrief {
			return nil
		}
		m := pairs[i][1].minion
		group, changed := texts.Compare(side(pairs[i][0]), side(pairs[i][1]))
		if !changed {
			return nil
		}
		signature := compare.Signature(group, m.ID, m.Grains)
		mu.Lock()
		defer mu.Unlock()
		g := bySignature[signature]
		if g == nil {
			g = &gathered{group, m.ID}
			bySignature[signature] = g
		} else if m.ID < g.shown {
			group.Minions = g.Minions
			g.Group, g.shown = group, m.ID
		}
		g.Minions = append(g.Minions, m.ID)
		return nil
	})
	groups := []plan.Group{}
	for _, g := range bySignature {
		slices.Sort(g.Minions)
		groups = append(groups, g.Group)
	}
	slices.SortFunc(groups, func(a, b plan.Group) int {
		return cmp.Or(len(b.Minions)-len(a.Minions), cmp.Compare(a.Minions[0], b.Minions[0]))
	})
	return groups, err
}
