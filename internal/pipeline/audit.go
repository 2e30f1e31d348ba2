package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// automatic is the author of what no token asked for.
const automatic = "saltern"

// MaxEvents is how many entries the audit trail keeps.
const MaxEvents = 10_000

// commit makes changes durable together with their entries in the audit trail.
func (p *Pipeline) commit(changes []store.Change, events ...api.Event) error {
	return p.commitBy(p.durable.Commit, changes, events)
}

// commitAsHolder is commit for what only the holder of a cluster's lease may write.
func (p *Pipeline) commitAsHolder(changes []store.Change, events ...api.Event) error {
	if p.IsReplica() {
		return p.commitBy(p.replica.CommitAsHolder, changes, events)
	}
	return p.commit(changes, events...)
}

// commitBy needs more than one transaction only for a change to hundreds of saltenvs or minions at once.
func (p *Pipeline) commitBy(commit func(...store.Change) error, changes []store.Change, events []api.Event) error {
	for _, event := range events {
		event.At = time.Now().UTC()
		changes = append(changes, record(fmt.Sprintf("%s%020d", auditPrefix, p.nextEvent(event.At)), event))
	}
	for len(changes) > 0 {
		count := 1
		for size := len(changes[0].Value); count < min(len(changes), store.MaxChanges); count++ {
			if size += len(changes[count].Value); size > store.MaxBytes {
				break
			}
		}
		if err := commit(changes[:count]...); err != nil {
			return err
		}
		changes = changes[count:]
	}
	for _, event := range events {
		p.log.Info(event.Action, "subject", event.Subject, "by", event.By, "detail", event.Detail, "why", event.Why)
	}
	return nil
}

// nextEvent numbers an event by its time, but never twice.
func (p *Pipeline) nextEvent(at time.Time) int64 {
	for {
		last := p.lastEvent.Load()
		if next := max(at.UnixNano(), last+1); p.lastEvent.CompareAndSwap(last, next) {
			return next
		}
	}
}

// Audit lists the latest events, newest first.
func (p *Pipeline) Audit(limit int) ([]api.Event, error) {
	keys, err := p.durable.Keys(auditPrefix)
	events := []api.Event{}
	for _, key := range slices.Backward(keys[max(len(keys)-limit, 0):]) {
		var event api.Event
		// A sweep may have taken the oldest meanwhile.
		if text, err := p.durable.Get(key); err == nil && json.Unmarshal(text, &event) == nil {
			events = append(events, event)
		}
	}
	return events, err
}
