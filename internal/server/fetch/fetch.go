// Package fetch looks at the configuration's folders and remotes, stores what they hold, and moves the saltenvs' heads.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/server/wake"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// Fetcher does that. Fetch belongs to one goroutine; the rest is safe for concurrent use.
type Fetcher struct {
	Config   *config.Config
	Log      *slog.Logger
	Releases *releases.Library
	Saltenvs *saltenvs.Board
	Fleet    *fleet.Fleet
	// Term returns the context that ends with this replica's lease.
	Term func() context.Context
	// Wake asks the owner's loop for a fetch.
	Wake wake.Signal
	// OnMove hears of new heads, and of whether one has minions. MakeRoom frees what it can of a full disk.
	OnMove   func(moves map[string]records.Pointer, hasMinions bool)
	MakeRoom func()
	// ServesPillar, if set, reports whether a master takes pillar. A saltenv without minions then follows its pillar too,
	// since any of that master's minions can ask for it at any time.
	ServesPillar func() bool

	site *site.Site
	// term is the one in which the site was made.
	term context.Context
	// catalog changes only within an intake of the releases.
	catalog atomic.Pointer[Catalog]

	mu sync.Mutex
	// waiters are told how the next fetch to start ends.
	waiters []chan<- error
	// wanted holds the refs of each forge's open pull requests.
	wanted map[int][]string
}

// Want has later fetches bring some refs of the repository of the configuration's forge with this index.
func (f *Fetcher) Want(forge int, refs []string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.wanted == nil {
		f.wanted = map[int][]string{}
	}
	f.wanted[forge] = refs
}

// Now returns how a fetch that starts after the call ends.
func (f *Fetcher) Now(ctx context.Context) error {
	result := make(chan error, 1)
	f.mu.Lock()
	f.waiters = append(f.waiters, result)
	f.mu.Unlock()
	f.Wake.Raise()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// TakeWaiters returns the function that ends each call of Now that waits at present.
func (f *Fetcher) TakeWaiters() (tell func(error)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	waiters := f.waiters
	f.waiters = nil
	return func(err error) {
		for _, waiter := range waiters {
			waiter <- err
		}
	}
}

// prepare forgets what was known in an earlier term, since another replica may have fetched and swept meanwhile.
func (f *Fetcher) prepare() {
	if term := f.Term(); f.term != term {
		in := f.Releases.Intake()
		in.Reset(cmp.Or(f.Saltenvs.Now().Envs[f.Config.UsualSaltenv()], &records.Env{}).Head)
		f.catalog.Store(nil)
		in.End()
		f.site, f.term = site.New(f.Config, filepath.Join(f.Config.DataDir, "mirrors")), term
		f.site.GuardDisk(func() error { return store.CheckRoom(f.Config.DataDir) })
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, refs := range f.wanted {
		f.site.Want(f.Config.Forges[i].Remote, refs)
	}
}

// Fetch looks at the sources and moves the heads. What the remotes that do answer have is taken even if another fails.
func (f *Fetcher) Fetch(ctx context.Context) error {
	f.prepare()
	err := f.once(ctx)
	if _, damaged := errors.AsType[releases.UnreadableError](err); damaged && ctx.Err() == nil {
		f.Log.Warn("a mirror cannot be read, and is fetched anew", "cause", err)
		f.site.Discard()
		err = f.once(ctx)
	}
	// The push that filled the disk may be gone by now, and only a mirror or an unused snapshot still holds it.
	if (errors.Is(err, store.ErrFull) || errors.Is(err, syscall.ENOSPC)) && ctx.Err() == nil {
		if f.MakeRoom(); f.site.Shrink() {
			err = f.once(ctx)
		}
	}
	if err != nil {
		return err
	}
	return f.Saltenvs.Update(func(e *saltenvs.Edit) error {
		e.LastFetch = time.Now().UTC()
		return nil
	})
}

func (f *Fetcher) once(ctx context.Context) error {
	now, failure := f.site.Fetch(ctx)
	if now == nil {
		return failure
	}
	in := f.Releases.Intake()
	defer in.End()
	switch err := now.Check(); {
	case errors.Is(err, site.ErrNoBase):
		// The last catalog would bring the head back.
		f.catalog.Store(nil)
		return errors.Join(err, f.dropHead("base"))
	case err != nil:
		return err
	case !slices.Contains(now.Saltenvs, f.Config.UsualSaltenv()):
		return fmt.Errorf("the saltenv %s is not among those that the configuration exposes", f.Config.UsualSaltenv())
	}
	c, err := f.newCatalog(f.term, in, now)
	if err != nil {
		return err
	}
	if old, skipped := f.catalog.Swap(c), now.SkippedRefs(); skipped != nil && (old == nil || !slices.Equal(old.SkippedRefs(), skipped)) {
		f.Log.Warn("some refs are no saltenvs", "why", skipped)
	}
	err = f.moveHeads(in, c)
	var tooLarge []error
	for _, name := range slices.Sorted(maps.Keys(c.tooLarge)) {
		tooLarge = append(tooLarge, fmt.Errorf("the saltenv %q is skipped: %w", name, c.tooLarge[name]))
	}
	f.Saltenvs.NoteFailure(ctx, "saltenv's import", errors.Join(tooLarge...))
	return errors.Join(failure, err, c.tooLarge[f.Config.UsualSaltenv()])
}

// Mend stores a state file again from the sources, if they still have it.
func (f *Fetcher) Mend(e releases.Entry, cause error) {
	in := f.Releases.Intake()
	defer in.End()
	// A replica gets it from the cluster.
	c := f.Catalog()
	if c == nil {
		return
	}
	if file, found := c.FileOfVersion(e.Version); found {
		if err := in.StoreAgain(e.SHA256, file); err != nil {
			f.Log.Error("a damaged file cannot be stored again", "path", e.Path, "cause", err)
		} else {
			f.Log.Warn("a damaged file was stored again", "path", e.Path, "cause", cause)
		}
	}
}
