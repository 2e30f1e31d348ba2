package web

import (
	"context"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
)

// part is a piece of a diff under a heading: some diagnostics, some minions, or a group's change.
type part struct {
	Heading, Note string
	Folded        bool
	Minions       names
	Lines         []diffLine
	Diagnostics   diagnostics

	unshown []diag.Diagnostic
	minions []string
}

type diffLine struct {
	Kind string
	report.Line
}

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
			parts = append(parts, part{Heading: report.Count(len(list), "minion") + what, Note: note, minions: list})
		}
	}
	addDiagnostics(d.NewErrors, "new error", false)
	addMinions(d.Emptied, " would lose every state or all pillar", "")
	for lines := range slices.Chunk(report.UncheckedLines(&d.Change), linesInPart) {
		piece := part{Heading: report.UncheckedHeading(&d.Change)}
		for _, text := range lines {
			piece.Lines = append(piece.Lines, diffLine{Line: report.Line{Start: text}})
		}
		parts = append(parts, piece)
	}
	addMinions(d.Incomplete, " would get an incomplete plan", report.IncompleteNote)
	for _, g := range d.Groups {
		piece := part{Heading: "The change on " + report.Count(len(g.Minions), "minion"), minions: g.Minions}
		bytes := 0
		for _, l := range report.GroupLines(g) {
			if len(piece.Lines) == linesInPart || bytes > pageBytes/2 {
				parts, piece, bytes = append(parts, piece), part{Heading: "The same change, continued"}, 0
			}
			piece.Lines, bytes = append(piece.Lines, diffLine{lineKinds[l.Start[0]], l}), bytes+len(l.String())
		}
		parts = append(parts, piece)
	}
	addDiagnostics(d.NewWarnings, "new warning", false)
	addMinions(d.Assumed, " compiled with assumed answers", "The configuration gives those answers. A node may give others.")
	addMinions(d.Unverified, " could not be verified", report.UnverifiedNote)
	addDiagnostics(d.FixedErrors, "fixed error", true)
	addDiagnostics(d.OldErrors, "earlier error", true)
	return parts
}

func (p *part) weight() int {
	bytes := 200 + weighNames(p.minions)
	for _, l := range p.Lines {
		bytes += 10 + len(l.String())
	}
	for i := range p.unshown {
		bytes += weighDiagnostic(&p.unshown[i])
	}
	return bytes
}

type shownDiff struct {
	Minions  int
	Verdict  diag.Verdict
	Headline string
	Notes    []string
	Parts    paged[part]
}

func (s *site) shownDiff(v *view, d *plan.Diff, after place) shownDiff {
	_, headline, _ := strings.Cut(report.Headline(d), ": ")
	shown := shownDiff{d.Minions, d.Verdict(), headline, d.Notes, pageOf(v, partsOf(d), 100, (*part).weight)}
	for i, p := range shown.Parts.Items {
		at := after
		// A fixed error's line is not in the files any more.
		if strings.Contains(p.Heading, "fixed") {
			at = place{}
		}
		shown.Parts.Items[i].Diagnostics, shown.Parts.Items[i].Minions = s.shown(v, p.unshown, at), v.someOf(p.minions, after)
	}
	return shown
}

type diffPage struct {
	Before, After release
	Usual         string
	Choices       []choice
	Diff          shownDiff
}

func (s *site) diff(v *view) (string, any, error) {
	v.Title, v.Section = "Compare releases", "saltenvs"
	if branch := v.query.Get("merge"); branch != "" {
		return s.merge(v, branch)
	}
	sides, err := s.Sides(v.query.Get("saltenv"), v.query.Get("before"), v.query.Get("after"))
	if err != nil {
		return "", nil, err
	}
	d, err := s.compared(v, sides[0].Saltenv, sides[0].Release, sides[1].Release)
	if err != nil {
		return "", nil, err
	}
	return "diff", diffPage{
		Before: s.release(sides[0].Saltenv, sides[0].Release, ""), After: s.release(sides[1].Saltenv, sides[1].Release, sides[0].Release),
		Usual: s.Usual(), Choices: s.choices(sides), Diff: s.shownDiff(v, d, place{Saltenv: sides[1].Saltenv, Release: sides[1].Release}),
	}, nil
}

// merge shows a branch's own changes, as a pull request to the usual saltenv would.
func (s *site) merge(v *view, branch string) (string, any, error) {
	e, _, err := s.env(branch)
	if err != nil {
		return "", nil, err
	}
	v.Title = "Merging " + e.Name
	d, err := s.awaitDiff(v, "merge"+e.HeadRelease, func(ctx context.Context) (*plan.Diff, error) { return s.Judge.PreviewMerge(ctx, e.Name) })
	if err != nil {
		return "", nil, err
	}
	return "merge", diffPage{After: s.release(e.Name, e.HeadRelease, ""), Usual: s.Usual(), Diff: s.shownDiff(v, d, place{Saltenv: e.Name, Release: e.HeadRelease})}, nil
}

func (s *site) compared(v *view, saltenv, before, after string) (*plan.Diff, error) {
	return s.awaitDiff(v, before+after, func(ctx context.Context) (*plan.Diff, error) { return s.Judge.Diff(ctx, saltenv, before, after) })
}

func (s *site) awaitDiff(v *view, key string, work func(context.Context) (*plan.Diff, error)) (*plan.Diff, error) {
	if err := s.AllowCompile(v.Token); err != nil {
		return nil, err
	}
	ctx, cancel := v.briefly()
	defer cancel()
	return pipeline.Errand(ctx, s.Pipeline, s.Moment()+key, work)
}
