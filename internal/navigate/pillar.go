package navigate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// pillarSubjects picks the minions whose pillar a file may read.
func (n *Navigator) pillarSubjects(f *live.File) []assist.Subject {
	if ids := n.Typical(f, typicalMinions); ids != nil {
		return n.subjects(ids)
	}
	return n.subjects(n.fleet())
}

// isSamePath reports whether two paths into pillar may be one. A part that is not known is one key.
func isSamePath(a, b string) bool {
	return a == b || (strings.Count(a, ":") == strings.Count(b, ":") && (glob.Match(a, b) || glob.Match(b, a)))
}

// mentionsOfPaths lists the mentions of a kind that have one of some paths.
func (n *Navigator) mentionsOfPaths(kind outline.Kind, paths []string) []Location {
	var exact, likely []Location
	n.evaluateAll(kind)
	n.eachMention(func(f *live.File, m *outline.Mention) {
		for _, name := range n.names(f, m) {
			// A path of which only the end is known fits too many others.
			isLike := func(path string) bool {
				return name[0] != '*' && !strings.HasSuffix(name, "*") && isSamePath(name, path)
			}
			if slices.Contains(paths, name) {
				exact = append(exact, Location{f, m.Span})
			} else if slices.ContainsFunc(paths, isLike) {
				likely = append(likely, Location{f, m.Span})
			}
		}
	}, kind)
	if kind == outline.PillarKey && exact != nil {
		return exact
	}
	return append(exact, likely...)
}

// pillarPaths lists those that a mention stands for. An include may put a file's keys under another.
func (n *Navigator) pillarPaths(f *live.File, m *outline.Mention) []string {
	paths, nestings := n.names(f, m), map[string]bool{}
	if m.Kind == outline.PillarKey {
		n.survey(n.view, nil, n.pillarSubjects(f), func(_ assist.Subject, o assist.Outcome) bool {
			for _, nesting := range o.PillarNestings(f.Name) {
				nestings[nesting] = true
			}
			return true
		})
	}
	for _, path := range paths {
		for nesting := range nestings {
			paths = append(paths, nesting+":"+path)
		}
	}
	return paths
}

// setters lists the places that set a key of pillar. The compiler finds those that are generated, or included under a key.
func (n *Navigator) setters(f *live.File, m *outline.Mention) []Location {
	paths, places := n.pillarPaths(f, m), map[diag.Place]bool{}
	n.survey(n.view, nil, n.pillarSubjects(f), func(_ assist.Subject, o assist.Outcome) bool {
		for _, path := range paths {
			for _, place := range o.PillarSetters(path) {
				places[place] = true
			}
		}
		return true
	})
	found := n.mentionsOfPaths(outline.PillarKey, paths)
	for place := range places {
		if at, ok := n.locate(place, outline.PillarKey); ok {
			found = append(found, at)
		}
	}
	return found
}

// isSecretPath reports whether a path into pillar has a secret key in it.
func (n *Navigator) isSecretPath(path string) bool {
	return slices.ContainsFunc(strings.Split(path, ":"), n.compiler.IsSecret)
}

// pillarKeys lists the keys below a path. Under a secret key, the keys may be the secrets.
func (n *Navigator) pillarKeys(f *live.File, parent string) (keys []string) {
	if n.isSecretPath(parent) {
		return nil
	}
	n.survey(n.view.Settled(), nil, n.pillarSubjects(f), func(_ assist.Subject, o assist.Outcome) bool {
		keys = append(keys, o.PillarKeys(parent)...)
		return true
	})
	n.eachMention(func(_ *live.File, m *outline.Mention) {
		if above, key := cutLastKey(m.Pattern()); isSamePath(above, parent) && (above == "") == (parent == "") && !strings.Contains(key, "*") && !n.isSecretPath(above) {
			keys = append(keys, key)
		}
	}, outline.PillarKey)
	return keys
}

func cutLastKey(path string) (parent, key string) {
	colon := strings.LastIndexByte(path, ':')
	return path[:max(colon, 0)], path[colon+1:]
}
