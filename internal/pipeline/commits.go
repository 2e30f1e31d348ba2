package pipeline

import (
	"cmp"
	"slices"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// Commits lists all that the release with an id is compiled from. The first is its own saltenv's in the first remote that has it.
func (p *Pipeline) Commits(releaseID string) ([]api.Commit, error) {
	r, err := p.releases.Release(releaseID)
	if err != nil {
		return nil, err
	}
	commits, err := p.releases.Commits(r, cmp.Or(p.saltenvs.Now().Envs[r.Saltenv], &records.Env{Name: r.Saltenv}))
	return convert(commits, shownCommit), err
}

func shownCommit(c releases.Commit) api.Commit {
	return api.Commit{Repository: c.Repository, ID: c.ID, Subject: c.Subject, Author: c.Author, At: c.At, Saltenvs: c.Saltenvs, Pillarenvs: c.Pillarenvs}
}

// NewCommits keeps those of a release that an earlier one lacks.
func NewCommits(commits, earlier []api.Commit) []api.Commit {
	return slices.DeleteFunc(slices.Clone(commits), func(c api.Commit) bool {
		return slices.ContainsFunc(earlier, func(old api.Commit) bool { return old.ID == c.ID })
	})
}
