package pipeline

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// activity is what has been heard of a minion lately. No plan depends on it, so it is kept apart from the record.
type activity struct {
	LastRun *api.Run `json:"last_run,omitempty"`
	// Applied is the release of the last highstate that succeeded.
	Applied string `json:"applied,omitempty"`
	// Exported is when a master last sent the minion's data, and Cached when the master had got it.
	Exported time.Time `json:"exported,omitzero"`
	Cached   time.Time `json:"cached,omitzero"`
}

func (r *roster) activityOf(id string) activity {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.activity[id]
}

// saveActivity makes entries durable and publishes them. The caller holds inventory.writing.
func (p *Pipeline) saveActivity(entries map[string]activity) error {
	var changes []store.Change
	for id, a := range entries {
		changes = append(changes, records.Put(records.ActivityPrefix+id, a))
	}
	if err := p.journal.Commit(records.Unguarded, changes); err != nil {
		return err
	}
	p.inventory.mu.Lock()
	defer p.inventory.mu.Unlock()
	maps.Copy(p.inventory.activity, entries)
	return nil
}

// maxRunBytes bounds a summary, which every list of minions holds in memory.
const maxRunBytes = 16 << 10

// NoteRun keeps the summary of a minion's latest run.
func (p *Pipeline) NoteRun(id string, run api.Run) error {
	if !slices.Contains([]api.Outcome{api.RunSucceeded, api.RunFailed, api.RunRefused}, run.Outcome) {
		return api.Problemf(http.StatusBadRequest, "outcome must be succeeded, failed or refused")
	}
	if run.At = time.Now().UTC(); len(records.Put("", run).Value) > maxRunBytes {
		return api.Problemf(http.StatusRequestEntityTooLarge, "the summary is larger than the limit of %d KiB", maxRunBytes>>10)
	}
	p.inventory.writing.Lock()
	defer p.inventory.writing.Unlock()
	if _, err := p.inventory.get(id); err != nil {
		return err
	}
	a := p.inventory.activityOf(id)
	if a.LastRun = &run; run.Outcome == api.RunSucceeded && !run.Test && !run.Partial {
		a.Applied = run.Release
	}
	return p.saveActivity(map[string]activity{id: a})
}

// Export takes what a Salt master has cached. An enrolled minion's own grains are fresher, and stay; so does its mine, if the master has none.
func (p *Pipeline) Export(by string, export api.Export) (*api.Imported, error) {
	p.inventory.writing.Lock()
	defer p.inventory.writing.Unlock()
	var changed []minionData
	var added []string
	heard, now := map[string]activity{}, time.Now().UTC()
	for _, id := range slices.Sorted(maps.Keys(export.Minions)) {
		given, m, a := export.Minions[id], p.inventory.data(id), p.inventory.activityOf(id)
		if _, err := p.inventory.get(id); err != nil {
			added = append(added, id)
		}
		if given.Grains != nil && (m.Grains == "" || !p.Auth.IsEnrolled(id)) {
			m.Grains = jsonText(given.Grains)
		}
		if given.Pillar != nil {
			m.Pillar, m.PillarFills = jsonText(given.Pillar), ""
		}
		if given.Mine != nil && (jsonText(given.Mine) != "{}" || !p.Auth.IsEnrolled(id)) {
			m.Mine = jsonText(given.Mine)
		}
		a.Exported, a.Cached = now, cmp.Or(given.Cached.UTC(), now)
		changed, heard[id] = append(changed, m), a
	}
	// Exports come by the minute, and would soon push all else out of the audit trail.
	var event *records.Event
	if added != nil {
		event = &records.Event{By: by, Action: "add minions", Subject: "from a master", Detail: report.Some(added)}
	}
	if err := p.siftPillar(changed, func(id string) time.Time { return heard[id].Cached }); err != nil {
		return nil, err
	}
	counts, err := p.saveMinions(changed, nil, event)
	if err == nil {
		err = p.saveActivity(heard)
	}
	return &counts, err
}

// exportAge sums up how old the masters' data is, or gives nil if there is none.
func (r *roster) exportAge() (age *api.ExportAge) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, a := range r.activity {
		if a.Exported.IsZero() {
			continue
		}
		if age == nil {
			age = &api.ExportAge{Oldest: a.Cached}
		}
		if age.Minions++; a.Exported.After(age.Last) {
			age.Last = a.Exported
		}
		if a.Cached.Before(age.Oldest) {
			age.Oldest = a.Cached
		}
	}
	return age
}
