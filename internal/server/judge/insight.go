package judge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// masked are the options of a compile whose results people see. Whatever previews may show, these hide every secret.
func (j *Judge) masked(r *releases.Release) compiler.Options {
	o := j.Options(r)
	o.StandIns = compiler.StandIns{Encrypted: true, OutsidePillar: true, Facts: true, Keys: j.SecretKeys()}
	// A gpg block leaves the real plan incomplete only if the server has no key.
	o.Deployable = j.Keys == nil
	return o
}

// SecretKeys is the expression for keys whose values are not shown.
func (j *Judge) SecretKeys() string { return cmp.Or(j.Config.StandIns.Keys, compiler.SecretKeys) }

// LookUp finds a saltenv's served release, or the one of its head and history that a prefix names. It is for people, who may see a held head.
func (j *Judge) LookUp(saltenv, prefix string) (*releases.Release, error) {
	s, name := j.Saltenvs.Now(), cmp.Or(saltenv, j.Config.UsualSaltenv())
	e, err := s.ServedEnv(name)
	if err != nil {
		return nil, err
	}
	if id := named(e, cmp.Or(prefix, e.Served)); id != "" {
		return j.Releases.Release(id)
	}
	return nil, refusal.NotFound.Errorf("%.40q is neither the head of %s nor among the releases that it has served", prefix, name)
}

// named returns the id of the head or earlier release that a prefix names, or "".
func named(e *records.Env, prefix string) string {
	if gate.Names(prefix, e.HeadPointer()) {
		return e.Head
	}
	if r := e.Rollout; r != nil && gate.Names(prefix, records.Pointer{Release: r.Release, Commit: r.Commit}) {
		return r.Release
	}
	for _, entry := range e.History {
		if gate.Names(prefix, records.Pointer{Release: entry.Release, Commit: entry.Commit}) {
			return entry.Release
		}
	}
	return ""
}

// lookUpAnywhere is lookUp that goes on to the other saltenvs, whose names stand for their heads.
func (j *Judge) lookUpAnywhere(saltenv, prefix string) (*releases.Release, error) {
	r, err := j.LookUp(saltenv, prefix)
	if envs := j.Saltenvs.Now().Envs; err != nil && prefix != "" {
		if e := envs[prefix]; e != nil && e.Head != "" {
			return j.Releases.Release(e.Head)
		}
		for _, name := range slices.Sorted(maps.Keys(envs)) {
			if id := named(envs[name], prefix); id != "" {
				return j.Releases.Release(id)
			}
		}
	}
	return r, err
}

// asCompiled returns a branch as if it were the usual saltenv, if it has no minions and cannot stand alone.
func (j *Judge) asCompiled(ctx context.Context, r *releases.Release, inventory *fleet.Roll) (*releases.Release, error) {
	if inventory.IsActive(r.Saltenv) {
		return r, nil
	}
	standsAlone, err := j.standsAlone(ctx, r, inventory)
	if err != nil || standsAlone {
		return r, err
	}
	return r.AsBase(j.Config.UsualSaltenv()), nil
}

// Trace compiles a minion with secrets hidden, and returns the release's id too. saltenv and release default to what it is served.
func (j *Judge) Trace(ctx context.Context, id, saltenv, releaseID string) (t *compiler.Trace, _ string, err error) {
	m, err := j.Fleet.Get(id)
	if err != nil {
		return nil, "", err
	}
	if e := j.Saltenvs.Now().Envs[cmp.Or(saltenv, m.Saltenv, j.Config.UsualSaltenv())]; e != nil {
		releaseID = cmp.Or(releaseID, e.ReleaseFor(id))
	}
	r, err := j.LookUp(cmp.Or(saltenv, m.Saltenv), releaseID)
	if err == nil {
		r, err = j.asCompiled(ctx, r, j.Fleet.Roll())
	}
	if err != nil {
		return nil, "", err
	}
	err = j.WithCompileTurn(ctx, func() (err error) {
		t, err = j.Compiler.Trace(ctx, j.Releases.ForCompiler(r), m.Compiled, j.masked(r))
		return err
	})
	return t, r.ID, err
}

// Who answers for a saltenv's served release and its minions, or for all minions if it has none. A target is always matched against all.
func (j *Judge) Who(ctx context.Context, saltenv string, q compiler.Question) (*plan.Reach, error) {
	if len(q.Subject) > maxSubject {
		return nil, refusal.Invalid.Errorf("the subject is longer than the limit of %d bytes", maxSubject)
	}
	inventory := j.Fleet.Roll()
	r, err := j.LookUp(saltenv, "")
	if err == nil {
		r, err = j.asCompiled(ctx, r, inventory)
	}
	if err != nil {
		return nil, err
	}
	minions := inventory.All
	if inventory.IsActive(r.Saltenv) && q.Kind != "target" {
		minions = inventory.BySaltenv[r.Saltenv]
	}
	reach, err := j.Compiler.Who(ctx, j.Releases.ForCompiler(r), minions, j.masked(r), q, func() (*compiler.Build, error) { return j.buildToAsk(ctx, r, inventory) })
	if err == nil {
		reach.Elsewhere = max(len(inventory.All)-reach.Total, 0)
	}
	if _, isInvalid := errors.AsType[*compiler.QuestionError](err); isInvalid {
		return nil, refusal.Invalid.Errorf("%v", err)
	}
	return reach, err
}

const maxSubject = 8 << 10

// buildToAsk returns the build of a served release, beside those of the other saltenvs, whose minions may use its files.
func (j *Judge) buildToAsk(ctx context.Context, r *releases.Release, inventory *fleet.Roll) (b *compiler.Build, err error) {
	if inventory.IsActive(r.Saltenv) {
		var served *builds.Built
		served, err = j.awaitServed(ctx, r.Saltenv, inventory.Version)
		b = served.BuildOrNil()
	} else {
		err = j.withPreviewTurn(ctx, func() (err error) {
			b, err = j.buildPreview(ctx, r, inventory.All, j.previews.base(j.Config.UsualSaltenv()))
			return err
		})
	}
	// The files of a branch that is compiled as base are nobody's.
	if err != nil || (!r.Pinned && r.Saltenv != j.Config.UsualSaltenv()) {
		return b, err
	}
	others, err := j.servedBeside(ctx, r.Saltenv, inventory)
	return b.Beside(others...), err
}

func (j *Judge) awaitServed(ctx context.Context, name string, version int) (*builds.Built, error) {
	isReady := func(s *saltenvs.State) bool {
		return s.Envs[name] != nil && s.Served[name].IsOf(s.Envs[name].Served, version)
	}
	s, err := j.Saltenvs.Await(ctx, func(s *saltenvs.State) bool {
		return isReady(s) || (name != j.Config.UsualSaltenv() && j.Fleet.Assigned()[name] == 0)
	})
	if err != nil {
		return nil, err
	}
	if !isReady(s) {
		return nil, refusal.Conflict.Errorf("%s has just lost its minions; ask again", name)
	}
	return s.Served[name], nil
}
