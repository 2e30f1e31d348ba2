package workspace

import (
	"context"
	"os"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/checkout"
)

// Diff compares two revisions of the checkout, of which "" is the working tree.
func (w *Workspace) Diff(ctx context.Context, before, after string) (*plan.Diff, error) {
	repo, err := checkout.Open(ctx, w.Config.Dir)
	if err == nil {
		err = w.needScratch()
	}
	if err != nil {
		return nil, err
	}
	local := repo.Local(w.Config, true)
	var shared compiler.Compiler
	var builds [3]*compiler.Build
	for i, revision := range []string{before, after} {
		dir, err := os.MkdirTemp(w.scratch, "")
		if err == nil {
			w.Config, err = repo.At(revision, local, dir)
		}
		if err != nil {
			return nil, err
		}
		if err := w.Read(ctx); err != nil {
			return nil, err
		}
		o := &w.Options
		o.KeepPlans, o.KeepTexts, o.WholeTree, o.HideSecrets, o.StandIns = true, true, true, true, w.Config.StandIns
		if i == 0 {
			// Supplied pillar is a copy of what the old side gives, and would hide the change.
			if w.Minions, err = shared.SiftPillar(ctx, w.Release, w.Minions, *o); err != nil {
				return nil, err
			}
		}
		if builds[i+1], err = shared.Build(ctx, w.Release, w.Minions, *o, builds[i]); err != nil {
			return nil, err
		}
	}
	return builds[2].Diff(ctx, builds[1])
}
