package render

import (
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/partial"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
	"github.com/saltern/saltern/internal/spell"
)

// maxFindings bounds what one render reports, since a loop may meet a mistake in every turn.
const maxFindings = 500

// note adds a finding, unless its place has one of that code already.
func (h *host) note(f *finding.Finding) {
	// An import's findings must not depend on what its importer has met.
	own := h.findings
	if h.effects != nil {
		own = own[h.effects.firstFinding:]
	}
	if len(own) < maxFindings && !slices.ContainsFunc(own, func(other *finding.Finding) bool {
		return other.At == f.At && other.Code == f.Code && other.Possible == f.Possible && other.Message == f.Message
	}) {
		h.findings = append(h.findings, f)
	}
}

// Recovered implements jinja.Host.
func (h *host) Recovered(failure *jinja.Error, inBranch bool) {
	h.unsure = true
	// A template that stops itself for some answers does what its author meant.
	if inBranch = inBranch || h.inBranch; !inBranch || !isDeliberate(failure.Err) {
		f := h.explain(failure.Err, failure)
		f.Possible = inBranch
		h.note(f)
	}
}

// isDeliberate reports whether an error is raised on purpose: by raise, or by a name in capitals that says what is wrong.
func isDeliberate(err *value.Error) bool {
	if u, ok := err.Cause.(*value.Undefined); ok && !u.Owned {
		name, _ := u.Name.(string)
		return strings.Contains(name, "_") && name == strings.ToUpper(name)
	}
	return err.Kind == saltlib.Raised
}

// Guessed implements jinja.Host.
func (h *host) Guessed(key string) {
	// An event's keys do not come from the tree.
	if h.unsure = true; spell.IsWord(key) && h.Role != Reactor {
		f := finding.New(diag.JinjaUndefined, h.jinja.Pos(), "'%s' is looked up in a value that is not known, but nothing in the tree sets such a key", key)
		f.Possible, f.Doubt = true, &finding.Doubt{Kind: finding.Key, Name: key, Saltenv: h.StatesEnv(h.env)}
		h.note(f)
	}
}

// callerVariables are given by Salt to reactors, and by the pillarstack and tower modules to their files.
var callerVariables = strings.Fields("data tag minion_id stack tower context __salt__ __grains__ __opts__ __pillar__ __env__")

// explain makes a finding of what the render raised.
func (h *host) explain(raised *value.Error, failure *jinja.Error) *finding.Finding {
	f := explain(raised, failure, h.request)
	if failure != nil {
		h.nameCause(f, raised)
	}
	u, _ := raised.Cause.(*value.Undefined)
	if u == nil || u.Owned || !h.door.Blind {
		return f
	}
	// Without a minion, it is not known who uses the file, and with which variables.
	name, isVariable := u.Name.(string)
	if h.Role == Orchestration && isOfEvent(name) {
		f.Hint = "only a reactor has the event; have it pass the value on as pillar"
	} else if isVariable && slices.Contains(callerVariables, name) {
		return finding.NewGap(f.At, "checked except for what rests on %s, which its user sets", name)
	}
	if isVariable {
		f.Doubt = &finding.Doubt{Kind: finding.Variable, Name: name, Saltenv: h.StatesEnv(h.env), Alone: true}
	}
	return f
}

// giveUp records that an unknown has kept the rest of a file from being checked.
func (h *host) giveUp(raised *value.Error) {
	at, why := h.request.File.Start(), "it needs a value that is not known"
	if h.unsure = true; h.failure != nil {
		at = h.failure.At
	}
	if raised.Kind != value.UnknownError {
		why = "with both sides of each unknown condition, " + raised.Message
	}
	h.findings = append(h.findings, finding.New(diag.NotChecked, at, "the file is not checked beyond this: %s", why))
}

// inBranch returns the findings of a file that only some answers lead to.
func inBranch(findings []*finding.Finding, branch source.Branch) []*finding.Finding {
	for i := 0; branch != 0 && i < len(findings); i++ {
		possible := *findings[i]
		possible.Possible, findings[i] = true, &possible
	}
	return findings
}

