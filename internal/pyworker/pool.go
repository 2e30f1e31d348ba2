// Package pyworker runs a site's own Python in processes of the operator's Python, shut off from the machine.
//
// A worker has no network, no environment and no file but Python's own. It gets grains, pillar
// and the release's files by asking, so the compiler knows all that an answer rests on.
package pyworker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler"
)

// Limits on one job. A worker stops itself at the first, and is killed at the second.
const (
	cpuSeconds  = 5
	maxWaitTime = 15 * time.Second
)

// A worker ends when it has had no job for this long, which is once a build is over.
const idleTime = 10 * time.Second

// Pool is the workers of one Python. It is safe for concurrent use, and implements compiler.Python.
type Pool struct {
	// Isolation names what shuts the workers off, or is "" if nothing on this machine can.
	Isolation string

	python  installation
	sandbox sandbox
	jobs    atomic.Int64
	stopped atomic.Bool

	mu     sync.Mutex
	idle   []*worker
	reaper *time.Timer
}

// NoIsolation is the warning for a pool without any.
const NoIsolation = "the tree's Python runs with your own rights, since this machine has neither bubblewrap nor Landlock with user namespaces"

// installation is what a Python says of itself.
type installation struct {
	Executable string
	Path       []string
	Prefixes   []string
}

// The current folder leaves the path first, or a checkout's json.py would run outside the sandbox.
const probe = `import sys
del sys.path[0]
import json, salt
assert sys.version_info >= (3, 8), "saltern needs Python 3.8 or later"
print(json.dumps({"Executable": sys.executable, "Path": sys.path, "Prefixes": [sys.prefix, sys.base_prefix]}))`

// Open checks that a Python imports Salt, and finds the best isolation that works.
func Open(ctx context.Context, python string) (*Pool, error) { return open(ctx, python, sandboxes) }

func open(ctx context.Context, python string, candidates []sandbox) (*Pool, error) {
	p := &Pool{}
	said, err := exec.CommandContext(ctx, python, "-B", "-c", probe).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		lines := strings.Split(strings.TrimSpace(string(exit.Stderr)), "\n")
		return nil, fmt.Errorf("the Python %s cannot import Salt: %s", python, lines[len(lines)-1])
	} else if err != nil {
		return nil, fmt.Errorf("cannot run the Python %s: %w", python, err)
	}
	if err := json.Unmarshal(said, &p.python); err != nil {
		return nil, fmt.Errorf("%s is no Python", python)
	}
	for _, p.sandbox = range candidates {
		var w *worker
		if w, err = p.start(ctx); err == nil {
			p.Isolation = p.sandbox.name
			p.rest(w)
			return p, nil
		}
	}
	return nil, fmt.Errorf("cannot start a worker with the Python %s: %w", python, err)
}

// Run implements compiler.Python. A worker that fails is not used again.
func (p *Pool) Run(ctx context.Context, job []byte, answer func(question []byte) []byte) (reply []byte, err error) {
	p.jobs.Add(1)
	w := p.take()
	if w == nil {
		if w, err = p.start(ctx); err != nil {
			return nil, err
		}
	}
	defer func() {
		// answer may have panicked.
		if reply == nil {
			w.stop()
		} else {
			p.rest(w)
		}
	}()
	reply, err = w.run(ctx, job, answer)
	if _, isStopped := errors.AsType[compiler.PythonStopped](err); isStopped || bytes.Contains(reply, []byte(ranTooLong)) {
		p.stopped.Store(true)
	}
	return reply, err
}

// Jobs counts the jobs that have been run.
func (p *Pool) Jobs() int64 { return p.jobs.Load() }

func (p *Pool) take() (w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		w, p.idle = p.idle[last], p.idle[:last]
	}
	return w
}

func (p *Pool) rest(w *worker) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, w); p.reaper == nil {
		p.reaper = time.AfterFunc(idleTime, p.Close)
	}
	p.reaper.Reset(idleTime)
}

// Close ends the workers that have no job. The pool starts new ones if it is used again.
func (p *Pool) Close() {
	for w := p.take(); w != nil; w = p.take() {
		w.stop()
	}
}
