package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
)

type minionRow struct {
	api.Minion
	Status plan.Status
	Behind bool
}

type minionsPage struct {
	Search, Show, Saltenv, Refusal string
	Inventory                      int
	Rows                           paged[minionRow]
}

func (s *site) servedReleases() map[string]string {
	served := map[string]string{}
	for _, e := range s.Status().Envs {
		served[e.Name] = e.ServedRelease
	}
	return served
}

// ask answers a question. One that has no answer gives a refusal for the form to show.
func (s *site) ask(v *view, saltenv string, q compiler.Question) (_ *plan.Reach, refusal string, err error) {
	if err := s.AllowCompile(v.Token); err != nil {
		return nil, "", err
	}
	ctx, cancel := v.briefly()
	defer cancel()
	reach, err := pipeline.Errand(ctx, s.Pipeline, s.servedReleases()[cmp.Or(saltenv, s.Usual())]+link("who", "in", saltenv, "kind", q.Kind, "of", q.Subject), func(ctx context.Context) (*plan.Reach, error) {
		return s.Judge.Who(ctx, saltenv, q)
	})
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusBadRequest {
		v.status = problem.Status
		return &plan.Reach{}, problem.Detail, nil
	}
	return reach, "", err
}

func (s *site) minions(v *view) (string, any, error) {
	v.Title, v.Section = "Minions", "minions"
	page := minionsPage{Search: strings.TrimSpace(v.query.Get("q")), Show: v.query.Get("show"), Saltenv: v.query.Get("saltenv")}
	part := strings.ToLower(page.Search)
	found := func(id string) bool { return strings.Contains(strings.ToLower(id), part) }
	if strings.ContainsAny(page.Search, "@*?[ ") {
		reach, refusal, err := s.ask(v, "", compiler.Question{Kind: "target", Subject: page.Search})
		if err != nil {
			return "", nil, err
		}
		page.Refusal, found = refusal, func(id string) bool { _, has := slices.BinarySearch(reach.Minions, id); return has }
	}
	all, statuses, served := s.Minions(), s.Judge.PlanStatuses(), s.servedReleases()
	var rows []minionRow
	for _, m := range all {
		row := minionRow{m, statuses[m.ID], isBehind(&m, served[m.Saltenv])}
		isShown := page.Show == "" || page.Show == string(row.Status) || (page.Show == "behind" && row.Behind) ||
			(page.Show == "failed-run" && hasFailed(&m)) || (page.Show == "silent" && m.LastRun == nil)
		if isShown && found(m.ID) && (page.Saltenv == "" || page.Saltenv == m.Saltenv) {
			rows = append(rows, row)
		}
	}
	page.Inventory, page.Rows = len(all), pageOf(v, rows, 100, func(r *minionRow) int { return 2*len(r.ID) + 2*len(r.Saltenv) })
	return "minions", page, nil
}

type whoPage struct {
	compiler.Question
	Saltenv, Refusal, Summary string
	Names                     paged[string]
}

func (s *site) who(v *view) (string, any, error) {
	v.Title, v.Section = "Who gets it", "who"
	page := whoPage{Question: compiler.Question{Kind: v.query.Get("kind"), Subject: strings.TrimSpace(v.query.Get("subject"))}, Saltenv: v.query.Get("saltenv")}
	if page.Kind == "unreached" {
		page.Subject = ""
	} else if page.Subject == "" {
		return "who", page, nil
	}
	reach, refusal, err := s.ask(v, page.Saltenv, page.Question)
	if page.Refusal = refusal; err != nil || refusal != "" {
		return "who", page, err
	}
	page.Summary = report.ReachSummary(reach, page.Kind == "unreached")
	page.Names = pageOf(v, slices.Concat(reach.Minions, reach.Files), 500, func(name *string) int { return 2 * len(*name) })
	return "who", page, nil
}
