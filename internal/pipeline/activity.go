package pipeline

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
)

// Export takes what a Salt master has cached. An enrolled minion's own grains are fresher, and stay; so does its mine, if the master has none.
func (p *Pipeline) Export(by string, export api.Export) (*api.Imported, error) {
	edit := p.inventory.Edit()
	defer edit.End()
	var changed []records.Minion
	var added, warnings []string
	master := by + "/" + export.Master
	if len(export.Master) > 255 {
		return nil, api.Problemf(http.StatusBadRequest, "master is longer than the limit of 255 bytes")
	}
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
		if own := (*inventory.Environments)(given.Environments); own != nil && own.Check() != nil {
			warnings = append(warnings, fmt.Sprintf("%s: %v", id, own.Check()))
		} else if p.inventory.ImportEnvironments(&m, own); own != nil && m.Saltenv != "" && !p.hasSaltenv(m.Saltenv) {
			warnings = append(warnings, fmt.Sprintf("%s: saltern does not have its saltenv %q, so nothing is checked for it", id, m.Saltenv))
		}
		a.Exported, a.Cached, a.Master = now, cmp.Or(given.Cached.UTC(), now), master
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
	outcome := &api.Imported{Added: counts.Added, Changed: counts.Changed, Warnings: warnings}
	if err == nil && export.Accepted != nil {
		err = p.removeUnaccepted(edit, by, master, export.Accepted, outcome)
	}
	return outcome, err
}

// removeUnaccepted removes the minions that a master was the last to export, and whose keys it no longer has.
func (p *Pipeline) removeUnaccepted(edit fleet.Edit, by, master string, accepted []string, outcome *api.Imported) error {
	slices.Sort(accepted)
	var removed []string
	disowned := map[string]records.Activity{}
	for _, m := range p.inventory.Sorted() {
		a := p.inventory.ActivityOf(m.ID)
		switch _, hasKey := slices.BinarySearch(accepted, m.ID); {
		case hasKey || a.Master != master:
		case m.FromFile || p.Auth.IsEnrolled(m.ID):
			// It has left the master, but not the fleet.
			a.Exported, a.Cached, a.Master = time.Time{}, time.Time{}, ""
			disowned[m.ID] = a
		case m.IsAssigned() || m.OperatorGrains != "":
			outcome.Warnings = append(outcome.Warnings, m.ID+": its key is gone, but an operator has set it up, so it stays until `saltern minion remove`")
		default:
			removed = append(removed, m.ID)
		}
	}
	counts, err := edit.Save(nil, removed, records.Event{By: by, Action: "remove minions", Subject: "whose keys were deleted", Detail: report.Some(removed)})
	if outcome.Removed = counts.Removed; err == nil && len(disowned) > 0 {
		err = edit.SaveActivity(disowned)
	}
	for i := 0; err == nil && i < len(removed); i++ {
		err = p.Judge.ForgetHarm(removed[i])
	}
	return err
}

// exportAge sums up how old the masters' data is, or gives nil if there is none.
func (p *Pipeline) exportAge() *api.ExportAge {
	count, last, oldest := p.inventory.Exports()
	if count == 0 {
		return nil
	}
	return &api.ExportAge{Minions: count, Last: last, Oldest: oldest}
}
