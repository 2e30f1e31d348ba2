package fleet

import (
	"maps"
	"time"

	"github.com/saltern/saltern/internal/server/records"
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
	return e.saveActivity(entries, nil)
}

func (e Edit) saveActivity(entries map[string]records.Activity, changes []store.Change) error {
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
