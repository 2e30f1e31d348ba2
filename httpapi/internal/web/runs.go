package web

import (
	"cmp"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/runtext"
)

// resultRow is a state of a run, with a link to its line.
type resultRow struct {
	api.StateResult
	Source  source
	Minions names
}

type failureCard struct {
	resultRow
	Causes     []causeRow
	Unexamined int
}

type causeRow struct {
	api.Cause
	Source source
	// On is empty if the cause holds for all the failure's minions.
	On names
}

// placeFor is a release as some minions have run it.
func (s *site) placeFor(minions []string, release string) place {
	return s.open(place{Saltenv: cmp.Or(s.SaltenvOf(minions[0]), s.Usual()), Release: release})
}

func rowOf(v *view, at place, state api.StateResult, minions []string) resultRow {
	return resultRow{state, at.Source(diag.Place{File: state.File, Line: state.Line}), v.someOf(minions, place{})}
}

func (s *site) failureCards(v *view, failures []api.Failure) (cards []failureCard) {
	for _, f := range failures {
		at := s.placeFor(f.Minions, f.Release)
		card := failureCard{resultRow: rowOf(v, at, f.StateResult, f.Minions), Unexamined: runtext.Unexamined(f)}
		for _, c := range f.Causes {
			row := causeRow{Cause: c, Source: at.Source(diag.Place{File: c.File, Line: c.Line})}
			if len(c.Minions) < len(f.Minions) {
				row.On = v.someOf(c.Minions, place{})
			}
			card.Causes = append(card.Causes, row)
		}
		cards = append(cards, card)
	}
	return cards
}

type runsPage struct {
	Saltenv, Minion string
	Paging          paged[api.Failure]
	Failures        []failureCard
	History         paged[runRow]
}

type runRow struct {
	api.Run
	Rows []resultRow
}

func (s *site) runs(v *view) (string, any, error) {
	v.Title, v.Section, v.Live = "Runs", "runs", true
	page := runsPage{Saltenv: v.query.Get("saltenv"), Minion: v.query.Get("minion")}
	if err := s.AllowCompile(v.Token); err != nil {
		return "", nil, err
	}
	failures, err := s.Failures(v.r.Context(), page.Saltenv, page.Minion)
	if err != nil {
		return "", nil, err
	}
	page.Paging = pageOf(v, failures, 25, func(f *api.Failure) int { return 1000 + 2*len(f.Comment) + weighNames(f.Minions)*(1+len(f.Causes)) })
	if page.Failures = s.failureCards(v, page.Paging.Items); page.Minion == "" {
		return "runs", page, nil
	}
	history, err := s.Runs(page.Minion)
	rows := make([]runRow, len(history))
	for i, run := range history {
		rows[i].Run = run
	}
	page.History = pageBy(v, "run", rows, 25, func(run *runRow) int { return 1000 * len(run.States) })
	for i := range page.History.Items {
		run := &page.History.Items[i]
		at := s.placeFor([]string{page.Minion}, run.Release)
		for _, state := range run.States {
			run.Rows = append(run.Rows, rowOf(v, at, state, nil))
		}
	}
	return "runs", page, err
}

type driftPage struct {
	*api.Drift
	Saltenv       string
	Would, Always driftList
}

type driftList struct {
	Paging paged[api.DriftedState]
	Rows   []resultRow
}

func (s *site) drift(v *view) (string, any, error) {
	v.Title, v.Section, v.Live = "Drift", "runs", true
	d, err := s.Drift(v.query.Get("saltenv"))
	if err != nil {
		return "", nil, err
	}
	list := func(parameter string, states []api.DriftedState) (l driftList) {
		l.Paging = pageBy(v, parameter, states, 50, func(state *api.DriftedState) int { return 2 * (600 + len(state.Comment) + weighNames(state.Minions)) })
		for _, state := range l.Paging.Items {
			// A test may be of an older release, in which the line was another.
			l.Rows = append(l.Rows, rowOf(v, place{}, state.StateResult, state.Minions))
		}
		return l
	}
	return "drift", driftPage{d, v.query.Get("saltenv"), list("from", d.WouldChange), list("always", d.AlwaysChange)}, nil
}
