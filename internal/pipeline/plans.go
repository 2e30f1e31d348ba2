package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/plancache"
	"github.com/saltern/saltern/internal/server/releases"
)

// Plan is a plan that may be served.
type Plan struct {
	ETag, Release string
	Matched       []string
	// Promoted and Changed are closed when the plan may have changed.
	Promoted, Changed <-chan struct{}

	encoded *plan.Encoded
	build   *compiler.Build
	minion  string
	// transient says that it came of a time-out or a fault, and may come out otherwise next time.
	transient bool
}

// Encoded returns the plan itself.
func (p *Plan) Encoded() *plan.Encoded {
	if p.encoded == nil {
		p.encoded = p.build.Plan(p.minion)
	}
	return p.encoded
}

func etagIn(b *builds.Built, minion string) string {
	etag, ok := b.ETags.Load(minion)
	if !ok {
		etag = plancache.ETag(b.Build.Plan(minion))
		b.ETags.Store(minion, etag)
	}
	return etag.(string)
}

// Plan returns a minion's plan for the served release. Stored facts serve validation alone, so it rests on none.
// allow is asked before a compile that the minion's own saltenv would not need.
func (p *Pipeline) Plan(ctx context.Context, id, saltenv, releaseID string, allow func() error) (*Plan, error) {
	m, r, served, err := p.prepare(ctx, id, saltenv, releaseID)
	if err != nil {
		return nil, err
	}
	minion := m.Compiled
	minion.Facts = ""
	// A canary's release is still the head.
	s := p.saltenvs.Now()
	for _, b := range []*builds.Built{s.Served[r.Saltenv], s.Heads[r.Saltenv]} {
		if b.BuildOrNil() != nil && b.Release.ID == r.ID && p.Judge.ChecksAreServed() && b.Build.Holds(minion) {
			served.ETag, served.build, served.minion = etagIn(b, id), b.Build, id
			p.Metrics.plans.memory.Inc()
			return served, nil
		}
	}
	key := p.cacheKey(r, minion)
	if served.encoded = plancache.Get(p.cache, key); served.encoded != nil {
		served.ETag = plancache.ETag(served.encoded)
		p.Metrics.plans.cache.Inc()
		return served, nil
	}
	if releaseID != "" || r.Saltenv != cmp.Or(m.Saltenv, p.usual) {
		if err := allow(); err != nil {
			return nil, err
		}
	}
	if err := p.compile(ctx, served, r, minion, p.Judge.ForNode(r)); err != nil {
		return nil, err
	}
	if served.transient {
		return served, nil
	}
	if err := plancache.Put(p.cache, key, served.encoded); err != nil {
		p.log.Debug("a plan is not cached", "cause", err)
	}
	return served, nil
}

func (p *Pipeline) cacheKey(r *releases.Release, m compiler.Minion) string {
	return plancache.Key(p.Judge.Program, fmt.Sprint(p.config.Severities, p.config.Site), r.ID, m.ID, m.Grains, m.Pillar, m.PillarFills, m.Saltenv, m.Pillarenv)
}

// Compile makes a plan for one run. It is never stored.
func (p *Pipeline) Compile(ctx context.Context, id string, request api.PlanRequest) (*Plan, error) {
	m, r, served, err := p.prepare(ctx, id, request.Saltenv, request.Release)
	if err != nil {
		return nil, err
	}
	minion, options := m.Compiled, p.Judge.ForNode(r)
	minion.Facts, options.PillarOverride = jsonText(request.Facts), jsonText(request.Pillar)
	if options.OneRun, options.Test = request.Exact, request.Test; len(request.SLS) > 0 {
		options.SLS = request.SLS
	}
	if err := minion.Check(options); err != nil {
		return nil, api.Problemf(http.StatusBadRequest, "%v", err)
	}
	return served, p.compile(ctx, served, r, minion, options)
}

func (p *Pipeline) prepare(ctx context.Context, id, saltenv, releaseID string) (*fleet.Minion, *releases.Release, *Plan, error) {
	m, err := p.inventory.Get(id)
	if err == nil && m.NeedsSifting() {
		// Until then, a value that the master sets in place of git's would not count.
		if err = p.Judge.SiftStoredPillar(); err == nil {
			m, err = p.inventory.Get(id)
		}
	}
	if err != nil {
		return nil, nil, nil, err
	}
	if releaseID == "" && saltenv != "" && saltenv != m.Saltenv {
		if err := p.demand(ctx, saltenv); err != nil {
			return nil, nil, nil, err
		}
	}
	s := p.saltenvs.Now()
	saltenv = cmp.Or(saltenv, m.Saltenv)
	r, err := p.find(s, saltenv, cmp.Or(releaseID, p.canaryRelease(s, id, saltenv)))
	if err != nil {
		return nil, nil, nil, err
	}
	return m, r, &Plan{Release: r.ID, Promoted: s.Promoted, Changed: m.Replaced}, nil
}

func (p *Pipeline) compile(ctx context.Context, into *Plan, r *releases.Release, minion compiler.Minion, options compiler.Options) error {
	var b *compiler.Build
	err := p.Judge.WithCompileTurn(ctx, func() (err error) {
		b, err = p.Judge.Compiler.Build(ctx, p.releases.ForCompiler(r), []compiler.Minion{minion}, options, nil)
		return err
	})
	if err != nil {
		return err
	}
	p.Metrics.plans.compiled.Inc()
	into.encoded, into.Matched = b.Plan(minion.ID), b.Matched(minion.ID)
	into.ETag, into.transient = plancache.ETag(into.encoded), b.IsTransient(minion.ID)
	return nil
}
