package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
)

// built is a release compiled for one version of the inventory.
type built struct {
	release   *release
	inventory int
	// build is nil for an idle saltenv, of which only the report is kept.
	build  *compiler.Build
	report func() *diag.Report
	etags  sync.Map
	at     time.Time
	took   time.Duration
	errors int
	// change is what the release keeps from being checked, against the one that was served before it.
	change atomic.Pointer[diag.Change]
	// worse is how it compares with that one.
	worse atomic.Pointer[compiler.Regressions]
}

func (b *built) isOf(release string, inventory int) bool {
	return b != nil && b.release.id == release && b.inventory >= inventory
}

func (b *built) buildOrNil() *compiler.Build {
	if b == nil {
		return nil
	}
	return b.build
}

// judge is one of the two loops that build.
type judge struct {
	wake signal
	// takesTurns says that a slow build gives way to other saltenvs.
	takesTurns bool

	mu sync.Mutex
	// building is the saltenv whose head is being built.
	building string
	cancel   context.CancelCauseFunc
	// interrupted is the saltenv whose build was last given up, and that therefore comes last.
	interrupted string
	// cancelled counts the builds given up in a row.
	cancelled int
	// No build starts before pause is closed.
	pause <-chan struct{}
	// wanted holds the idle saltenvs whose reports are waited for.
	wanted map[string]bool
	// heard is the state that the judge is working from.
	heard *state
}

// take returns the present state, and keeps its heads from being swept until the next take.
func (p *Pipeline) take(j *judge) *state {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := p.state.Load()
	j.heard = &state{envs: s.envs}
	return s
}

func (j *judge) rest() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.heard = nil
}

// held lists the releases that the judge may yet serve.
func (j *judge) held() (ids []string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.heard != nil {
		for _, e := range j.heard.envs {
			ids = append(ids, e.Head, e.Served)
		}
	}
	return ids
}

var errSuperseded = errors.New("a newer push came")

// A head's build goes on for this long after a newer push. It doubles each time
// that it was not enough, so a stream of pushes cannot keep everything from being served.
const grace = 2 * time.Second

// supersede wakes the judge, and has it give up a slow build of a head that has moved. With urgent, it gives up any slow build.
func (j *judge) supersede(moves map[string]records.Pointer, urgent bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, moved := moves[j.building]; (moved || urgent) && j.cancel != nil {
		cancel := j.cancel
		time.AfterFunc(grace<<min(j.cancelled, 10), func() { cancel(errSuperseded) })
	}
	j.wake.raise()
}

// giveWay drops the present build for one that a person waits for, but not time after time. The judge takes it up again once that is over.
func (j *judge) giveWay(over <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.cancelled > 1 {
		return
	}
	if j.pause = over; j.cancel != nil {
		j.cancel(errSuperseded)
	}
}

