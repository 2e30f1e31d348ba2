package workspace

import (
	"context"
	"os"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/checkout"
)

// Diff compares two revisions of the checkout, of which "" is the working tree.
func (w *Workspace) Diff(ctx context.Context, before, after string, noCache bool) (*plan.Diff, error) {
	repo, err := checkout.Open(ctx, w.Config.Dir)
	if err == nil {
		err = w.needScratch()
	}
	if err != nil {
		return nil, err
	}
	local, s := repo.Local(w.Config, true), w.slot("diff")
	var releases [2]*compiler.Release
	for i, revision := range []string{before, after} {
		dir, err := os.MkdirTemp(w.scratch, "")
		if err == nil {
			w.Config, err = repo.At(revision, local, dir)
		}
		if err == nil {
			err = w.Read(ctx)
		}
		if err != nil {
			return nil, err
		}
		releases[i] = w.Release
	}
	o, earlier := w.Options, s.load()
	// Python sees both sides where the checkout is, and not in their temporary folders.
	o.Site, o.Program, o.NoCache = local.CompilerOptions().Site, s.program, noCache
	o.WholeTree, o.HideSecrets, o.StandIns = true, true, w.Config.StandIns
	// With a saved build, the only minions to be compiled are likely those that are compiled twice.
	o.Incremental = earlier.Saved != nil
	// Supplied pillar is a copy of what the old side gives, and would hide the change.
	var shared compiler.Compiler
	minions, err := shared.SiftPillar(ctx, releases[0], w.Minions, o)
	if err != nil {
		return nil, err
	}
	old, now, err := shared.BuildSides(ctx, compiler.Side{Release: releases[0], Options: o}, compiler.Side{Release: releases[1], Options: o}, minions, earlier)
	if err != nil {
		return nil, err
	}
	w.save(s, old)
	return now.Diff(ctx, old)
}
