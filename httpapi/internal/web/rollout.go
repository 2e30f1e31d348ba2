package web

import (
	"net/http"
	"strconv"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

type rolloutPage struct {
	*api.Rollout
	Rows       []stageRow
	Commits    release
	NotTried   names
	Cards      []failureCard
	MayOperate bool
	// Present is the number of the first stage that has not passed, so that a stale form passes no later one.
	Present int
	// IsHead says that its release is still the head, and so can be tried again.
	IsHead bool
}

type stageRow struct {
	api.Stage
	// Shown is those that have failed, else those that are waited for, else all.
	Shown names
}

// IsActive reports whether the rollout has not ended.
func (p rolloutPage) IsActive() bool { return p.Ended.IsZero() }

func (s *site) rollout(v *view) (string, any, error) {
	e, _, err := s.env(v.query.Get("saltenv"))
	if err != nil {
		return "", nil, err
	}
	r, err := s.Rollout(e.Name)
	if err != nil {
		return "", nil, err
	}
	v.Title, v.Section, v.Live = "Rollout on "+e.Name, "saltenvs", true
	page := rolloutPage{
		Rollout: r, Commits: s.release(e.Name, r.Release, r.From), NotTried: v.someOf(r.Untried, place{}), Cards: s.failureCards(v, r.Failures),
		MayOperate: pipeline.MayOperate(v.Token, e.Name), IsHead: e.HeadRelease == r.Release && e.HeadRelease != e.ServedRelease,
	}
	for i, stage := range r.Stages {
		if page.Present == 0 && stage.State != "passed" {
			page.Present = i + 1
		}
		shown := stage.Minions
		if len(stage.Failed) > 0 {
			shown = stage.Failed
		} else if len(stage.Waiting) > 0 {
			shown = stage.Waiting
		}
		page.Rows = append(page.Rows, stageRow{stage, v.someOf(shown, place{})})
	}
	return "rollout", page, nil
}

func (s *site) steer(v *view) (string, any, error) {
	form := v.r.PostFormValue
	if err := s.CatchUp(v.r.Context()); err != nil {
		return "", nil, err
	}
	if form("release") == "" {
		return "", nil, api.Problemf(http.StatusBadRequest, "the form names no release")
	}
	stage, _ := strconv.Atoi(form("stage")) // without one, any stage will do
	r, err := s.SteerRollout(v.Token, form("action"), api.Action{Saltenv: form("saltenv"), Release: form("release"), Why: form("why"), Stage: stage})
	if err != nil {
		return "", nil, err
	}
	return v.redirect(link("rollout", "saltenv", r.Saltenv))
}
