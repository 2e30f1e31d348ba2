package pipeline

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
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
		p.releases.Delete(id)
	}
	if slices.Contains(keys, holderKey) {
		var told holderReport
		if text, err := p.durable.Get(holderKey); err == nil && json.Unmarshal(text, &told) == nil {
			p.replica.reported.Store(&told)
		}
	}
	return errors.Join(
		p.Auth.Absorb(byPrefix[records.TokenPrefix]), p.inventory.Absorb(byPrefix[records.MinionPrefix], byPrefix[records.ActivityPrefix]),
		p.absorbEnvs(byPrefix[records.EnvPrefix]), p.absorbReviews(byPrefix[records.ReviewPrefix], byPrefix[records.PostPrefix]),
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
	m := marks{snapshots: map[string]bool{}, blobs: map[string]bool{}}
	for _, id := range ids {
		if err := p.markSnapshot(&m, id, true); errors.Is(err, store.ErrNotFound) {
			p.replica.hasGarbage = true
		} else if err != nil {
			return err
		}
	}
	delete(m.blobs, "")
	return p.replica.Stock(slices.Collect(maps.Keys(m.blobs)))
}

// sweepCopy deletes the files of snapshots that the holder of the lease has swept.
func (p *Pipeline) sweepCopy() error {
	// As for the holder's sweep, a backup puts it off. Nothing is being stored while sources.mu is held.
	if !p.sweeping.TryLock() {
		return nil
	}
	defer p.sweeping.Unlock()
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	p.replica.stocking.Lock()
	defer p.replica.stocking.Unlock()
	if !p.replica.hasGarbage {
		return nil
	}
	p.forgetUnlisted()
	m := marks{snapshots: map[string]bool{}, blobs: map[string]bool{}}
	keys, err := p.durable.Keys(records.SnapshotPrefix)
	for i := 0; err == nil && i < len(keys); i++ {
		if err = p.markSnapshot(&m, keys[i][len(records.SnapshotPrefix):], true); errors.Is(err, store.ErrNotFound) {
			err = nil
		}
	}
	if err != nil {
		return err
	}
	defer p.durable.Reclaim()
	p.replica.hasGarbage = false
	return p.replica.Durable.SweepBlobs(m.blobs)
}

func (p *Pipeline) absorbEnvs(names []string) error {
	if names == nil {
		return nil
	}
	defer p.idle.wake.raise()
	defer p.active.wake.raise()
	return p.attempt(nil, func(e *edit) error {
		changed, err := records.Reread[records.Env](p.durable, records.EnvPrefix, names)
		replace(e.envs, changed)
		for name, now := range changed {
			if now == nil {
				delete(e.heads, name)
			} else if head := e.heads[name]; head.buildOrNil() != nil && head.release.id == now.Served {
				e.served[name] = head
			}
		}
		return err
	})
}

func (p *Pipeline) absorbReviews(keys, posts []string) error {
	if keys == nil && posts == nil {
		return nil
	}
	r := &p.reviews
	r.mu.Lock()
	defer r.mu.Unlock()
	reviews, err := records.Reread[review](p.durable, records.ReviewPrefix, keys)
	postErr := r.outbox.Absorb(posts)
	replace(r.byKey, reviews)
	// The holder hears of its own writes only if it took them for lost.
	r.wakePulls.raise()
	r.wakePush.raise()
	for _, l := range r.links {
		l.wakePoster.raise()
	}
	return errors.Join(err, postErr)
}
