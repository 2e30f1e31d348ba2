package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/plancache"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/version"
)

func (p *Pipeline) cacheKey(r *releases.Release, m compiler.Minion) string {
	keyID := ""
	if p.Judge.Keys != nil {
		keyID = p.Judge.Keys.ID
	}
	return plancache.Key(version.Compiler(), keyID, fmt.Sprint(p.config.Severities, p.config.Site, p.config.Python), r.ID, m.ID, m.Grains, m.Pillar, m.PillarFills, m.Saltenv, m.Pillarenv)
}

// Plans are written once pushes have paused for this long. They serve only a restart.
const settle = 2 * time.Second

// newPlanWriter returns the step that copies builds and served plans to the cache.
func (p *Pipeline) newPlanWriter() func(context.Context) {
	var batch plancache.Batch
	saved, epoch := map[string]*builds.Built{}, p.cache.Epoch()
	return func(ctx context.Context) {
		select {
		case <-time.After(settle):
		case <-ctx.Done():
			return
		}
		p.Judge.SaveBuilds()
		served := p.saltenvs.Now().Served
		if now := p.cache.Epoch(); now != epoch || batch.Parts() > 1<<20 {
			batch, epoch = plancache.Batch{}, now
		}
		maps.DeleteFunc(saved, func(name string, _ *builds.Built) bool { return served[name] == nil })
		for name, b := range served {
			if p.config.CacheBytes == 0 || !p.Judge.ChecksAreServed() || saved[name] == b {
				continue
			}
			if err := p.savePlans(ctx, &batch, b, saved[name]); err != nil {
				p.log.Debug("plans are not cached", "cause", err)
				batch = plancache.Batch{}
				delete(saved, name)
				continue
			}
			saved[name] = b
			p.log.Debug("cached the plans", "saltenv", name, "release", b.Release.ID)
		}
	}
}

func (p *Pipeline) savePlans(ctx context.Context, batch *plancache.Batch, b, earlier *builds.Built) error {
	flush := func() error { return cmp.Or(ctx.Err(), batch.Flush(p.cache)) }
	for minion := range b.Build.Minions() {
		if minion.Facts != "" || b.Build.IsTransient(minion.ID) || (earlier != nil && earlier.Release == b.Release && earlier.Build.Holds(minion)) {
			continue
		}
		encoded := b.Build.Plan(minion.ID)
		if batch.Add(p.cacheKey(b.Release, minion), encoded); batch.Pending() < 1000 {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}
