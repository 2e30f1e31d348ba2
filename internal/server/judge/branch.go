package judge

import (
	"context"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// standsAlone reports whether a branch without minions is compiled under its own name, and not as the usual saltenv. It is
// not if its top file has no section for it, since it would match nobody and pass, nor if it would fail for want of a pillarenv.
func (j *Judge) standsAlone(ctx context.Context, r *releases.Release, inventory *fleet.Roll) (bool, error) {
	sample, options := compiler.Minion{ID: records.Automatic}, j.Options(r)
	if options.Decrypt = nil; len(inventory.All) > 0 {
		sample = inventory.All[0]
	}
	own, err := j.Compiler.Targeted(ctx, j.Releases.ForCompiler(r), sample, options)
	if err != nil || !own.States {
		return false, err
	}
	asUsual, err := j.Compiler.Targeted(ctx, j.Releases.ForCompiler(r.AsBase(j.Config.UsualSaltenv())), sample, options)
	return !asUsual.States || own.Pillars >= asUsual.Pillars, err
}

// emptiedAsUsual lists the minions that would lose all with a branch in the place of the usual saltenv.
// A formula's branch would empty nobody: it has no top file only because that is in another repository.
func (j *Judge) emptiedAsUsual(branch *releases.Release, own, usual *compiler.Build) []string {
	emptied := own.Regressions(usual).Emptied
	if len(emptied) > 0 && lacksTop(own.Report()) && j.lacksARemote(branch) {
		return nil
	}
	return emptied
}

func lacksTop(r *diag.Report) bool {
	return slices.ContainsFunc(r.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == diag.TopMissing })
}

// lacksARemote reports whether some remote of states does not have a branch.
func (j *Judge) lacksARemote(branch *releases.Release) bool {
	commits, err := j.Releases.Commits(branch, &records.Env{Name: branch.Saltenv})
	return err == nil && slices.ContainsFunc(j.Config.Remotes, func(r config.Remote) bool {
		return !slices.ContainsFunc(commits, func(c releases.Commit) bool { return c.Saltenvs != nil && c.Repository == r.Remote.String() })
	})
}
