package web

import (
	"strings"

	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/reviews"
)

// pull is a review, with its verdict in the word that badges use.
type pull struct {
	reviews.Summary
	Verdict, Detail string
}

var verdicts = map[forge.State]string{forge.Pending: "checking", forge.Success: "passed", forge.Neutral: "unverified", forge.Failure: "failed", forge.Cancelled: "unchecked"}

func pullOf(summary reviews.Summary) pull {
	p := pull{summary, verdicts[summary.State], summary.Headline}
	if word, detail, _ := strings.Cut(summary.Headline, ": "); word == p.Verdict || word == "assumed" {
		p.Verdict, p.Detail = word, detail
	}
	return p
}

type pullsPage struct {
	HasForges bool
	Open      paged[pull]
	// Problems says why the list, or what the forges show, may be out of date.
	Problems []string
}

func (s *site) pulls(v *view) (string, any, error) {
	v.Title, v.Section, v.Live = "Pull requests", "pulls", true
	var open []pull
	for _, summary := range s.Reviews.PullRequests() {
		open = append(open, pullOf(summary))
	}
	return "pulls", pullsPage{s.HasForges(), pageOf(v, open, 100, nil), reviews.Problems(s.Status().Errors)}, nil
}

type reviewPage struct {
	pull
	Diff   *shownDiff
	Report *reportPage
	Text   string
}

// review is what a status links to. The link itself is the secret, so it shows only what was stored with the verdict, and no file.
func (s *site) review(v *view) (string, any, error) {
	stored, err := s.Reviews.Page(v.query.Get("id"))
	if err != nil {
		return "", nil, err
	}
	page := reviewPage{pull: pullOf(stored.Summary)}
	switch v.Title, v.Section = "Review", "pulls"; {
	case stored.Diff != nil:
		page.Diff = new(s.shownDiff(v, stored.Diff, place{}))
	case stored.Report != nil:
		page.Report = new(s.filtered(v, stored.Report, nil, place{}))
	default:
		page.Text, v.Live = string(firstOf(v, []rune(stored.Text), pageBytes)), stored.Headline == reviews.BeingChecked
	}
	return "review", page, nil
}
