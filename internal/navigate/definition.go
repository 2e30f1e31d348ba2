package navigate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// mentionsAt lists those at a cursor, the likeliest to be meant first.
func (n *Navigator) mentionsAt(f *live.File, offset int) []*outline.Mention {
	found := n.outline(f).At(offset)
	// In `- {{ sls_config }}` the file is of more interest than the variable.
	if len(found) > 1 && found[0].Kind == outline.Use && found[0].From == nil && (namesFile(found[1]) || found[1].Kind == outline.Requisite) {
		found[0], found[1] = found[1], found[0]
	}
	return found
}

// Definition lists the places that the name at a cursor leads to.
func (n *Navigator) Definition(f *live.File, offset int) []Location {
	for _, m := range n.mentionsAt(f, offset) {
		if found := n.Resolve(f, m); len(found) > 0 {
			return found
		}
	}
	return nil
}

// Resolve lists the places that a mention leads to.
func (n *Navigator) Resolve(f *live.File, m *outline.Mention) (found []Location) {
	switch {
	case namesFile(m):
		for _, file := range n.files(f, m) {
			found = append(found, Location{File: file})
		}
	case m.Kind == outline.Requisite:
		for _, s := range n.targets(f, m) {
			found = append(found, s.at)
		}
	case m.Kind == outline.StateID || m.Kind == outline.Binding:
		found = []Location{{f, m.Span}}
	case m.Kind == outline.PillarRead || m.Kind == outline.PillarKey:
		found = n.setters(f, m)
	case m.Kind == outline.Use:
		found = n.bindings(f, m)
	case m.Kind == outline.Function:
		found = n.ownFunction(f, functionOf(m))
	}
	return sorted(found)
}

// homes lists the files that bind a macro or a variable.
func (n *Navigator) homes(f *live.File, m *outline.Mention) []*live.File {
	if m.From == nil {
		return []*live.File{f}
	}
	return n.files(f, m.From)
}

func (n *Navigator) bindings(f *live.File, use *outline.Mention) (found []Location) {
	for _, home := range n.homes(f, use) {
		for _, m := range n.outline(home).Mentions {
			if m.Kind != outline.Binding || m.Pattern() != use.Pattern() {
				continue
			}
			// Within a file, the last one above counts.
			if use.From != nil || found == nil {
				found = append(found, Location{home, m.Span})
			} else if m.End <= use.Start {
				found[0].Span = m.Span
			}
		}
	}
	return found
}

// functionOf names the function of a mention of one, or of its argument.
func functionOf(m *outline.Mention) string {
	switch {
	case m.Kind == outline.Argument:
		return m.Of
	case m.Of != "":
		return m.Of + "." + m.Pattern()
	}
	return m.Pattern()
}

// ownFunction finds a state function in the tree's _states.
func (n *Navigator) ownFunction(f *live.File, name string) []Location {
	describe := n.vocabulary(f).Functions[name]
	if describe == nil {
		return nil
	}
	module := n.view.Of(diag.Place{File: describe().File})
	if module == nil {
		return nil
	}
	_, name, _ = strings.Cut(name, ".")
	found := Location{File: module}
	if at := regexp.MustCompile(`(?m)^def\s+(` + regexp.QuoteMeta(name) + `_?)\s*\(`).FindStringSubmatchIndex(module.Text()); at != nil {
		found.Span = outline.Span{Start: at[2], End: at[3]}
	}
	return []Location{found}
}

// References lists the places that name what is at a cursor or, if nothing is, the file itself.
func (n *Navigator) References(f *live.File, offset int, withDefinition bool) []Location {
	for _, m := range n.mentionsAt(f, offset) {
		if m.Kind == outline.StateName {
			m = m.Within
		}
		definitions := n.Resolve(f, m)
		var found []Location
		switch {
		case namesFile(m):
			found = n.mentionsOfFiles(n.files(f, m))
		case m.Kind == outline.Requisite || m.Kind == outline.StateID:
			found = n.requisitesOf(definitions)
		case m.Kind == outline.PillarRead || m.Kind == outline.PillarKey:
			found = n.mentionsOfPaths(outline.PillarRead, n.pillarPaths(f, m))
		case m.Kind == outline.Use || m.Kind == outline.Binding:
			found = n.uses(n.homes(f, m), m.Pattern())
		default:
			continue
		}
		if withDefinition && !namesFile(m) {
			found = append(found, definitions...)
		}
		return sorted(found)
	}
	return sorted(n.mentionsOfFiles([]*live.File{f}))
}

func overlap(a, b []*live.File) bool {
	return slices.ContainsFunc(a, func(f *live.File) bool {
		return slices.ContainsFunc(b, func(other *live.File) bool { return f == other || (f.OnDisk != "" && f.OnDisk == other.OnDisk) })
	})
}

func (n *Navigator) mentionsOfFiles(files []*live.File) (found []Location) {
	kinds := []outline.Kind{outline.SLS, outline.Source, outline.Import, outline.Requisite}
	n.evaluateAll(kinds...)
	n.eachMention(func(f *live.File, m *outline.Mention) {
		if namesFile(m) && overlap(n.files(f, m), files) {
			found = append(found, Location{f, m.Span})
		}
	}, kinds...)
	return found
}

func (n *Navigator) uses(homes []*live.File, name string) (found []Location) {
	n.evaluateAll(outline.Import)
	n.eachMention(func(f *live.File, m *outline.Mention) {
		if m.Pattern() == name && overlap(n.homes(f, m), homes) {
			found = append(found, Location{f, m.Span})
		}
	}, outline.Use)
	return found
}
