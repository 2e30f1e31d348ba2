// Package match decides whether a target selects a minion, as Salt's matchers do.
package match

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/inet"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/pyre"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// Value is a Python value.
type Value = value.Value

// Minion is what targets are matched against.
type Minion struct {
	// ID is a function so that only the matchers that need the name read it.
	ID                         func() string
	Grains, Pillar, Nodegroups *value.Dict
	// MatchKeys lets a pattern match the keys of a dict, as from Salt 3006.28.
	MatchKeys bool
	// ExactPillar takes each pattern against pillar as plain text.
	ExactPillar bool
	// assumed is the answer to a term that rests on an unknown, and guessed says that there was one.
	assumed, guessed bool
}

// Matchers lists the matchers that need nothing but a Minion.
var Matchers = []string{
	"compound", "glob", "grain", "grain_pcre", "ipcidr", "list", "nodegroup", "pcre", "pillar", "pillar_exact", "pillar_pcre",
}

// Match reports whether one of the Matchers surely selects the minion. It raises where Salt's does.
func (m *Minion) Match(matcher string, target Value, delimiter string) bool {
	matched, known := m.Decide(matcher, target, delimiter)
	return matched && known
}

// Decide is Match where grains or pillar may be unknown. The answer is known if
// the target gives the same with each unknown term in its favour and against it.
func (m *Minion) Decide(matcher string, target Value, delimiter string) (matched, known bool) {
	m.assumed, m.guessed = true, false
	if matched = m.term(matcher, target, delimiter); !m.guessed {
		return matched, true
	}
	m.assumed = false
	return matched, matched == m.term(matcher, target, delimiter)
}

func (m *Minion) term(matcher string, target Value, delimiter string) (matched bool) {
	if !value.Try(func() { matched = m.apply(matcher, target, delimiter) }, value.UnknownError) {
		m.guessed = true
		return m.assumed
	}
	return matched
}

func (m *Minion) apply(matcher string, target Value, delimiter string) bool {
	value.Known(target)
	switch matcher {
	case "compound":
		matched, _ := m.compound(words(target))
		return matched
	case "nodegroup":
		matched, _ := m.compound(m.expand(target, nil))
		return matched
	case "glob":
		pattern, ok := value.AsString(target)
		return ok && (pattern == "*" || glob.Match(pattern, m.ID()))
	case "pcre":
		return pyre.Match(value.Text(target), m.ID())
	case "list":
		if text, ok := value.AsString(target); ok {
			return strings.Contains(","+text+",", ","+m.ID()+",")
		}
		return value.Iterable(target) && value.Contains(target, m.ID())
	case "ipcidr":
		return m.matchAddress(target)
	}
	source, style, _ := strings.Cut(matcher, "_")
	search := dataSearch{style: style, keys: m.MatchKeys}
	if source == "grain" {
		return search.within(m.Grains, value.Text(target), delimiter, 0)
	}
	if m.ExactPillar {
		search.style = "exact"
	}
	return search.within(m.Pillar, value.Text(target), delimiter, 0)
}

// Reads says which data a target needs, besides the minion's name.
func Reads(matcher, target string, nodegroups *value.Dict) (grains, pillar bool) {
	matchers := []string{matcher}
	if matcher == "nodegroup" {
		target = "N@" + target
	}
	if matcher == "compound" || matcher == "nodegroup" {
		for _, word := range (&Minion{Nodegroups: nodegroups}).flatten(words(target)) {
			own, _, _ := parseTerm(word)
			matchers = append(matchers, own)
		}
	}
	for _, name := range matchers {
		grains, pillar = grains || name == "ipcidr" || strings.HasPrefix(name, "grain"), pillar || strings.HasPrefix(name, "pillar")
	}
	return grains, pillar
}

func (m *Minion) matchAddress(target Value) bool {
	network, ok := inet.Network(target, true)
	if !ok {
		return false
	}
	grain := "ipv6"
	if network.Addr().Is4() {
		grain = "ipv4"
	}
	addresses, ok := m.Grains.Lookup(grain)
	if address, single := inet.Address(target); ok && single {
		return value.Contains(addresses, inet.Format(address))
	}
	return ok && inet.AnyIn(network, addresses)
}

// dataSearch matches "key:key:pattern" against nested data.
type dataSearch struct {
	// style is "", "pcre" or "exact".
	style string
	keys  bool
}

// within tries each way to cut the expression into a path and a pattern, the longest path first.
func (s dataSearch) within(root *value.Dict, expression, delimiter string, depth int) bool {
	value.CheckDepth(depth)
	for cut := len(expression); delimiter != ""; {
		if cut = strings.LastIndex(expression[:cut], delimiter); cut < 0 {
			break
		}
		path, pattern := expression[:cut], expression[cut+len(delimiter):]
		found, ok := Value(root), true
		if path == "*" {
			pattern = expression
		} else {
			found, ok = data.Traverse(root, path, delimiter)
		}
		if ok && s.matches(found, pattern, depth) {
			return true
		}
	}
	return false
}

func (s dataSearch) matches(found Value, pattern string, depth int) bool {
	switch found := found.(type) {
	case *value.Dict:
		if found.Len() > 0 && s.inDict(found, pattern, depth) {
			return true
		}
		if value.IsOpen(found) && !strings.Contains(pattern, ":") {
			panic(value.ErrUnknown())
		}
		return false
	case *value.List:
		return slices.ContainsFunc(found.Items, func(member Value) bool {
			d, ok := member.(*value.Dict)
			return (ok && s.inDict(d, pattern, depth)) || s.fits(member, pattern)
		})
	}
	return s.fits(found, pattern)
}

func (s dataSearch) inDict(d *value.Dict, pattern string, depth int) bool {
	pattern, anyKey := strings.CutPrefix(pattern, "*:")
	fits := func(v Value) bool { return s.fits(v, pattern) }
	if pattern == "*" || d.Has(pattern) || (s.keys && slices.ContainsFunc(d.Keys(), fits)) || s.within(d, pattern, ":", depth+1) {
		return true
	}
	return anyKey && slices.ContainsFunc(d.Entries(), func(e value.Entry) bool {
		if inner, ok := e.Val.(*value.Dict); ok {
			return s.inDict(inner, pattern, depth+1)
		}
		if list, ok := value.AsList(e.Val); ok {
			return slices.ContainsFunc(list.Items, fits)
		}
		return fits(e.Val)
	})
}

func (s dataSearch) fits(v Value, pattern string) (matched bool) {
	text, pattern := jinja.Lower(value.Str(v)), jinja.Lower(pattern)
	switch s.style {
	case "pcre":
		value.Try(func() { matched = pyre.Match(pattern, text) }, value.ValueError)
		return matched
	case "exact":
		return text == pattern
	}
	return glob.Match(pattern, text)
}
