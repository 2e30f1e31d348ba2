package pipeline

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/server/fetch"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/wake"
	"github.com/saltern/saltern/store"
)

func (p *Pipeline) poll(ctx context.Context) {
	tell, err := p.fetcher.TakeWaiters(), cluster.ErrDeposed
	p.whileLeading(func(ctx context.Context) {
		p.saltenvs.NoteFailure(ctx, "inventory import", p.importFiles())
		err = p.fetch(ctx)
		p.announceFetch(ctx, err)
		p.saltenvs.NoteFailure(ctx, "fetch", err)
		p.tellReplicas()
		p.Reviews.WakeWatchers(false)
	})(ctx)
	tell(err)
}

func (p *Pipeline) fetch(ctx context.Context) error {
	started := time.Now()
	err := p.fetcher.Fetch(ctx)
	p.Metrics.fetched(time.Since(started), err)
	return err
}

func (p *Pipeline) newFetcher() *fetch.Fetcher {
	return &fetch.Fetcher{
		Config: p.config, Log: p.log, Releases: p.releases, Saltenvs: p.saltenvs, Fleet: p.inventory, Term: p.term, Wake: wake.New(),
		ServesPillar: p.servesPillarToMaster,
		MakeRoom:     func() { _ = p.sweep() }, // its own loop reports a failure
		OnMove: func(moves map[string]records.Pointer, hasMinions bool) {
			p.Judge.Active.Supersede(moves, hasMinions)
			p.Judge.Idle.Supersede(moves, false)
		},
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
	p.Reviews.WakeWatchers(true)
	failure := p.fetcher.Now(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := p.Judge.AwaitVerdicts(ctx, slices.Collect(maps.Values(p.saltenvs.Now().Envs))...); err != nil || failure == nil {
		return err
	}
	if errors.Is(failure, store.ErrFull) || errors.Is(failure, cluster.ErrDeposed) || errors.Is(failure, cluster.ErrCutOff) {
		return failure
	}
	return api.Problemf(http.StatusBadGateway, "%v", failure)
}

// demand brings an idle saltenv up to date with pillar and settings, which it does not follow by itself.
func (p *Pipeline) demand(ctx context.Context, name string) error {
	if name == p.usual || p.inventory.Assigned()[name] > 0 || p.saltenvs.Now().Envs[name] == nil {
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
	before := p.saltenvs.Now().Envs[name]
	if err := p.fetcher.Refresh(name); err != nil {
		return err
	}
	if e := p.saltenvs.Now().Envs[name]; e != nil && before != nil && e.Moves != before.Moves {
		return p.Judge.AwaitVerdicts(ctx, e)
	}
	return nil
}