// run does a build that a newer head of the saltenv makes pointless.
func (j *judge) run(ctx context.Context, saltenv string, build func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	j.mu.Lock()
	j.building, j.cancel = saltenv, cancel
	pause := j.pause
	j.mu.Unlock()
	if pause != nil {
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	err := build(ctx)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.building, j.cancel, j.cancelled = "", nil, j.cancelled+1; !errors.Is(err, errSuperseded) {
		// Another saltenv's quick build must not reset the time that a slow one is given.
		if j.interrupted == "" || j.interrupted == saltenv || !j.takesTurns {
			j.cancelled, j.interrupted = 0, ""
		} else {
			j.cancelled--
		}
	} else {
		j.interrupted = saltenv
	}
	return err
}

func (p *Pipeline) build(ctx context.Context, r *release, options compiler.Options, inventory *fleet.Roll, minions []compiler.Minion, previous *compiler.Build) (*built, error) {
	started := time.Now()
	options.WholeTree, options.Incremental, options.Saltenvs = true, options.KeepPlans, []string{cmp.Or(r.pin(), p.usual)}
	b, err := p.buildWatched(ctx, r, minions, options, previous)
	if err != nil {
		return nil, err
	}
	p.Metrics.built(time.Since(started), b.Compiled)
	p.log.Debug("built", "saltenv", r.Saltenv, "release", r.id, "minions", len(minions), "compiled", b.Compiled, "time", time.Since(started))
	return &built{release: r, inventory: inventory.Version, build: b, report: sync.OnceValue(b.Report), at: time.Now(), took: time.Since(started), errors: b.CountErrors()}, nil
}

// ensure returns a build of a release for the saltenv's own minions: one of the known ones, or one made from the first of them.
func (p *Pipeline) ensure(ctx context.Context, id string, inventory *fleet.Roll, known ...*built) (*built, error) {
	known = slices.DeleteFunc(known, func(b *built) bool { return b.buildOrNil() == nil })
	var previous *compiler.Build
	for _, b := range slices.Backward(known) {
		if b.isOf(id, inventory.Version) {
			return b, nil
		}
		previous = b.build
	}
	r, err := p.release(id)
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
	defer p.active.rest()
	defer p.idle.wake.raise()
	defer p.plansChanged.raise()
	for {
		if again, err := p.judgeRound(ctx); err != nil || !again {
			return err
		}
	}
}

func (p *Pipeline) judgeRound(ctx context.Context) (again bool, err error) {
	if err := errors.Join(p.siftStoredPillar(), p.refresh()); err != nil {
		return false, err
	}
	s, inventory := p.take(&p.active), p.inventory.Roll()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.envs)), func(name string) bool { return !isHeard(s.envs[name], inventory) })
	cases := map[string]*hearing{}
	for _, name := range p.active.inTurn(names, p.usual) {
		if cases[name], err = p.hear(ctx, s, s.envs[name], inventory); err != nil {
			return false, err
		}
		if err := p.noteReads(cases[name]); err != nil {
			return false, err
		}
		// What a build was found to read may have moved on without it.
		if cases[name].readsMore {
			if err := p.refresh(); err != nil || p.state.Load().envs[name].Moves != s.envs[name].Moves {
				return true, err
			}
		}
		if err := p.decideActive(s, cases, inventory); err != nil {
			return false, err
		}
	}
	return false, nil
}

// inTurn puts the usual saltenv first, and one whose build was too slow last.
func (j *judge) inTurn(names []string, usual string) []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	rank := map[string]int{usual: -1}
	rank[j.interrupted] = 1
	slices.SortStableFunc(names, func(a, b string) int { return rank[a] - rank[b] })
	return names
}

// hearing is a saltenv as a judge found it, with its builds. Either is nil if there is no such release.
type hearing struct {
	env          *records.Env
	served, head *built
	// worse is nil unless both are there, and differ.
	worse     *compiler.Regressions
	readsMore bool
}

func (p *Pipeline) hear(ctx context.Context, s *state, e *records.Env, inventory *fleet.Roll) (h *hearing, err error) {
	h = &hearing{env: e}
	served, head := s.served[e.Name], s.heads[e.Name]
	if e.Served != "" {
		if h.served, err = p.ensure(ctx, e.Served, inventory, served, head); err != nil {
			return nil, err
		}
		// Agents need not wait for the head's build.
		if h.served != served {
			_ = p.update(func(e *edit) error { e.served[h.env.Name] = h.served; return nil }) // nothing durable changes
		}
	}
	if e.Head == "" {
		return h, nil
	}
	return h, p.active.run(ctx, e.Name, func(ctx context.Context) (err error) {
		if h.head, err = p.ensure(ctx, e.Head, inventory, head, h.served); err != nil || h.served == nil || e.Head == e.Served {
			return err
		}
		h.worse = new(h.head.build.Regressions(h.served.build))
		if h.head.worse.Store(h.worse); h.head.change.Load() != nil {
			return nil
		}
		change, err := h.head.build.Change(h.served.build)
		h.head.change.Store(&change)
		return err
	})
}

func (p *Pipeline) noteReads(h *hearing) error {
	if h.head == nil {
		return nil
	}
	return p.update(func(e *edit) error {
		// Keeping the build now makes a second round cheap.
		name := h.env.Name
		e.heads[name] = h.head
		reads, all := h.head.build.Saltenvs()
		if h.readsMore = p.leads() && e.envs[name] != nil && (!slices.Equal(reads, e.envs[name].Reads) || all != e.envs[name].ReadsAll); h.readsMore {
			own := e.env(name)
			own.Reads, own.ReadsAll = reads, all
		}
		return nil
	})
}
