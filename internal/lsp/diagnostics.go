package lsp

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/navigate"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/internal/textfile"
)

// marked is a diagnostic with the file that shows it.
type marked struct {
	page
	diagnostic diag.Diagnostic
	shown      protocol.Diagnostic
}

// publish sends the diagnostics of each file in which they have changed. The caller holds the lock.
func (s *server) publish(t *tree) {
	byFile := map[uri.URI][]protocol.Diagnostic{}
	for name := range t.published {
		byFile[name] = []protocol.Diagnostic{}
	}
	for _, m := range s.marks(t) {
		byFile[m.uri] = append(byFile[m.uri], m.shown)
	}
	// An open document gets an answer for each version, even if that is the same.
	versions := map[uri.URI]int32{}
	for name, d := range s.documents {
		if f := t.fileOf(d); f != nil && strings.TrimPrefix(f.Text(), byteOrderMark) == strings.TrimPrefix(d.text, byteOrderMark) {
			versions[name], byFile[name] = d.version, append([]protocol.Diagnostic{}, byFile[name]...)
		}
	}
	// Once the document being edited has its answer, so have all the others.
	names := slices.Collect(maps.Keys(byFile))
	if i := slices.Index(names, s.active); i >= 0 {
		names = append(slices.Delete(names, i, i+1), s.active)
	}
	for _, name := range names {
		p := &protocol.PublishDiagnosticsParams{URI: name, Diagnostics: byFile[name]}
		version, isCurrent := versions[name]
		if isCurrent {
			p.Version.Set(version)
		}
		if text, err := protocol.Marshal(p); err != nil {
			s.log(protocol.MessageTypeError, err.Error())
		} else if t.published[name] != string(text) && s.client.PublishDiagnostics(s.ctx, p) == nil {
			t.published[name] = string(text)
		}
		if len(p.Diagnostics) == 0 && !isCurrent {
			delete(t.published, name)
		}
	}
}

// fileOf returns a document's file in the latest result, or nil.
func (t *tree) fileOf(d *document) *live.File {
	if d.tree != t || t.result == nil || t.result.View == nil {
		return nil
	}
	return t.result.View.At(d.path)
}

// marks lists what the editor is to show of a tree.
func (s *server) marks(t *tree) (all []marked) {
	r := cmp.Or(t.result, &live.Result{})
	if r.Err != nil {
		return s.failure(t, r.Err)
	}
	pages := map[string]page{}
	pageAt := func(place diag.Place) (page, bool) {
		if _, known := pages[place.File]; !known && place.Repository == "" {
			if f := r.View.Of(place); f != nil {
				pages[place.File] = s.pageOf(r.View, f)
			} else if settings := r.View.Settings(); settings != "" && place.File == filepath.Base(settings) {
				pages[place.File] = s.settingsPage(settings)
			}
		}
		p, found := pages[place.File]
		return p, found && place.Repository == ""
	}
	for _, d := range r.Diagnostics {
		if m, ok := mark(d, pageAt); ok {
			all = append(all, m)
		} else if len(t.told) < maxTold && r.Report != nil {
			s.tellOnce(t, messageTypes[d.Severity], strings.TrimSuffix(strings.TrimPrefix(d.File+": "+d.Message, ": ")+"; "+d.Hint, "; "))
		}
	}
	for _, d := range s.documents {
		switch isPart := t.fileOf(d) != nil; {
		case d.tree != t:
		case r.Report == nil && (isPart || r.View == nil) && (d.uri == s.active || r.View == nil):
			all = append(all, notice(d, protocol.DiagnosticSeverityHint, r.Progress()))
		case !isPart && r.Report != nil && filepath.Ext(d.path) == ".sls":
			all = append(all, notice(d, protocol.DiagnosticSeverityInformation, "not checked: the file lies outside the states and the pillar of "+r.View.Dir()))
		}
	}
	return all
}

// A tree sends at most this many messages about what has no place in a file.
const maxTold = 10

var severities = map[diag.Severity]protocol.DiagnosticSeverity{
	diag.Error: protocol.DiagnosticSeverityError, diag.Warning: protocol.DiagnosticSeverityWarning, diag.Note: protocol.DiagnosticSeverityInformation,
}

var messageTypes = map[diag.Severity]protocol.MessageType{diag.Error: protocol.MessageTypeError, diag.Warning: protocol.MessageTypeWarning, diag.Note: protocol.MessageTypeInfo}

