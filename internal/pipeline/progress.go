package pipeline

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// progress is how far a running build has come.
type progress struct {
	api.Progress
	done, total atomic.Int64
}

// buildWatched builds, and shows that in the status meanwhile.
func (p *Pipeline) buildWatched(ctx context.Context, r *releases.Release, minions []compiler.Minion, o compiler.Options, previous *compiler.Build) (*compiler.Build, error) {
	own := &progress{Progress: api.Progress{Saltenv: r.Saltenv, Preview: o.KeepTexts, Started: time.Now().UTC()}}
	p.building.Store(own, nil)
	defer p.building.Delete(own)
	o.Progress = func(_, total int) {
		own.total.Store(int64(total))
		own.done.Add(1)
	}
	return p.compiler.Build(ctx, p.releases.ForCompiler(r), minions, o, previous)
}

func (p *Pipeline) runningBuilds() (all []api.Progress) {
	for key := range p.building.Range {
		own := key.(*progress)
		shown := own.Progress
		shown.Done, shown.Total = int(own.done.Load()), int(own.total.Load())
		all = append(all, shown)
	}
	slices.SortFunc(all, func(a, b api.Progress) int { return a.Started.Compare(b.Started) })
	return all
}

// maxBuilds is how many verdicts of a saltenv are remembered.
const maxBuilds = 40

func noteBuild(e *records.Env, head *builds.Built, held bool) {
	if head == nil || (len(e.Builds) > 0 && e.Builds[0].Release == head.Release.ID && e.Builds[0].Held == held) {
		return
	}
	e.Builds = slices.Concat([]records.Build{{
		Release: head.Release.ID, Commit: head.Release.Commit, At: time.Now().UTC(), Held: held,
		Errors: head.Errors, Seconds: head.Took.Round(100 * time.Microsecond).Seconds(),
	}}, e.Builds[:min(len(e.Builds), maxBuilds-1)])
}

// Builds lists the latest verdicts on a saltenv's heads, newest first.
func (p *Pipeline) Builds(saltenv string) []api.Build {
	if e := p.saltenvs.Now().Envs[cmp.Or(saltenv, p.usual)]; e != nil && e.Builds != nil {
		return convert(e.Builds, func(b records.Build) api.Build { return api.Build(b) })
	}
	return []api.Build{}
}
