package judge

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/fetch"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

var must = testsite.Must

// newJudge makes one for a repository and one minion. No loop runs, so the test takes each step itself.
func newJudge(t *testing.T, repo *testsite.Repo, promote config.Promotion) *Judge {
	c, err := config.Parse("gitfs_remotes: ['"+repo.Bare+"']\nsaltern: {promote: "+string(promote)+"}", t.TempDir())
	must(t, err)
	durable, err := store.Open(c.DataDir, store.Key{1})
	must(t, err)
	t.Cleanup(func() { must(t, durable.Close()) })
	j := New()
	j.Config, j.Log, j.Life, j.Releases = c, slog.New(slog.DiscardHandler), t.Context(), releases.NewLibrary(durable)
	j.Leads, j.Demand, j.OnBuilt = func() bool { return true }, func(context.Context, string) error { return nil }, func(time.Duration, int) {}
	journal := &records.Journal{Store: durable, Log: j.Log}
	j.Saltenvs, err = saltenvs.Open(journal, func(change func() error) error { return change() })
	must(t, err)
	j.Fleet, err = fleet.Open(journal, "base", j.Wake)
	must(t, err)
	j.Fetcher = &fetch.Fetcher{Config: c, Log: j.Log, Releases: j.Releases, Saltenvs: j.Saltenvs, Fleet: j.Fleet, Term: context.Background, OnMove: j.Active.Supersede}
	edit := j.Fleet.Edit()
	defer edit.End()
	_, err = edit.Save([]records.Minion{{ID: "web1"}}, nil)
	must(t, err)
	return j
}

func TestANewErrorFailsItsCommitWhetherOrNotItIsServed(t *testing.T) {
	for promote, servesErrors := range map[config.Promotion]bool{config.NoNewErrors: false, config.Always: true} {
		repo := testsite.NewRepo(t)
		j := newJudge(t, repo, promote)
		for _, step := range []struct {
			sls  string
			want forge.State
		}{{"web: pkg.installed", forge.Success}, {"web: pkg.instaled", forge.Failure}, {"web: pkg.latest", forge.Success}} {
			commit := repo.Push(testsite.Files{"top.sls": "base: {'*': [web]}", "web.sls": step.sls})
			must(t, j.Fetcher.Fetch(t.Context()))
			must(t, j.JudgeActive(t.Context()))
			v, err := j.VerdictOn(t.Context(), "base")
			isServed := j.Saltenvs.Now().Envs["base"].ServedCommit == commit
			if must(t, err); v.State != step.want || isServed != (servesErrors || step.want == forge.Success) {
				t.Errorf("under %s, %q gives %q, and served is %t", promote, step.sls, v.Headline, isServed)
			}
		}
	}
}
