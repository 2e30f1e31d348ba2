// Package collector tunes the garbage collector, unless GOGC or GOMEMLIMIT is set.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// The percentages by which the heap may grow between collections. A command is after speed.
// A server keeps every plan, and is after a small heap too.
const (
	Command = 100
	Server  = 40
)

const (
	usualGrowth = 100
	// The heap grows as if it held this much more, which spares a large compile many collections.
	extraBytes = 80 << 20
	// The first collection comes at this size for each hundred percent.
	firstHeapBytes = 4 << 20
)

var state struct {
	sync.Mutex
	inCharge bool
	growth   int
	// liveBytes is what the last collection left, or 0.
	liveBytes int
}

// The libraries' own set-up would start a collection. Go sets up packages in the order of their paths where it can, so this comes first.
func init() {
	if state.inCharge = os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""; state.inCharge {
		debug.SetGCPercent(4 * usualGrowth)
		awaitCollection()
	}
}

func awaitCollection() {
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		state.Lock()
		defer state.Unlock()
		state.liveBytes = int(live[0].Value.Uint64())
		apply()
		awaitCollection()
	}, struct{}{})
}

// Tune sets the growth for a process that compiles. A small compile ends without any collection.
func Tune(growth int) {
	state.Lock()
	defer state.Unlock()
	if state.growth = growth; state.inCharge {
		apply()
	}
}

func apply() {
	percent := usualGrowth
	if state.growth > 0 {
		percent = state.growth + state.growth*(extraBytes>>10)/(max(state.liveBytes, firstHeapBytes)>>10)
	}
	debug.SetGCPercent(percent)
}
