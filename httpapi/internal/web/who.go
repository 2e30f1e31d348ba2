package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/spell"
)

// ask answers a question. One that has no answer gives a refusal for the form to show.
func (s *site) ask(v *view, saltenv string, q compiler.Question) (_ *plan.Reach, refusal string, err error) {
	if err := s.AllowCompile(v.Token); err != nil {
		return nil, "", err
	}
	ctx, cancel := v.briefly()
	defer cancel()
	e, _, _ := s.env(saltenv) // Who says if there is none
	key := s.Moment() + e.ServedRelease + link("who", "in", saltenv, "kind", q.Kind, "of", q.Subject)
	reach, err := pipeline.Errand(ctx, s.Pipeline, key, func(ctx context.Context) (*plan.Reach, error) { return s.Judge.Who(ctx, saltenv, q) })
	if problem := expectedProblem(err); problem != nil && problem.Status == http.StatusBadRequest {
		v.status = problem.Status
		return &plan.Reach{}, problem.Detail, nil
	}
	return reach, "", err
}

type whoPage struct {
	compiler.Question
	Saltenv, Usual, Refusal, Summary string
	// Saltenvs has those with minions, and Others those of them that the answer leaves out.
	Saltenvs, Others []api.Env
	Meant            string
	Minions          paged[reachedMinion]
	Unverified       names
	Files            paged[unreachedFile]
}

type reachedMinion struct{ ID, Link string }

type unreachedFile struct {
	plan.TreeFile
	Link string
}

func (s *site) who(v *view) (string, any, error) {
	v.Title, v.Section = "Who gets it", "who"
	get := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	page := whoPage{Question: compiler.Question{Kind: get("kind"), Subject: get("subject")}, Saltenv: get("saltenv"), Usual: s.Usual()}
	envs := s.Status().Envs
	page.Saltenvs = slices.DeleteFunc(slices.Clone(envs), func(e api.Env) bool { return e.Minions == 0 })
	if page.Kind == "unreached" {
		page.Subject = ""
	} else if page.Subject == "" {
		return "who", page, nil
	}
	e, _, err := s.env(page.Saltenv)
	if err != nil {
		var known []string
		for _, e := range envs {
			known = append(known, e.Name)
		}
		v.status, page.Refusal = http.StatusNotFound, "there is no saltenv '"+page.Saltenv+"'; "+cmp.Or(spell.Hint(page.Saltenv, known), "its branch may have been deleted")
		return "who", page, nil //nolint:nilerr // the form shows it
	}
	reach, refusal, err := s.ask(v, e.Name, page.Question)
	if page.Refusal = refusal; err != nil || refusal != "" {
		return "who", page, err
	}
	s.showReach(v, &page, e, reach)
	return "who", page, nil
}

func (s *site) showReach(v *view, page *whoPage, e api.Env, reach *plan.Reach) {
	if reach.Elsewhere > 0 {
		page.Others = slices.DeleteFunc(slices.Clone(page.Saltenvs), func(other api.Env) bool { return other.Name == e.Name })
	}
	// The page has lists and links for the rest of the summary.
	page.Summary = report.ReachSummary(&plan.Reach{Minions: reach.Minions, Total: reach.Total, Unreached: reach.Unreached, Elsewhere: reach.Elsewhere}, page.Kind == "unreached")
	// A saltenv without minions is compiled for all of them. Otherwise each has its own.
	var at place
	if e.Minions == 0 {
		at.Saltenv = e.Name
	}
	page.Meant, page.Unverified = reach.Meant, v.someOf(reach.Unverified, at)
	minions := make([]reachedMinion, len(reach.Minions))
	for i, id := range reach.Minions {
		minions[i] = reachedMinion{id, link("minion", "id", id, "saltenv", cmp.Or(at.Saltenv, s.SaltenvOf(id)))}
	}
	page.Minions = pageOf(v, minions, 500, func(m *reachedMinion) int { return len(m.ID) + len(m.Link) })
	files := make([]unreachedFile, len(reach.Unreached))
	for i, f := range reach.Unreached {
		files[i].TreeFile = f
	}
	page.Files = pageOf(v, files, 500, func(f *unreachedFile) int { return 100 + 2*len(f.Name) + len(f.Repository) })
	if tree, err := s.Browse(e.Name, ""); err == nil {
		for i, f := range page.Files.Items {
			if path := tree.PathOf(f.Name, f.Repository); path != "" && !f.IsPillar {
				page.Files.Items[i].Link = fileLink(tree, "files", path)
			}
		}
	}
}