// mark places a diagnostic. One in a file that is not on disk goes to the last place on the way there that is.
func mark(d live.Diagnostic, pageAt func(diag.Place) (page, bool)) (m marked, ok bool) {
	at, lines := d.Place, []string{report.Message(&d.Diagnostic)}
	m.page, ok = pageAt(at)
	for i := len(d.Chain) - 1; i >= 0 && !ok; i-- {
		at, lines[0] = d.Chain[i], "in "+report.FileAndLine(d.Place)+": "+report.Message(&d.Diagnostic)
		m.page, ok = pageAt(at)
	}
	if !ok {
		return m, false
	}
	if at == d.Place {
		m.diagnostic = d.Diagnostic
	}
	m.shown = protocol.Diagnostic{Range: m.rangeOf(m.subjectAt(navigate.Offset(m.text, at), d.Code)), Severity: severities[d.Severity], Source: protocol.NewOptional("saltern")}
	if d.Code != "" {
		m.shown.Code = protocol.String(d.Code)
	}
	if d.Doubtful {
		m.shown.Severity, lines[0] = protocol.DiagnosticSeverityHint, live.DoubtfulPrefix+lines[0]
	}
	if d.Hint != "" {
		lines[0] += "; " + d.Hint
	}
	for _, variant := range d.Variants {
		lines = append(lines, "also: "+variant)
	}
	if len(d.Minions) > 0 {
		lines = append(lines, map[bool]string{true: "at least "}[d.Sampled]+report.Count(len(d.Minions), "minion")+": "+report.Some(d.Minions))
	}
	for i := range lines {
		lines[i] = report.Printable(lines[i])
	}
	m.shown.Message = protocol.String(strings.Join(lines, "\n"))
	for _, place := range slices.Concat(d.Related, d.Chain) {
		if p, found := pageAt(place); found {
			m.shown.RelatedInformation = append(m.shown.RelatedInformation, protocol.DiagnosticRelatedInformation{
				Location: protocol.Location{URI: p.uri, Range: p.rangeOf(p.wordAt(navigate.Offset(p.text, place)))}, Message: report.Printable(place.Label),
			})
		}
	}
	return m, true
}

// notice is a word on a document as a whole.
func notice(d *document, severity protocol.DiagnosticSeverity, text string) marked {
	return marked{page: page{uri: d.uri}, shown: protocol.Diagnostic{Severity: severity, Source: protocol.NewOptional("saltern"), Message: protocol.String(report.Printable(text))}}
}

func (s *server) settingsPage(path string) page {
	if d := s.opened(site.RealPath(path)); d != nil {
		return page{d.uri, newLines(d.text, false)}
	}
	text, _ := textfile.Read(path, 4<<20) // without it, a diagnostic is shown at the top
	absolute, _ := filepath.Abs(path)
	return page{uri.File(absolute), newLines(text, true)}
}

var lineNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^in .*?, (?:invalid YAML: )?line (\d+): `) })

// failure says in each open SLS why it is not checked, and marks the mistake in the configuration if that is why.
func (s *server) failure(t *tree, err error) (all []marked) {
	settings := cmp.Or(s.request.Config, filepath.Join(t.dir, config.DefaultName))
	for _, d := range s.documents {
		// An editor may also send the YAML and the Jinja of a project that has nothing to do with Salt.
		if d.tree == t && (filepath.Ext(d.path) == ".sls" || has(settings, "")) && d.path != site.RealPath(settings) {
			all = append(all, notice(d, protocol.DiagnosticSeverityError, "not checked: "+err.Error()))
		}
	}
	if has(settings, "") {
		d := diag.Diagnostic{Severity: diag.Error, Message: err.Error()}
		if match := lineNumber().FindStringSubmatch(d.Message); match != nil && strings.HasPrefix(d.Message, "in "+settings) {
			d.Line, _ = strconv.Atoi(match[1]) // it is digits
			d.Message = d.Message[len(match[0]):]
		}
		p := s.settingsPage(settings)
		line := p.text[navigate.Offset(p.text, d.Place):]
		d.Column = 1 + len(line) - len(strings.TrimLeft(line, " -"))
		m, _ := mark(live.Diagnostic{Diagnostic: d}, func(diag.Place) (page, bool) { return p, true })
		all = append(all, m)
	}
	return all
}
