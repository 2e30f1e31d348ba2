package live

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/linediff"
	"github.com/saltern/saltern/internal/report"
)

// Diagnostic is one that is shown while typing.
type Diagnostic struct {
	diag.Diagnostic
	// Doubtful says that it was found before the edit, which may have mended it.
	Doubtful bool
	// Sampled says that more minions than those listed may have it.
	Sampled bool
}

// DoubtfulPrefix goes before the message of a Doubtful diagnostic.
const DoubtfulPrefix = "may be mended: "

// stopping lists the mistakes after which the rest of a file, or of a highstate, is not checked.
var stopping = []diag.Code{
	diag.JinjaSyntax, diag.JinjaUndefined, diag.JinjaError, diag.ImportMissing, diag.UnknownCall, diag.Renderer, diag.Limit,
	diag.YAMLSyntax, diag.DuplicateKey, diag.TopStructure, diag.UnknownSaltenv, diag.SLSMissing, diag.SLSStructure,
}

func stops(d diag.Diagnostic) bool { return d.IsError() && slices.Contains(stopping, d.Code) }

// isCutShort reports whether unsaved text has brought a mistake that hides others.
func (r *reference) isCutShort(v *View, now *diag.Report) bool {
	return len(v.unsaved) > 0 && slices.ContainsFunc(r.known.New(now.Diagnostics), stops)
}

// isHidden reports whether an old diagnostic may be missing only because the check was cut short. That of a file's old text, if it stopped the check too, has been replaced.
func isHidden(old *Diagnostic, changed []string) bool {
	return !stops(old.Diagnostic) || !slices.Contains(changed, old.File)
}

// partly is the result of checking a sample.
func (r *reference) partly(v *View, changed []string, now *diag.Report, sample []compiler.Minion, affected int) *Result {
	isCutShort := r.isCutShort(v, now)
	shown := r.carry(v, changed, r.limit(v, now, true), func(old *Diagnostic) bool {
		checked := 0
		for _, m := range sample {
			if _, has := slices.BinarySearch(old.Minions, m.ID); has {
				checked++
			}
		}
		if isCutShort || checked == 0 {
			return !isCutShort || isHidden(old, changed)
		}
		// Jinja's syntax is the same for every minion.
		old.Doubtful = true
		return checked < len(old.Minions) && old.Code != diag.JinjaSyntax
	})
	return &Result{View: v, Diagnostics: shown, Checked: len(sample), Affected: affected}
}

// position tells a diagnostic from the others of one view.
type position struct {
	code diag.Code
	file string
	line int
}

func positionOf(d *diag.Diagnostic) position { return position{d.Code, d.File, d.Line} }

// carry adds the reference's diagnostics that have not been found again and that may still hold, on the lines that they have moved to.
func (r *reference) carry(v *View, changed []string, shown []Diagnostic, mayHold func(*Diagnostic) bool) []Diagnostic {
	found, hunks := map[position]int{}, map[string][]linediff.Hunk{}
	for i := range shown {
		found[positionOf(&shown[i].Diagnostic)] = i
	}
	for _, d := range r.shown {
		old, now, before := d, v.byName[d.File], r.view.byName[d.File]
		if d.Code == "" || (now == nil && before != nil) {
			continue
		}
		if before != nil && slices.Contains(changed, d.File) {
			if _, known := hunks[d.File]; !known {
				hunks[d.File] = linediff.Hunks(now.Text(), before.Text())
			}
			old.Line, old.Doubtful = moved(hunks[d.File], d.Line)
		}
		if i, again := found[positionOf(&old.Diagnostic)]; again && shown[i].Sampled && shown[i].Message == old.Message {
			shown[i].Minions, shown[i].Sampled = old.Minions, old.Sampled
		} else if !again && mayHold(&old) {
			shown = append(shown, old)
		}
	}
	return shown
}

// moved follows a line through the hunks that lead from the new text back to its own.
func moved(back []linediff.Hunk, line int) (now int, isEdited bool) {
	for above := line; above > 0; above-- {
		if now = linediff.Origin(back, above); now > 0 {
			return now + min(line-above, 1), above < line
		}
	}
	return 1, line > 0
}

// Unsaved text brings at most this many diagnostics into its own files, and as many into others.
const maxBrought = 10

// limit keeps half-typed text from flooding the editor. With nothing unsaved, it keeps everything.
func (r *reference) limit(v *View, now *diag.Report, sampled bool) (shown []Diagnostic) {
	var brought, elsewhere []diag.Diagnostic
	if len(v.unsaved) > 0 {
		brought = r.saved.known.New(now.Diagnostics)
	}
	isUnparsed := slices.ContainsFunc(brought, func(d diag.Diagnostic) bool {
		return v.unsaved[d.File] != nil && (d.Code == diag.JinjaSyntax || d.Code == diag.YAMLSyntax)
	})
	// The files of a plan that has failed are checked on their own, and what that finds is not of the edit's making.
	isAside := func(d diag.Diagnostic) bool { return d.Minions == nil && now.Summary.Failed > r.saved.failed }
	slices.SortStableFunc(brought, func(a, b diag.Diagnostic) int { return strings.Compare(string(a.Severity), string(b.Severity)) })
	hidden, own := map[position]bool{}, 0
	for _, d := range brought {
		switch {
		case v.unsaved[d.File] != nil:
			own++
			hidden[positionOf(&d)] = own > maxBrought || (isAside(d) && !d.IsError())
		case isUnparsed || isAside(d):
			hidden[positionOf(&d)] = true
		case d.File != "":
			elsewhere = append(elsewhere, d)
			hidden[positionOf(&d)] = len(elsewhere) > maxBrought
		}
	}
	for _, d := range now.Diagnostics {
		if !hidden[positionOf(&d)] {
			shown = append(shown, Diagnostic{Diagnostic: d, Sampled: sampled})
		}
	}
	return append(shown, v.summary(elsewhere, own)...)
}

// summary tells in the file being edited what the edit does out of sight.
func (v *View) summary(elsewhere []diag.Diagnostic, own int) []Diagnostic {
	var edited *File
	for _, f := range v.unsaved {
		if edited == nil || f.OnDisk == v.last || (edited.OnDisk != v.last && f.Name < edited.Name) {
			edited = f
		}
	}
	errors := slices.DeleteFunc(slices.Clone(elsewhere), func(d diag.Diagnostic) bool { return !d.IsError() })
	left := max(own-maxBrought, 0) + max(len(elsewhere)-maxBrought, 0)
	if len(errors)+left == 0 {
		return nil
	}
	d := diag.Diagnostic{Severity: diag.Warning, Place: diag.Place{File: edited.Name, Line: 1, Column: 1}}
	if hunks := linediff.Hunks(v.saved[edited.OnDisk], edited.Text()); len(hunks) > 0 {
		d.Line = hunks[0].Line
	}
	var says []string
	if len(errors) > 0 {
		says = append(says, fmt.Sprintf("the unsaved changes bring %s into other files, such as %s: %s",
			report.CountDiagnostics(errors, "error"), report.FileAndLine(errors[0].Place), errors[0].Message))
	}
	for _, broken := range errors[:min(len(errors), maxBrought)] {
		broken.Label = broken.Message
		d.Related = append(d.Related, broken.Place)
	}
	if left > 0 {
		says = append(says, fmt.Sprintf("save to see %s", report.Count(left, "more diagnostic")))
	}
	d.Message = strings.Join(says, "; ")
	return []Diagnostic{{Diagnostic: d}}
}
