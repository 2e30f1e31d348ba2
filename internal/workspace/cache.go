package workspace

import (
	"context"
	"fmt"
	"io"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/diskcache"
	"github.com/saltern/saltern/internal/version"
)

// slot is where one command, on one tree, keeps its last build. Any build would do there, since each result carries its own proof.
type slot struct {
	// cache is nil if nothing is kept.
	cache   *diskcache.Cache
	name    string
	program string
}

func (w *Workspace) slot(command string) slot {
	r := w.request
	if !r.Cache {
		return slot{}
	}
	s := slot{cache: diskcache.Open(), program: version.Compiler()}
	s.name = fmt.Sprintf("%s %q %q %q %q %t", command, w.Config.Dir, w.Config.Path, r.Saltenv, r.Inventory, w.python != nil)
	if w.python != nil {
		s.program += w.python.Identity()
	}
	return s
}

func (s slot) load() (earlier compiler.Earlier) {
	if saved := s.cache.Read(s.name); saved != nil {
		earlier.Saved = [][]byte{saved}
	}
	return earlier
}

func (w *Workspace) save(s slot, b *compiler.Build) {
	if b.CountSince(compiler.Restored) > 0 && (w.python == nil || !w.python.HasStoppedAJob()) {
		s.cache.Write(s.name, func(to io.Writer) error { return b.Save(to, 0) })
	}
}

// Build compiles what Read has read. With Request.Cache, it goes on from the last build of the same command.
func (w *Workspace) Build(ctx context.Context, command string) (*compiler.Build, error) {
	return w.BuildWith(ctx, command, new(compiler.Compiler), w.Release)
}

// BuildWith is Build with a compiler that outlives it, and for any release of the same sources.
func (w *Workspace) BuildWith(ctx context.Context, command string, c *compiler.Compiler, release *compiler.Release) (*compiler.Build, error) {
	s, options := w.slot(command), w.Options
	options.Program = s.program
	b, err := c.BuildFrom(ctx, release, w.Minions, options, s.load())
	if err == nil {
		w.save(s, b)
	}
	return b, err
}
