package navigate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
	"github.com/saltern/saltern/internal/report"
)

// Paragraph is part of a hover: our own words, and then lines that may come from the tree, and must stay text.
type Paragraph struct {
	Words string
	Lines []string
}

// Hover describes what is at a cursor.
func (n *Navigator) Hover(f *live.File, offset int) (outline.Span, []Paragraph) {
	if expression, ok := n.outline(f).ExpressionAt(offset); ok {
		return expression, append(n.describeExpression(f, expression), n.describeAround(f, offset)...)
	}
	for _, m := range n.outline(f).At(offset) {
		switch {
		case m.Kind == outline.Function || m.Kind == outline.Argument:
			return m.Span, n.describeFunction(f, functionOf(m))
		case m.Kind == outline.StateID:
			return m.Span, n.describeState(f, m)
		case namesFile(m):
			return m.Span, n.describeFiles(n.files(f, m))
		}
	}
	return outline.Span{}, nil
}

// describeAround says who gets a state whose ID is nothing but an expression, which leaves no other place to ask.
func (n *Navigator) describeAround(f *live.File, offset int) []Paragraph {
	for _, m := range n.outline(f).At(offset) {
		if m.Kind == outline.StateID && len(m.Parts) == 1 {
			return n.describeState(f, m)
		}
	}
	return nil
}

func (n *Navigator) vocabulary(f *live.File) *assist.Vocabulary {
	return derived(n.view, env{name: f.Env}, func() *assist.Vocabulary {
		v, err := n.compiler.Vocabulary(f.Env)
		n.err = cmp.Or(n.err, err)
		return cmp.Or(v, &assist.Vocabulary{})
	})
}

func (n *Navigator) describeFunction(f *live.File, name string) []Paragraph {
	describe := n.vocabulary(f).Functions[name]
	if describe == nil {
		return nil
	}
	function := describe()
	all := []Paragraph{{Lines: []string{strings.TrimSuffix(name+" in "+function.File, " in ")}}}
	if len(function.Required) > 0 {
		all = append(all, Paragraph{"It needs:", wrapped(function.Required)})
	}
	if len(function.Optional) > 0 {
		all = append(all, Paragraph{"It takes:", wrapped(function.Optional)})
	}
	if function.Open {
		all = append(all, Paragraph{Words: "It accepts other arguments too."})
	} else if function.Unread {
		all = append(all, Paragraph{Words: "Its arguments are not known."})
	}
	return all
}

// wrapped lists words in lines of a hover's width.
func wrapped(words []string) []string {
	lines := []string{words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; len(*last)+len(word) < 76 {
			*last += ", " + word
		} else {
			*last += ","
			lines = append(lines, word)
		}
	}
	return lines
}

// A hover lists this many files or values, and so many characters of each.
const maxListed, maxShown = 8, 400

func (n *Navigator) describeFiles(files []*live.File) (all []Paragraph) {
	for _, f := range files[:min(len(files), maxListed)] {
		readers := slices.Sorted(slices.Values(slices.Concat(n.compiler.Readers(f.Name)...)))
		all = append(all, Paragraph{Lines: []string{f.Name}})
		if total := len(n.view.Minions()); total > 0 && n.view.Knows() {
			all = append(all, minionsParagraph(fmt.Sprintf("It is read for %d of %s", len(readers), report.Count(total, "minion")), readers))
		}
	}
	return all
}

func minionsParagraph(words string, ids []string) Paragraph {
	if len(ids) == 0 {
		return Paragraph{Words: words + "."}
	}
	slices.Sort(ids)
	return Paragraph{words + ":", []string{report.Some(ids)}}
}

// A hover compiles minions for about this long, and says how many that were.
const hoverTime = 400 * time.Millisecond

