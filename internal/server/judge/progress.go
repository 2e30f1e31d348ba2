package judge

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// Progress is how far a running build has come.
type Progress struct {
	Saltenv     string
	Preview     bool
	Done, Total int
	Started     time.Time
}

// progress is Progress while it changes.
type progress struct {
	Progress
	done, total atomic.Int64
}

// watch shows in the status what update is told, until stop is called.
func (j *Judge) watch(r *releases.Release, isPreview bool) (update func(done, total int), stop func()) {
	own := &progress{Progress: Progress{Saltenv: r.Saltenv, Preview: isPreview, Started: time.Now().UTC()}}
	j.building.Store(own, nil)
	update = func(done, total int) {
		own.total.Store(int64(total))
		own.done.Store(int64(done))
	}
	return update, func() { j.building.Delete(own) }
}

func (j *Judge) buildWatched(ctx context.Context, r *releases.Release, minions []compiler.Minion, o compiler.Options, earlier compiler.Earlier) (*compiler.Build, error) {
	update, stop := j.watch(r, o.KeepTexts)
	defer stop()
	o.Progress = update
	return j.Compiler.BuildFrom(ctx, j.Releases.ForCompiler(r), minions, o, earlier)
}

// RunningBuilds lists them, oldest first.
func (j *Judge) RunningBuilds() (all []Progress) {
	for key := range j.building.Range {
		own := key.(*progress)
		shown := own.Progress
		shown.Done, shown.Total = int(own.done.Load()), int(own.total.Load())
		all = append(all, shown)
	}
	slices.SortFunc(all, func(a, b Progress) int { return a.Started.Compare(b.Started) })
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
		Errors: head.Errors, Seconds: head.Took.Round(100 * time.Microsecond).Seconds(), Emptied: len(head.Emptied),
	}}, e.Builds[:min(len(e.Builds), maxBuilds-1)])
}
