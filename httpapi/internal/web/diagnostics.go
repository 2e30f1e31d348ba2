package web

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/glob"
)

type shownDiagnostic struct {
	*diag.Diagnostic
	IsNew   bool
	At      source
	Others  []source
	Excerpt []line
	Some    names
}

type diagnostics []shownDiagnostic

const maxOtherPlaces, excerptLines = 8, 2

func (s *site) shown(v *view, all []diag.Diagnostic, at place) (shown diagnostics) {
	at = s.open(at)
	for i := range all {
		d := &all[i]
		one := shownDiagnostic{Diagnostic: d, At: at.Source(d.Place), Some: v.someOf(d.Minions, at), Excerpt: at.excerpt(v, d)}
		for _, other := range firstOf(v, slices.Concat(d.Related, d.Chain), maxOtherPlaces) {
			one.Others = append(one.Others, at.Source(other))
		}
		shown = append(shown, one)
	}
	return shown
}

func weighDiagnostic(d *diag.Diagnostic) int {
	return 1000 + len(d.Message)*(1+len(d.Variants)) + len(d.Hint) + 200*min(len(d.Related)+len(d.Chain), maxOtherPlaces) + weighNames(d.Minions)
}

// excerpt gives the lines around a diagnostic's. It gives that line alone if the file cannot be shown, or has another line there.
func (at place) excerpt(v *view, d *diag.Diagnostic) []line {
	if d.Source == "" {
		return nil
	}
	around := []line{{Number: d.Line, Text: d.Source, Marked: true}}
	if tree, path := at.sources.Find(d.Place, ""); tree != nil {
		if lines, _ := linesOf(tree, path); d.Line >= 1 && d.Line <= len(lines) && strings.HasPrefix(lines[d.Line-1].Text, strings.TrimSuffix(d.Source, "…")) {
			around = lines[max(d.Line-1-excerptLines, 0):min(d.Line+excerptLines, len(lines))]
			around[d.Line-around[0].Number].Marked = true
		}
	}
	for i := 0; i < len(around) && !v.isWhole(); i++ {
		if text := unmarked(clip(400, around[i].Text)); text != around[i].Text {
			around[i].Text, v.isCut = text, true
		}
	}
	return around
}

type reportPage struct {
	Saltenv string
	Release release
	// OfServed says that it is of the served release, and HasBoth that the head is another.
	OfServed, HasBoth bool
	*diag.Report
	Lost, Waiting names
	Changed, Gaps []diag.Unchecked
	Filter        filter
	Codes         []diag.Code
	Page          paged[diag.Diagnostic]
	Shown         diagnostics
	New           int
	ReviewID      string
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
	ofServed, get := v.query.Get("of") == "served", s.Judge.Report
	if ofServed {
		get = s.Judge.ReportOnServed
	}
	r, err := get(ctx, e.Name)
	if err == nil {
		// Asking may have brought a branch up to date.
		e, _, err = s.env(e.Name)
	}
	if err != nil {
		return "", nil, err
	}
	at, before := place{Saltenv: e.Name, Release: e.HeadRelease}, s.Judge.ServedReport(e.Name)
	if ofServed {
		at.Release, before = e.ServedRelease, nil
	}
	page := s.filtered(v, r, before, at)
	page.Saltenv, page.Release = e.Name, s.release(e.Name, at.Release, e.ServedRelease)
	page.OfServed, page.HasBoth = ofServed, e.Minions > 0 && e.HeadRelease != e.ServedRelease && e.HeadRelease != ""
	return "report", page, nil
}

// filtered puts first what before lacks, or had on fewer minions. before may be nil.
func (s *site) filtered(v *view, r, before *diag.Report, at place) reportPage {
	get := func(name string) string { return strings.TrimSpace(v.query.Get(name)) }
	page := reportPage{Report: r, Filter: filter{get("severity"), get("code"), get("file"), get("minion")}, ReviewID: v.query.Get("id")}
	if page.Lost, page.Gaps = v.someOf(r.Emptied, at), firstOf(v, r.Unchecked, 100); r.Change != nil {
		page.Waiting, page.Changed = v.someOf(r.Change.Incomplete, at), firstOf(v, r.Change.Unchecked, 20)
	}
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
		if isNew(d) {
			return rankOf(d.Severity)
		}
		return rankOf(d.Severity) + 3
	}
	slices.SortStableFunc(admitted, func(a, b diag.Diagnostic) int { return rank(&a) - rank(&b) })
	page.Codes, page.Page = slices.Sorted(maps.Keys(codes)), pageOf(v, admitted, 50, weighDiagnostic)
	page.Shown = s.shown(v, page.Page.Items, at)
	for i := range page.Shown {
		page.Shown[i].IsNew = isNew(page.Shown[i].Diagnostic)
	}
	return page
}

func rankOf(severity diag.Severity) int {
	return slices.Index([]diag.Severity{diag.Error, diag.Warning, diag.Note}, severity)
}

// worstFirst returns the errors, then the warnings, then the notes.
func worstFirst(all []diag.Diagnostic) []diag.Diagnostic {
	return slices.SortedStableFunc(slices.Values(all), func(a, b diag.Diagnostic) int { return rankOf(a.Severity) - rankOf(b.Severity) })
}
