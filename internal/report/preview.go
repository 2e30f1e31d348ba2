package report

import (
	"fmt"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
)

// Preview writes an orchestration's steps, each with its minions.
func (s Style) Preview(p *plan.Preview) string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s: %s", s.paint(bold, Printable(p.SLS)), Count(len(p.Steps), "step"))
	if p.Partial {
		out.WriteString(" as far as is known")
	}
	out.WriteString("\n")
	for i, step := range p.Steps {
		origin := where(step.Place)
		if step.Possible {
			origin += ", for some answers"
		}
		fmt.Fprintf(&out, "%4d. %s %s  %s\n", i+1, s.paint(blue, Printable(step.Function)), Printable(step.ID), s.paint(faint, "("+Printable(origin)+")"))
		fmt.Fprintf(&out, "        %s\n", Printable(strings.TrimSpace(step.Runs+" "+strings.Join(step.SLS, ",")+" ")+reachOf(step)))
	}
	for i := range p.Diagnostics {
		out.WriteString("\n" + s.Diagnostic(&p.Diagnostics[i]))
	}
	return out.String()
}

func reachOf(step plan.Step) string {
	if step.Target == nil && step.Runs == "" {
		return "on the master"
	} else if step.Target == nil {
		return " on the master"
	}
	text := fmt.Sprintf(" on %s (%s): ", step.Target.Expression, step.Target.Type)
	switch {
	case step.Target.Unknown:
		return text + "its minions are not known"
	case len(step.Minions) == 0:
		text += "no minion"
	default:
		text += Count(len(step.Minions), "minion") + ": " + Some(step.Minions)
	}
	if len(step.Unverified) > 0 {
		text += ", and perhaps " + Some(step.Unverified)
	}
	return text
}
