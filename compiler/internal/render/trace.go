package render

import (
	"github.com/saltern/saltern/compiler/internal/memo"
)

// Traced is one render with what it looked up in grains and pillar.
type Traced struct {
	Request
	Reads []TracedRead
}

// TracedRead is a path into grains or pillar, or * for all of either.
type TracedRead struct{ From, Path string }

const maxTracedReads = 500

// trace notes a render's reads until stop is called.
func (s *Session) trace(req Request) (stop func()) {
	traced, seen := &Traced{Request: req}, map[TracedRead]bool{}
	s.door.RefreshViews()
	s.door.OnRead = func(view memo.View, path string) {
		if read := (TracedRead{view.String(), path}); (read.From == "grains" || read.From == "pillar") && !seen[read] && len(seen) < maxTracedReads {
			seen[read], traced.Reads = true, append(traced.Reads, read)
		}
	}
	return func() {
		s.door.OnRead = nil
		s.OnRender(traced)
	}
}
