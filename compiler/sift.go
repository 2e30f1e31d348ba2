package compiler

import (
	"context"
	"slices"

	"github.com/saltern/saltern/compiler/internal/outside"
	"github.com/saltern/saltern/compiler/internal/value"
)

// SiftPillar takes out of each minion's outside pillar whatever a release gives it, so that this copy cannot
// hide a later change to the tree. The minions may have been sifted before, against another release.
//
// A value that differs from the release's stays, and replaces it. But if nothing in the settings could replace
// it, and one of the earlier releases gave it, it is an old copy and goes too. With ReplacePillar, nothing changes.
func (c *Compiler) SiftPillar(ctx context.Context, release *Release, minions []Minion, options Options, earlier ...*Release) (sifted []Minion, err error) {
	defer catchFault(&err)
	if sifted = slices.Clone(minions); options.ReplacePillar {
		return sifted, nil
	}
	// inDoubt holds the tree's pillar for the minions whose outside pillar replaces some of it.
	inDoubt := make([]*outside.Tree, len(sifted))
	err = c.eachTreePillar(ctx, release, sifted, options, func(i int) bool { return sifted[i].Pillar != "" }, func(i int, r *record, tree outside.Tree) {
		own, fills := tree.Sift(outside.Supplied{Own: r.pillar, Fills: r.fills})
		sifted[i].Pillar, sifted[i].PillarFills = string(value.Tagged.Append(nil, own)), string(value.Tagged.Append(nil, fills))
		if !tree.Overridable && tree.IsOverriddenBy(own) {
			inDoubt[i] = &tree
		}
	})
	for n := 0; err == nil && n < len(earlier); n++ {
		err = c.eachTreePillar(ctx, earlier[n], sifted, options, func(i int) bool { return inDoubt[i] != nil }, func(i int, r *record, tree outside.Tree) {
			sifted[i].Pillar = string(value.Tagged.Append(nil, inDoubt[i].WithoutStale(r.pillar, tree)))
		})
	}
	return sifted, err
}

// eachTreePillar compiles the pillar that a release gives each wanted minion. use is called from several goroutines.
func (c *Compiler) eachTreePillar(ctx context.Context, release *Release, minions []Minion, options Options, wanted func(i int) bool, use func(int, *record, outside.Tree)) error {
	options.StandIns = StandIns{}
	b, err := newBuild(release, options)
	if err != nil {
		return err
	}
	return b.inParallel(ctx, c.currentCache(), len(minions), func(w *worker, i int) error {
		if !wanted(i) {
			return nil
		}
		r, err := readRecord(minions[i], &b.options)
		if err == nil {
			w.startMinion(minions[i].ID, r, nil)
			// A pillar that passes a limit gives nothing.
			tree := outside.Tree{Pillar: value.NewDict(0)}
			w.guard(func() { tree = w.treePillar(w.subject(r)) })
			use(i, r, tree)
		}
		return err
	})
}
