package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

type saltenvsPage struct {
	*api.Status
	Usual    string
	Active   []envCard
	Branches paged[envCard]
}

// envCard is a saltenv with what its minions have made of it.
type envCard struct {
	api.Env
	Reporting, Behind    int
	IsStaged, HasRollout bool
	// Build is the head's. A new branch is served without one.
	Build            *api.Build
	HeadOf, ServedOf release
}

// HasFaults keeps a head that is served from looking healthy.
func (e envCard) HasFaults() bool {
	return (e.Plans != nil && e.Plans.Failed > 0) || (e.Build != nil && e.Build.Errors+e.Build.Emptied > 0)
}

func (s *site) cards(envs ...api.Env) []envCard {
	cards, byName := make([]envCard, len(envs)), map[string]*envCard{}
	for i, e := range envs {
		cards[i].Env, byName[e.Name] = e, &cards[i]
		cards[i].HeadOf, cards[i].ServedOf = s.release(e.Name, e.HeadRelease, e.ServedRelease), s.release(e.Name, e.ServedRelease, "")
		cards[i].IsStaged, cards[i].HasRollout = s.Staging(e.Name)
		if builds := s.Builds(e.Name); len(builds) > 0 && builds[0].Release == e.HeadRelease {
			cards[i].Build = &builds[0]
		}
	}
	for _, m := range s.Minions() {
		if card := byName[m.Saltenv]; card != nil && m.LastRun != nil {
			if card.Reporting++; s.isBehind(&m) {
				card.Behind++
			}
		}
	}
	return cards
}

// isBehind holds only for a minion that reports which release it runs. Nothing is known of the others.
func (s *site) isBehind(m *api.Minion) bool {
	return m.LastRun != nil && (m.LastRun.Release != "" || !m.LastRun.FromMaster) && m.Applied != s.ReleaseFor(m)
}

func hasFailed(m *api.Minion) bool {
	return m.LastHighstate != nil && m.LastHighstate.Outcome != api.RunSucceeded
}

const maxCards = 30

func (s *site) saltenvs(v *view) (string, any, error) {
	v.Title, v.Section, v.Live = "Saltenvs", "saltenvs", true
	page := saltenvsPage{Status: s.Status(), Usual: s.Usual()}
	var active, branches []api.Env
	for _, e := range page.Envs {
		if e.Name == page.Usual || (e.Minions > 0 && len(active) < maxCards) {
			active = append(active, e)
		} else {
			branches = append(branches, e)
		}
	}
	// What is held comes first.
	for _, envs := range [][]api.Env{active, branches} {
		slices.SortStableFunc(envs, func(a, b api.Env) int { return strings.Compare(string(b.State), string(a.State)) })
	}
	cards := s.cards(slices.Concat(active, branches)...)
	page.Active, page.Branches = cards[:len(active)], pageOf(v, cards[len(active):], 100, func(e *envCard) int { return 600 + 5*len(e.Name) })
	return "saltenvs", page, nil
}

func (s *site) env(name string) (api.Env, *api.Status, error) {
	name, status := cmp.Or(name, s.Usual()), s.Status()
	if i := slices.IndexFunc(status.Envs, func(e api.Env) bool { return e.Name == name }); i >= 0 {
		return status.Envs[i], status, nil
	}
	return api.Env{}, nil, api.Problemf(http.StatusNotFound, "there is no saltenv %.100q; its branch may have been deleted", name)
}

type saltenvPage struct {
	Card       envCard
	Usual      string
	MayOperate bool
	Building   []api.Progress
	// Errors has the first of the head's, or with OfServed, of the served release's. MoreErrors counts the rest.
	Errors     diagnostics
	MoreErrors int
	OfServed   bool
	Charts     []chart
	History    paged[historyRow]
}

type historyRow struct {
	api.Promotion
	Of release
	// IsServed holds for the newest alone, even if its release was served before too.
	IsServed bool
}

func (s *site) saltenv(v *view) (string, any, error) {
	e, status, err := s.env(v.query.Get("name"))
	if err != nil {
		return "", nil, err
	}
	v.Title, v.Section, v.Live = e.Name, "saltenvs", true
	page := saltenvPage{
		Card: s.cards(e)[0], Usual: s.Usual(), MayOperate: pipeline.MayOperate(v.Token, e.Name), Charts: s.charts(e.Name), History: s.history(v, e.Name),
		Building: slices.DeleteFunc(status.Building, func(b api.Progress) bool { return b.Saltenv != e.Name }),
	}
	errors, at := s.errorsOf(v, page.Card)
	shown := errors[:min(len(errors), 3)]
	page.Errors, page.MoreErrors, page.OfServed = s.shown(v, shown, at), len(errors)-len(shown), e.Plans != nil && at.Release == e.ServedRelease
	return "saltenv", page, nil
}

// errorsOf returns those that hold a saltenv's head, or else those that its minions are served, or else a branch's.
func (s *site) errorsOf(v *view, e envCard) (errors []diag.Diagnostic, at place) {
	at, get := place{Saltenv: e.Name, Release: e.HeadRelease}, s.Judge.Report
	switch {
	case e.Hold != nil && e.Hold.Errors != nil:
		errors = slices.Clone(e.Hold.Errors)
		for i := range errors {
			// A hold keeps only the first few minions, so a count of them would mislead.
			errors[i].Minions = nil
		}
		return errors, at
	case e.Plans != nil:
		at.Release, get = e.ServedRelease, s.Judge.ReportOnServed
	case e.Minions > 0 || e.HeadRelease == "" || e.Name == s.Usual():
		return nil, at
	}
	// This starts the build of an unchecked branch. The page is live, and has the errors once they are known.
	ctx, cancel := context.WithTimeout(v.r.Context(), 300*time.Millisecond)
	defer cancel()
	if r, err := get(ctx, e.Name); err == nil {
		errors = slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool { return !d.IsError() })
	}
	return errors, at
}

func (s *site) history(v *view, saltenv string) paged[historyRow] {
	history, _ := s.History(saltenv) // there is none before the first release
	page := pageOf(v, make([]historyRow, len(history)), 25, nil)
	for i := page.First; i < page.Last; i++ {
		page.Items[i-page.First] = historyRow{history[i], s.release(saltenv, history[i].Release, servedBefore(history, i)), i == 0 && history[i].Release != ""}
	}
	return page
}

func (s *site) act(v *view) (string, any, error) {
	form := v.r.PostFormValue
	do := map[string]func(*api.Token, api.Action) (*api.Env, error){
		"promote": s.Promote, "force": s.Promote, "rollback": s.Rollback, "freeze": s.Freeze, "unfreeze": s.Unfreeze,
	}[form("action")]
	if do == nil {
		return "", nil, api.Problemf(http.StatusBadRequest, "the form names no action")
	}
	if err := s.CatchUp(v.r.Context()); err != nil {
		return "", nil, err
	}
	e, err := do(v.Token, api.Action{Saltenv: form("saltenv"), Release: form("release"), Force: form("action") == "force", Why: form("why")})
	if err != nil {
		return "", nil, err
	}
	if e.HeadRelease+e.ServedRelease == "" {
		return v.redirect("./")
	}
	return v.redirect(link("saltenv", "name", e.Name))
}
