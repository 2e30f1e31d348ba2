package pipeline

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// absorb brings memory into line with records that other replicas have changed. A release's files come before any pointer to it.
func (p *Pipeline) absorb(keys []string) error {
	byPrefix := map[string][]string{}
	for _, key := range keys {
		kind, name, _ := strings.Cut(key, "/")
		byPrefix[kind+"/"] = append(byPrefix[kind+"/"], name)
	}
	if err := p.stock(byPrefix[records.SnapshotPrefix]); err != nil {
		return err
	}
	for _, id := range byPrefix[records.ReleasePrefix] {
		p.releases.Forget(id)
	}
	if slices.Contains(keys, holderKey) {
		var told holderReport
		if text, err := p.durable.Get(holderKey); err == nil && json.Unmarshal(text, &told) == nil {
			p.replica.reported.Store(&told)
		}
	}
	defer p.reported.Raise()
	return errors.Join(
		p.Auth.Absorb(byPrefix[records.TokenPrefix]), p.inventory.Absorb(byPrefix[records.MinionPrefix], byPrefix[records.ActivityPrefix]),
		p.absorbEnvs(byPrefix[records.EnvPrefix]), p.Reviews.Absorb(byPrefix[records.ReviewPrefix], byPrefix[records.PostPrefix]),
	)
}

func replace[T any](in, changed map[string]*T) {
	for name, v := range changed {
		if in[name] = v; v == nil {
			delete(in, name)
		}
	}
}

// stock fetches snapshots' files now, so that the replica can serve them once it is cut off.
func (p *Pipeline) stock(ids []string) error {
	p.replica.stocking.Lock()
	defer p.replica.stocking.Unlock()
	blobs, swept, err := p.releases.BlobsOf(ids)
	if p.replica.hasGarbage = p.replica.hasGarbage || swept; err != nil {
		return err
	}
	return p.replica.Stock(slices.Collect(maps.Keys(blobs)))
}

// sweepCopy deletes the files of snapshots that the holder of the lease has swept.
func (p *Pipeline) sweepCopy() error {
	// As for the holder's sweep, a backup puts it off.
	if !p.Judge.Sweeping.TryLock() {
		return nil
	}
	defer p.Judge.Sweeping.Unlock()
	in := p.releases.Intake()
	defer in.End()
	p.replica.stocking.Lock()
	defer p.replica.stocking.Unlock()
	if !p.replica.hasGarbage {
		return nil
	}
	blobs, err := in.StoredBlobs()
	if err != nil {
		return err
	}
	defer p.durable.Reclaim()
	p.replica.hasGarbage = false
	return p.replica.Durable.SweepBlobs(blobs)
}

func (p *Pipeline) absorbEnvs(names []string) error {
	if names == nil {
		return nil
	}
	defer p.Judge.Wake()
	return p.saltenvs.Publish(func(e *saltenvs.Edit) error {
		changed, err := records.Reread[records.Env](p.durable, records.EnvPrefix, names)
		replace(e.Envs, changed)
		for name, now := range changed {
			if now == nil {
				delete(e.Heads, name)
			} else if head := e.Heads[name]; head.BuildOrNil() != nil && head.Release.ID == now.Served {
				e.Served[name] = head
			}
		}
		return err
	})
}
