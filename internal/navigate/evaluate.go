package navigate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// computed lists the expressions in a mention's name that have not been evaluated.
func (n *Navigator) computed(f *live.File, m *outline.Mention) (all []Location) {
	if m.From != nil {
		m = m.From
	}
	for _, p := range m.Parts {
		if _, known := n.values[Location{f, p.Expression}]; p.IsComputed() && !known {
			all = append(all, Location{f, p.Expression})
		}
	}
	return all
}

// evaluate finds what expressions give for some minions, and in their files on their own.
func (n *Navigator) evaluate(expressions []Location, minions []string) {
	if len(expressions) == 0 {
		return
	}
	numbers, texts, subjects := map[*live.File]map[outline.Span]int{}, map[*live.File]string{}, n.subjects(minions)
	for i, e := range expressions {
		if n.values[e] = nil; numbers[e.File] == nil {
			numbers[e.File], subjects = map[outline.Span]int{}, append(subjects, assist.Subject{File: e.File.Name})
		}
		numbers[e.File][e.Span] = i
	}
	for f, own := range numbers {
		texts[f] = n.outline(f).Wrap(assist.Probe, own)
	}
	n.survey(n.view, texts, subjects, func(_ assist.Subject, o assist.Outcome) bool {
		for _, v := range o.Probed() {
			if v.Number < 0 || v.Number >= len(expressions) {
				continue
			}
			if e := expressions[v.Number]; len(n.values[e]) < maxNames && !slices.Contains(n.values[e], v.Pattern) {
				n.values[e] = append(n.values[e], v.Pattern)
			}
		}
		return true
	})
}

// Across the tree, this many minions stand for all.
const fleetSample = 48

// evaluateAll evaluates the names of some kinds in the whole tree, in one pass.
func (n *Navigator) evaluateAll(kinds ...outline.Kind) {
	var expressions []Location
	n.eachMention(func(f *live.File, m *outline.Mention) { expressions = append(expressions, n.computed(f, m)...) }, kinds...)
	n.evaluate(expressions, n.fleet())
}

// fleet picks minions that differ in the files that they read.
func (n *Navigator) fleet() []string {
	for _, f := range n.view.Files {
		if !f.IsPillar && f.Path == n.compiler.StateTop() {
			return n.Typical(f, fleetSample)
		}
	}
	return nil
}

// A mention has at most this many names.
const maxNames = 256

// names lists what a mention's name comes to, with * for each part that is not known.
func (n *Navigator) names(f *live.File, m *outline.Mention) []string {
	if pending := n.computed(f, m); pending != nil {
		n.evaluate(pending, n.Typical(f, typicalMinions))
	}
	names := []string{""}
	for _, p := range m.Parts {
		values := []string{p.Text}
		if p.IsComputed() {
			values = surest(n.values[Location{f, p.Expression}])
		}
		var longer []string
		for _, name := range names {
			for _, v := range values[:min(len(values), maxNames-len(longer))] {
				longer = append(longer, name+v)
			}
		}
		names = longer
	}
	// What is not known at all would fit everything.
	return slices.DeleteFunc(names, func(name string) bool { return strings.Trim(strings.TrimPrefix(name, "salt://"), "*./:-_ \n") == "" })
}

// surest leaves out the values with unknown parts, if there are others.
func surest(values []string) []string {
	if known := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return strings.Contains(v, "*") }); len(known) > 0 {
		return known
	} else if len(values) == 0 {
		return []string{"*"}
	}
	return values
}
