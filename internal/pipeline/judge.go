package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// take returns the present state, whose releases a lane then keeps from being swept.
func (p *Pipeline) take(lane *builds.Lane) (s *saltenvs.State) {
	lane.Hear(func() map[string]*records.Env {
		s = p.saltenvs.Now()
		return s.Envs
	})
	return s
}
func (p *Pipeline) build(ctx context.Context, r *releases.Release, options compiler.Options, inventory *fleet.Roll, minions []compiler.Minion, previous *compiler.Build) (*builds.Built, error) {
	started := time.Now()
	options.WholeTree, options.Incremental, options.Saltenvs = true, options.KeepPlans, []string{cmp.Or(r.Pin(), p.usual)}
	b, err := p.buildWatched(ctx, r, minions, options, previous)
	if err != nil {
		return nil, err
	}
	p.Metrics.built(time.Since(started), b.Compiled)
	p.log.Debug("built", "saltenv", r.Saltenv, "release", r.ID, "minions", len(minions), "compiled", b.Compiled, "time", time.Since(started))
	return &builds.Built{Release: r, Inventory: inventory.Version, Build: b, Report: sync.OnceValue(b.Report), At: time.Now(), Took: time.Since(started), Errors: b.CountErrors()}, nil
}

// ensure returns a build of a release for the saltenv's own minions: one of the known ones, or one made from the first of them.
func (p *Pipeline) ensure(ctx context.Context, id string, inventory *fleet.Roll, known ...*builds.Built) (*builds.Built, error) {
	known = slices.DeleteFunc(known, func(b *builds.Built) bool { return b.BuildOrNil() == nil })
	var previous *compiler.Build
	for _, b := range slices.Backward(known) {
		if b.IsOf(id, inventory.Version) {
			return b, nil
		}
		previous = b.Build
	}
	r, err := p.releases.Release(id)
	if err != nil {
		return nil, err
	}
	// All that its own minions come to may run.
	options := p.options(r)
	options.Trusted = nil
	return p.build(ctx, r, options, inventory, inventory.BySaltenv[r.Saltenv], previous)
}

// judgeActive builds the saltenvs that have minions, all on one frozen inventory. It holds or promotes each group as soon as that is built.
func (p *Pipeline) judgeActive(ctx context.Context) error {
	defer p.active.Rest()
	defer p.idle.Wake.Raise()
	defer p.plansChanged.Raise()
	for {
		if again, err := p.judgeRound(ctx); err != nil || !again {
			return err
		}
	}
}

func (p *Pipeline) judgeRound(ctx context.Context) (again bool, err error) {
	if err := errors.Join(p.siftStoredPillar(), p.fetcher.Refresh()); err != nil {
		return false, err
	}
	s, inventory := p.take(&p.active), p.inventory.Roll()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Envs)), func(name string) bool { return !isHeard(s.Envs[name], inventory) })
	cases := map[string]*hearing{}
	for _, name := range p.active.InTurn(names, p.usual) {
		if cases[name], err = p.hear(ctx, s, s.Envs[name], inventory); err != nil {
			return false, err
		}
		if err := p.noteReads(cases[name]); err != nil {
			return false, err
		}
		// What a build was found to read may have moved on without it.
		if cases[name].readsMore {
			if err := p.fetcher.Refresh(); err != nil || p.saltenvs.Now().Envs[name].Moves != s.Envs[name].Moves {
				return true, err
			}
		}
		if err := p.decideActive(s, cases, inventory); err != nil {
			return false, err
		}
	}
	return false, nil
}

// hearing is a saltenv as a judge found it, with its builds. Either is nil if there is no such release.
type hearing struct {
	env          *records.Env
	served, head *builds.Built
	// worse is nil unless both are there, and differ.
	worse     *compiler.Regressions
	readsMore bool
}

func (p *Pipeline) hear(ctx context.Context, s *saltenvs.State, e *records.Env, inventory *fleet.Roll) (h *hearing, err error) {
	h = &hearing{env: e}
	served, head := s.Served[e.Name], s.Heads[e.Name]
	if e.Served != "" {
		if h.served, err = p.ensure(ctx, e.Served, inventory, served, head); err != nil {
			return nil, err
		}
		// Agents need not wait for the head's build.
		if h.served != served {
			_ = p.saltenvs.Update(func(e *saltenvs.Edit) error { e.Served[h.env.Name] = h.served; return nil }) // nothing durable changes
		}
	}
	if e.Head == "" {
		return h, nil
	}
	return h, p.active.Run(ctx, e.Name, func(ctx context.Context) (err error) {
		if h.head, err = p.ensure(ctx, e.Head, inventory, head, h.served); err != nil || h.served == nil || e.Head == e.Served {
			return err
		}
		h.worse = new(h.head.Build.Regressions(h.served.Build))
		if h.head.Worse.Store(h.worse); h.head.Change.Load() != nil {
			return nil
		}
		change, err := h.head.Build.Change(h.served.Build)
		h.head.Change.Store(&change)
		return err
	})
}

func (p *Pipeline) noteReads(h *hearing) error {
	if h.head == nil {
		return nil
	}
	return p.saltenvs.Update(func(e *saltenvs.Edit) error {
		// Keeping the build now makes a second round cheap.
		name := h.env.Name
		e.Heads[name] = h.head
		reads, all := h.head.Build.Saltenvs()
		if h.readsMore = p.leads() && e.Envs[name] != nil && (!slices.Equal(reads, e.Envs[name].Reads) || all != e.Envs[name].ReadsAll); h.readsMore {
			own := e.Env(name)
			own.Reads, own.ReadsAll = reads, all
		}
		return nil
	})
}
