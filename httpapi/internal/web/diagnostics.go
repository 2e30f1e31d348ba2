package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/pipeline"
)

// place is a release whose files a page links to. The zero place links to none.
type place struct {
	Saltenv, Release string
	tree             *pipeline.Tree
}

func (s *site) open(at place) place {
	if at.Release != "" && at.tree == nil {
		at.tree, _ = s.Browse(at.Saltenv, at.Release) // without it, there are only fewer links
	}
	return at
}

// source is a position with the address of its line, if it can be shown. Pillar's cannot.
type source struct {
	diag.Place
	Link string
}

// Source links a position.
func (at place) Source(p diag.Place) source {
	if at.tree != nil {
		if path := at.tree.PathOf(p.File); path != "" {
			return source{p, link("files", "saltenv", at.Saltenv, "release", at.Release, "path", path, "line", p.Line) + "#line"}
		}
	}
	return source{Place: p}
}

type shownDiagnostic struct {
	*diag.Diagnostic
	IsNew   bool
	At      source
	Others  []source
	Excerpt []line
	Some    names
	// Linked says that the visitor may follow a link to a minion.
	Linked bool
}

type diagnostics []shownDiagnostic

const maxOtherPlaces, maxNames, excerptLines = 8, 6, 2

func (s *site) shown(all []diag.Diagnostic, at place) (shown diagnostics) {
	at = s.open(at)
	for i := range all {
		d := &all[i]
		one := shownDiagnostic{Diagnostic: d, At: at.Source(d.Place), Some: someOf(d.Minions, maxNames), Linked: at.tree != nil, Excerpt: at.excerpt(d)}
		for _, other := range slices.Concat(d.Related, d.Chain) {
			if len(one.Others) < maxOtherPlaces {
				one.Others = append(one.Others, at.Source(other))
			}
		}
		shown = append(shown, one)
	}
	return shown
}

func weighDiagnostic(d *diag.Diagnostic) int {
	return 1000 + len(d.Message) + len(d.Hint) + 200*min(len(d.Related)+len(d.Chain), maxOtherPlaces) + someOf(d.Minions, maxNames).weight()
}

// excerpt gives the lines around a diagnostic's, or that line alone if the file cannot be shown.
func (at place) excerpt(d *diag.Diagnostic) []line {
	if d.Source == "" {
		return nil
	}
	if at.tree != nil {
		if lines, _ := linesOf(at.tree, at.tree.PathOf(d.File)); d.Line >= 1 && d.Line <= len(lines) {
			around := lines[max(d.Line-1-excerptLines, 0):min(d.Line+excerptLines, len(lines))]
			around[d.Line-around[0].Number].Marked = true
			return around
		}
	}
	return []line{{Number: d.Line, Text: d.Source, Marked: true}}
}

type reportPage struct {
	Saltenv, Commit string
	*diag.Report
	Filter   filter
	Codes    []diag.Code
	Page     paged[diag.Diagnostic]
	Shown    diagnostics
	New      int
	ReviewID string
}

type filter struct{ Severity, Code, File, Minion string }

func (f filter) admits(d *diag.Diagnostic) bool {
	isMinion := func(id string) bool { return id == f.Minion || glob.Match(f.Minion, id) }
	return (f.Severity == "" || f.Severity == string(d.Severity)) && (f.Code == "" || f.Code == string(d.Code)) &&
		strings.Contains(d.File, f.File) && (f.Minion == "" || slices.ContainsFunc(d.Minions, isMinion))
}

func (s *site) report(v *view) (string, any, error) {
	e, _, err := s.env(v.query.Get("saltenv"))
	if err != nil {
		return "", nil, err
	}
	v.Title, v.Section = "Report on "+e.Name, "saltenvs"
	ctx, cancel := v.briefly()
	defer cancel()
	r, err := s.Judge.Report(ctx, e.Name)
	if err == nil {
		// Asking may have brought a branch up to date.
		e, _, err = s.env(e.Name)
	}
	if err != nil {
		return "", nil, err
	}
	page := s.filtered(v, r, s.Judge.ServedReport(e.Name), place{Saltenv: e.Name, Release: e.HeadRelease})
	page.Saltenv, page.Commit = e.Name, e.Head
	return "report", page, nil
}

// filtered puts first what before lacks, or had on fewer minions. before may be nil.
func (s *site) filtered(v *view, r, before *diag.Report, at place) reportPage {
	get := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	page := reportPage{Report: r, Filter: filter{get("severity"), get("code"), get("file"), get("minion")}, ReviewID: v.query.Get("id")}
	type mistake struct {
		diag.Code
		diag.Place
	}
	gained, codes := map[mistake]bool{}, map[diag.Code]bool{}
	for _, d := range diag.KnownIn(cmp.Or(before, r)).New(r.Diagnostics) {
		gained[mistake{d.Code, d.Place}] = true
	}
	isNew := func(d *diag.Diagnostic) bool { return gained[mistake{d.Code, d.Place}] }
	var admitted []diag.Diagnostic
	for _, d := range r.Diagnostics {
		if codes[d.Code] = true; isNew(&d) {
			page.New++
		}
		if page.Filter.admits(&d) {
			admitted = append(admitted, d)
		}
	}
	rank := func(d *diag.Diagnostic) int {
		severity := slices.Index([]diag.Severity{diag.Error, diag.Warning, diag.Note}, d.Severity)
		if isNew(d) {
			return severity
		}
		return severity + 3
	}
	slices.SortStableFunc(admitted, func(a, b diag.Diagnostic) int { return rank(&a) - rank(&b) })
	page.Codes, page.Page = slices.Sorted(maps.Keys(codes)), pageOf(v, admitted, 50, weighDiagnostic)
	page.Shown = s.shown(page.Page.Items, at)
	for i := range page.Shown {
		page.Shown[i].IsNew = isNew(page.Shown[i].Diagnostic)
	}
	return page
}
