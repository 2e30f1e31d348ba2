// Package judge runs the builds: those that the gate decides on, previews, and the compiles behind people's questions.
package judge

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/keyring"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fetch"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/server/wake"
	"github.com/saltern/saltern/internal/version"
	"github.com/saltern/saltern/store"
)

// Judge has two lanes. Active builds the saltenvs that have minions, and Idle the others, so the first never waits for the second.
type Judge struct {
	Config   *config.Config
	Log      *slog.Logger
	Releases *releases.Library
	Saltenvs *saltenvs.Board
	Fetcher  *fetch.Fetcher
	Fleet    *fleet.Fleet
	Cache    *store.Cache
	// Keys may be nil.
	Keys *keyring.Keyring
	// Life ends when the server stops.
	Life context.Context
	// Leads reports whether this replica holds the lease, and so may write verdicts.
	Leads func() bool
	// Demand brings a saltenv without minions up to date.
	Demand  func(ctx context.Context, saltenv string) error
	OnBuilt func(took time.Duration, compiled int)

	Compiler     compiler.Compiler
	Active, Idle builds.Lane
	// Program identifies the executable, the gpg key and Python. Open sets it.
	Program string
	// Sweeping keeps a sweep apart from backups and previews, which read what no pointer may reach.
	Sweeping sync.RWMutex

	python python
	// built is raised when there may be a build to save, and saved says what the cache holds.
	built     wake.Signal
	saved     map[string]savedBuild
	usedCache atomic.Bool
	// started is closed once the first build after a start has ended, in any way.
	started     chan struct{}
	noteStarted func()
	previews    previews
	// building holds the progress of each running build.
	building sync.Map
	// compiling bounds the plans that are compiled on request at one time.
	compiling chan struct{}
}

// New makes a judge, whose exported sources the caller then sets.
func New() *Judge {
	started := make(chan struct{})
	return &Judge{
		Cache: &store.Cache{}, saved: map[string]savedBuild{}, started: started, noteStarted: sync.OnceFunc(func() { close(started) }),
		Active: builds.Lane{Wake: wake.New(), TakesTurns: true}, Idle: builds.Lane{Wake: wake.New()}, built: wake.New(),
		previews: previews{turn: make(chan struct{}, 1)}, compiling: make(chan struct{}, runtime.GOMAXPROCS(0)),
	}
}

// Open checks the configuration's Python, if it names one. Config, Log and Keys must be set.
func (j *Judge) Open(ctx context.Context) error {
	if j.Program = version.Compiler(); j.Keys != nil {
		j.Program += j.Keys.ID
	}
	if j.Config.Python == "" {
		return nil
	}
	return j.openPython(ctx)
}

// Wake has both lanes look again.
func (j *Judge) Wake() {
	j.Active.Wake.Raise()
	j.Idle.Wake.Raise()
}

// Close ends the workers of Python.
func (j *Judge) Close() {
	if j.python.pool != nil {
		j.python.pool.Close()
	}
}
