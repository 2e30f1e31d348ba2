package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// Explanations writes why a minion gets each of some states.
func (s Style) Explanations(all []plan.Explanation) string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString("    " + Printable(fmt.Sprintf(format, args...)) + "\n")
	}
	places := func(heading string, list []diag.Place) {
		if len(list) > 0 {
			out.WriteString("  " + s.paint(bold, heading) + "\n")
		}
		for _, p := range list {
			line("%s  %s", whereExactly(p), p.Label)
		}
	}
	for i, e := range all {
		if i > 0 {
			out.WriteString("\n")
		}
		fmt.Fprintf(&out, "%s %s  %s\n", s.paint(blue, Printable(e.Function)), Printable(e.Name), s.paint(faint, Printable(fmt.Sprintf("(%s in %s:%s, runs as number %d)", e.ID, e.Saltenv, e.SLS, e.Runs))))
		if e.Possible {
			line("(only some answers give the minion this state)")
		}
		for _, argument := range e.Arguments {
			line("%s: %s", argument.Key, argument.Value)
		}
		e.Label = "defines it"
		places("Reached through", append(e.Chain, e.Place))
		places("Changed by", e.Changes)
		for j, read := range e.Reads {
			if j == 0 || read.By != e.Reads[j-1].By {
				out.WriteString("  " + s.paint(bold, "Read by "+Printable(read.By)) + "\n")
			}
			var origins []string
			for _, p := range read.SetBy {
				origins = append(origins, cmp.Or(p.Label, whereExactly(p)))
			}
			line("%s", strings.TrimSuffix(fmt.Sprintf("%s %s = %s  from %s", read.From, read.Key, cmp.Or(read.Value, "(not set)"), strings.Join(origins, ", ")), "  from "))
		}
	}
	return out.String()
}

// ReachSummary says in a sentence or two what an answer comes to.
func ReachSummary(r *plan.Reach, isOfFiles bool) string {
	text := fmt.Sprintf("It reaches %d of %s.", len(r.Minions), Count(r.Total, "minion"))
	if isOfFiles {
		text = fmt.Sprintf("The tree has %s that none of %s gets.", Count(max(len(r.Files), len(r.Unreached)), "file"), Count(r.Total, "minion"))
	}
	if len(r.Unverified) > 0 {
		text += fmt.Sprintf(" That is not certain for %s whose plans are failed or incomplete, or that a step may target: %s.", Count(len(r.Unverified), "minion"), Some(r.Unverified))
	}
	if r.Elsewhere > 0 {
		text += fmt.Sprintf(" That leaves out %s of other saltenvs.", Count(r.Elsewhere, "minion"))
	}
	if r.Meant != "" {
		text += fmt.Sprintf(" Did you mean '%s'?", Printable(r.Meant))
	}
	return text
}

// nodeLabel gives a state's function and ID, and its name too if that tells it from others.
func nodeLabel(s plan.State) []string {
	if s.Name == s.ID {
		return []string{clip(s.Function), clip(s.ID)}
	}
	return []string{clip(s.Function), clip(s.ID), clip(s.Name)}
}

// DOT writes a graph for Graphviz.
func DOT(g *plan.Graph) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\x00", `\n`).Replace
	var out strings.Builder
	fmt.Fprintf(&out, "digraph \"%s\" {\n  rankdir=LR\n  node [shape=box]\n", escape(Printable(g.Minion)))
	for i, s := range g.States {
		fmt.Fprintf(&out, "  s%d [label=\"%s\"]\n", i, escape(strings.Join(nodeLabel(s), "\x00")))
	}
	for _, e := range g.Edges {
		fmt.Fprintf(&out, "  s%d -> s%d [label=\"%s\"]\n", e.From, e.To, e.Requisite)
	}
	return out.String() + "}\n"
}

// Mermaid writes a graph as a flowchart. All that could be markup is written by its number.
func Mermaid(g *plan.Graph) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, s := range g.States {
		fmt.Fprintf(&out, "  s%d[\"", i)
		for _, r := range strings.Join(nodeLabel(s), "\x00") {
			switch {
			case r == 0:
				out.WriteString("<br>")
			case strings.ContainsRune("\"#<>&`%$\\*", r):
				fmt.Fprintf(&out, "#%d;", r)
			default:
				out.WriteRune(r)
			}
		}
		out.WriteString("\"]\n")
	}
	for _, e := range g.Edges {
		fmt.Fprintf(&out, "  s%d -->|%s| s%d\n", e.From, e.Requisite, e.To)
	}
	return out.String()
}
