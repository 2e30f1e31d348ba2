package navigate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// state is one that a requisite can name, by its ID or by its name.
type state struct {
	module string
	names  []string
	at     Location
}

// compiledStates lists those that the minions of a file get along with it, as far as a view compiles.
func (n *Navigator) compiledStates(v *live.View, f *live.File) (states []assist.State) {
	seen := map[assist.State]bool{}
	n.survey(v, nil, n.typicalSubjects(f), func(_ assist.Subject, o assist.Outcome) bool {
		for _, s := range o.States() {
			if !seen[s] {
				seen[s], states = true, append(states, s)
			}
		}
		return true
	})
	return states
}

// writtenStates lists those that a file's text declares, in any branch.
func (n *Navigator) writtenStates(f *live.File, namesOf func(*live.File, *outline.Mention) []string) (states []state) {
	names := map[*outline.Mention][]string{}
	mentions := n.outline(f).Mentions
	for _, m := range mentions {
		if m.Kind == outline.StateID || m.Kind == outline.StateName {
			id := cmp.Or(m.Within, m)
			names[id] = append(names[id], namesOf(f, m)...)
		}
	}
	for _, m := range mentions {
		if m.Kind == outline.Function && m.Within.Kind == outline.StateID {
			module, _, _ := strings.Cut(cmp.Or(m.Of, m.Pattern()), ".")
			states = append(states, state{module, names[m.Within], Location{f, m.Within.Span}})
		}
	}
	return states
}

// asTyped is a mention's name with its Jinja left in, without the spaces.
func asTyped(f *live.File, m *outline.Mention) []string {
	if text := f.Text()[m.Start:m.End]; strings.Contains(text, "{{") {
		return []string{strings.ReplaceAll(text, " ", "")}
	}
	return []string{m.Pattern()}
}

// fits reports whether a requisite's module and targets name the state.
func (s *state) fits(module string, targets []string) bool {
	// Either module may be computed.
	if module != "" && module != "id" && module != s.module && !strings.Contains(module, "{{") && !strings.Contains(s.module, "*") {
		return false
	}
	return slices.ContainsFunc(targets, func(target string) bool {
		return slices.ContainsFunc(s.names, func(name string) bool { return name == target || (glob.IsPattern(target) && glob.Match(target, name)) })
	})
}

func fitting(states []state, module string, targets []string) []state {
	return slices.DeleteFunc(states, func(s state) bool { return !s.fits(module, targets) })
}

// targets lists the states that a requisite names: among those of the file's minions, else in the file's own text, else anywhere.
func (n *Navigator) targets(f *live.File, m *outline.Mention) (found []state) {
	names := n.names(f, m)
	for _, s := range n.compiledStates(n.view, f) {
		if candidate := (state{module: s.Module, names: []string{s.ID, s.Name}}); candidate.fits(m.Of, names) {
			var ok bool
			if candidate.at, ok = n.locate(s.Place, outline.StateID); ok {
				found = append(found, candidate)
			}
		}
	}
	if found == nil {
		found = fitting(n.writtenStates(f, asTyped), m.Of, asTyped(f, m))
	}
	if len(found) > 0 || len(names) == 0 {
		return found
	}
	n.evaluateAll(outline.StateID, outline.StateName)
	for _, other := range n.view.Files {
		if !other.IsPillar && other.Env == f.Env {
			found = append(found, fitting(n.writtenStates(other, n.names), m.Of, names)...)
		}
	}
	return found
}

// requisitesOf lists the requisites that name some states.
func (n *Navigator) requisitesOf(declarations []Location) (found []Location) {
	n.evaluateAll(outline.Requisite, outline.StateID, outline.StateName)
	isWanted := func(s state) bool { return slices.Contains(declarations, s.at) }
	var wanted []state
	for _, at := range declarations {
		wanted = append(wanted, slices.DeleteFunc(n.writtenStates(at.File, n.names), func(s state) bool { return s.at != at })...)
	}
	n.eachMention(func(f *live.File, m *outline.Mention) {
		names := n.names(f, m)
		fitsWanted := slices.ContainsFunc(wanted, func(s state) bool { return s.fits(m.Of, names) })
		isBeside := slices.ContainsFunc(declarations, func(at Location) bool { return at.File == f })
		switch {
		case fitsWanted:
			// Two roles may each have a state of one ID.
			if own := fitting(n.writtenStates(f, n.names), m.Of, names); len(own) > 0 && !slices.ContainsFunc(own, isWanted) {
				return
			}
		case !isBeside || !slices.ContainsFunc(fitting(n.writtenStates(f, asTyped), m.Of, asTyped(f, m)), isWanted):
			return
		}
		found = append(found, Location{f, m.Span})
	}, outline.Requisite)
	return found
}
