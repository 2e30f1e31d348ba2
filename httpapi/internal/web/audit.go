package web

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/records"
)

type auditPage struct {
	Search, By, Action string
	Actors, Actions    []string
	Rows               paged[auditRow]
	// IsFull says that older entries have been dropped.
	IsFull bool
}

// auditRow is an event. If its detail starts with a release and its commit, those are taken out of it.
type auditRow struct {
	api.Event
	Release release
}

var servedDetail = regexp.MustCompile(`^([0-9a-f]{24})(?: ([0-9a-f]{12})\b)?[ ,;]*`)

func (s *site) audit(v *view) (string, any, error) {
	v.Title, v.Section = "Audit trail", "audit"
	events, err := s.Audit(records.MaxEvents)
	page := auditPage{Search: strings.TrimSpace(v.query.Get("q")), By: v.query.Get("by"), Action: v.query.Get("action"), IsFull: len(events) == records.MaxEvents}
	actors, actions, served := map[string]bool{}, map[string]bool{}, map[string]string{}
	var rows []auditRow
	for _, e := range slices.Backward(events) {
		actors[e.By], actions[e.Action] = true, true
		row := auditRow{Event: e}
		if found := servedDetail.FindStringSubmatch(e.Detail); found != nil {
			row.Detail, row.Release, served[e.Subject] = e.Detail[len(found[0]):], s.release(e.Subject, found[1], served[e.Subject]), found[1]
			if row.Release.Shown == nil && found[2] != "" {
				row.Release.Shown = []commit{{Commit: api.Commit{ID: found[2]}}}
			}
		}
		if (page.By == "" || page.By == e.By) && (page.Action == "" || page.Action == e.Action) && row.mentions(page.Search) {
			rows = append(rows, row)
		}
	}
	slices.Reverse(rows)
	page.Actors, page.Actions = slices.Sorted(maps.Keys(actors)), slices.Sorted(maps.Keys(actions))
	page.Rows = pageOf(v, rows, 100, func(r *auditRow) int {
		return len(r.Subject) + len(r.Detail) + len(r.Why) + 300*(len(r.Release.Shown)+len(r.Release.Folded))
	})
	return "audit", page, err
}

// mentions reports whether the row has each of some words, in any letter case.
func (r *auditRow) mentions(words string) bool {
	if words == "" {
		return true
	}
	texts := []string{exactly(r.At), r.By, r.Action, r.Subject, r.Detail, r.Why, r.Release.ID}
	for _, c := range slices.Concat(r.Release.Shown, r.Release.Folded) {
		texts = append(texts, c.ID, c.Subject, c.Author)
	}
	text := strings.ToLower(strings.Join(texts, "\n"))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(words)), func(word string) bool { return !strings.Contains(text, word) })
}
