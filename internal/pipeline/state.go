package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/store"
)

// The prefixes of the durable records. With the records' JSON, they are the store's format.
const (
	envPrefix      = "env/"
	releasePrefix  = "release/"
	snapshotPrefix = "snapshot/"
	minionPrefix   = "minion/"
	activityPrefix = "activity/"
	tokenPrefix    = "token/"
	auditPrefix    = "audit/"
	reviewPrefix   = "review/"
	postPrefix     = "post/"
	importedKey    = "imported"
)

// pointer names a release. The zero pointer is no release.
type pointer struct{ Release, Commit string }

// env is a saltenv's pointers. Once published it is never changed.
type env struct {
	Name         string `json:"name"`
	Head         string `json:"head"`
	HeadCommit   string `json:"head_commit"`
	Served       string `json:"served"`
	ServedCommit string `json:"served_commit"`
	// Moves counts the changes of head, and Judged is the count at which the last verdict was reached.
	Moves  int         `json:"moves"`
	Judged int         `json:"judged"`
	Hold   *api.Hold   `json:"hold,omitempty"`
	Freeze *api.Freeze `json:"freeze,omitempty"`
	// Reads lists the saltenvs that its highstate asks for. With ReadsAll, it also depends on which there are.
	Reads    []string        `json:"reads,omitempty"`
	ReadsAll bool            `json:"reads_all,omitempty"`
	History  []api.Promotion `json:"history,omitempty"`
	Builds   []api.Build     `json:"builds,omitempty"`
	// Removed is when a deleted branch stopped being served.
	Removed time.Time `json:"removed,omitzero"`
}

func (e *env) head() pointer { return pointer{e.Head, e.HeadCommit} }

// serve moves the served pointer, and returns the audit event for that.
func (e *env) serve(to pointer, action, by, why string) api.Event {
	now := time.Now().UTC()
	e.Served, e.ServedCommit, e.Hold, e.Removed = to.Release, to.Commit, nil, time.Time{}
	if to.Release == "" {
		e.Removed, action = now, "remove"
	}
	e.History = slices.Concat([]api.Promotion{{Release: to.Release, Commit: to.Commit, Action: action, By: by, Why: why, At: now}}, e.History)
	e.History = e.History[:min(len(e.History), maxHistory)]
	return api.Event{By: by, Action: action, Subject: e.Name, Detail: strings.TrimSpace(fmt.Sprintf("%s %.12s", to.Release, to.Commit)), Why: why}
}

// maxHistory bounds a record, however fast the pushes come.
const maxHistory = 500

// state is all that readers see at one moment. It is never changed.
type state struct {
	envs map[string]*env
	// served and heads hold the builds that are ready, by saltenv.
	served, heads map[string]*built
	lastFetch     time.Time
	// failures holds the latest error of each loop that is failing, and faults counts them all.
	failures map[string]error
	faults   int
	// changed is closed when there is a newer state, and promoted when a served pointer has moved.
	changed, promoted chan struct{}
}

// edit is a change to the state.
type edit struct {
	*state
	touched []string
	events  []api.Event
}

// env returns a saltenv for changing, and makes it if need be.
func (e *edit) env(name string) *env {
	if !slices.Contains(e.touched, name) {
		own := &env{Name: name}
		if old := e.envs[name]; old != nil {
			*own = *old
		}
		e.envs[name], e.touched = own, append(e.touched, name)
	}
	return e.envs[name]
}

// update applies a change of the server's own, makes it durable in one transaction, and then publishes it. change may be called again.
func (p *Pipeline) update(change func(*edit) error) error {
	return p.Insist(p.life, func() error { return p.attempt(p.commitAsHolder, change) })
}

// operate is update for an operator's change, which any replica may make.
func (p *Pipeline) operate(change func(*edit) error) error {
	return p.Insist(p.life, func() error { return p.attempt(p.commit, change) })
}

func (p *Pipeline) attempt(commit func([]store.Change, ...api.Event) error, change func(*edit) error) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	old := p.state.Load()
	next := *old
	next.envs, next.served, next.heads, next.failures = maps.Clone(old.envs), maps.Clone(old.served), maps.Clone(old.heads), maps.Clone(old.failures)
	e := &edit{state: &next}
	if err := change(e); err != nil {
		return err
	}
	if e.touched != nil {
		changes := []store.Change{guard(envsGuard)}
		for _, name := range e.touched {
			if changes = append(changes, store.Change{Key: envPrefix + name}); next.envs[name] != nil {
				changes[len(changes)-1] = record(envPrefix+name, next.envs[name])
			}
		}
		if err := commit(changes, e.events...); err != nil {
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

// record encodes a durable record.
func record(key string, v any) store.Change {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // records hold plain data and JSON that has been checked
	}
	return store.Change{Key: key, Value: text}
}

// scan decodes each durable record with a prefix.
func scan[T any](p *Pipeline, prefix string, visit func(key string, v *T) error) error {
	return p.durable.Scan(prefix, func(key string, text []byte) error {
		var v T
		if err := json.Unmarshal(text, &v); err != nil {
			return fmt.Errorf("the stored record %q is damaged: %w", key, err)
		}
		return visit(key[len(prefix):], &v)
	})
}

func (p *Pipeline) loadState() error {
	s := &state{
		envs: map[string]*env{}, served: map[string]*built{}, heads: map[string]*built{}, failures: map[string]error{},
		changed: make(chan struct{}), promoted: make(chan struct{}),
	}
	p.state.Store(s)
	return scan(p, envPrefix, func(name string, e *env) error {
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
func (s *state) servedEnv(name string) (*env, error) {
	switch e := s.envs[name]; {
	case e != nil && e.Served != "":
		return e, nil
	case e != nil && e.Head != "":
		return nil, api.Problemf(http.StatusServiceUnavailable, "the first release of %q is still being built", name)
	}
	return nil, api.Problemf(http.StatusNotFound, "there is no saltenv %.100q", name)
}
