package fleet

import (
	"maps"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/store"
)

// ActivityOf returns what has been heard of a minion.
func (f *Fleet) ActivityOf(id string) records.Activity {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.activity[id]
}

// SaveActivity makes entries durable and publishes them.
func (e Edit) SaveActivity(entries map[string]records.Activity) error {
	var changes []store.Change
	for id, a := range entries {
		changes = append(changes, records.Put(records.ActivityPrefix+id, a))
	}
	if err := e.fleet.journal.Commit(records.Unguarded, changes); err != nil {
		return err
	}
	e.fleet.mu.Lock()
	defer e.fleet.mu.Unlock()
	maps.Copy(e.fleet.activity, entries)
	return nil
}

// maxRunBytes bounds a summary, which every list of minions holds in memory.
const maxRunBytes = 16 << 10

// NoteRun keeps the summary of a minion's latest run.
func (f *Fleet) NoteRun(id string, run records.Run) error {
	if !slices.Contains([]string{records.RunSucceeded, records.RunFailed, records.RunRefused}, run.Outcome) {
		return refusal.Invalid.Errorf("outcome must be succeeded, failed or refused")
	}
	if run.At = time.Now().UTC(); len(records.Put("", run).Value) > maxRunBytes {
		return refusal.TooLarge.Errorf("the summary is larger than the limit of %d KiB", maxRunBytes>>10)
	}
	edit := f.Edit()
	defer edit.End()
	if _, err := f.Get(id); err != nil {
		return err
	}
	a := f.ActivityOf(id)
	if a.LastRun = &run; run.Outcome == records.RunSucceeded && !run.Test && !run.Partial {
		a.Applied = run.Release
	}
	return edit.SaveActivity(map[string]records.Activity{id: a})
}

// Exports counts the minions that masters have sent, and says when the last came and how old the oldest data is.
func (f *Fleet) Exports() (count int, last, oldest time.Time) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, a := range f.activity {
		if a.Exported.IsZero() {
			continue
		}
		if count++; a.Exported.After(last) {
			last = a.Exported
		}
		if count == 1 || a.Cached.Before(oldest) {
			oldest = a.Cached
		}
	}
	return count, last, oldest
}
