package pipeline

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// absorb brings memory into line with records that other replicas have changed. A release's files come before any pointer to it.
func (p *Pipeline) absorb(keys []string) error {
	byPrefix := map[string][]string{}
	for _, key := range keys {
		kind, name, _ := strings.Cut(key, "/")
		byPrefix[kind+"/"] = append(byPrefix[kind+"/"], name)
	}
	if err := p.stock(byPrefix[snapshotPrefix]); err != nil {
		return err
	}
	for _, id := range byPrefix[releasePrefix] {
		p.releases.Delete(id)
	}
	if slices.Contains(keys, holderKey) {
		var told holderReport
		if text, err := p.durable.Get(holderKey); err == nil && json.Unmarshal(text, &told) == nil {
			p.replica.reported.Store(&told)
		}
	}
	return errors.Join(
		p.absorbTokens(byPrefix[tokenPrefix]), p.absorbMinions(byPrefix[minionPrefix], byPrefix[activityPrefix]),
		p.absorbEnvs(byPrefix[envPrefix]), p.absorbReviews(byPrefix[reviewPrefix], byPrefix[postPrefix]),
	)
}

// reread decodes records as they are now. A deleted one is nil. The caller holds the lock under which they are changed.
func reread[T any](p *Pipeline, prefix string, names []string) (map[string]*T, error) {
	records := make(map[string]*T, len(names))
	for _, name := range names {
		text, err := p.durable.Get(prefix + name)
		if records[name] = nil; errors.Is(err, store.ErrNotFound) {
			continue
		}
		if records[name] = new(T); err == nil {
			err = json.Unmarshal(text, records[name])
		}
		if err != nil {
			return nil, fmt.Errorf("reading the record %q: %w", prefix+name, err)
		}
	}
	return records, nil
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
	keys, err := p.durable.Keys(snapshotPrefix)
	for i := 0; err == nil && i < len(keys); i++ {
		if err = p.markSnapshot(&m, keys[i][len(snapshotPrefix):], true); errors.Is(err, store.ErrNotFound) {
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
		changed, err := reread[env](p, envPrefix, names)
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

func (p *Pipeline) absorbMinions(ids, active []string) error {
	if ids == nil && active == nil {
		return nil
	}
	p.inventory.writing.Lock()
	defer p.inventory.writing.Unlock()
	records, err := reread[minion](p, minionPrefix, ids)
	heard, activityErr := reread[activity](p, activityPrefix, active)
	var changed []*minion
	var removed []string
	for id, m := range records {
		if old, _ := p.inventory.get(id); m == nil {
			removed = append(removed, id)
		} else if old == nil || old.minionData != m.minionData {
			changed, err = append(changed, m), errors.Join(err, m.prepare())
		}
	}
	if err = errors.Join(err, activityErr); err != nil {
		return err
	}
	p.publishMinions(changed, removed, len(changed)+len(removed) > 0)
	p.inventory.mu.Lock()
	defer p.inventory.mu.Unlock()
	for id, a := range heard {
		if delete(p.inventory.activity, id); a != nil {
			p.inventory.activity[id] = *a
		}
	}
	return nil
}

func (p *Pipeline) absorbTokens(sums []string) error {
	if sums == nil {
		return nil
	}
	p.tokens.writing.Lock()
	defer p.tokens.writing.Unlock()
	records, err := reread[api.Token](p, tokenPrefix, sums)
	changed := map[digest]*api.Token{}
	for name, token := range records {
		if sum, _ := hex.DecodeString(name); len(sum) == len(digest{}) {
			changed[digest(sum)] = token
		}
	}
	p.tokens.publish(changed)
	return err
}

func (p *Pipeline) absorbReviews(keys, posts []string) error {
	if keys == nil && posts == nil {
		return nil
	}
	r := &p.reviews
	r.mu.Lock()
	defer r.mu.Unlock()
	reviews, err := reread[review](p, reviewPrefix, keys)
	outbox, postErr := reread[post](p, postPrefix, posts)
	replace(r.byKey, reviews)
	replace(r.outbox, outbox)
	// The holder hears of its own writes only if it took them for lost.
	r.wakePulls.raise()
	r.wakePush.raise()
	for _, l := range r.links {
		l.wakePoster.raise()
	}
	return errors.Join(err, postErr)
}