// parsePartial parses a text with unknowns, and notes what is wrong with it.
func (h *host) parsePartial(text *source.Text, format string, dialect yaml.Dialect, branch source.Branch) partial.Result {
	result := partial.Parse(text, source.Pos{File: h.request.File.Start().File, Branch: branch}, format, dialect)
	for _, failure := range result.Failures {
		f := explain(saltlib.Locate(failure.Err, failure.Text.Text, failure.Text), nil, h.request)
		// The sides were chosen by us, so they say nothing of whether two places exclude each other.
		f.Possible, f.At.Branch = !failure.Sure || h.jinja.InBranch(), 0
		for i := range f.Related {
			f.Related[i].At.Branch = 0
		}
		h.note(f)
	}
	for _, v := range result.Data {
		for _, repeat := range v.Repeats {
			raised := &value.Error{Message: "the key " + value.Repr(repeat.Key) + " is given twice", Cause: repeat.Problem}
			at := source.Loc{Text: v.Text}
			first, second := at.At(repeat.Other).Pos(), at.At(repeat.Offset).Pos()
			// Two different sides may exclude each other, and a loop's unknown turns need not be there beside its known ones.
			if first.Branch == second.Branch || ((first.Branch == branch || second.Branch == branch) && !first.Same(second)) {
				f := explain(saltlib.Locate(raised, v.Text.Text, v.Text), nil, h.request)
				f.Possible, f.At.Branch = first.Branch != 0 || second.Branch != 0 || h.jinja.InBranch(), 0
				h.note(f)
			}
		}
	}
	return result
}

// partialDocument is document for a text with unknowns, or one that only some answers lead to.
func (h *host) partialDocument(format string, text *source.Text) (*Document, int) {
	parsed := h.parsePartial(text, format, yaml.Renderer, h.request.Branch)
	// A hidden value that fills a line may be any part of the data.
	if h.unsure = h.unsure || parsed.Open || (len(parsed.Data) > 0 && value.HoldsUnsure(parsed.Data[0].Value)); len(parsed.Data) == 0 {
		h.unsure = true
		return nil, 0
	}
	var all []*Document
	for i, v := range parsed.Data {
		if truth, known := value.Decide(v.Value); known && !truth {
			parsed.Data[i].Value = value.NewDict(0)
		}
		all = append(all, &Document{Value: parsed.Data[i].Value, Aliased: v.Aliased, At: source.Loc{Text: v.Text}, in: v.In})
	}
	return versioned(all, parsed.Versions, parsed.Open), 2 * parsedGrowth * len(text.Text) * len(all)
}

func versioned(all []*Document, versions *finding.Versions, open bool) *Document {
	doc := &Document{Value: all[0].Value, At: all[0].At, Open: open, versions: versions, others: all}
	doc.Aliased = slices.ContainsFunc(all, func(d *Document) bool { return d.Aliased })
	doc.common = sync.OnceValue(func() Value {
		data := make([]Value, len(all))
		for i, d := range all {
			data[i] = d.Value
		}
		return partial.Common(data, open)
	})
	return doc
}

// mapped returns the document with other data, in which the marks are as before.
func (d *Document) mapped(change func(Value, source.Loc) Value) *Document {
	if d.versions == nil {
		return &Document{Value: change(d.Value, d.At), Aliased: d.Aliased, At: d.At, in: d.in}
	}
	var all []*Document
	for _, other := range d.others {
		all = append(all, other.mapped(change))
	}
	return versioned(all, d.versions, d.Open)
}

// Versions describes the document's versions. It is nil if the text holds no unknown.
func (d *Document) Versions() *finding.Versions { return d.versions }

// Each yields the data that the file gives for different answers, each with the versions that give it.
func (d *Document) Each() iter.Seq2[*Document, finding.VersionSet] {
	return func(yield func(*Document, finding.VersionSet) bool) {
		if d.versions == nil {
			yield(d, 0)
		}
		for i := 0; i < len(d.others) && yield(d.others[i], d.others[i].in); {
			i++
		}
	}
}

// Common returns what is true of the data for all answers.
func (d *Document) Common() Value {
	if d.versions == nil {
		return d.Value
	}
	return d.common()
}

// Via returns the link for what is found in some of the document's versions.
func (d *Document) Via(via *finding.Link, in finding.VersionSet) *finding.Link {
	if d.versions == nil {
		return via
	}
	return &finding.Link{From: via, Versions: d.versions, In: in}
}

// LoadPartial implements saltlib.Host.
func (h *host) LoadPartial(text, format string, origin *source.Text) Value {
	h.jinja.Made(len(text) / 8)
	if origin == nil {
		at := h.jinja.Pos()
		origin = &source.Text{Text: text, Segments: []source.Segment{{File: at.File, Offset: at.Offset}}}
	}
	parsed := h.parsePartial(origin, format, yaml.Filter, 0)
	h.unsure = h.unsure || value.IsUnsure(text) || parsed.Open || len(parsed.Data) != 1
	data := make([]Value, len(parsed.Data))
	for i, v := range parsed.Data {
		data[i] = v.Value
	}
	loaded := value.Thaw(partial.Common(data, parsed.Open))
	value.RestoreHiddenKeys(loaded)
	return loaded
}
