// Package diag defines what saltern reports about a tree.
package diag

import (
	"cmp"
	"slices"
)

// Severity says how much a diagnostic matters.
type Severity string

// The severities. Off is only a setting: it silences a code.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
	Off     Severity = "off"
)

// Place is a position in a file as its author wrote it. Lines and columns count
// from 1, columns in characters.
type Place struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Label says what a related place has to do with the diagnostic.
	Label string `json:"label,omitempty"`
	// Repository is the URL of the file's, unless that is a folder or the first of gitfs_remotes.
	Repository string `json:"repository,omitempty"`
	// Saltenv or Pillarenv is set where the compile has read several files of this name, with different texts.
	Saltenv   string `json:"saltenv,omitempty"`
	Pillarenv string `json:"pillarenv,omitempty"`
}

// Diagnostic is one mistake, however many minions meet it.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	// Possible marks an error that is not certain, mostly because only some answers of a node lead to it.
	// Its Severity is Warning, but a push that brings it is held as for an error.
	Possible bool `json:"possible,omitempty"`
	Place
	Message string `json:"message"`
	Hint    string `json:"hint,omitempty"`
	// Source is the text of the line.
	Source string `json:"source,omitempty"`
	// State is the ID of the state concerned, if there is one.
	State string `json:"state,omitempty"`
	// Variants holds a few other messages that the same place gave, in a loop or for other minions.
	Variants []string `json:"variants,omitempty"`
	// Related lists the mistake's other places, such as an ID's first definition.
	Related []Place `json:"related,omitempty"`
	// Chain lists the top entry, includes and imports that led here, outermost first.
	Chain []Place `json:"chain,omitempty"`
	// Minions lists all that are affected, sorted. It is empty for a check that needs no minion.
	Minions []string `json:"minions,omitempty"`
	// Missing is set if a template has looked up a key that is not there.
	Missing MissingKey `json:"-"`
}

// MissingKey is a key that a value lacks. From is "grains", "pillar" or "opts" if the value is the whole of those.
type MissingKey struct{ From, Key string }

// Identity is what makes a diagnostic the same one in two releases. It outlasts lines moving.
type Identity struct {
	code        Code
	file, state string
}

// Identity returns the diagnostic's code, file and state, for comparing.
func (d *Diagnostic) Identity() Identity { return Identity{d.Code, d.File, d.State} }

// Sort orders diagnostics by file, position and code.
func Sort(diagnostics []Diagnostic) {
	slices.SortStableFunc(diagnostics, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Code, b.Code))
	})
}

// Summary counts a report's minions by the status of their plans, and its diagnostics by severity.
type Summary struct {
	Minions    int `json:"minions"`
	OK         int `json:"ok"`
	Failed     int `json:"failed"`
	Incomplete int `json:"incomplete"`
	Errors     int `json:"errors"`
	Warnings   int `json:"warnings"`
	Notes      int `json:"notes"`
	// Assumed counts the minions whose plans rest on an assumed answer.
	Assumed int `json:"assumed,omitempty"`
	// Possible counts the warnings that are possible errors.
	Possible int `json:"possible,omitempty"`
	// Known counts the diagnostics that a baseline left out.
	Known int `json:"known,omitempty"`
}

// Verdict is a report in one word.
type Verdict string

// The verdicts. Unverified means no sure errors, but a possible one, no minions, no top file,
// some plans that are not ok, or supplied pillar that may hide a mistake. Assumed is Passed with assumed answers.
const (
	Passed     Verdict = "passed"
	Failed     Verdict = "failed"
	Unverified Verdict = "unverified"
	Assumed    Verdict = "assumed"
)

// Report is the outcome of checking a release for an inventory.
type Report struct {
	Verdict     Verdict      `json:"verdict"`
	Summary     Summary      `json:"summary"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	// Unchecked lists the files that could be checked only in part, or not at all.
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	// Change is set on a server, for a release that was compared with the one served before it.
	Change *Change `json:"change,omitempty"`
	// Emptied is set on a server, for a head that would leave these minions without states or without pillar. That fails it.
	Emptied []string `json:"emptied,omitempty"`
}

// Unchecked is a file that could not be checked in full.
type Unchecked struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// Change is what a change keeps from being checked.
type Change struct {
	// Unchecked lists the changed files that could not be checked in full.
	Unchecked []Unchecked `json:"unchecked,omitempty"`
	// Incomplete lists the minions whose plans were complete, and no longer are.
	Incomplete []string `json:"incomplete,omitempty"`
}

// IsError reports whether the diagnostic is an error, sure or possible.
func (d *Diagnostic) IsError() bool { return d.Severity == Error || d.Possible }

// Tally sets the verdict and the counts by severity from the diagnostics.
func (r *Report) Tally() {
	counts, inDoubt := map[Severity]int{}, false
	r.Summary.Possible = 0
	for _, d := range r.Diagnostics {
		if counts[d.Severity]++; d.Possible {
			r.Summary.Possible++
		}
		inDoubt = inDoubt || d.Possible || d.Code == TopMissing || (d.Code == OutsidePillar && d.Severity != Note)
	}
	s := &r.Summary
	s.Errors, s.Warnings, s.Notes = counts[Error], counts[Warning], counts[Note]
	switch {
	case s.Errors+len(r.Emptied) > 0:
		r.Verdict = Failed
	case s.Minions == 0 || s.OK+s.Assumed < s.Minions || inDoubt:
		r.Verdict = Unverified
	case s.Assumed > 0:
		r.Verdict = Assumed
	default:
		r.Verdict = Passed
	}
	if r.Diagnostics == nil {
		r.Diagnostics = []Diagnostic{}
	}
}
