package pipeline

import (
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/internal/server/records"
)

// Backup writes the durable store, encrypted with the secret key.
func (p *Pipeline) Backup(by string, to io.Writer) error {
	p.sweeping.RLock()
	defer p.sweeping.RUnlock()
	// A full disk is a good moment for a backup, so this entry may fail.
	_ = p.journal.Commit(records.Unguarded, nil, records.Event{By: by, Action: "backup", Subject: "store"})
	return p.durable.Backup(to)
}

// sweep bounds the store: it trims history and the audit trail, and deletes what nothing reaches any more.
func (p *Pipeline) sweep() error {
	if !p.leads() {
		return p.sweepCopy()
	}
	// A slow backup or a long preview puts the sweep off, instead of queueing others behind it.
	if !p.sweeping.TryLock() {
		return nil
	}
	defer p.sweeping.Unlock()
	if err := p.update(p.trimHistory); err != nil {
		return err
	}
	if err := errors.Join(p.Auth.Sweep(), p.journal.Trim()); err != nil {
		return err
	}
	// Reading the snapshots is slow, so it is done once before pushes are kept waiting.
	m := marks{snapshots: map[string]bool{}, blobs: map[string]bool{}}
	if unreached, err := p.mark(&m, false); err != nil || unreached == nil {
		return err
	}
	if _, err := p.mark(&m, true); err != nil {
		return err
	}
	defer p.durable.Reclaim()
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	p.forgetUnlisted()
	// After a failed move of the heads, no release holds the catalog's snapshots yet.
	for i := 0; p.sources.fresh() != nil && i < len(p.sources.catalog.Saltenvs); i++ {
		if err := p.markSnapshot(&m, p.sources.catalog.snapshots[p.sources.catalog.Saltenvs[i]], true); err != nil {
			return err
		}
	}
	unreached, err := p.mark(&m, true)
	if err != nil {
		return err
	}
	for id := range p.releases.Range {
		if !m.releases[id.(string)] {
			p.releases.Delete(id)
		}
	}
	p.catalogs.Clear()
	maps.DeleteFunc(p.sources.stored, func(id string, _ bool) bool { return !m.snapshots[id] })
	maps.DeleteFunc(p.sources.blobs, func(_ string, b blob) bool { return !m.blobs[b.sum] })
	// Records go before the blobs that they name, so a crash in between leaves nothing dangling.
	if err := p.journal.CommitAsHolder(records.Unguarded, records.Deletions(unreached)); err != nil {
		return err
	}
	return p.durable.SweepBlobs(m.blobs)
}

// trimHistory keeps a replaced release while it is among the last few, or was replaced only lately.
func (p *Pipeline) trimHistory(e *edit) error {
	isOld := func(at time.Time) bool { return time.Since(at) > p.config.KeepFor }
	for name, own := range e.envs {
		if own.Head+own.Served == "" && isOld(own.Removed) {
			e.env(name)
			delete(e.envs, name)
			delete(e.heads, name)
			continue
		}
		for i := p.config.KeepReleases + 1; i < len(own.History); i++ {
			if isOld(own.History[i-1].At) {
				e.env(name).History = own.History[:i]
				break
			}
		}
	}
	return nil
}

// marks is what must stay.
type marks struct{ releases, snapshots, blobs map[string]bool }

// mark finds what the pointers reach, and returns the keys of the releases and snapshots that they do not.
func (p *Pipeline) mark(m *marks, withBlobs bool) (unreached []string, err error) {
	// A judge may be about to serve a head that has moved on. Once it rests, the state shows that.
	held := slices.Concat(p.active.held(), p.idle.held())
	s := p.state.Load()
	m.releases = map[string]bool{}
	for _, e := range s.envs {
		m.releases[e.Head], m.releases[e.Served] = true, true
		for _, entry := range e.History {
			m.releases[entry.Release] = true
		}
	}
	for _, id := range held {
		m.releases[id] = true
	}
	delete(m.releases, "")
	reached := map[string]bool{}
	for id := range m.releases {
		r, err := p.release(id)
		if err != nil {
			return nil, err
		}
		snapshots := r.pillarSnapshots()
		if r.Catalog == "" || !reached[records.CatalogPrefix+r.Catalog] {
			snapshots = slices.AppendSeq(snapshots, maps.Values(r.States))
		}
		reached[records.ReleasePrefix+id], reached[records.CatalogPrefix+r.Catalog] = true, true
		for _, id := range snapshots {
			reached[records.SnapshotPrefix+id] = true
			if err := p.markSnapshot(m, id, withBlobs); err != nil {
				return nil, err
			}
		}
	}
	for _, prefix := range []string{records.ReleasePrefix, records.CatalogPrefix, records.SnapshotPrefix} {
		keys, err := p.durable.Keys(prefix)
		if err != nil {
			return nil, err
		}
		unreached = append(unreached, slices.DeleteFunc(keys, func(key string) bool {
			return reached[key] || m.snapshots[strings.TrimPrefix(key, records.SnapshotPrefix)]
		})...)
	}
	return unreached, nil
}

func (p *Pipeline) markSnapshot(m *marks, id string, withBlobs bool) error {
	if !withBlobs || m.snapshots[id] {
		return nil
	}
	s, err := p.readSnapshot(id)
	if err != nil {
		return err
	}
	for _, f := range s.Files {
		m.blobs[f.SHA256] = true
	}
	m.snapshots[id] = true
	return nil
}
