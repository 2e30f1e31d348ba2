package jinja

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Runaways remembers where renders have run past a limit, so that a loop without end is not run to
// its limit again for every minion. The zero Runaways is ready, and safe for concurrent use.
//
// A render is stopped early if it has become costly, is in code where two others
// ran away, and is in loops at least as long as theirs. That is a guess, so its error is Interrupted.
type Runaways struct {
	exist  atomic.Bool
	mu     sync.RWMutex
	places map[place]runaway
}

// place is a position that is the same in all copies of a text.
type place struct {
	text   uint64
	offset int32
}

type runaway struct {
	count int
	// turns is the least that the loops in progress had set out to do.
	turns   float64
	failure *Error
}

const (
	// A render is costly from this fraction of a limit on.
	costlyShare = 100
	// Loops with more turns than the step limit can only end by break, so they count as costly much sooner.
	hopelessSteps = 10_000
	// One runaway may come of one minion's odd data, and says little about the others.
	minRunaways = 2
	// A runaway is looked for at the places of this many of its last checks.
	maxSamples = 256
)

// progress is what a render keeps for Runaways.
type progress struct {
	// turns is the product of the lengths of the loops in progress.
	turns   float64
	samples []sample
	sampled int
	// stopped is the failure of the runaway that this render was taken for.
	stopped *Error
}

type sample struct {
	place
	turns float64
}

// isSlow reports whether the render has had its share of the time limit.
func (r *Render) isSlow(now time.Time) bool { return r.deadline.Sub(now) < MaxTime-MaxTime/costlyShare }

// checkRunaway notes where a costly render is, and stops it if others have run away there.
func (r *Render) checkRunaway() {
	if r.Runaways == nil || r.file == nil {
		return
	}
	// Loops that add up to more than the step limit are all as bad.
	here := sample{place{r.file.Sum(), r.at}, min(r.turns, MaxSteps)}
	if len(r.samples) < maxSamples {
		r.samples = append(r.samples, here)
	}
	r.samples[r.sampled%maxSamples] = here
	if r.sampled++; !r.Runaways.exist.Load() {
		return
	}
	r.Runaways.mu.RLock()
	known := r.Runaways.places[here.place]
	r.Runaways.mu.RUnlock()
	if known.count >= minRunaways && here.turns >= known.turns {
		r.stopped = known.failure
		panic(value.Errorf(Interrupted, "%s", known.failure.Err.Message).WithHint(known.failure.Err.Hint))
	}
}

// noteRunaway remembers a failure at a limit. A render that was stopped early fails at
// the same place as the first, so that they make one diagnostic.
func (r *Render) noteRunaway(failure *Error) {
	if r.stopped != nil {
		failure.At = r.stopped.At
		return
	}
	// Other limits, such as that on nesting, say nothing about the loop that ran last.
	isSpent := r.steps > MaxSteps || r.memory > MaxMemory || r.outputSize() > MaxOutput/2
	if kind := failure.Err.Kind; len(r.samples) == 0 || (kind != Interrupted && (kind != value.LimitError || !isSpent)) {
		return
	}
	all := r.Runaways
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.places == nil {
		all.places = map[place]runaway{}
	}
	for i, s := range r.samples {
		known := all.places[s.place]
		if known.count == 0 {
			known = runaway{turns: s.turns, failure: failure}
		}
		if !slices.ContainsFunc(r.samples[:i], func(earlier sample) bool { return earlier.place == s.place }) {
			known.count++
		}
		known.turns = min(known.turns, s.turns)
		all.places[s.place] = known
	}
	all.exist.Store(true)
}

// lengthOf is the number of turns that a loop sets out to do, or 1 if that cannot be told.
func lengthOf(items Value) float64 {
	switch items := items.(type) {
	case *value.List:
		return float64(len(items.Items))
	case *value.Range:
		return float64(items.Len())
	case string:
		return float64(len(items))
	}
	return 1
}
