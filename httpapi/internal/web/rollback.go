package web

import (
	"errors"
	"net/http"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

type rollbackPage struct {
	Env            api.Env
	MayOperate     bool
	Served, Target release
	// Diff is nil while it is being compiled, and if Unchecked says why it cannot be.
	Diff      *shownDiff
	Unchecked string
	// Breaks counts the minions whose plans compile now, and would not.
	Breaks int
}

// rollback says what a rollback would do. Its form never waits for that, since a rollback must work when nothing compiles.
func (s *site) rollback(v *view) (string, any, error) {
	e, _, err := s.env(v.query.Get("saltenv"))
	if err != nil {
		return "", nil, err
	}
	target, err := s.Judge.LookUp(e.Name, v.query.Get("release"))
	if err != nil {
		return "", nil, err
	}
	if target.ID == e.ServedRelease {
		return "", nil, api.Problemf(http.StatusConflict, "%s serves that release already", e.Name)
	}
	v.Title, v.Section = "Roll back "+e.Name, "saltenvs"
	page := rollbackPage{Env: e, MayOperate: pipeline.MayOperate(v.Token, e.Name), Served: s.release(e.Name, e.ServedRelease, ""), Target: s.release(e.Name, target.ID, "")}
	switch d, err := s.compared(v, e.Name, e.ServedRelease, target.ID); {
	case errors.Is(err, pipeline.ErrUnfinished):
		v.Live = true
	case err != nil:
		page.Unchecked = s.problemOf(v, err).Detail
	default:
		page.Diff = new(s.shownDiff(v, d, place{Saltenv: e.Name, Release: target.ID}))
		for _, g := range d.Groups {
			if g.After == plan.Failed {
				page.Breaks += len(g.Minions)
			}
		}
	}
	return "rollback", page, nil
}
