package compiler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/spell"
)

// Trace is one minion's compile with the origins of its states. A plan that is not ok has those that could be read.
type Trace struct {
	Graph       plan.Graph
	Diagnostics []diag.Diagnostic
	// WholeValues may be set, so that no value is cut short.
	WholeValues bool

	worker  *worker
	record  *record
	chunks  []*highstate.Chunk
	renders []*render.Traced
	changes map[[2]string][]diag.Place
	// sources lists the pillar files, and compiled is the pillar before any stand-ins.
	sources  []pillar.Source
	compiled *value.Dict
	pillar   *value.Dict
}

// QuestionError says why a question about a tree or a fleet has no answer.
type QuestionError struct{ Problem, Hint string }

func (e *QuestionError) Error() string { return strings.TrimSuffix(e.Problem+"; "+e.Hint, "; ") }

// maxEdges bounds a graph, in which two SLS files can make a million.
const maxEdges = 100_000

// Trace compiles one minion without reuse, and follows where everything comes from.
func (c *Compiler) Trace(ctx context.Context, release *Release, minion Minion, options Options) (t *Trace, err error) {
	defer catchFault(&err)
	b, err := newBuild(release, options)
	if err != nil {
		return nil, err
	}
	w := b.newWorker(ctx, c.currentCache())
	t = &Trace{worker: w, changes: map[[2]string][]diag.Place{}}
	if t.record, err = readRecord(minion, &b.options); err != nil {
		return nil, err
	}
	w.trace, w.OnChange = t, t.noteChange
	w.session.OnRender = func(traced *render.Traced) { t.renders = append(t.renders, traced) }
	w.hideInputs(t.record)
	w.startMinion(minion.ID, t.record, t.record.facts)
	w.guard(func() { w.run(t.record) })
	w.job.Settle()
	if t.pillar, t.chunks = w.content.Pillar, w.content.RunOrder; len(t.chunks) == 0 || w.job.Findings.Failed() {
		t.chunks = w.content.States
	}
	t.Graph = plan.Graph{Minion: minion.ID, Status: w.settle(), States: []plan.State{}, Edges: []plan.Edge{}}
	w.guard(t.connect)
	merger := ledger.Merger{Reader: b.reader}
	merger.Add("", w.recorder.Record(w.job.Findings))
	t.Diagnostics = merger.Diagnostics()
	return t, context.Cause(ctx)
}

func (t *Trace) placeOf(at source.Loc, label string) diag.Place {
	place, _ := ledger.Place(at.Pos(), label)
	if file := at.Pos().File; file != nil {
		return t.worker.build.reader.Locate(place, file.Origin)
	}
	return place
}

func (t *Trace) noteChange(id, module string, at source.Loc, label string) {
	if place, known := t.placeOf(at, label), t.changes[[2]string{id, module}]; !slices.Contains(known[max(len(known)-100, 0):], place) {
		t.changes[[2]string{id, module}] = append(known, place)
	}
}

func (t *Trace) connect() {
	position := map[*highstate.Chunk]int{}
	for i, c := range t.chunks {
		position[c] = i
		t.Graph.States = append(t.Graph.States, plan.State{
			ID: value.Show(c.ID), Function: value.Show(c.State + "." + c.Function), Name: value.Show(value.Str(c.Name)),
			SLS: c.SLS, Saltenv: c.Env, Possible: c.IsPossible(), Place: t.placeOf(c.At, ""),
		})
	}
	seen := map[plan.Edge]bool{}
	for link := range t.worker.resolver.Links() {
		from, hasFrom := position[link.Target]
		to, hasTo := position[link.Chunk]
		if link.At.Text != nil {
			t.noteChange(link.Chunk.ID, link.Chunk.State, link.At, fmt.Sprintf("listen_in of '%s'", link.Target.ID))
		}
		if t.Graph.Truncated = len(seen) == maxEdges; t.Graph.Truncated {
			return
		}
		if edge := (plan.Edge{From: from, To: to, Requisite: link.Key}); hasFrom && hasTo && !seen[edge] {
			seen[edge], t.Graph.Edges = true, append(t.Graph.Edges, edge)
		}
	}
}

func (t *Trace) find(wanted string) (found []int, err error) {
	var known []string
	for _, field := range []func(plan.State) string{func(s plan.State) string { return s.ID }, func(s plan.State) string { return s.Name }} {
		for i, s := range t.Graph.States {
			if known = append(known, field(s)); field(s) == wanted {
				found = append(found, i)
			}
		}
		if found != nil {
			return found, nil
		}
	}
	missing := &QuestionError{fmt.Sprintf("%s has no state with the ID or name %.200q", t.Graph.Minion, wanted), spell.Hint(wanted, known)}
	if at, excluded := t.worker.ExcludedAt(wanted); excluded {
		place := t.placeOf(at, "")
		missing.Hint = fmt.Sprintf("it is excluded at %s:%d", place.File, place.Line)
	} else if t.Graph.Status != plan.OK {
		missing.Hint = cmp.Or(missing.Hint, fmt.Sprintf("its plan's status is %s, so some states may be unseen", t.Graph.Status))
	}
	return nil, missing
}

// maxExplained bounds the answer for an ID with very many names.
const maxExplained = 100

// ExplainAll explains the states with an ID, or else with a name.
func (t *Trace) ExplainAll(wanted string) (all []plan.Explanation, err error) {
	found, err := t.find(wanted)
	for _, position := range found[:min(len(found), maxExplained)] {
		all = append(all, t.Explain(position))
	}
	return all, err
}

// Explain explains the state at a place in the graph.
func (t *Trace) Explain(position int) plan.Explanation {
	c := t.chunks[position]
	e := plan.Explanation{
		State: t.Graph.States[position], Runs: position + 1, Arguments: t.Arguments(position),
		Chain: []diag.Place{}, Changes: append([]diag.Place{}, t.changes[[2]string{c.ID, c.State}]...), Reads: t.readsOf(c),
	}
	for link := c.Via(); link != nil; link = link.From {
		if place := t.placeOf(link.At, link.Label); place.File != "" {
			e.Chain = append(e.Chain, place)
		}
	}
	slices.Reverse(e.Chain)
	return e
}

// Arguments lists those of the state at a place in the graph, and then its requisites.
func (t *Trace) Arguments(position int) []plan.Setting {
	c, settings := t.chunks[position], []plan.Setting{}
	for _, arg := range slices.Concat(c.Args, c.Requisites) {
		settings = append(settings, plan.Setting{Key: value.Show(arg.Key), Value: t.brief(arg.Key, argumentValue(arg))})
	}
	return settings
}

func argumentValue(arg highstate.Arg) value.Value {
	if arg.Requisites == nil {
		return arg.Val
	}
	refs := value.NewList(nil)
	for _, ref := range arg.Requisites.Refs {
		if ref.Module == "" {
			refs.Append(ref.Target)
		} else {
			refs.Append(value.DictOf(ref.Module, ref.Target))
		}
	}
	return refs
}

const maxBrief = 300

// brief writes a value for people. With stand-ins, a secret that the tree or the grains hold gets one too.
func (t *Trace) brief(key string, v value.Value) (text string) {
	r := t.worker.replacer
	if value.Catch(func() { text = string(value.Compact.Append(nil, r.replace(v, r.withinPath(key)))) }) != nil {
		return "…"
	}
	if text = value.Show(text); len(text) > maxBrief && !t.WholeValues {
		text = strings.ToValidUTF8(text[:maxBrief], "") + "…"
	}
	return text
}
