package pipeline

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/pyworker"
)

// python is the site's workers, and what they may run.
type python struct {
	// pool is nil without the python setting.
	pool *pyworker.Pool

	mu sync.Mutex
	// hashes holds those of the files of the snapshots.
	snapshots []string
	hashes    map[string]bool
}

func (p *Pipeline) openPython(ctx context.Context) (err error) {
	if p.config.Python == "" {
		return nil
	}
	if p.python.pool, err = pyworker.Open(ctx, p.config.Python); err != nil {
		return err
	}
	if p.python.pool.Isolation == "" {
		p.log.Warn(pyworker.NoIsolation + "; only the code of saltenvs with minions is run")
	} else {
		p.log.Info("the tree's Python is isolated", "by", p.python.pool.Isolation)
	}
	return nil
}

// withPython lets a build run the code that the minions have, and other code only if that is asked for and safe.
func (p *Pipeline) withPython(o compiler.Options) compiler.Options {
	if p.python.pool == nil {
		return o
	}
	if o.Python = p.python.pool; !p.config.PythonInPullRequests || p.python.pool.Isolation == "" {
		hashes := sync.OnceValue(p.trustedHashes)
		o.Trusted = func(sha [sha256.Size]byte) bool { return hashes()[hex.EncodeToString(sha[:])] }
	}
	return o
}

// trustedHashes holds those of the files that the saltenvs with minions are compiled from. What cannot be read is not trusted.
func (p *Pipeline) trustedHashes() map[string]bool {
	var ids []string
	inventory := p.inventory.Roll()
	for name, e := range p.saltenvs.Now().Envs {
		for _, id := range []string{e.Head, e.Served} {
			if id == "" || !inventory.IsActive(name) {
				continue
			}
			if r, err := p.releases.Release(id); err == nil {
				ids = append(ids, r.CompiledFrom(e)...)
			}
		}
	}
	slices.Sort(ids)
	p.python.mu.Lock()
	defer p.python.mu.Unlock()
	if ids = slices.Compact(ids); !slices.Equal(ids, p.python.snapshots) {
		p.python.snapshots, p.python.hashes = ids, map[string]bool{}
		for _, id := range ids {
			s, err := p.releases.Snapshot(id)
			for i := 0; err == nil && i < len(s.Files); i++ {
				p.python.hashes[s.Files[i].SHA256] = true
			}
		}
	}
	return p.python.hashes
}
