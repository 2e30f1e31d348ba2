package main

import "os"

// ballast is never touched, so it takes no memory, but the collector counts it. A
// small compile then ends without a collection, and a large one has fewer.
var ballast []byte //nolint:unused // being reachable is its use

func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 96<<20)
	}
}
