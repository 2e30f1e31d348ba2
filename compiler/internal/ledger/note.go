// Package ledger turns findings into notes, which hold no reference to a render,
// and merges the notes of many minions into diagnostics.
package ledger

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Note is a finding with its places resolved. Minions that meet it in the same way share it.
type Note struct {
	diag.Diagnostic
	// Fatal notes are errors whatever the settings say.
	Fatal bool
	// Gap notes are no diagnostics. They say why a file is checked only in part.
	Gap bool
	// Departed is set if the note is about a module that has left Salt's core.
	Departed *finding.Departed
	// Typed is the text of the note's line, even where Source must not show it.
	Typed    string
	advice   finding.Advice
	doubt    *finding.Doubt
	lacks    *finding.Lack
	isSecret bool
	places   []placed
}

// Recorder makes notes. It belongs to one goroutine.
type Recorder struct {
	// Redact, if set, may change each new diagnostic, before it is cut to length.
	// It reports whether the finding is about a secret, which then gets no hint from the tree.
	Redact func(*diag.Diagnostic, finding.Met) bool

	known map[string]*Note
	key   []byte
}

// The most that is kept of a message, of a source line, and of a chain.
const (
	maxText    = 1000
	maxChain   = 20
	maxLocated = 2 * maxChain
	maxKnown   = 1 << 14
)

// Record returns the notes for findings, less those that a comment ignores.
func (r *Recorder) Record(findings finding.List) (notes []*Note) {
	if r.known == nil || len(r.known) > maxKnown {
		r.known = map[string]*Note{}
	}
	var seen map[*Note]bool
	for _, met := range findings {
		if met.Gap {
			met.Via = nil
		}
		r.identify(met)
		note, ok := r.known[string(r.key)]
		if !ok {
			note = r.newNote(met)
			r.known[string(r.key)] = note
		}
		if len(notes) == 32 && seen == nil {
			seen = map[*Note]bool{}
		}
		if note != nil && !seen[note] && !slices.Contains(notes[:min(len(notes), 32)], note) {
			if notes = append(notes, note); seen != nil {
				seen[note] = true
			}
		}
	}
	return notes
}

func (r *Recorder) identify(met finding.Met) {
	r.key = r.key[:0]
	for _, text := range [...]string{string(met.Code), string(met.Severity), met.Message, met.Hint, met.State} {
		r.key = append(append(r.key, text...), 0)
	}
	for _, flag := range [...]bool{met.Fatal, met.Possible, met.Gap, met.Doubt != nil && met.Doubt.Alone} {
		r.key = strconv.AppendBool(r.key, flag)
	}
	if met.Doubt != nil {
		r.key = append(append(append(r.key, met.Doubt.Saltenv...), met.Doubt.Near...), met.Doubt.StateFile...)
	}
	r.add(met.At, "")
	for _, related := range met.Related {
		r.add(related.At, related.Label)
	}
	for _, at := range met.Stack {
		r.add(at, "")
	}
	for link := met.Via; link != nil; link = link.From {
		r.add(link.At.Pos(), link.Label)
	}
}

func (r *Recorder) add(at source.Pos, label string) {
	if at.File != nil {
		r.key = binary.LittleEndian.AppendUint64(append(r.key, at.File.Name...), at.File.Sum()+uint64(at.Offset))
	}
	r.key = append(append(r.key, label...), 0)
}

// Place returns a position as users see it, and the text of its line.
func Place(at source.Pos, label string) (diag.Place, string) {
	if at.File == nil {
		return diag.Place{Label: label}, ""
	}
	line, column, text := at.Place()
	label = value.Show(label)
	return diag.Place{File: at.File.Name, Line: line, Column: column, Label: label, Repository: at.File.Origin.Repository}, text
}

func shorten(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.Clone(strings.ToValidUTF8(text, "?"))
}

func (r *Recorder) newNote(met finding.Met) *Note {
	if !met.Fatal && !met.Gap && isIgnored(met.At, met.Code) {
		return nil
	}
	n := &Note{Fatal: met.Fatal, Gap: met.Gap, Departed: met.Departed, advice: met.Advice, doubt: met.Doubt, lacks: met.Lacks}
	n.Possible, n.Missing = met.Possible, met.Missing
	n.Code, n.Severity, n.Message, n.Hint, n.State = met.Code, met.Severity, met.Message, met.Hint, met.State
	if rule, _ := met.Code.Rule(); n.Severity == "" {
		n.Severity = rule.Severity
	}
	place := func(at source.Pos, label string) (diag.Place, string) {
		p, text := Place(at, label)
		if at.File != nil && len(n.places) < maxLocated {
			n.places = append(n.places, placed{p, at.File.Origin})
		}
		return p, text
	}
	n.Place, n.Source = place(met.At, "")
	n.Typed = shorten(n.Source)
	for _, related := range met.Related {
		p, _ := place(related.At, related.Label)
		n.Related = append(n.Related, p)
	}
	for link := met.Via; link != nil; link = link.From {
		if p, _ := place(link.At.Pos(), link.Label); p.File != "" {
			n.Chain = append(n.Chain, p)
		}
	}
	slices.Reverse(n.Chain)
	for _, at := range met.Stack {
		if p, _ := place(at, "import or call"); p.File != "" && (p.File != n.File || p.Line != n.Line) {
			n.Chain = append(n.Chain, p)
		}
	}
	if len(n.Chain) > maxChain {
		n.Chain = slices.Concat(n.Chain[:maxChain/2], n.Chain[len(n.Chain)-maxChain/2:])
	}
	n.isSecret = r.Redact != nil && r.Redact(&n.Diagnostic, met)
	n.Message, n.Hint, n.State, n.Source = shorten(value.Show(n.Message)), shorten(value.Show(n.Hint)), shorten(value.Show(n.State)), shorten(n.Source)
	return n
}

// isIgnored looks for "saltern: ignore=code" on the line, or in a comment that fills the line above.
func isIgnored(at source.Pos, code diag.Code) bool {
	if at.File == nil {
		return false
	}
	_, _, line := at.Place()
	before := at.File.Text[:min(int(at.Offset), len(at.File.Text))]
	before = before[:max(strings.LastIndexByte(before, '\n'), 0)]
	above := strings.TrimSpace(before[strings.LastIndexByte(before, '\n')+1:])
	return names(line, code) || ((strings.HasPrefix(above, "#") || strings.HasPrefix(above, "{#")) && names(above, code))
}

func names(line string, code diag.Code) bool {
	_, codes, found := strings.Cut(line, "saltern: ignore=")
	return found && slices.Contains(strings.FieldsFunc(codes, func(r rune) bool { return r == ',' || r == ' ' || r == '#' }), string(code))
}
