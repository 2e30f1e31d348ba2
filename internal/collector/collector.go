// Package collector tunes the garbage collector, unless GOGC or GOMEMLIMIT is set.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// The percentages by which the heap may grow between collections. A command is after speed.
// A server keeps every plan, and is after a small heap too.
const Command, Server = 100, 50

const (
	usualGrowth  = 100
	ballastBytes = 80 << 20
	// The first collection comes at this size for each hundred percent.
	firstHeapBytes = 4 << 20
)

var state struct {
	sync.Mutex
	growth             int
	inCharge, hasBegun bool
	// ballast is never touched, so it takes no memory, but it counts, and so spares a large compile many collections.
	ballast []byte
}

// The libraries' own set-up would start a collection. Go sets up packages in the order of their paths where it can, so this comes first.
func init() {
	if state.inCharge = os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == ""; !state.inCharge {
		return
	}
	debug.SetGCPercent(4 * usualGrowth)
	runtime.AddCleanup(new([32]byte), func(struct{}) {
		state.Lock()
		defer state.Unlock()
		state.hasBegun = true
		apply()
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
	switch {
	case state.growth == 0:
		debug.SetGCPercent(usualGrowth)
	case !state.hasBegun:
		// Making the ballast would itself start a collection.
		debug.SetGCPercent(100 * ballastBytes / firstHeapBytes)
	default:
		state.ballast = make([]byte, ballastBytes)
		debug.SetGCPercent(state.growth)
	}
}
