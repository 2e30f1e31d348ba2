package fleet

import (
	"errors"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/store"
)

// Edit is the right to change the fleet, which one goroutine has at a time. What it reads meanwhile stays true.
type Edit struct{ fleet *Fleet }

// Edit waits for that right.
func (f *Fleet) Edit() Edit {
	f.writing.Lock()
	return Edit{f}
}

// End gives the right up.
func (e Edit) End() { e.fleet.writing.Unlock() }

// MaxRecord bounds what is kept of one minion.
const MaxRecord = 8 << 20

// Counts says what a Save did.
type Counts struct{ Added, Changed, Removed int }

// Save checks records, makes them durable and publishes them. The events are noted only if something changes.
func (e Edit) Save(given []records.Minion, removed []string, events ...records.Event) (counts Counts, err error) {
	f := e.fleet
	var changed []*Minion
	for _, record := range given {
		old, _ := f.Get(record.ID)
		if old != nil && old.Minion == record {
			continue
		}
		m, err := Prepare(record)
		if err != nil {
			return counts, refusal.Invalid.Errorf("%v", err)
		}
		if len(m.Grains)+len(m.OperatorGrains)+len(m.Pillar)+len(m.PillarFills)+len(m.Facts)+len(m.Mine) > MaxRecord {
			return counts, refusal.TooLarge.Errorf("the record of %q is larger than the limit of %d MiB", m.ID, MaxRecord>>20)
		}
		if changed = append(changed, m); old == nil {
			counts.Added++
		}
	}
	if counts.Changed, counts.Removed = len(changed)-counts.Added, len(removed); len(changed)+len(removed) == 0 {
		return counts, nil
	}
	return counts, f.write(changed, removed, events)
}

// A large import is encoded and made durable this many at a time, and published as far as it came.
const partSize = 250

func (f *Fleet) write(changed []*Minion, removed []string, events []records.Event) (err error) {
	var changes []store.Change
	for _, id := range removed {
		changes = append(changes, records.Deletions(append(runKeys(id, f.ActivityOf(id)), records.MinionPrefix+id, records.ActivityPrefix+id))...)
	}
	done := 0
	for isLast := false; !isLast && err == nil; changes = nil {
		part := changed[done:min(done+partSize, len(changed))]
		for _, m := range part {
			changes = append(changes, records.Put(records.MinionPrefix+m.ID, m))
		}
		var noted []records.Event
		if isLast = done+len(part) == len(changed); isLast {
			noted = events
		}
		if err = f.journal.Commit(records.Unguarded, changes, noted...); err == nil {
			done += len(part)
		}
	}
	if done > 0 || err == nil {
		f.publish(changed[:done], removed)
	}
	return err
}

// Absorb takes in the records and the activity of some minions, which another replica has changed.
func (f *Fleet) Absorb(ids, active []string) error {
	if ids == nil && active == nil {
		return nil
	}
	defer f.Edit().End()
	stored, err := records.Reread[Minion](f.journal.Store, records.MinionPrefix, ids)
	heard, activityErr := records.Reread[records.Activity](f.journal.Store, records.ActivityPrefix, active)
	var changed []*Minion
	var removed []string
	for id, m := range stored {
		if old, _ := f.Get(id); m == nil {
			removed = append(removed, id)
		} else if old == nil || old.Minion != m.Minion {
			changed, err = append(changed, m), errors.Join(err, m.prepare())
		}
	}
	if err = errors.Join(err, activityErr); err != nil {
		return err
	}
	if len(changed)+len(removed) > 0 {
		f.publish(changed, removed)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for id, a := range heard {
		if delete(f.activity, id); a != nil {
			f.activity[id] = *a
		}
	}
	return nil
}
