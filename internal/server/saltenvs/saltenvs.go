// Package saltenvs keeps each saltenv's head and served pointers. Readers see one immutable state at a time without taking a lock.
package saltenvs

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/store"
)

// Board holds the present state, and orders the changes to it.
type Board struct {
	journal *records.Journal
	// insist repeats a change for as long as other replicas' get in its way.
	insist func(change func() error) error

	// Announce, if set, returns further records to write with a durable change.
	Announce func(*Edit) []store.Change

	writing sync.Mutex
	state   atomic.Pointer[State]
}

// Open reads the stored pointers.
func Open(journal *records.Journal, insist func(change func() error) error) (*Board, error) {
	b, s := &Board{journal: journal, insist: insist}, &State{
		Envs: map[string]*records.Env{}, Served: map[string]*builds.Built{}, Heads: map[string]*builds.Built{}, Failures: map[string]error{},
		changed: make(chan struct{}), Promoted: make(chan struct{}),
	}
	b.state.Store(s)
	return b, records.Scan(journal.Store, records.EnvPrefix, func(name string, e *records.Env) error {
		s.Envs[name] = e
		return nil
	})
}

// Now returns the present state.
func (b *Board) Now() *State { return b.state.Load() }

// Publish applies a change that is durable already, or need not be. It must not call Edit.Env.
func (b *Board) Publish(change func(*Edit) error) error { return b.attempt(nil, change) }

// State is all that readers see at one moment. It is never changed.
type State struct {
	Envs map[string]*records.Env
	// Served and Heads hold the builds that are ready, by saltenv.
	Served, Heads map[string]*builds.Built
	LastFetch     time.Time
	// Dismissed is the version of the inventory in which an operator last removed a minion.
	Dismissed int
	// Failures holds the latest error of each loop that is failing, and faults counts them all.
	Failures map[string]error
	faults   int
	// changed is closed when there is a newer state, and Promoted when some minions get another release.
	changed, Promoted chan struct{}
}

// Changed is closed when there is a newer state.
func (s *State) Changed() <-chan struct{} { return s.changed }

// Edit is a change to the state.
type Edit struct {
	*State
	touched   []string
	isTouched map[string]bool
	Events    []records.Event
}

// Env returns a saltenv for changing, and makes it if need be.
func (e *Edit) Env(name string) *records.Env {
	if !e.isTouched[name] {
		e.isTouched[name] = true
		own := &records.Env{Name: name}
		if old := e.Envs[name]; old != nil {
			*own = *old
		}
		e.Envs[name], e.touched = own, append(e.touched, name)
	}
	return e.Envs[name]
}

// Update applies a change of the server's own, makes it durable in one transaction, and then publishes it. change may be called again.
func (b *Board) Update(change func(*Edit) error) error {
	return b.insist(func() error { return b.attempt(b.journal.CommitAsHolder, change) })
}

// Operate is Update for an operator's change, which any replica may make.
func (b *Board) Operate(change func(*Edit) error) error {
	return b.insist(func() error { return b.attempt(b.journal.Commit, change) })
}

func (b *Board) attempt(commit func(records.Guard, []store.Change, ...records.Event) error, change func(*Edit) error) error {
	b.writing.Lock()
	defer b.writing.Unlock()
	old := b.Now()
	next := *old
	next.Envs, next.Served, next.Heads, next.Failures = maps.Clone(old.Envs), maps.Clone(old.Served), maps.Clone(old.Heads), maps.Clone(old.Failures)
	e := &Edit{State: &next, isTouched: map[string]bool{}}
	if err := change(e); err != nil {
		return err
	}
	if e.touched != nil {
		var changes []store.Change
		for _, name := range e.touched {
			changes = append(changes, records.PutOrDelete(records.EnvPrefix+name, next.Envs[name]))
		}
		if b.Announce != nil {
			changes = append(changes, b.Announce(e)...)
		}
		if err := commit(records.EnvsGuard, changes, e.Events...); err != nil {
			return err
		}
	}
	promoted := false
	for name, now := range next.Envs {
		promoted = promoted || old.Envs[name] == nil || !old.Envs[name].ServesAlike(now)
	}
	if next.changed = make(chan struct{}); promoted {
		next.Promoted = make(chan struct{})
		defer close(old.Promoted)
	}
	b.state.Store(&next)
	close(old.changed)
	return nil
}

// NoteFailure publishes how a loop's step ended. Those who wait for the loop learn of a failure.
func (b *Board) NoteFailure(ctx context.Context, loop string, err error) {
	before := b.Now().Failures[loop]
	if ctx.Err() != nil || errors.Is(err, builds.ErrSuperseded) || errors.Is(err, cluster.ErrDeposed) || (err == nil && before == nil) {
		return
	}
	if err != nil && (before == nil || before.Error() != err.Error()) {
		b.journal.Log.Error("a "+loop+" failed", "cause", err)
	}
	_ = b.Update(func(e *Edit) error { // nothing durable changes
		if delete(e.Failures, loop); err != nil {
			e.Failures[loop] = err
		}
		if err != nil && strings.HasSuffix(loop, "build") {
			e.faults++
		}
		return nil
	})
}

// Await returns once done holds, or a build fails meanwhile.
func (b *Board) Await(ctx context.Context, done func(*State) bool) (*State, error) {
	s := b.Now()
	for faults := s.faults; !done(s); s = b.Now() {
		if err := errors.Join(s.Failures["build"], s.Failures["branch build"]); s.faults > faults && err != nil {
			return nil, err
		}
		select {
		case <-s.changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return s, nil
}

// ServedEnv returns a saltenv that is being served.
func (s *State) ServedEnv(name string) (*records.Env, error) {
	switch e := s.Envs[name]; {
	case e != nil && e.Served != "":
		return e, nil
	case e != nil && e.Head != "":
		return nil, refusal.NotReady.Errorf("the first release of %q is still being built", name)
	}
	return nil, refusal.NotFound.Errorf("there is no saltenv %.100q", name)
}
