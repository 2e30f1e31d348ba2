package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
)

type state struct {
	fields map[string]string
	// arguments holds "key: value" for each, in the lowstate's order.
	arguments []string
}

var headings = []string{"state", "name", "fun", "order", "__id__", "__sls__", "__env__", "__possible__"}

func readState(raw json.RawMessage) (s state) {
	s.fields = map[string]string{}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		token, _ := decoder.Token()
		key, _ := token.(string)
		var value json.RawMessage
		err = decoder.Decode(&value)
		text := string(value)
		if slices.Contains(headings, key) {
			_ = json.Unmarshal(value, &text) // anything but a string stays JSON
			s.fields[key] = text
			continue
		}
		if runes := []rune(text); len(runes) > 100 {
			text = string(runes[:99]) + "…"
		}
		s.arguments = append(s.arguments, Printable(key+": "+text))
	}
	return s
}

// Plan writes a plan's states in the order in which they run.
func (s Style) Plan(minion string, p *plan.Plan) string {
	var out strings.Builder
	colour := map[plan.Status]string{plan.OK: green, plan.Failed: red, plan.Incomplete: yellow, plan.Assumed: yellow}[p.Status]
	fmt.Fprintf(&out, "%s: %s", s.paint(bold, Printable(minion)), s.paint(colour, string(p.Status)))
	if p.Status == plan.OK || len(p.States) > 0 {
		fmt.Fprintf(&out, ", %s", Count(len(p.RunOrder), "state"))
	}
	all, runOrder := p.States, p.RunOrder
	if len(p.PartialStates) > 0 {
		all, runOrder = p.PartialStates, p.PartialRunOrder
		fmt.Fprintf(&out, ", %s as far as is known", Count(len(runOrder), "state"))
	}
	out.WriteString("\n")
	states := make([]state, len(all))
	position := map[string]int{}
	for i, tag := range runOrder {
		position[tag] = i
	}
	for i, raw := range all {
		states[i] = readState(raw)
	}
	runs := func(s state) int {
		return position[strings.Join([]string{s.fields["state"], s.fields["__id__"], s.fields["name"], s.fields["fun"]}, "_|-")]
	}
	slices.SortStableFunc(states, func(a, b state) int { return runs(a) - runs(b) })
	for i, st := range states {
		f := st.fields
		origin := f["__env__"] + ":" + f["__sls__"]
		if f["__id__"] != f["name"] {
			origin = f["__id__"] + " in " + origin
		}
		if f["__possible__"] != "" {
			origin += ", for some answers"
		}
		fmt.Fprintf(&out, "%4d. %s %s  %s\n", i+1, s.paint(blue, Printable(f["state"]+"."+f["fun"])), Printable(f["name"]), s.paint(faint, "("+Printable(origin)+")"))
		for _, argument := range st.arguments {
			out.WriteString("        " + argument + "\n")
		}
	}
	for i := range p.Diagnostics {
		out.WriteString("\n" + s.Diagnostic(&p.Diagnostics[i]))
	}
	return out.String()
}

// Lowstate returns what state.show_lowstate prints: the states, or else the reasons why there are none.
func Lowstate(p *plan.Plan) any {
	if p.Status == plan.OK {
		return p.States
	}
	var reasons []string
	for _, d := range p.Diagnostics {
		reasons = append(reasons, where(d.Place)+": "+d.Message)
	}
	return reasons
}
