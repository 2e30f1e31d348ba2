package requisite

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/highstate"
)

// outcome is what has become of a vertex's chunk in a run of Salt 3008.
type outcome struct {
	// hadTrial says that the dry run has a result, and trialOver that the next call is the real one.
	hadTrial, trialOver, hasResult bool
	calls                          int
}

// Salt gives up on a chunk that it has called this often within itself.
const maxCalls = 20

// runSorted returns the chunks in the order of their results, in a run in which nothing changes or fails.
// That is the sorted order, but for a prereq's target: it gets its result early if its dry run is skipped.
func runSorted(sorted []*vertex) []*highstate.Chunk {
	order := make([]*highstate.Chunk, 0, len(sorted))
	for _, v := range sorted {
		if !v.real.hasResult {
			order = v.real.call(order)
		}
	}
	return order
}

func (v *vertex) call(order []*highstate.Chunk) []*highstate.Chunk {
	onTrial, needs := v.trial != nil && !v.trialOver, v.in
	if onTrial {
		needs = v.trial.in
	}
	waits := slices.ContainsFunc(needs, arc.isUnmet) && v.calls < maxCalls
	if waits {
		v.calls++
		for _, a := range needs {
			if !a.other.real.hasResult {
				order = a.other.real.call(order)
			}
		}
	}
	switch {
	case waits && !onTrial:
		return v.call(order)
	case waits:
		v.hadTrial, v.trialOver = true, slices.ContainsFunc(needs, arc.isUnmet) || !slices.ContainsFunc(needs, arc.isPrereq)
	case onTrial && !slices.ContainsFunc(needs, arc.skips):
		v.hadTrial, v.trialOver = true, true
	case !v.hasResult:
		v.hadTrial, v.hasResult, order = v.hadTrial || onTrial, true, append(order, v.Chunk)
	}
	return order
}

func (a arc) isPrereq() bool { return a.weight == weights[prereq] }

func (a arc) isUnmet() bool {
	if a.isPrereq() {
		return !a.other.real.hadTrial
	}
	return !a.other.real.hasResult
}

// skips reports whether a requisite keeps its state from running when nothing changes or fails.
func (a arc) skips() bool {
	return !slices.Contains([]int{weights[require], weights[requireAny], weights[watch], weights[watchAny]}, a.weight)
}
