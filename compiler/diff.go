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
	d := &plan.Diff{Minions: len(b.minions), Groups: []plan.Group{}, Unverified: []string{}, Emptied: append([]string{}, b.Regressions(before).Emptied...)}
	var pairs [][2]*outcome
	for o, old := range b.beside(before) {
		if o.status == plan.Incomplete || (o.status == plan.Failed && (old == nil || old.status == plan.Failed)) {
			d.Unverified = append(d.Unverified, o.minion.ID)
		}
		if old != nil && old != o {
			pairs = append(pairs, [2]*outcome{old, o})
		}
	}
	b.sortDiagnostics(d, before, pairs)
	var err error
	d.Groups, err = b.groups(ctx, pairs)
	return d, err
}

// sortDiagnostics tells new errors from old and fixed ones.
func (b *Build) sortDiagnostics(d *plan.Diff, before *Build, pairs [][2]*outcome) {
	gained, warned, lost := ledger.Merger{Reader: b.reader}, ledger.Merger{Reader: b.reader}, ledger.Merger{Reader: before.reader}
	for _, pair := range pairs {
		old, o := pair[0], pair[1]
		gained.Add(o.minion.ID, b.newNotes(diag.Error, o.notes, old.notes, o.status == plan.Failed && old.status != plan.Failed))
		warned.Add(o.minion.ID, b.newNotes(diag.Warning, o.notes, old.notes, false))
		// A plan that is not ok may only hide an error.
		if o.status == plan.OK {
			lost.Add(o.minion.ID, b.newNotes(diag.Error, old.notes, o.notes, false))
		}
	}
	// A file that no minion reaches any more brings its old errors along.
	report, known := b.Report(), before.minionless()
	for _, pair := range pairs {
		known = append(known, pair[0].notes...)
	}
	gained.Add("", b.newNotes(diag.Error, b.minionless(), known, false))
	warned.Add("", b.newNotes(diag.Warning, b.minionless(), known, false))
	lost.Add("", b.newNotes(diag.Error, before.minionless(), b.minionless(), false))
	isNew, remains := map[diag.Identity]bool{}, map[diag.Identity]bool{}
	d.NewErrors, d.NewWarnings, d.OldErrors = gained.Diagnostics(), warned.Diagnostics(), []diag.Diagnostic{}
	for _, e := range d.NewErrors {
		isNew[e.Identity()] = true
	}
	for _, e := range report.Diagnostics {
		if remains[e.Identity()] = true; e.Severity == diag.Error && !isNew[e.Identity()] {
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
