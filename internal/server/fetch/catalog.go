package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// Catalog is the sources at one moment, with every saltenv's snapshot stored.
type Catalog struct {
	*site.State
	snapshots, commits map[string]string
	// term is the one that it was fetched in. In a later one it may be older than the heads.
	term context.Context
	// shared is the record that its releases name by sharedID, if they do.
	shared   []store.Change
	sharedID string
	// tooLarge says why each saltenv whose files or pillar pass a limit is left as it was.
	tooLarge map[string]error
}

// Catalog returns the latest, or nil if there is none of the present term.
func (f *Fetcher) Catalog() *Catalog {
	if c := f.catalog.Load(); c != nil && c.term.Err() == nil {
		return c
	}
	return nil
}

// Snapshots lists those of the latest catalog. After a failed move of the heads, no release holds them yet.
func (f *Fetcher) Snapshots() []string {
	return slices.Collect(maps.Values(cmp.Or(f.Catalog(), &Catalog{}).snapshots))
}

func (f *Fetcher) newCatalog(term context.Context, in releases.Intake, now *site.State) (*Catalog, error) {
	c := &Catalog{State: now, snapshots: map[string]string{}, commits: map[string]string{}, term: term, tooLarge: map[string]error{}}
	for _, name := range now.Saltenvs {
		tree := now.States(name)
		id, err := in.Ingest(tree, false)
		if errors.Is(err, gitfs.ErrTooLarge) {
			// It keeps the files of its head, if it has one, so that it does not count as deleted.
			c.tooLarge[name] = err
			e := f.Saltenvs.Now().Envs[name]
			if e == nil || e.Head == "" {
				continue
			}
			var head *releases.Release
			if head, err = f.Releases.Release(e.Head); err == nil {
				id, tree.Commit = head.States[name], head.Commit
			}
		}
		if err != nil {
			return nil, fmt.Errorf("in the saltenv %q, %w", name, err)
		}
		c.snapshots[name], c.commits[name] = id, tree.Commit
	}
	if len(c.snapshots) < len(now.Saltenvs) {
		now.Saltenvs = slices.DeleteFunc(slices.Clone(now.Saltenvs), func(name string) bool { return c.snapshots[name] == "" })
	}
	c.sharedID, c.shared = releases.ShareCatalog(c.snapshots, c.Saltenvs)
	return c, nil
}

// newRelease puts a saltenv together.
func (f *Fetcher) newRelease(in releases.Intake, c *Catalog, name string) (r *releases.Release, err error) {
	r = &releases.Release{
		Saltenv: name, Commit: c.commits[name], Pinned: name != f.Config.UsualSaltenv(), States: c.snapshots, Names: c.Saltenvs, Catalog: c.sharedID,
		Settings: releases.Settings{Salt: f.Config.Salt, SaltVersion: f.Config.SaltVersion, VersionFromGrains: f.Config.VersionFromGrains, ReplacePillar: f.Config.ReplacePillar},
	}
	if r.Pillar, err = in.IngestPillar(c.Pillar(r.Pin())); err == nil && r.Pinned {
		r.PillarAsBase, err = in.IngestPillar(c.PillarAsBase(name))
	}
	if err == nil {
		r.Pillarenvs, err = f.ownPillar(in, c, r)
	}
	return r, err
}

// Unlisted makes a release for what Salt serves without listing it: a commit id, or a name that falls back. It may be nil.
func (f *Fetcher) Unlisted(name string) (*releases.Release, error) {
	in := f.Releases.Intake()
	defer in.End()
	c := f.Catalog()
	// A replica that lags may ask for a listed saltenv, whose head has to pass the gate.
	if c == nil || len(name) > 255 || slices.Contains(c.Saltenvs, name) {
		return nil, nil
	}
	tree := c.States(name)
	if tree == nil {
		return nil, nil
	}
	id, commit, err := f.unlistedFiles(in, tree, c.FallbackOf(name))
	if errors.Is(err, gitfs.ErrTooLarge) {
		return nil, refusal.NotFound.Errorf("the saltenv %.100q is skipped: %v", name, err)
	} else if err != nil {
		return nil, err
	}
	own := &Catalog{State: c.State, snapshots: maps.Clone(c.snapshots), commits: map[string]string{name: commit}}
	own.snapshots[name] = id
	r, err := f.newRelease(in, own, name)
	if err != nil {
		return nil, err
	}
	r.Names = append(slices.Clip(r.Names), name)
	return in.KeepUnlisted(r), nil
}

// unlistedFiles gives a fallback what the saltenv of its branch serves, so that it does not get round the gate.
func (f *Fetcher) unlistedFiles(in releases.Intake, tree *site.Tree, fallback string) (snapshot, commit string, err error) {
	s := f.Saltenvs.Now()
	if s.Envs[fallback] == nil {
		snapshot, err = in.Ingest(tree, false)
		return snapshot, tree.Commit, err
	}
	e, err := s.ServedEnv(fallback)
	if err != nil {
		return "", "", err
	}
	served, err := f.Releases.Release(e.Served)
	if err != nil {
		return "", "", err
	}
	return served.States[fallback], served.Commit, nil
}

// sidesOf stores the sources before and after a merge.
func (f *Fetcher) sidesOf(in releases.Intake, before *Catalog, merged *site.State) (sides [2]*Catalog, err error) {
	if sides[1], err = f.newCatalog(before.term, in, merged); err == nil {
		// A sweep may have come since the catalog was taken.
		sides[0], err = f.newCatalog(before.term, in, before.State)
	}
	return sides, err
}

// Affected returns the release before and after for each saltenv with minions that differs, or else for the branch's own.
func (f *Fetcher) Affected(repository gitfs.Remote, branch, commit string) (pairs [][2]*releases.Release, conflicts []string, err error) {
	before := f.Catalog()
	if before == nil {
		return nil, nil, builds.ErrSuperseded
	}
	merged, conflicts, err := before.Merge(repository, branch, commit)
	if err != nil {
		return nil, nil, err
	}
	in := f.Releases.Intake()
	defer in.End()
	sides, err := f.sidesOf(in, before, merged)
	if err != nil {
		return nil, nil, err
	}
	s, inventory := f.Saltenvs.Now(), f.Fleet.Roll()
	own := cmp.Or(before.SaltenvOf(repository, branch), f.Config.UsualSaltenv())
	var ownPair [2]*releases.Release
	for _, name := range sides[0].Saltenvs {
		if !inventory.IsActive(name) && name != own {
			continue
		}
		var pair [2]*releases.Release
		for i, c := range sides {
			if pair[i], err = f.newRelease(in, c, name); err != nil {
				return nil, nil, err
			}
		}
		e := cmp.Or(s.Envs[name], &records.Env{})
		if differs := pair[0].States[name] != pair[1].States[name] || !pair[0].CompilesAlike(pair[1], e); differs && inventory.IsActive(name) {
			pairs = append(pairs, pair)
		}
		if name == own {
			ownPair = pair
		}
	}
	if pairs == nil {
		pairs = append(pairs, ownPair)
	}
	return pairs, conflicts, nil
}
