package pipeline

import (
	"errors"
	"io"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/store"
)

// Backup writes the durable store, encrypted with the secret key.
func (p *Pipeline) Backup(by string, to io.Writer) error {
	p.Judge.Sweeping.RLock()
	defer p.Judge.Sweeping.RUnlock()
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
	if !p.Judge.Sweeping.TryLock() {
		return nil
	}
	defer p.Judge.Sweeping.Unlock()
	if err := p.saltenvs.Update(p.trimHistory); err != nil {
		return err
	}
	if err := errors.Join(p.Auth.Sweep(), p.journal.Trim(), p.notices.Sweep()); err != nil {
		return err
	}
	return p.releases.Sweep(releases.Roots{Releases: p.reachedReleases, Snapshots: p.fetcher.Snapshots}, func(deletions []store.Change) error {
		return p.journal.CommitAsHolder(records.Unguarded, deletions)
	})
}

func (p *Pipeline) reachedReleases() []string {
	// A judge may be about to serve a head that has moved on. Once it rests, the state shows that.
	ids := slices.Concat(p.Judge.Active.Held(), p.Judge.Idle.Held())
	for _, e := range p.saltenvs.Now().Envs {
		if ids = append(ids, e.Head, e.Served); e.Rollout != nil {
			ids = append(ids, e.Rollout.Release)
		}
		for _, entry := range e.History {
			ids = append(ids, entry.Release)
		}
	}
	return ids
}

// trimHistory keeps a replaced release while it is among the last few, or was replaced only lately.
func (p *Pipeline) trimHistory(e *saltenvs.Edit) error {
	isOld := func(at time.Time) bool { return time.Since(at) > p.config.KeepFor }
	for name, own := range e.Envs {
		if own.Head+own.Served == "" && isOld(own.Removed) {
			e.Env(name)
			delete(e.Envs, name)
			delete(e.Heads, name)
			continue
		}
		for i := p.config.KeepReleases + 1; i < len(own.History); i++ {
			if isOld(own.History[i-1].At) {
				e.Env(name).History = own.History[:i]
				break
			}
		}
	}
	return nil
}
