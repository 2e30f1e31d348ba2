package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
)

type object = map[string]any

// WriteJSON writes indented JSON that leaves < and > readable.
func WriteJSON(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// Rebase puts a folder before each path, and gives the fallback to a diagnostic without a file, or with one of another repository.
func Rebase(r *diag.Report, dir, fallback string) {
	move := func(places []diag.Place) []diag.Place {
		places = slices.Clone(places)
		for i := range places {
			if !path.IsAbs(places[i].File) && places[i].Repository == "" {
				places[i].File = path.Join(dir, places[i].File)
			}
		}
		return places
	}
	for i := range r.Diagnostics {
		d := &r.Diagnostics[i]
		if d.Repository != "" && fallback != "" {
			d.Message, d.Place = FileAndLine(d.Place)+": "+d.Message, diag.Place{}
		}
		if d.Related, d.Chain = move(d.Related), move(d.Chain); d.File != "" {
			d.Place = move([]diag.Place{d.Place})[0]
		} else if fallback != "" {
			d.Place = diag.Place{File: fallback, Line: 1, Column: 1}
		}
	}
}

func fullMessage(d *diag.Diagnostic) string {
	text := Message(d)
	if d.Hint != "" {
		text += "\nHint: " + d.Hint
	}
	if len(d.Minions) > 0 {
		text += "\n" + Count(len(d.Minions), "minion") + ": " + Some(d.Minions)
	}
	return text
}

// fingerprints identifies each diagnostic in a way that outlasts lines being added above it.
func fingerprints(diagnostics []diag.Diagnostic) (all []string) {
	seen := map[string]int{}
	for _, d := range diagnostics {
		key := strings.Join([]string{string(d.Code), d.File, d.State, strings.TrimSpace(d.Source)}, "\x00")
		seen[key]++
		all = append(all, fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, key, seen[key]))))
	}
	return all
}

// DropKnown takes a baseline's diagnostics out of a report.
func DropKnown(r, baseline *diag.Report) {
	kept := diag.KnownIn(baseline).New(r.Diagnostics)
	// What says that nothing was verified stays, since it decides the verdict.
	lacksTop := func(d diag.Diagnostic) bool { return d.Code == diag.TopMissing }
	if i := slices.IndexFunc(r.Diagnostics, lacksTop); i >= 0 && !slices.ContainsFunc(kept, lacksTop) {
		kept = append(kept, r.Diagnostics[i])
		diag.Sort(kept)
	}
	r.Summary.Known, r.Diagnostics = len(r.Diagnostics)-len(kept), kept
	r.Tally()
}

// GitHub writes workflow commands, which GitHub Actions shows as annotations.
func GitHub(r *diag.Report) string {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, d := range r.Diagnostics {
		fmt.Fprintf(&out, "::%s ", strings.Replace(string(d.Severity), "note", "notice", 1))
		if d.File != "" {
			fmt.Fprintf(&out, "file=%s,line=%d,col=%d,", property.Replace(d.File), d.Line, d.Column)
		}
		fmt.Fprintf(&out, "title=saltern %s::%s\n", d.Code, data.Replace(fullMessage(&d)))
	}
	return out.String() + string(r.Verdict) + ": " + Summary(r.Summary) + "\n"
}

// GitLab returns a Code Quality report.
func GitLab(r *diag.Report) any {
	severities := map[diag.Severity]string{diag.Error: "critical", diag.Warning: "minor", diag.Note: "info"}
	issues := []object{}
	for i, fingerprint := range fingerprints(r.Diagnostics) {
		d := &r.Diagnostics[i]
		issues = append(issues, object{
			"description": fullMessage(d), "check_name": d.Code, "fingerprint": fingerprint, "severity": severities[d.Severity],
			"location": object{"path": cmp.Or(d.File, "."), "lines": object{"begin": max(d.Line, 1)}},
		})
	}
	return issues
}

// SARIF returns a SARIF 2.1.0 log.
func SARIF(r *diag.Report, version string) any {
	rules, index := []object{}, map[diag.Code]int{}
	known := diag.Rules()
	for _, d := range r.Diagnostics {
		// A team's own rule is known only by what it reports.
		if !slices.ContainsFunc(known, func(rule diag.Rule) bool { return rule.Code == d.Code }) {
			known = append(known, diag.Rule{Code: d.Code, Severity: d.Severity, Title: "The team's rule " + string(d.Code)})
		}
	}
	for i, rule := range known {
		index[rule.Code] = i
		rules = append(rules, object{"id": rule.Code, "shortDescription": object{"text": rule.Title}, "defaultConfiguration": object{"level": rule.Severity}})
	}
	// In SARIF's messages, braces are placeholders and square brackets are links.
	escape := strings.NewReplacer("{", "{{", "}", "}}", "[", `\[`, "]", `\]`)
	location := func(p diag.Place) object {
		return object{"physicalLocation": object{
			"artifactLocation": object{"uri": (&url.URL{Path: cmp.Or(p.File, ".")}).String()},
			"region":           object{"startLine": max(p.Line, 1), "startColumn": max(p.Column, 1)},
		}}
	}
	results := []object{}
	for i, fingerprint := range fingerprints(r.Diagnostics) {
		d := &r.Diagnostics[i]
		// GitHub refuses the whole log if a result has no location.
		locations, related := []object{location(d.Place)}, []object{}
		for j, p := range slices.Concat(d.Related, d.Chain) {
			related = append(related, location(p))
			related[j]["id"], related[j]["message"] = j, object{"text": escape.Replace(p.Label)}
		}
		results = append(results, object{
			"ruleId": d.Code, "ruleIndex": index[d.Code], "level": d.Severity, "message": object{"text": escape.Replace(fullMessage(d))},
			"locations": locations, "relatedLocations": related, "partialFingerprints": object{"saltern/v1": fingerprint},
		})
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{
			"tool":       object{"driver": object{"name": "saltern", "version": version, "rules": rules}},
			"columnKind": "unicodeCodePoints", "results": results, "properties": object{"verdict": r.Verdict, "summary": r.Summary},
		}},
	}
}
