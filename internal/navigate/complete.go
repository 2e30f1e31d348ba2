package navigate

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// Completion is what could be typed at a cursor, in place of what lies between Start and there.
type Completion struct {
	Kind  outline.Kind
	Start int
	// Offers has the likeliest first. Suffix follows whichever is taken.
	Offers []Offer
	Suffix string
}

// Offer is one name.
type Offer struct{ Name, Detail string }

const maxOffers = 300

// Complete lists the names that fit at a cursor.
func (n *Navigator) Complete(f *live.File, offset int) (c Completion) {
	// With one more letter, even an empty place has a name in it.
	text := f.Text()
	o := outline.Scan(text[:offset]+"x"+text[offset:], n.roleOf(f))
	found := slices.DeleteFunc(o.At(offset+1), func(m *outline.Mention) bool { return m.Start > offset })
	if len(found) == 0 {
		return c
	}
	m := found[0]
	c.Kind, c.Start = m.Kind, m.Start
	typed := text[m.Start:offset]
	switch isBare := !strings.HasPrefix(o.Text[m.End:], ":"); {
	case m.Kind == outline.Function:
		c.Offers = n.functionOffers(f, m.Of)
	case m.Kind == outline.Argument:
		if c.Offers = n.argumentOffers(f, o, m); isBare {
			c.Suffix = ": "
		}
	case m.Kind == outline.SLS || (m.Kind == outline.Requisite && m.Of == "sls"):
		c.Offers = n.slsOffers(f, m, typed)
	case m.Kind == outline.Requisite:
		c.Offers = n.targetOffers(f, m.Of)
	case m.Kind == outline.Source:
		c.Offers = pathOffers(f, n.treeOf(f, "", false), "salt://", typed)
	case m.Kind == outline.Import && !m.Parts[0].IsComputed():
		c.Offers = pathOffers(f, n.treeOf(f, "", f.IsPillar), "", typed)
	case m.Kind == outline.PillarRead && !m.Parts[len(m.Parts)-1].IsComputed():
		parent, _ := cutLastKey(m.Pattern())
		c.Offers = offersOf(n.pillarKeys(f, parent))
	}
	c.Offers = slices.DeleteFunc(c.Offers, func(offer Offer) bool { return !hasInOrder(offer.Name, typed) })
	// What starts as typed must not be cut off.
	rank := func(offer Offer) int { return map[bool]int{false: 1}[strings.HasPrefix(offer.Name, typed)] }
	slices.SortStableFunc(c.Offers, func(a, b Offer) int { return rank(a) - rank(b) })
	c.Offers = c.Offers[:min(len(c.Offers), maxOffers)]
	return c
}

// hasInOrder reports whether a name has all the typed letters, as editors filter.
func hasInOrder(name, typed string) bool {
	name = strings.ToLower(name)
	for _, letter := range strings.ToLower(typed) {
		var found bool
		if _, name, found = strings.Cut(name, string(letter)); !found {
			return false
		}
	}
	return true
}

func offersOf(names []string) (offers []Offer) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		offers = append(offers, Offer{Name: name})
	}
	return offers
}

func (n *Navigator) functionOffers(f *live.File, module string) []Offer {
	var names []string
	for name := range n.vocabulary(f).Functions {
		if bare, isOwn := strings.CutPrefix(name, module+"."); isOwn || module == "" {
			names = append(names, bare)
		}
	}
	return offersOf(names)
}

func (n *Navigator) argumentOffers(f *live.File, o *outline.Outline, at *outline.Mention) (offers []Offer) {
	given, v := map[string]bool{}, n.vocabulary(f)
	for _, m := range o.Mentions {
		if m.Kind == outline.Argument && m.Within == at.Within && m != at {
			given[m.Pattern()] = true
		}
	}
	add := func(detail string, names []string) {
		for _, name := range names {
			if !given[name] {
				given[name], offers = true, append(offers, Offer{name, detail})
			}
		}
	}
	if describe := v.Functions[at.Of]; describe != nil {
		add("needed by "+at.Of, describe().Required)
		add(at.Of, describe().Optional)
	}
	add("requisite", v.Requisites)
	add("any state", v.Common)
	return offers
}

func (n *Navigator) slsOffers(f *live.File, m *outline.Mention, typed string) (offers []Offer) {
	t := n.treeOf(f, m.Of, f.IsPillar)
	dots, folder := typed[:len(typed)-len(strings.TrimLeft(typed, "."))], ""
	if dots != "" {
		folder = strings.TrimSuffix(absoluteSLS(f, dots+"x"), "x")
	}
	for _, name := range t.names {
		if rest, isWithin := strings.CutPrefix(name, folder); isWithin && t.bySLS[name] != f && n.roleOf(t.bySLS[name]) != outline.Top {
			offers = append(offers, Offer{dots + rest, t.bySLS[name].Name})
		}
	}
	return offers
}

// targetOffers lists the states of the file's minions, as they were before the text was half typed, and those of the text itself.
func (n *Navigator) targetOffers(f *live.File, module string) []Offer {
	files := map[string]string{}
	add := func(own, name, file string) {
		switch {
		case strings.Contains(name, "*"):
		case module == "":
			files[own+": "+name] = file
		case module == own || module == "id":
			files[name] = file
		}
	}
	before := n.view.Settled().At(f.OnDisk)
	for _, s := range n.compiledStates(n.view.Settled(), f) {
		// An ID that was typed in this file may be gone by now.
		if s.File != f.Name || before == nil || !strings.Contains(before.Text(), s.ID) {
			add(s.Module, s.ID, s.File)
		}
	}
	for _, s := range n.writtenStates(f, asTyped) {
		add(s.module, f.Text()[s.at.Start:s.at.End], f.Name)
	}
	offers := offersOf(slices.Collect(maps.Keys(files)))
	for i := range offers {
		offers[i].Detail = files[offers[i].Name]
	}
	return nearestFirst(f, offers)
}

// pathOffers also follows a path that starts with one of the usual variables for the file's folder.
func pathOffers(f *live.File, t *tree, scheme, typed string) (offers []Offer) {
	start, folder := scheme, ""
	if end := strings.Index(typed, "}}"); end >= 0 {
		if start, folder = typed[:end+2], path.Dir(f.Path); strings.Contains(start, "tplroot") {
			folder, _, _ = strings.Cut(folder, "/")
		} else if !strings.Contains(start, "tpldir") && !strings.Contains(start, "slspath") {
			return nil
		}
	}
	for _, name := range t.paths {
		if rest, isWithin := strings.CutPrefix(name, folder); isWithin && (folder == "" || strings.HasPrefix(rest, "/")) && (scheme == "" || path.Ext(name) != ".sls") {
			offers = append(offers, Offer{start + rest, t.byPath[name].Name})
		}
	}
	return nearestFirst(f, offers)
}

// nearestFirst sorts offers, whose details name files, with those in and below a file's folder first.
func nearestFirst(f *live.File, offers []Offer) []Offer {
	folder := path.Dir(f.Name) + "/"
	rank := func(offer Offer) int { return map[bool]int{false: 1}[strings.HasPrefix(offer.Detail, folder)] }
	slices.SortStableFunc(offers, func(a, b Offer) int { return rank(a) - rank(b) })
	return offers
}
