package pipeline

import (
	"cmp"
	"errors"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/records"
)

// Browse opens a saltenv's files in one of its releases, which may be a held head.
func (p *Pipeline) Browse(saltenv, releaseID string) (*Tree, error) {
	r, err := p.Judge.LookUp(saltenv, releaseID)
	if err != nil {
		return nil, err
	}
	t := &Tree{p: p, release: r, pinned: true}
	return t, t.open(r.Saltenv)
}

// AsProblem makes a question without an answer the asker's fault.
func AsProblem(status int, err error) error {
	if _, ok := errors.AsType[*compiler.QuestionError](err); ok {
		return api.Problemf(status, "%v", err)
	}
	return err
}

// Builds lists the latest verdicts on a saltenv's heads, newest first.
func (p *Pipeline) Builds(saltenv string) []api.Build {
	if e := p.saltenvs.Now().Envs[cmp.Or(saltenv, p.usual)]; e != nil && e.Builds != nil {
		return convert(e.Builds, func(b records.Build) api.Build { return api.Build(b) })
	}
	return []api.Build{}
}

// Usual is the saltenv of a minion that is assigned to none.
func (p *Pipeline) Usual() string { return p.usual }

// Sides names the releases that a diff would compare now.
func (p *Pipeline) Sides(saltenv, from, to string) (shown [2]api.Manifest, err error) {
	sides, err := p.Judge.Sides(saltenv, from, to)
	for i := 0; err == nil && i < len(sides); i++ {
		shown[i] = api.Manifest{Release: sides[i].ID, Saltenv: sides[i].Saltenv, Commit: sides[i].Commit}
	}
	return shown, err
}
