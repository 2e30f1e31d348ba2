package judge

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

func (j *Judge) openPython(ctx context.Context) (err error) {
	if j.python.pool, err = pyworker.Open(ctx, j.Config.Python); err != nil {
		return err
	}
	if j.Program += j.python.pool.Identity(); j.python.pool.Isolation == "" {
		j.Log.Warn(pyworker.NoIsolation + "; only the code of saltenvs with minions is run")
	} else {
		j.Log.Info("the tree's Python is isolated", "by", j.python.pool.Isolation)
	}
	return nil
}

// withPython lets a build run the code that the minions have, and other code only if that is asked for and safe.
func (j *Judge) withPython(o compiler.Options) compiler.Options {
	if j.python.pool == nil {
		return o
	}
	if o.Python = j.python.pool; !j.Config.PythonInPullRequests || j.python.pool.Isolation == "" {
		hashes := sync.OnceValue(j.trustedHashes)
		o.Trusted = func(sha [sha256.Size]byte) bool { return hashes()[hex.EncodeToString(sha[:])] }
	}
	return o
}

// trustedHashes holds those of the files that the saltenvs with minions are compiled from. What cannot be read is not trusted.
func (j *Judge) trustedHashes() map[string]bool {
	var ids []string
	inventory := j.Fleet.Roll()
	for name, e := range j.Saltenvs.Now().Envs {
		for _, id := range []string{e.Head, e.Served} {
			if id == "" || !inventory.IsActive(name) {
				continue
			}
			if r, err := j.Releases.Release(id); err == nil {
				ids = append(ids, r.CompiledFrom(e)...)
			}
		}
	}
	slices.Sort(ids)
	j.python.mu.Lock()
	defer j.python.mu.Unlock()
	if ids = slices.Compact(ids); !slices.Equal(ids, j.python.snapshots) {
		j.python.snapshots, j.python.hashes = ids, map[string]bool{}
		for _, id := range ids {
			s, err := j.Releases.Snapshot(id)
			for i := 0; err == nil && i < len(s.Files); i++ {
				j.python.hashes[s.Files[i].SHA256] = true
			}
		}
	}
	return j.python.hashes
}
