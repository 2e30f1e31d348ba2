package fetch

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

var must = testsite.Must

func newFetcher(t *testing.T, repo *testsite.Repo) (*Fetcher, store.Store) {
	c, err := config.Parse("gitfs_remotes: ['"+repo.Bare+"']\n", t.TempDir())
	must(t, err)
	durable, err := store.Open(c.DataDir, store.Key{1})
	must(t, err)
	t.Cleanup(func() { must(t, durable.Close()) })
	journal := &records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}
	f := &Fetcher{Config: c, Log: journal.Log, Releases: releases.NewLibrary(durable), Term: context.Background, OnMove: func(map[string]records.Pointer, bool) {}}
	f.Saltenvs, err = saltenvs.Open(journal, func(change func() error) error { return change() })
	must(t, err)
	f.Fleet, err = fleet.Open(journal, "base", func() {})
	must(t, err)
	return f, durable
}

func TestOnlyWhatWasPushedMoves(t *testing.T) {
	repo := testsite.NewRepo(t)
	repo.Push(testsite.Files{"motd": "one"})
	repo.PushBranch("dev", testsite.Files{"motd": "two"})
	repo.PushBranch("gone", testsite.Files{"motd": "three"})
	f, _ := newFetcher(t, repo)
	must(t, f.Fetch(t.Context()))
	first := f.Saltenvs.Now().Envs
	if first["base"].Served != "" || first["dev"].Served == "" {
		t.Errorf("base must wait for the gate, and a new branch need not: %+v %+v", first["base"], first["dev"])
	}
	commit := repo.Push(testsite.Files{"motd": "four"})
	repo.DeleteBranch("gone")
	must(t, f.Fetch(t.Context()))
	if now := f.Saltenvs.Now().Envs; now["base"].HeadCommit != commit || now["dev"] != first["dev"] || now["gone"].Head != "" {
		t.Errorf("%+v %+v %+v", now["base"], now["dev"], now["gone"])
	}
}

func TestTheStoreGrowsInStepWithTheRefs(t *testing.T) {
	size := func(tags int) (bytes int) {
		repo := testsite.NewRepo(t)
		repo.Push(testsite.Files{"motd": "one"})
		push := []string{"push", "-q", repo.Bare}
		for i := range tags {
			push = append(push, fmt.Sprint("HEAD:refs/tags/v", i))
		}
		repo.Git(push...)
		f, durable := newFetcher(t, repo)
		must(t, f.Fetch(t.Context()))
		must(t, durable.Scan("", func(_ string, value []byte) error { bytes += len(value); return nil }))
		if r, err := releases.NewLibrary(durable).Release(f.Saltenvs.Now().Envs["v1"].Head); err != nil || len(r.States) != tags+1 {
			t.Errorf("a release reads back as %+v, %v", r, err)
		}
		return bytes
	}
	if few, many := size(40), size(400); many > 11*few {
		t.Errorf("40 tags take %d bytes, and 400 take %d", few, many)
	}
}
