package pipeline

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// state is all that readers see at one moment. It is never changed.
type state struct {
	envs map[string]*records.Env
	// served and heads hold the builds that are ready, by saltenv.
	served, heads map[string]*built
	lastFetch     time.Time
	// dismissed is the version of the inventory in which an operator last removed a minion.
	dismissed int
	// failures holds the latest error of each loop that is failing, and faults counts them all.
	failures map[string]error
	faults   int
	// changed is closed when there is a newer state, and promoted when a served pointer has moved.
	changed, promoted chan struct{}
}

// edit is a change to the state.
type edit struct {
	*state
	touched   []string
	isTouched map[string]bool
	events    []records.Event
}

// env returns a saltenv for changing, and makes it if need be.
func (e *edit) env(name string) *records.Env {
	if !e.isTouched[name] {
		e.isTouched[name] = true
		own := &records.Env{Name: name}
		if old := e.envs[name]; old != nil {
			*own = *old
		}
		e.envs[name], e.touched = own, append(e.touched, name)
	}
	return e.envs[name]
}

// update applies a change of the server's own, makes it durable in one transaction, and then publishes it. change may be called again.
func (p *Pipeline) update(change func(*edit) error) error {
	return p.Insist(p.life, func() error { return p.attempt(p.journal.CommitAsHolder, change) })
}

// operate is update for an operator's change, which any replica may make.
func (p *Pipeline) operate(change func(*edit) error) error {
	return p.Insist(p.life, func() error { return p.attempt(p.journal.Commit, change) })
}

func (p *Pipeline) attempt(commit func(records.Guard, []store.Change, ...records.Event) error, change func(*edit) error) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	old := p.state.Load()
	next := *old
	next.envs, next.served, next.heads, next.failures = maps.Clone(old.envs), maps.Clone(old.served), maps.Clone(old.heads), maps.Clone(old.failures)
	e := &edit{state: &next, isTouched: map[string]bool{}}
	if err := change(e); err != nil {
		return err
	}
	if e.touched != nil {
		var changes []store.Change
		for _, name := range e.touched {
			changes = append(changes, records.PutOrDelete(records.EnvPrefix+name, next.envs[name]))
		}
		if err := commit(records.EnvsGuard, changes, e.events...); err != nil {
			return err
		}
	}
	promoted := false
	for name, now := range next.envs {
		promoted = promoted || old.envs[name] == nil || old.envs[name].Served != now.Served
	}
	if next.changed = make(chan struct{}); promoted {
		next.promoted = make(chan struct{})
		defer close(old.promoted)
	}
	p.state.Store(&next)
	close(old.changed)
	return nil
}

func (p *Pipeline) loadState() error {
	s := &state{
		envs: map[string]*records.Env{}, served: map[string]*built{}, heads: map[string]*built{}, failures: map[string]error{},
		changed: make(chan struct{}), promoted: make(chan struct{}),
	}
	p.state.Store(s)
	return records.Scan(p.durable, records.EnvPrefix, func(name string, e *records.Env) error {
		s.envs[name] = e
		return nil
	})
}

// noteFailure publishes how a loop's step ended. Those who wait for the loop learn of a failure.
func (p *Pipeline) noteFailure(ctx context.Context, loop string, err error) {
	before := p.state.Load().failures[loop]
	if ctx.Err() != nil || errors.Is(err, errSuperseded) || errors.Is(err, cluster.ErrDeposed) || (err == nil && before == nil) {
		return
	}
	if err != nil && (before == nil || before.Error() != err.Error()) {
		p.log.Error("a "+loop+" failed", "cause", err)
	}
	_ = p.update(func(e *edit) error { // nothing durable changes
		if delete(e.failures, loop); err != nil {
			e.failures[loop] = err
		}
		if err != nil && strings.HasSuffix(loop, "build") {
			e.faults++
		}
		return nil
	})
}

// await returns once done holds, or a build fails meanwhile.
func (p *Pipeline) await(ctx context.Context, done func(*state) bool) (*state, error) {
	s := p.state.Load()
	for faults := s.faults; !done(s); s = p.state.Load() {
		if err := errors.Join(s.failures["build"], s.failures["branch build"]); s.faults > faults && err != nil {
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

// servedEnv returns a saltenv that is being served.
func (s *state) servedEnv(name string) (*records.Env, error) {
	switch e := s.envs[name]; {
	case e != nil && e.Served != "":
		return e, nil
	case e != nil && e.Head != "":
		return nil, api.Problemf(http.StatusServiceUnavailable, "the first release of %q is still being built", name)
	}
	return nil, api.Problemf(http.StatusNotFound, "there is no saltenv %.100q", name)
}
