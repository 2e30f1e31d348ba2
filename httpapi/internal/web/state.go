package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/pipeline"
)

// StateLink is the address of the explanation of the state that runs at a place, from 1.
func (t traced) StateLink(runs int) string {
	id := t.trace.Graph.States[runs-1].ID
	return link("state", "id", t.ID, "saltenv", t.Asked.Saltenv, "release", t.Asked.Release, "state", id[:min(len(id), maxLinkedID)], "runs", runs)
}

const maxLinkedID = 2000

type statePage struct {
	traced
	// Explanation is nil if the address leaves a choice between the states in Alike, which share an ID or a name.
	Explanation *plan.Explanation
	Wanted      string
	Alike       paged[stateRow]
}

func (s *site) state(v *view) (string, any, error) {
	t, err := s.trace(v)
	if err != nil {
		return "", nil, err
	}
	page, states := statePage{traced: t, Wanted: v.query.Get("state")}, t.trace.Graph.States
	runs, _ := strconv.Atoi(v.query.Get("runs"))
	// After a push, another state may run at that place.
	if runs < 1 || runs > len(states) || states[runs-1].ID[:min(len(states[runs-1].ID), maxLinkedID)] != page.Wanted {
		found, err := t.trace.ExplainAll(page.Wanted)
		if err != nil {
			return "", nil, pipeline.AsProblem(http.StatusNotFound, err)
		}
		if runs = 0; len(found) == 1 {
			runs = found[0].Runs
		}
	}
	var alike []stateRow
	for i, state := range states {
		if (runs == 0 && (state.ID == page.Wanted || state.Name == page.Wanted)) || (runs > 0 && i+1 != runs && state.ID == states[runs-1].ID) {
			alike = append(alike, stateRow{State: state, Runs: i + 1})
		}
	}
	page.Alike = pageOf(v, alike, 100, func(row *stateRow) int { return 200 + 3*v.length(row.ID, maxLinkedID) + v.length(row.Name, 200) })
	if v.Title = shorten(80, page.Wanted) + " on " + t.ID; runs > 0 {
		const most = 150
		e := t.trace.Explain(runs - 1)
		e.Arguments, e.Reads, e.Chain, e.Changes = firstOf(v, e.Arguments, most), firstOf(v, e.Reads, most), firstOf(v, e.Chain, most), firstOf(v, e.Changes, most)
		for i := range e.Reads {
			e.Reads[i].SetBy = firstOf(v, e.Reads[i].SetBy, 5)
		}
		page.Explanation, v.Title = &e, strings.TrimSpace(e.Function+" "+v.Title)
	}
	return "state", page, nil
}
