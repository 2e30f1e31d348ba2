package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// sources is the fetcher's side.
type sources struct {
	wake signal
	// site belongs to the fetcher.
	site *site.Site
	// term is the one in which the site was made.
	term context.Context

	// waiters are told how the next fetch to start ends.
	waiting sync.Mutex
	waiters []chan<- error
	// wanted holds the refs of each forge's open pull requests.
	wanted map[int][]string

	// mu is held while anything is stored that no pointer reaches yet, and during a sweep.
	mu      sync.Mutex
	catalog *catalog
	// stored and blobs remember the snapshots, and the versions of contents, that are durable.
	stored map[string]bool
	blobs  map[string]blob
	// unlisted holds the releases of commit ids and fallbacks, which no pointer reaches.
	unlisted map[string]*release
}

// catalog is the sources at one moment, with every saltenv's snapshot stored.
type catalog struct {
	*site.State
	snapshots, commits map[string]string
	// term is the one that it was fetched in. In a later one it may be older than the heads.
	term context.Context
	// tooLarge says why each saltenv whose files or pillar pass a limit is left as it was.
	tooLarge map[string]error
}

// fresh returns the catalog, unless there is none of the present term. The caller holds mu.
func (s *sources) fresh() *catalog {
	if s.catalog == nil || s.catalog.term.Err() != nil {
		return nil
	}
	return s.catalog
}

func (p *Pipeline) poll(ctx context.Context) {
	p.sources.waiting.Lock()
	waiters := p.sources.waiters
	p.sources.waiters = nil
	wanted := maps.Clone(p.sources.wanted)
	p.sources.waiting.Unlock()
	err := cluster.ErrDeposed
	p.whileLeading(func(ctx context.Context) {
		p.beginTerm()
		for i, refs := range wanted {
			p.sources.site.Want(p.config.Forges[i].Remote, refs)
		}
		p.noteFailure(ctx, "inventory import", p.importFiles())
		err = p.fetch(ctx)
		p.noteFailure(ctx, "fetch", err)
		p.tellReplicas()
		p.reviews.wakeWatchers(false)
	})(ctx)
	for _, waiter := range waiters {
		waiter <- err
	}
}

// beginTerm forgets what the fetcher knew in an earlier term, since another replica may have fetched and swept meanwhile.
func (p *Pipeline) beginTerm() {
	if s, term := &p.sources, p.term(); s.term != term {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.forgetUnlisted()
		s.site, s.term, s.catalog, s.stored = site.New(p.config, filepath.Join(p.config.DataDir, "mirrors")), term, nil, nil
		s.site.GuardDisk(func() error { return store.CheckRoom(p.config.DataDir) })
	}
}

// fetch looks at the sources and moves the heads. What the remotes that do answer have is taken even if another fails.
func (p *Pipeline) fetch(ctx context.Context) error {
	started := time.Now()
	err := p.fetchOnce(ctx)
	if _, damaged := errors.AsType[unreadableError](err); damaged && ctx.Err() == nil {
		p.log.Warn("a mirror cannot be read, and is fetched anew", "cause", err)
		p.sources.site.Discard()
		err = p.fetchOnce(ctx)
	}
	// The push that filled the disk may be gone by now, and only a mirror or an unused snapshot still holds it.
	if (errors.Is(err, store.ErrFull) || errors.Is(err, syscall.ENOSPC)) && ctx.Err() == nil {
		_ = p.sweep() // its own loop reports a failure
		if p.sources.site.Shrink() {
			err = p.fetchOnce(ctx)
		}
	}
	if p.Metrics.fetched(time.Since(started), err); err != nil {
		return err
	}
	return p.update(func(e *edit) error {
		e.lastFetch = time.Now().UTC()
		return nil
	})
}

