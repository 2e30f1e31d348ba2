package main

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory, but the collector counts it. A
// small compile then ends without a collection, and a large one has fewer.
var ballast []byte //nolint:unused // being reachable is its use

// tuneCollector lets the heap grow by percent between collections, unless the environment has a say.
func tuneCollector(percent int) {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 80<<20)
		debug.SetGCPercent(percent)
	}
}

// A command is after speed. A server keeps every plan, and is after a small heap too.
const commandGrowth, serverGrowth = 100, 50
