package web

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
)

// traced is a minion compiled for one of its pages.
type traced struct {
	minionRow
	At place
	// Asked holds the saltenv and release that were asked for, for links to keep.
	Asked place
	Env   api.Env
	trace *compiler.Trace
}

func (s *site) trace(v *view) (t traced, err error) {
	m, err := s.Minion(v.query.Get("id"))
	if err != nil {
		return t, err
	}
	v.Title, v.Section = m.ID, "minions"
	t.Asked = place{Saltenv: v.query.Get("saltenv"), Release: v.query.Get("release")}
	t.At.Saltenv = cmp.Or(t.Asked.Saltenv, m.Saltenv)
	if s.Status().Stranded[t.At.Saltenv] > 0 && t.Asked.Saltenv == "" {
		return t, api.Problemf(http.StatusNotFound, "the minion %s is assigned to the saltenv %s, which does not exist, so it can get no plan. Push that branch again, or run saltern minion assign", m.ID, m.Saltenv)
	}
	if err = s.AllowCompile(v.Token); err == nil {
		t.trace, t.At.Release, err = s.Judge.Trace(v.r.Context(), m.ID, t.At.Saltenv, t.Asked.Release)
	}
	if err != nil {
		return t, err
	}
	// The page shortens them, and can offer the rest.
	t.trace.WholeValues = true
	t.At, t.minionRow = s.open(t.At), minionRow{*m, t.trace.Graph.Status, s.isBehind(m)}
	t.Env, _, err = s.env(t.At.Saltenv)
	return t, err
}

type stateRow struct {
	plan.State
	Runs int
	// Arguments has the first few of Count.
	Arguments []plan.Setting
	Count     int
}

type minionPage struct {
	traced
	Diagnostics diagnostics
	Found       paged[diag.Diagnostic]
	States      paged[stateRow]
	Drawing     *drawing
	Grains      []plan.Setting
}

const maxArguments, maxOwnDiagnostics = 12, 10

func (s *site) minion(v *view) (string, any, error) {
	t, err := s.trace(v)
	if err != nil {
		return "", nil, err
	}
	rows := make([]stateRow, len(t.trace.Graph.States))
	for i, state := range t.trace.Graph.States {
		rows[i] = stateRow{State: state, Runs: i + 1}
	}
	found := pageBy(v, "diagnostic", worstFirst(t.trace.Diagnostics), maxOwnDiagnostics, nil)
	page := minionPage{traced: t, Found: found, Diagnostics: s.shown(v, found.Items, t.At), Grains: s.grains(t.Minion.Grains)}
	page.States = pageOf(v, rows, 250, func(row *stateRow) int {
		all := t.trace.Arguments(row.Runs - 1)
		row.Arguments, row.Count = all[:min(len(all), maxArguments)], len(all)
		bytes := 300 + 3*v.length(row.ID, maxLinkedID) + 2*len(row.File)
		for _, argument := range row.Arguments {
			bytes += 20 + len(argument.Key) + v.length(argument.Value, 300)
		}
		return bytes
	})
	page.Drawing = draw(&t.trace.Graph, page.States.First, page.States.Last, t.StateLink)
	return "minion", page, nil
}

// grains lists a minion's by name, with those under secret-looking keys masked.
func (s *site) grains(text json.RawMessage) (shown []plan.Setting) {
	var all map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	_ = decoder.Decode(&all)                             // the record has been checked
	isSecret := regexp.MustCompile(s.Judge.SecretKeys()) // and so has the expression
	var mask func(key string, v any) any
	mask = func(key string, v any) any {
		if isSecret.MatchString(key) {
			return "***"
		}
		switch v := v.(type) {
		case map[string]any:
			if v["__saltern__"] == "tuple" {
				return mask("", v["value"])
			}
			for name, item := range v {
				v[name] = mask(name, item)
			}
		case []any:
			for i, item := range v {
				v[i] = mask("", item)
			}
		}
		return v
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		var value strings.Builder
		encoder := json.NewEncoder(&value)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(mask(name, all[name])) // it has been decoded
		shown = append(shown, plan.Setting{Key: name, Value: strings.TrimSpace(value.String())})
	}
	return shown
}
