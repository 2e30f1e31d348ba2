package judge

import (
	"context"

	"github.com/saltern/saltern/compiler"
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
