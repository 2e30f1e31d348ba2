// Package agent has the local Salt run a minion's plans. Salt starts once for a run, and the two take turns on a pipe.
//
// Nothing is applied but a plan whose status is ok, with files that match their hashes.
package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

// ErrFailed is among the causes of an error that lies in the tree or in its states, not in the agent's surroundings.
var ErrFailed = errors.New("the run failed")

// failure is an ErrFailed with a text of its own.
type failure string

func (f failure) Error() string      { return string(f) }
func (failure) Is(target error) bool { return target == ErrFailed }

// Agent runs one minion's plans.
type Agent struct {
	// Dir holds the token, the files and the last plan.
	Dir string
	// Server and CAFile replace those that were kept at enrolment. JoinToken is needed only for that.
	Server, CAFile, JoinToken string
	// StartSalt returns the channel to a Salt that has loaded our modules.
	StartSalt func() (io.ReadWriteCloser, error)
	// Out gets the results and a plan's diagnostics, and Warn what else is worth knowing.
	Out   io.Writer
	Style report.Style
	Warn  func(message string)
}

// Request says what to apply. The zero Request is the minion's highstate.
type Request struct {
	// Test is nil to follow the minion's configuration.
	Test    *bool
	SLS     []string
	Pillar  json.RawMessage
	Saltenv string
	// ReuseLast applies the last highstate if the server is down.
	ReuseLast bool
	// JSON prints the results as salt-call --out=json does.
	JSON bool
}

func (r *Request) isPartial() bool { return len(r.SLS) > 0 || r.Pillar != nil || r.Saltenv != "" }

// run is one use of Salt.
type run struct {
	*Agent
	Request
	ctx    context.Context
	client *api.Client
	minion string
	salt   *salt
	shelf  *shelf

	// These are as the server has them.
	record   *api.Minion
	manifest *api.Manifest
	etag     string
	sentMine string

	summary api.Run
	// offline says that the last plan is being reused, and mineOutage why a mine.get could not be answered.
	offline    bool
	mineOutage error
	claimed    bool
}

// Run applies one plan.
func (a *Agent) Run(ctx context.Context, request Request) error {
	_, err := a.run(ctx, request)
	return err
}

func (a *Agent) run(ctx context.Context, request Request) (r *run, err error) {
	r = &run{Agent: a, Request: request, ctx: ctx}
	unlock, err := a.lock()
	if err != nil {
		return r, err
	}
	defer unlock()
	r.shelf = &shelf{dir: filepath.Join(a.Dir, "files"), manifests: map[string]*api.Manifest{}}
	defer func() { r.salt.close() }()
	started := time.Now()
	if err = r.connect(); err == nil {
		err = r.applyFresh()
	}
	if api.IsOutage(err) && r.summary.Outcome == "" && ctx.Err() == nil {
		if !r.ReuseLast || r.isPartial() {
			return r, fmt.Errorf("%w; nothing was changed", err)
		}
		a.Warn(err.Error())
		return r, r.applyLast(err)
	}
	r.report(time.Since(started), err)
	return r, err
}

// lock makes the state folder, and keeps other runs out of it.
func (a *Agent) lock() (unlock func(), err error) {
	if a.Dir, err = filepath.Abs(a.Dir); err == nil {
		err = errors.Join(os.MkdirAll(a.Dir, 0o700), os.Chmod(a.Dir, 0o700))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w", err)
	}
	lock := flock.New(filepath.Join(a.Dir, "lock"))
	if held, err := lock.TryLock(); !held {
		return nil, cmp.Or(err, errors.New("another run of the agent is in progress"))
	}
	return func() { _ = lock.Unlock() }, nil
}

// startSalt starts Salt unless it is running, and lets it settle what the request leaves open.
func (r *run) startSalt() (err error) {
	if r.salt != nil {
		return nil
	}
	if r.salt, err = openSalt(r.StartSalt, r.queryMine); err != nil {
		return err
	}
	hello := r.salt.hello
	if r.Test == nil {
		r.Test = &hello.Test
	}
	if r.Pillar == nil && isObject(hello.Pillar) {
		r.Pillar = hello.Pillar
	}
	if r.minion != "" && r.minion != hello.ID {
		return fmt.Errorf("the agent is enrolled as %q, but Salt's id is %q; use another state folder and enrol again", r.minion, hello.ID)
	}
	return nil
}

func isObject(text json.RawMessage) bool { return len(text) > 2 && text[0] == '{' }

// claim makes sure that no state job of Salt's is running, and keeps one from starting.
func (r *run) claim() error {
	var jobs []string
	err := r.startSalt()
	if err == nil && !r.claimed {
		r.claimed, err = true, r.salt.do("claim", nil, &jobs)
	}
	if err == nil && len(jobs) > 0 {
		r.summary.Reason = "a state job of Salt's is running"
		return fmt.Errorf("%s; nothing was changed", jobs[0])
	}
	return err
}

func (r *run) applyFresh() (err error) {
	if r.manifest, err = r.client.Manifest(r.ctx, r.Saltenv, ""); err != nil {
		return err
	}
	if err := r.claim(); err != nil {
		return err
	}
	last, _ := r.loadLast() // without one, there is less to start from and to keep
	p, matched, err := r.resolve(last)
	if err != nil {
		return err
	}
	if !r.isPartial() && !*r.Test {
		if err := r.saveLast(p, matched); err != nil {
			return err
		}
		last.Manifests = r.shelf.manifests
	}
	if err := r.shelf.sweep(last.Manifests); err != nil {
		r.Warn("old files were not removed: " + err.Error())
	}
	if err = r.apply(p); !*r.Test && r.summary.Outcome != "" {
		r.sendMine()
	}
	return err
}

// report tells the server how the run ended. A reason names no call's arguments and no state, which can be secret.
func (r *run) report(spent time.Duration, err error) {
	if r.manifest == nil {
		return
	}
	s := r.summary
	s.Release, s.Test, s.Partial, s.Seconds = r.manifest.Release, r.Test != nil && *r.Test, r.isPartial(), spent.Round(time.Millisecond).Seconds()
	if s.Outcome == "" {
		s.Outcome, s.PlanFailed = api.RunRefused, errors.Is(err, ErrFailed)
	}
	if err != nil && s.Failed == 0 {
		s.Reason = cmp.Or(s.Reason, "the agent's log has the cause")
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), 30*time.Second)
	defer cancel()
	// A minion whose first run ended early has no record yet.
	if err := r.client.NoteRun(ctx, r.minion, s); err != nil && r.record != nil {
		r.Warn("the run was not reported: " + err.Error())
	}
}
