package web

import (
	"context"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/reviews"
)

// part is a piece of a diff under a heading: some diagnostics, some minions, or a group's change.
type part struct {
	Heading, Note string
	Folded        bool
	Minions       names
	Lines         []diffLine
	Diagnostics   diagnostics

	unshown []diag.Diagnostic
}

type diffLine struct{ Kind, Text string }

var lineKinds = map[byte]string{'+': "added", '-': "removed", '!': "changed", '@': "faint"}

// A longer piece goes on in the next, so that a page can end between them.
const linesInPart, diagnosticsInPart = 300, 10

func partsOf(d *plan.Diff) (parts []part) {
	addDiagnostics := func(list []diag.Diagnostic, noun string, folded bool) {
		heading := report.CountDiagnostics(list, noun)
		for some := range slices.Chunk(list, diagnosticsInPart) {
			parts, heading = append(parts, part{Heading: heading, Folded: folded, unshown: some}), "More "+noun+"s"
		}
	}
	addMinions := func(list []string, what, note string) {
		if len(list) > 0 {
			parts = append(parts, part{Heading: report.Count(len(list), "minion") + what, Note: note, Minions: someOf(list, 2*maxNames)})
		}
	}
	addDiagnostics(d.NewErrors, "new error", false)
	addMinions(d.Emptied, " would lose every state or all pillar", "")
	for lines := range slices.Chunk(report.UncheckedLines(&d.Change), linesInPart) {
		piece := part{Heading: report.UncheckedHeading(&d.Change)}
		for _, text := range lines {
			piece.Lines = append(piece.Lines, diffLine{Text: text})
		}
		parts = append(parts, piece)
	}
	addMinions(d.Incomplete, " would get an incomplete plan", report.IncompleteNote)
	for _, g := range d.Groups {
		piece := part{Heading: "The change on " + report.Count(len(g.Minions), "minion"), Minions: someOf(g.Minions, maxNames)}
		for lines := range slices.Chunk(report.GroupLines(g), linesInPart) {
			for _, l := range lines {
				piece.Lines = append(piece.Lines, diffLine{lineKinds[l.Start[0]], l.String()})
			}
			parts, piece = append(parts, piece), part{Heading: "The same change, continued"}
		}
	}
	addDiagnostics(d.NewWarnings, "new warning", false)
	addMinions(d.Assumed, " compiled with assumed answers", "The configuration gives those answers. A node may give others.")
	addMinions(d.Unverified, " could not be verified", report.UnverifiedNote)
	addDiagnostics(d.FixedErrors, "fixed error", true)
	addDiagnostics(d.OldErrors, "earlier error", true)
	return parts
}

func (p *part) weight() int {
	bytes := 200 + p.Minions.weight()
	for _, l := range p.Lines {
		bytes += 10 + len(l.Text)
	}
	for i := range p.unshown {
		bytes += weighDiagnostic(&p.unshown[i])
	}
	return bytes
}

type shownDiff struct {
	Verdict  diag.Verdict
	Headline string
	Notes    []string
	Parts    paged[part]
	Linked   bool
}

func (s *site) shownDiff(v *view, d *plan.Diff, after place) shownDiff {
	_, headline, _ := strings.Cut(report.Headline(d), ": ")
	shown := shownDiff{d.Verdict(), headline, d.Notes, pageOf(v, partsOf(d), 100, (*part).weight), v.Token != nil}
	for i, p := range shown.Parts.Items {
		at := after
		// A fixed error's line is not in the files any more.
		if strings.Contains(p.Heading, "fixed") {
			at = place{}
		}
		shown.Parts.Items[i].Diagnostics = s.shown(p.unshown, at)
	}
	return shown
}

type diffPage struct {
	Sides   [2]api.Manifest
	Choices []choice
	Diff    shownDiff
}

type choice struct{ Release, Label string }

func (s *site) diff(v *view) (string, any, error) {
	v.Title, v.Section = "Compare releases", "saltenvs"
	sides, err := s.Sides(v.query.Get("saltenv"), v.query.Get("before"), v.query.Get("after"))
	if err != nil {
		return "", nil, err
	}
	if err := s.AllowCompile(v.Token); err != nil {
		return "", nil, err
	}
	ctx, cancel := v.briefly()
	defer cancel()
	d, err := pipeline.Errand(ctx, s.Pipeline, sides[0].Release+sides[1].Release, func(ctx context.Context) (*plan.Diff, error) {
		return s.Judge.Diff(ctx, sides[0].Saltenv, sides[0].Release, sides[1].Release)
	})
	if err != nil {
		return "", nil, err
	}
	return "diff", diffPage{sides, s.choices(sides), s.shownDiff(v, d, place{Saltenv: sides[1].Saltenv, Release: sides[1].Release})}, nil
}

const maxChoices = 100

// choices lists the releases of the first side's saltenv, and the other saltenvs' heads.
func (s *site) choices(sides [2]api.Manifest) (all []choice) {
	add := func(release, saltenv, commit, what string) {
		if release != "" && !slices.ContainsFunc(all, func(c choice) bool { return c.Release == release }) {
			all = append(all, choice{release, strings.TrimSpace(clip(60, saltenv) + " " + commit[:min(len(commit), 8)] + " " + what)})
		}
	}
	own, status, _ := s.env(sides[0].Saltenv) // if it is gone, the sides are still added
	add(own.ServedRelease, own.Name, own.Served, "(served)")
	add(own.HeadRelease, own.Name, own.Head, "(head)")
	history, _ := s.History(own.Name)
	for _, entry := range history[:min(len(history), maxChoices)] {
		add(entry.Release, own.Name, entry.Commit, "("+ago(entry.At)+")")
	}
	for i := 0; status != nil && i < min(len(status.Envs), maxChoices); i++ {
		add(status.Envs[i].HeadRelease, status.Envs[i].Name, status.Envs[i].Head, "(head)")
	}
	for _, side := range sides {
		add(side.Release, side.Saltenv, side.Commit, "")
	}
	return all
}

type pullsPage struct {
	HasForges bool
	Open      paged[reviews.Summary]
	// Problems says why the list, or what the forges show, may be out of date.
	Problems []string
}

func (s *site) pulls(v *view) (string, any, error) {
	v.Title, v.Section, v.Live = "Pull requests", "pulls", true
	return "pulls", pullsPage{s.HasForges(), pageOf(v, s.Reviews.PullRequests(), 100, nil), reviews.Problems(s.Status().Errors)}, nil
}

type reviewPage struct {
	reviews.Summary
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
	page := reviewPage{Summary: stored.Summary}
	switch v.Title, v.Section = "Review", "pulls"; {
	case stored.Diff != nil:
		page.Diff = new(s.shownDiff(v, stored.Diff, place{}))
	case stored.Report != nil:
		page.Report = new(s.filtered(v, stored.Report, nil, place{}))
	default:
		page.Text, v.Live = strings.ToValidUTF8(stored.Text[:min(len(stored.Text), pageBytes)], ""), stored.Headline == reviews.BeingChecked
	}
	return "review", page, nil
}