func (p *Pipeline) fetchOnce(ctx context.Context) error {
	now, failure := p.sources.site.Fetch(ctx)
	if now == nil {
		return failure
	}
	if err := now.Check(); err != nil {
		return err
	}
	if !slices.Contains(now.Saltenvs, p.usual) {
		return fmt.Errorf("the saltenv %s is not among those that the configuration exposes", p.usual)
	}
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	p.rememberStored()
	c, err := p.newCatalog(now)
	if err != nil {
		return err
	}
	if old, skipped := p.sources.catalog, now.SkippedRefs(); skipped != nil && (old == nil || !slices.Equal(old.SkippedRefs(), skipped)) {
		p.log.Warn("some refs are no saltenvs", "why", skipped)
	}
	p.sources.catalog = c
	err = p.moveHeads()
	var tooLarge []error
	for _, name := range slices.Sorted(maps.Keys(c.tooLarge)) {
		tooLarge = append(tooLarge, fmt.Errorf("the saltenv %q is skipped: %w", name, c.tooLarge[name]))
	}
	p.noteFailure(ctx, "saltenv's import", errors.Join(tooLarge...))
	return errors.Join(failure, err, c.tooLarge[p.usual])
}

// newCatalog stores every saltenv's snapshot. The caller holds sources.mu.
func (p *Pipeline) newCatalog(now *site.State) (*catalog, error) {
	c := &catalog{now, map[string]string{}, map[string]string{}, p.sources.term, map[string]error{}}
	for _, name := range now.Saltenvs {
		tree := now.States(name)
		id, err := p.ingest(tree, false)
		if errors.Is(err, gitfs.ErrTooLarge) {
			// It keeps the files of its head, if it has one, so that it does not count as deleted.
			c.tooLarge[name] = err
			e := p.state.Load().envs[name]
			if e == nil || e.Head == "" {
				continue
			}
			var head *release
			if head, err = p.release(e.Head); err == nil {
				id, tree.Commit = head.States[name], head.Commit
			}
		}
		if err != nil {
			return nil, fmt.Errorf("in the saltenv %q, %w", name, err)
		}
		c.snapshots[name], c.commits[name] = id, tree.Commit
	}
	now.Saltenvs = slices.DeleteFunc(now.Saltenvs, func(name string) bool { return c.snapshots[name] == "" })
	return c, nil
}

// rememberStored learns from the usual head which contents need not be read again.
func (p *Pipeline) rememberStored() {
	s := &p.sources
	if s.stored != nil {
		return
	}
	s.stored, s.blobs = map[string]bool{}, map[string]blob{}
	e := p.state.Load().envs[p.usual]
	if e == nil {
		return
	}
	// Failing here only costs reading the contents.
	if r, err := p.release(e.Head); err == nil {
		if files, err := p.snapshot(r.States[e.Name]); err == nil {
			for _, f := range files.Files {
				s.blobs[f.Version] = blob{f.SHA256, f.Size}
			}
		}
	}
}

// refresh moves the heads without a fetch, as when more is known of what they read.
func (p *Pipeline) refresh(demanded ...string) error {
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	if p.sources.fresh() == nil {
		return nil
	}
	p.rememberStored()
	return p.moveHeads(demanded...)
}

// moveHeads gives a new head to each saltenv whose own files changed. One that
// has minions, or is demanded, also follows pillar, settings and the saltenvs that it reads.
func (p *Pipeline) moveHeads(demanded ...string) error {
	c, s, assigned := p.sources.catalog, p.state.Load(), p.inventory.assigned(p.usual)
	moves := map[string]pointer{}
	var records []store.Change
	var made []*release
	for _, name := range c.Saltenvs {
		r, err := p.nextHead(c, name, s.envs[name], assigned[name] > 0 || name == p.usual || slices.Contains(demanded, name))
		if errors.Is(err, gitfs.ErrTooLarge) {
			c.tooLarge[name] = err
			continue
		}
		if err != nil {
			return err
		}
		if r != nil {
			records, made = append(records, r.seal()), append(made, r)
			moves[name] = pointer{r.id, r.Commit}
		}
	}
	for name, e := range s.envs {
		if e.Head != "" && c.snapshots[name] == "" {
			moves[name] = pointer{}
		}
	}
	if len(moves) == 0 {
		return nil
	}
	if err := p.durable.WriteAll(records); err != nil {
		return err
	}
	for _, r := range made {
		p.releases.Store(r.id, r)
	}
	defer p.active.supersede(moves)
	defer p.idle.supersede(moves)
	return p.update(func(e *edit) error {
		if c.term.Err() != nil {
			return cluster.ErrDeposed
		}
		for _, name := range slices.Sorted(maps.Keys(moves)) {
			own := e.env(name)
			own.Head, own.HeadCommit, own.Moves, own.Hold = moves[name].Release, moves[name].Commit, own.Moves+1, nil
			// With nothing to compare and no plans to keep ready, a new branch needs no build yet.
			if own.Served == "" && own.Head != "" && assigned[name] == 0 && name != p.usual {
				e.events = append(e.events, own.serve(own.head(), "promote", automatic, "first release"))
			}
			if own.Head == own.Served {
				own.Judged = own.Moves
			}
		}
		return nil
	})
}

