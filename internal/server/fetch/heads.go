package fetch

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// Refresh moves the heads without a fetch, as when more is known of what they read.
func (f *Fetcher) Refresh(demanded ...string) error {
	in := f.Releases.Intake()
	defer in.End()
	if c := f.Catalog(); c != nil {
		return f.moveHeads(in, c, demanded...)
	}
	return nil
}

// AwaitHead returns once a saltenv's head is that of the latest catalog, or says why it cannot be.
func (f *Fetcher) AwaitHead(name string) error {
	// A fetch publishes its catalog and moves the heads within one intake.
	in := f.Releases.Intake()
	defer in.End()
	c := f.Catalog()
	if c == nil {
		return nil
	}
	err := f.moveHeads(in, c)
	return errors.Join(err, c.tooLarge[name])
}

// moveHeads gives a new head to each saltenv whose own files changed. One that
// has minions, or is demanded, also follows pillar, settings and the saltenvs that it reads.
func (f *Fetcher) moveHeads(in releases.Intake, c *Catalog, demanded ...string) error {
	s, assigned := f.Saltenvs.Now(), f.Fleet.Assigned()
	hasMinions := func(name string) bool { return assigned[name] > 0 || name == f.Config.UsualSaltenv() }
	var made []*releases.Release
	followsPillar := f.ServesPillar != nil && f.ServesPillar()
	for _, name := range c.Saltenvs {
		switch r, err := f.nextHead(in, c, name, s.Envs[name], hasMinions(name) || slices.Contains(demanded, name), followsPillar); {
		case errors.Is(err, gitfs.ErrTooLarge):
			c.tooLarge[name] = err
		case err != nil:
			return err
		case r != nil:
			made = append(made, r)
		}
	}
	moves := map[string]records.Pointer{}
	for name, e := range s.Envs {
		if e.Head != "" && c.snapshots[name] == "" {
			moves[name] = records.Pointer{}
		}
	}
	if len(moves)+len(made) == 0 {
		return nil
	}
	if err := in.Write(made, c.shared); err != nil {
		return err
	}
	var events []records.Event
	for _, r := range made {
		// Other branches are rebased all day.
		if moves[r.Saltenv] = (records.Pointer{Release: r.ID, Commit: r.Commit}); hasMinions(r.Saltenv) {
			own, err := f.forcePushes(c, s.Envs[r.Saltenv], r)
			if err != nil {
				return err
			}
			events = append(events, own...)
		}
	}
	return f.move(c.term, moves, hasMinions, events...)
}

// dropHead takes away the head of a saltenv that nothing else can be fetched without. The gate then holds it as deleted.
func (f *Fetcher) dropHead(name string) error {
	if e := f.Saltenvs.Now().Envs[name]; e == nil || e.Head == "" {
		return nil
	}
	return f.move(f.term, map[string]records.Pointer{name: {}}, func(string) bool { return true })
}

func (f *Fetcher) move(term context.Context, moves map[string]records.Pointer, hasMinions func(string) bool, events ...records.Event) error {
	names := slices.Sorted(maps.Keys(moves))
	defer f.OnMove(moves, slices.ContainsFunc(names, hasMinions))
	return f.Saltenvs.Update(func(e *saltenvs.Edit) error {
		if term.Err() != nil {
			return cluster.ErrDeposed
		}
		e.Events = append(e.Events, events...)
		for _, name := range names {
			own := e.Env(name)
			own.Head, own.HeadCommit, own.Moves = moves[name].Release, moves[name].Commit, own.Moves+1
			// With nothing to compare and no plans to keep ready, a new branch needs no build yet.
			if gate.Release(own); own.Served == "" && own.Head != "" && !hasMinions(name) {
				e.Events = append(e.Events, gate.Now(records.Automatic, "first release").Serve(own, own.HeadPointer(), "promote"))
			}
			if own.Head == own.Served {
				own.Judged = own.Moves
			}
		}
		return nil
	})
}

// nextHead returns the release that should become a saltenv's head, or nil if its head stands.
func (f *Fetcher) nextHead(in releases.Intake, c *Catalog, name string, e *records.Env, followsAll, followsPillar bool) (*releases.Release, error) {
	if e == nil || e.Head == "" {
		return f.newRelease(in, c, name)
	}
	head, err := f.Releases.Release(e.Head)
	if err != nil {
		return nil, err
	}
	ownChanged := head.States[name] != c.snapshots[name] || head.Commit != c.commits[name]
	if !ownChanged && !followsAll && !followsPillar {
		return nil, nil
	}
	r, err := f.newRelease(in, c, name)
	if err != nil || (!ownChanged && (r.CompilesAlike(head, e) || (!followsAll && slices.EqualFunc(r.Pillar, head.Pillar, slices.Equal)))) {
		return nil, err
	}
	return r, nil
}
