package pipeline

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
)

// Export takes what a Salt master has cached. An enrolled minion's own grains are fresher, and stay; so does its mine, if the master has none.
func (p *Pipeline) Export(by string, export api.Export) (*api.Imported, error) {
	edit := p.inventory.Edit()
	defer edit.End()
	var changed []records.Minion
	var added []string
	heard, now := map[string]records.Activity{}, time.Now().UTC()
	for _, id := range slices.Sorted(maps.Keys(export.Minions)) {
		given, m, a := export.Minions[id], p.inventory.Record(id), p.inventory.ActivityOf(id)
		if _, err := p.inventory.Get(id); err != nil {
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
	var events []records.Event
	if added != nil {
		events = append(events, records.Event{By: by, Action: "add minions", Subject: "from a master", Detail: report.Some(added)})
	}
	if err := p.Judge.SiftPillar(changed, func(id string) time.Time { return heard[id].Cached }); err != nil {
		return nil, err
	}
	counts, err := edit.Save(changed, nil, events...)
	if err == nil {
		err = edit.SaveActivity(heard)
	}
	return &api.Imported{Added: counts.Added, Changed: counts.Changed}, err
}

// exportAge sums up how old the masters' data is, or gives nil if there is none.
func (p *Pipeline) exportAge() *api.ExportAge {
	count, last, oldest := p.inventory.Exports()
	if count == 0 {
		return nil
	}
	return &api.ExportAge{Minions: count, Last: last, Oldest: oldest}
}