// nextHead returns the release that should become a saltenv's head, or nil if its head stands.
func (p *Pipeline) nextHead(c *catalog, name string, e *env, followsAll bool) (*release, error) {
	if e == nil || e.Head == "" {
		return p.newRelease(c, name)
	}
	head, err := p.release(e.Head)
	if err != nil {
		return nil, err
	}
	ownChanged := head.States[name] != c.snapshots[name] || head.Commit != c.commits[name]
	if !ownChanged && !followsAll {
		return nil, nil
	}
	r, err := p.newRelease(c, name)
	if err != nil || (!ownChanged && r.compilesAlike(head, e)) {
		return nil, err
	}
	return r, nil
}

// fetchNow returns how a fetch that starts after the call ends.
func (p *Pipeline) fetchNow(ctx context.Context) error {
	result := make(chan error, 1)
	p.sources.waiting.Lock()
	p.sources.waiters = append(p.sources.waiters, result)
	p.sources.waiting.Unlock()
	p.sources.wake.raise()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Sync fetches now, and returns once the resulting releases are served or held.
func (p *Pipeline) Sync(ctx context.Context) error {
	if p.leads() {
		return p.syncHere(ctx)
	}
	_, err := p.askHolder(ctx, "sync", "")
	return err
}

func (p *Pipeline) syncHere(ctx context.Context) error {
	// A rollback or an unfreeze through another replica calls for a verdict too.
	if err := p.CatchUp(ctx); err != nil {
		return err
	}
	p.reviews.wakeWatchers(true)
	failure := p.fetchNow(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := p.awaitVerdicts(ctx, slices.Collect(maps.Values(p.state.Load().envs))...); err != nil || failure == nil {
		return err
	}
	if errors.Is(failure, store.ErrFull) || errors.Is(failure, cluster.ErrDeposed) || errors.Is(failure, cluster.ErrCutOff) {
		return failure
	}
	return api.Problemf(http.StatusBadGateway, "%v", failure)
}

// awaitVerdicts returns once these heads, or later ones, have been judged.
func (p *Pipeline) awaitVerdicts(ctx context.Context, envs ...*env) error {
	judged := func(s *state) bool {
		return !slices.ContainsFunc(envs, func(e *env) bool {
			now := s.envs[e.Name]
			return now != nil && now.Judged < e.Moves && now.Head != now.Served
		})
	}
	if s := p.state.Load(); len(s.failures) > 0 && !judged(s) {
		p.active.wake.raise()
		p.idle.wake.raise()
	}
	_, err := p.await(ctx, judged)
	return err
}

// demand brings an idle saltenv up to date with pillar and settings, which it does not follow by itself.
func (p *Pipeline) demand(ctx context.Context, name string) error {
	if name == p.usual || p.inventory.assigned(p.usual)[name] > 0 || p.state.Load().envs[name] == nil {
		return nil
	}
	if p.leads() {
		return p.demandHere(ctx, name)
	}
	// Without the holder of the lease, the saltenv is served as it is.
	_, _ = p.askHolder(ctx, "demand", name)
	return context.Cause(ctx)
}

func (p *Pipeline) demandHere(ctx context.Context, name string) error {
	before := p.state.Load().envs[name]
	if err := p.refresh(name); err != nil {
		return err
	}
	if e := p.state.Load().envs[name]; e != nil && before != nil && e.Moves != before.Moves {
		return p.awaitVerdicts(ctx, e)
	}
	return nil
}
