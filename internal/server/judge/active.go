package judge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// take returns the present state, whose releases a lane then keeps from being swept.
func (j *Judge) take(lane *builds.Lane) (s *saltenvs.State) {
	lane.Hear(func() map[string]*records.Env {
		s = j.Saltenvs.Now()
		return s.Envs
	})
	return s
}
func (j *Judge) build(ctx context.Context, r *releases.Release, options compiler.Options, inventory *fleet.Roll, minions []compiler.Minion, earlier compiler.Earlier) (*builds.Built, error) {
	started := time.Now()
	options.WholeTree, options.Incremental, options.Saltenvs = true, options.KeepPlans, []string{cmp.Or(r.Pin(), j.Config.UsualSaltenv())}
	b, err := j.buildWatched(ctx, r, minions, options, earlier)
	if err != nil {
		return nil, err
	}
	j.OnBuilt(time.Since(started), b.Compiled)
	j.Log.Debug("built", "saltenv", r.Saltenv, "release", r.ID, "minions", len(minions), "compiled", b.Compiled, "time", time.Since(started))
	plans := map[plan.Status]int{}
	for _, status := range b.Minions() {
		plans[status]++
	}
	return &builds.Built{Plans: plans, Release: r, Inventory: inventory.Version, Build: b, Report: sync.OnceValue(b.Report), At: time.Now(), Took: time.Since(started), Errors: b.CountErrors()}, nil
}

// ensure returns a build of a release for the saltenv's own minions: one of the known ones, or one made from the first of them.
func (j *Judge) ensure(ctx context.Context, id string, inventory *fleet.Roll, known ...*builds.Built) (*builds.Built, error) {
	known = slices.DeleteFunc(known, func(b *builds.Built) bool { return b.BuildOrNil() == nil })
	var previous *compiler.Build
	for _, b := range slices.Backward(known) {
		if b.IsOf(id, inventory.Version) {
			return b, nil
		}
		previous = b.Build
	}
	r, err := j.Releases.Release(id)
	if err != nil {
		return nil, err
	}
	// All that its own minions come to may run.
	options := j.Options(r)
	options.Trusted = nil
	return j.build(ctx, r, options, inventory, inventory.BySaltenv[r.Saltenv], j.earlier(previous, servedName(r.Saltenv)))
}

// JudgeActive builds the saltenvs that have minions, all on one frozen inventory. It holds or promotes each group as soon as that is built.
func (j *Judge) JudgeActive(ctx context.Context) error {
	defer j.noteStarted()
	defer j.Active.Rest()
	defer j.Idle.Wake.Raise()
	defer j.built.Raise()
	for {
		if again, err := j.judgeRound(ctx); err != nil || !again {
			return err
		}
	}
}

func (j *Judge) judgeRound(ctx context.Context) (again bool, err error) {
	if err := errors.Join(j.SiftStoredPillar(), j.Fetcher.Refresh()); err != nil {
		return false, err
	}
	s, inventory := j.take(&j.Active), j.Fleet.Roll()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Envs)), func(name string) bool { return !isHeard(s.Envs[name], inventory) })
	cases := map[string]*hearing{}
	for _, name := range j.Active.InTurn(names, j.Config.UsualSaltenv()) {
		if cases[name], err = j.hear(ctx, s, s.Envs[name], inventory); err != nil {
			return false, err
		}
		if err := j.noteReads(cases[name]); err != nil {
			return false, err
		}
		// What a build was found to read may have moved on without it.
		if cases[name].readsMore {
			if err := j.Fetcher.Refresh(); err != nil || j.Saltenvs.Now().Envs[name].Moves != s.Envs[name].Moves {
				return true, err
			}
		}
		if err := j.decideActive(s, cases, inventory); err != nil {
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

func (j *Judge) hear(ctx context.Context, s *saltenvs.State, e *records.Env, inventory *fleet.Roll) (h *hearing, err error) {
	h = &hearing{env: e}
	served, head := s.Served[e.Name], s.Heads[e.Name]
	if e.Served != "" {
		if h.served, err = j.ensure(ctx, e.Served, inventory, served, head); err != nil {
			return nil, err
		}
		// Agents need not wait for the head's build.
		if h.served != served {
			_ = j.Saltenvs.Update(func(e *saltenvs.Edit) error { e.Served[h.env.Name] = h.served; return nil }) // nothing durable changes
		}
		j.noteStarted()
	}
	if e.Head == "" {
		return h, nil
	}
	return h, j.Active.Run(ctx, e.Name, func(ctx context.Context) (err error) {
		if h.head, err = j.ensure(ctx, e.Head, inventory, head, h.served); err != nil || h.served == nil || e.Head == e.Served {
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

func (j *Judge) noteReads(h *hearing) error {
	if h.head == nil {
		return nil
	}
	return j.Saltenvs.Update(func(e *saltenvs.Edit) error {
		// Keeping the build now makes a second round cheap.
		name := h.env.Name
		e.Heads[name] = h.head
		reads, all := h.head.Build.Saltenvs()
		if h.readsMore = j.Leads() && e.Envs[name] != nil && (!slices.Equal(reads, e.Envs[name].Reads) || all != e.Envs[name].ReadsAll); h.readsMore {
			own := e.Env(name)
			own.Reads, own.ReadsAll = reads, all
		}
		return nil
	})
}
