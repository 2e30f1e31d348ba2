package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory, but the collector counts it. A large compile then has fewer collections.
var ballast []byte //nolint:unused // being reachable is its use

const ballastBytes = 80 << 20

// tuneCollector lets the heap grow by percent between collections, unless the environment has a say.
func tuneCollector(percent int) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// Making the ballast would start a collection, so it waits for the first. A small compile ends without one,
	// since that comes at 4 MiB for each hundred percent.
	debug.SetGCPercent(100 * ballastBytes / (4 << 20))
	runtime.AddCleanup(new([32]byte), func(percent int) {
		ballast = make([]byte, ballastBytes)
		debug.SetGCPercent(percent)
	}, percent)
}

// A command is after speed. A server keeps every plan, and is after a small heap too.
const commandGrowth, serverGrowth = 100, 50