// poll compiles the minions that read a file, the most different first. It returns their number, and what limits the answer.
func (n *Navigator) poll(f *live.File, texts map[*live.File]string, visit func(id string, o assist.Outcome)) (asked int, limits []Paragraph) {
	subjects, started, failed := n.subjects(n.Typical(f, len(n.view.Minions()))), time.Now(), 0
	n.survey(n.view, texts, subjects, func(s assist.Subject, o assist.Outcome) bool {
		if asked++; o.Failed() {
			failed++
		}
		visit(s.Minion.ID, o)
		return asked < typicalMinions || time.Since(started) < hoverTime
	})
	if !n.view.Knows() && len(n.view.Minions()) > 0 {
		limits = append(limits, Paragraph{Words: "This is a sample, since the first check of the fleet is still running."})
	} else if asked < len(subjects) {
		limits = append(limits, Paragraph{Words: fmt.Sprintf("This is a sample: %d of the %d minions that read the file.", asked, len(subjects))})
	}
	if failed > 0 {
		limits = append(limits, Paragraph{Words: fmt.Sprintf("The compile fails for %d of them, so some may be missing.", failed)})
	}
	return asked, limits
}

func (n *Navigator) describeState(f *live.File, id *outline.Mention) []Paragraph {
	var getting []string
	line := 1 + strings.Count(f.Text()[:id.Start], "\n")
	asked, limits := n.poll(f, nil, func(minion string, o assist.Outcome) {
		if o.Declares(f.Name, line) {
			getting = append(getting, minion)
		}
	})
	switch {
	case len(n.view.Minions()) == 0:
		return []Paragraph{{Words: "There is no inventory, so it is not known who gets this state."}}
	case asked == 0:
		return append([]Paragraph{{Words: "No minion's highstate is known to have this file."}}, limits...)
	}
	return append([]Paragraph{minionsParagraph(fmt.Sprintf("This state goes to %d of %s that read the file", len(getting), report.Count(asked, "minion")), getting)}, limits...)
}

// mayBeSecret judges an expression by its text. Stand-ins hide the secrets of a compiled pillar, but not those that pillar's own files work with.
func (n *Navigator) mayBeSecret(f *live.File, expression outline.Span) bool {
	o, key := n.outline(f), ""
	for _, m := range o.Mentions {
		if m.Kind == outline.PillarKey && m.End <= expression.Start {
			key = m.Pattern()
		}
	}
	isPrinted := strings.LastIndex(o.Text[:expression.Start], "{{") > strings.LastIndex(o.Text[:expression.Start], "{%")
	return (isPrinted && n.isSecretPath(key)) || slices.ContainsFunc(o.Words(expression, f.IsPillar), n.isSecretPath)
}

func (n *Navigator) describeExpression(f *live.File, expression outline.Span) []Paragraph {
	if n.mayBeSecret(f, expression) {
		return []Paragraph{{Words: "The value is hidden, since it may be a secret."}}
	}
	texts := map[*live.File]string{f: n.outline(f).Wrap(assist.Probe, map[outline.Span]int{expression: 0})}
	having, reached := map[string][]string{}, 0
	note := func(id string, o assist.Outcome) {
		values := o.Probed()
		for _, v := range values {
			if ids := having[v.Shown]; len(ids) == 0 || ids[len(ids)-1] != id {
				having[v.Shown] = append(ids, id)
			}
		}
		reached += min(len(values), 1)
	}
	asked, limits := n.poll(f, texts, note)
	if reached < asked {
		limits = append([]Paragraph{{Words: fmt.Sprintf("It is not evaluated for %d of %s.", asked-reached, report.Count(asked, "minion"))}}, limits...)
	}
	isAlone := reached == 0
	if isAlone {
		n.survey(n.view, texts, []assist.Subject{{File: f.Name}}, func(_ assist.Subject, o assist.Outcome) bool { note("", o); return true })
	}
	values := slices.SortedFunc(maps.Keys(having), func(a, b string) int { return cmp.Or(len(having[b])-len(having[a]), strings.Compare(a, b)) })
	var all []Paragraph
	for _, value := range values[:min(len(values), maxListed)] {
		p := Paragraph{"Without a minion:", []string{shorten(value)}}
		if ids := slices.Sorted(slices.Values(having[value])); !isAlone {
			p = Paragraph{"For " + report.Count(len(ids), "minion") + ":", []string{shorten(value), "# " + report.Some(ids)}}
		}
		all = append(all, p)
	}
	if len(values) > maxListed {
		all = append(all, Paragraph{Words: "It has " + report.Count(len(values)-maxListed, "more value") + "."})
	}
	return append(all, limits...)
}

func shorten(text string) string {
	if len(text) > maxShown {
		return strings.ToValidUTF8(text[:maxShown], "") + "…"
	}
	return text
}
