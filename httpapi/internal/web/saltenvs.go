package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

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
	Reporting, Behind, FailedRuns int
	// Build is the head's. A new branch is served without one.
	Build *api.Build
}

func (s *site) cards(envs ...api.Env) []envCard {
	cards, byName := make([]envCard, len(envs)), map[string]*envCard{}
	for i, e := range envs {
		cards[i].Env, byName[e.Name] = e, &cards[i]
		if builds := s.Builds(e.Name); len(builds) > 0 && builds[0].Release == e.HeadRelease {
			cards[i].Build = &builds[0]
		}
	}
	for _, m := range s.Minions() {
		if card := byName[m.Saltenv]; card != nil && m.LastRun != nil {
			if card.Reporting++; isBehind(&m, card.ServedRelease) {
				card.Behind++
			}
			if hasFailed(&m) {
				card.FailedRuns++
			}
		}
	}
	return cards
}

// isBehind holds only for a minion that reports its runs. Nothing is known of the others.
func isBehind(m *api.Minion, served string) bool { return m.LastRun != nil && m.Applied != served }

func hasFailed(m *api.Minion) bool { return m.LastRun != nil && m.LastRun.Outcome != api.RunSucceeded }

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
	page.Active, page.Branches = cards[:len(active)], pageOf(v, cards[len(active):], 100, func(e *envCard) int { return 5 * len(e.Name) })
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
	Errors     diagnostics
	Charts     []chart
	History    paged[api.Promotion]
}

func (s *site) saltenv(v *view) (string, any, error) {
	e, status, err := s.env(v.query.Get("name"))
	if err != nil {
		return "", nil, err
	}
	v.Title, v.Section, v.Live = e.Name, "saltenvs", true
	history, _ := s.History(e.Name) // there is none before the first release
	page := saltenvPage{
		Card: s.cards(e)[0], Usual: s.Usual(), MayOperate: pipeline.MayOperate(v.Token, e.Name), Charts: chartsOf(s.Builds(e.Name)), History: pageOf(v, history, 25, nil),
		Building: slices.DeleteFunc(status.Building, func(b api.Progress) bool { return b.Saltenv != e.Name }),
	}
	if e.Hold != nil {
		errors := slices.Clone(e.Hold.Errors[:min(len(e.Hold.Errors), 3)])
		for i := range errors {
			// A hold keeps only the first few minions, so a count of them would mislead.
			errors[i].Minions = nil
		}
		page.Errors = s.shown(errors, place{Saltenv: e.Name, Release: e.HeadRelease})
	}
	return "saltenv", page, nil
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

func (s *site) audit(v *view) (string, any, error) {
	v.Title, v.Section = "Audit trail", "audit"
	events, err := s.Audit(1000)
	return "audit", pageOf(v, events, 100, func(e *api.Event) int { return len(e.Subject) + len(e.Detail) + len(e.Why) }), err
}
