package records

import (
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/store"
)

// Event is an entry of the audit trail.
type Event struct {
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
	Why     string    `json:"why,omitempty"`
}

// Automatic is the author of what no token asked for.
const Automatic = "saltern"

// MaxEvents is how many entries the audit trail keeps.
const MaxEvents = 10_000

// Journal makes changes durable together with their entries in the audit trail. It is safe for concurrent use.
type Journal struct {
	Store store.Store
	// AsHolder commits only while this replica holds the lease. It is nil on a single server.
	AsHolder func(...store.Change) error
	Log      *slog.Logger

	last atomic.Int64
}

// Commit writes changes and events.
func (j *Journal) Commit(guard Guard, changes []store.Change, events ...Event) error {
	return j.commitBy(j.Store.Commit, guard, changes, events)
}

// CommitAsHolder is Commit for what only the holder of a cluster's lease may write.
func (j *Journal) CommitAsHolder(guard Guard, changes []store.Change, events ...Event) error {
	if j.AsHolder == nil {
		return j.Commit(guard, changes, events...)
	}
	return j.commitBy(j.AsHolder, guard, changes, events)
}

// commitBy needs more than one transaction only for a change to hundreds of saltenvs or minions at once. Each carries the guard.
func (j *Journal) commitBy(commit func(...store.Change) error, guard Guard, changes []store.Change, events []Event) error {
	for _, event := range events {
		event.At = time.Now().UTC()
		changes = append(changes, Put(fmt.Sprintf("%s%020d", AuditPrefix, j.Next(event.At)), event))
	}
	for len(changes) > 0 {
		var batch []store.Change
		if guard != Unguarded {
			batch = append(batch, store.Change{Key: string(guard), Value: []byte{}})
		}
		count := 1
		for size := len(changes[0].Value); count < min(len(changes), store.MaxChanges-len(batch)); count++ {
			if size += len(changes[count].Value); size > store.MaxBytes {
				break
			}
		}
		if err := commit(append(batch, changes[:count]...)...); err != nil {
			return err
		}
		changes = changes[count:]
	}
	for _, event := range events {
		j.Log.Info(event.Action, "subject", event.Subject, "by", event.By, "detail", event.Detail, "why", event.Why)
	}
	return nil
}

// Next numbers a moment by its time, but never twice.
func (j *Journal) Next(at time.Time) int64 {
	for {
		last := j.last.Load()
		if next := max(at.UnixNano(), last+1); j.last.CompareAndSwap(last, next) {
			return next
		}
	}
}

// Events lists the latest ones, newest first.
func (j *Journal) Events(limit int) (events []Event, err error) {
	keys, err := j.Store.Keys(AuditPrefix)
	if err != nil {
		return nil, err
	}
	keys = keys[max(len(keys)-limit, 0):]
	found, err := Reread[Event](j.Store, "", keys)
	for _, key := range slices.Backward(keys) {
		// A trim may have taken the oldest meanwhile.
		if event := found[key]; event != nil {
			events = append(events, *event)
		}
	}
	return events, err
}

// Trim drops the events beyond MaxEvents.
func (j *Journal) Trim() error {
	keys, err := j.Store.Keys(AuditPrefix)
	if err != nil {
		return err
	}
	return j.Store.WriteAll(Deletions(keys[:max(len(keys)-MaxEvents, 0)]))
}
