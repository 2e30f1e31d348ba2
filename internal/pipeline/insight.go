package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// masked are the options of a compile whose results people see. Whatever previews may show, these hide every secret.
func (p *Pipeline) masked(r *releases.Release) compiler.Options {
	o := p.options(r)
	o.StandIns = compiler.StandIns{Encrypted: true, OutsidePillar: true, Facts: true, Keys: p.SecretKeys()}
	return o
}

// SecretKeys is the expression for keys whose values are not shown.
func (p *Pipeline) SecretKeys() string { return cmp.Or(p.config.StandIns.Keys, compiler.SecretKeys) }

// lookUp finds a saltenv's served release, or the one of its head and history that a prefix names. It is for people, who may see a held head.
func (p *Pipeline) lookUp(saltenv, prefix string) (*releases.Release, error) {
	s, name := p.saltenvs.Now(), cmp.Or(saltenv, p.usual)
	e, err := s.ServedEnv(name)
	if err != nil {
		return nil, err
	}
	if id := named(e, cmp.Or(prefix, e.Served)); id != "" {
		return p.releases.Release(id)
	}
	return nil, api.Problemf(http.StatusNotFound, "%.40q is neither the head of %s nor among the releases that it has served", prefix, name)
}

// named returns the id of the head or earlier release that a prefix names, or "".
func named(e *records.Env, prefix string) string {
	if gate.Names(prefix, e.HeadPointer()) {
		return e.Head
	}
	for _, entry := range e.History {
		if gate.Names(prefix, records.Pointer{Release: entry.Release, Commit: entry.Commit}) {
			return entry.Release
		}
	}
	return ""
}

// lookUpAnywhere is lookUp that goes on to the other saltenvs, whose names stand for their heads.
func (p *Pipeline) lookUpAnywhere(saltenv, prefix string) (*releases.Release, error) {
	r, err := p.lookUp(saltenv, prefix)
	if envs := p.saltenvs.Now().Envs; err != nil && prefix != "" {
		if e := envs[prefix]; e != nil && e.Head != "" {
			return p.releases.Release(e.Head)
		}
		for _, name := range slices.Sorted(maps.Keys(envs)) {
			if id := named(envs[name], prefix); id != "" {
				return p.releases.Release(id)
			}
		}
	}
	return r, err
}

// asCompiled returns a branch as if it were the usual saltenv, if it has no minions and its top file has no section for it.
func (p *Pipeline) asCompiled(ctx context.Context, r *releases.Release, inventory *fleet.Roll) (*releases.Release, error) {
	if inventory.IsActive(r.Saltenv) {
		return r, nil
	}
	hasTargets, err := p.hasTargets(ctx, r, inventory)
	if err != nil || hasTargets {
		return r, err
	}
	return r.AsBase(p.usual), nil
}

// Trace compiles a minion with stand-ins for secrets, and returns the release's id too. saltenv and release default to what it is served.
func (p *Pipeline) Trace(ctx context.Context, id, saltenv, releaseID string) (t *compiler.Trace, _ string, err error) {
	m, err := p.inventory.Get(id)
	if err != nil {
		return nil, "", err
	}
	r, err := p.lookUp(cmp.Or(saltenv, m.Saltenv), releaseID)
	if err == nil {
		r, err = p.asCompiled(ctx, r, p.inventory.Roll())
	}
	if err != nil {
		return nil, "", err
	}
	err = p.withCompileTurn(ctx, func() (err error) {
		t, err = p.compiler.Trace(ctx, p.releases.ForCompiler(r), m.Compiled, p.masked(r))
		return err
	})
	return t, r.ID, err
}

// AsProblem makes a question without an answer the asker's fault.
func AsProblem(status int, err error) error {
	if _, ok := errors.AsType[*compiler.QuestionError](err); ok {
		return api.Problemf(status, "%v", err)
	}
	return err
}

// Who answers for a saltenv's served release and its minions, or for all minions if it has none. A target is always matched against all.
func (p *Pipeline) Who(ctx context.Context, saltenv string, q compiler.Question) (*plan.Reach, error) {
	if len(q.Subject) > maxSubject {
		return nil, api.Problemf(http.StatusBadRequest, "the subject is longer than the limit of %d bytes", maxSubject)
	}
	inventory := p.inventory.Roll()
	r, err := p.lookUp(saltenv, "")
	if err == nil {
		r, err = p.asCompiled(ctx, r, inventory)
	}
	if err != nil {
		return nil, err
	}
	minions := inventory.All
	if inventory.IsActive(r.Saltenv) && q.Kind != "target" {
		minions = inventory.BySaltenv[r.Saltenv]
	}
	reach, err := p.compiler.Who(ctx, p.releases.ForCompiler(r), minions, p.masked(r), q, func() (b *compiler.Build, err error) {
		if inventory.IsActive(r.Saltenv) {
			return p.awaitServed(ctx, r.Saltenv, inventory.Version)
		}
		err = p.withPreviewTurn(ctx, func() (err error) {
			b, err = p.buildPreview(ctx, r, minions, p.previews.standing[p.usual])
			return err
		})
		return b, err
	})
	return reach, AsProblem(http.StatusBadRequest, err)
}

const maxSubject = 8 << 10

func (p *Pipeline) awaitServed(ctx context.Context, name string, version int) (*compiler.Build, error) {
	isReady := func(s *saltenvs.State) bool {
		return s.Envs[name] != nil && s.Served[name].IsOf(s.Envs[name].Served, version)
	}
	s, err := p.saltenvs.Await(ctx, func(s *saltenvs.State) bool {
		return isReady(s) || (name != p.usual && p.inventory.Assigned()[name] == 0)
	})
	if err != nil {
		return nil, err
	}
	if !isReady(s) {
		return nil, refusal.Conflict.Errorf("%s has just lost its minions; ask again", name)
	}
	return s.Served[name].Build, nil
}

// PlanStatuses gives the status of each minion's served plan, as far as it has been built.
func (p *Pipeline) PlanStatuses() map[string]plan.Status {
	statuses := make(map[string]plan.Status, p.inventory.Size())
	for _, b := range p.saltenvs.Now().Served {
		for m, status := range b.Build.Minions() {
			statuses[m.ID] = status
		}
	}
	return statuses
}

// Browse opens a saltenv's files in one of its releases, which may be a held head.
func (p *Pipeline) Browse(saltenv, releaseID string) (*Tree, error) {
	r, err := p.lookUp(saltenv, releaseID)
	if err != nil {
		return nil, err
	}
	t := &Tree{p: p, release: r, pinned: true}
	return t, t.open(r.Saltenv)
}

// PathOf turns the name that diagnostics show into a path, or gives "" if it is not a file of this tree.
func (t *Tree) PathOf(name string) string {
	if i := slices.IndexFunc(t.files.Files, func(e releases.Entry) bool { return e.Name == name }); i >= 0 {
		return t.files.Files[i].Path
	}
	return ""
}
