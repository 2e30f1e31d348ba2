package web

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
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
	if err = s.AllowCompile(v.Token); err == nil {
		t.trace, t.At.Release, err = s.Judge.Trace(v.r.Context(), m.ID, t.At.Saltenv, t.Asked.Release)
	}
	if err != nil {
		return t, err
	}
	t.At, t.minionRow = s.open(t.At), minionRow{*m, t.trace.Graph.Status, isBehind(m, s.servedReleases()[m.Saltenv])}
	t.Env, _, err = s.env(t.At.Saltenv)
	return t, err
}

// StateLink is the address of a state's explanation.
func (t traced) StateLink(id string) string {
	return link("state", "id", t.ID, "saltenv", t.Asked.Saltenv, "release", t.Asked.Release, "state", id[:min(len(id), maxLinkedID)])
}

const maxLinkedID = 2000

type stateRow struct {
	plan.State
	Runs      int
	Arguments []plan.Setting
}

type minionPage struct {
	traced
	Diagnostics diagnostics
	Unshown     int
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
	found := s.filtered(&view{query: url.Values{}}, &diag.Report{Diagnostics: t.trace.Diagnostics}, nil, t.At).Shown
	page := minionPage{traced: t, Diagnostics: found[:min(len(found), maxOwnDiagnostics)], Grains: s.grains(t.Minion.Grains)}
	page.Unshown = len(t.trace.Diagnostics) - len(page.Diagnostics)
	page.States = pageOf(v, rows, 250, func(row *stateRow) int {
		if row.Arguments = t.trace.Arguments(row.Runs - 1); len(row.Arguments) > maxArguments {
			row.Arguments = append(row.Arguments[:maxArguments], plan.Setting{Key: "…", Value: "its explanation has the rest"})
		}
		bytes := 300 + 2*min(len(row.ID), maxLinkedID) + 2*len(row.File)
		for _, argument := range row.Arguments {
			bytes += 20 + len(argument.Key) + len(argument.Value)
		}
		return bytes
	})
	page.Drawing = draw(&t.trace.Graph, page.States.First, page.States.Last, t.StateLink)
	return "minion", page, nil
}

const maxGrains = 150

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
	names := slices.Sorted(maps.Keys(all))
	for _, name := range names[:min(len(names), maxGrains)] {
		var value strings.Builder
		encoder := json.NewEncoder(&value)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(mask(name, all[name])) // it has been decoded
		shown = append(shown, plan.Setting{Key: clip(60, name), Value: clip(120, strings.TrimSpace(value.String()))})
	}
	return shown
}

type statePage struct {
	traced
	States paged[plan.Explanation]
}

func (s *site) state(v *view) (string, any, error) {
	t, err := s.trace(v)
	if err != nil {
		return "", nil, err
	}
	all, err := t.trace.ExplainAll(v.query.Get("state"))
	v.Title = clip(80, v.query.Get("state")) + " on " + t.ID
	const most = 150
	for i := range all {
		e := &all[i]
		e.Arguments, e.Reads = e.Arguments[:min(len(e.Arguments), most)], e.Reads[:min(len(e.Reads), most)]
		e.Chain, e.Changes = e.Chain[:min(len(e.Chain), most)], e.Changes[:min(len(e.Changes), most)]
	}
	return "state", statePage{t, pageOf(v, all, 10, func(e *plan.Explanation) int {
		return 400 * (len(e.Arguments) + len(e.Reads) + len(e.Chain) + len(e.Changes))
	})}, pipeline.AsProblem(http.StatusNotFound, err)
}
