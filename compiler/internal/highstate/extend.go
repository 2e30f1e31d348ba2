package highstate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/spell"
)

func (m *instance) list() []item {
	if m.own != nil {
		return m.own
	}
	return m.items
}

func (m *instance) has(key string) bool {
	items := m.list()
	for i := range items {
		if items[i].key() == key {
			return true
		}
	}
	return false
}

// edit gives the instance items of its own, with its automatic order among them.
func (m *instance) edit() []item {
	if m.own == nil {
		m.own = append(make([]item, 0, len(m.items)+3), m.items...)
		if m.autoOrder != 0 {
			m.own = append(m.own, item{args: []Arg{{Key: "order", Val: m.autoOrder}}})
		}
	}
	return m.own
}

func (s *state) module(name string) *instance {
	for _, m := range s.modules {
		if m.name == name {
			return m
		}
	}
	return nil
}

// currentRefs returns a requisite list with what this minion has added to it.
func (b *builder) currentRefs(r *Requisites) *Requisites {
	if grown := b.grown[r]; grown != nil {
		return grown
	}
	return r
}

// Above this many states, a look-up by value uses an index.
const scanLimit = 300

// withValue finds the states in which a module has an argument with the given value.
// This is how Salt finds a state by its name: any argument will do.
func (b *builder) withValue(moduleName, wanted string) (found []*state) {
	candidates := b.states
	if len(candidates) > scanLimit {
		b.indexValues()
		candidates = b.byValue[[2]string{moduleName, wanted}]
	}
	for _, s := range candidates {
		if m := s.module(moduleName); m != nil {
			for _, it := range m.list() {
				if len(it.args) == 1 && it.args[0].Val == Value(wanted) && !isOtherForm(found, s) {
					found = append(found, s)
				}
			}
		}
	}
	return found
}

// isOtherForm reports whether a state is one that is found already, as other answers would give it.
func isOtherForm(found []*state, s *state) bool {
	return slices.ContainsFunc(found, func(other *state) bool {
		return other != s && (other.id == s.id || other.isPossible() || s.isPossible())
	})
}
func (b *builder) indexValues() {
	if b.byValue != nil {
		return
	}
	b.byValue = map[[2]string][]*state{}
	for _, s := range b.states {
		for _, m := range s.modules {
			b.index(s, m.name, m.list())
		}
	}
}

func (b *builder) index(s *state, moduleName string, items []item) {
	for i := 0; b.byValue != nil && i < len(items); i++ {
		for _, arg := range items[i].args {
			text, ok := arg.Val.(string)
			for _, key := range [][2]string{{moduleName, text}, {"", text}} {
				known := b.byValue[key]
				if ok && (key[0] != "" || arg.Key == "name") && !slices.Contains(known[max(len(known)-scanLimit, 0):], s) {
					b.byValue[key] = append(known, s)
				}
			}
		}
	}
}

// locate finds the state that an extension is for. An extend may add a module to an ID; a requisite may not.
func (b *builder) locate(id, moduleName string, mayAdd bool) []*state {
	if s := b.byID[id]; s != nil && (mayAdd || s.module(moduleName) != nil) {
		return []*state{s}
	}
	if moduleName == "sls" {
		return b.statesOf(id)
	}
	return b.withValue(moduleName, id)
}

func (b *builder) statesOf(name string) []*state {
	if b.bySLS == nil {
		b.bySLS = map[string][]*state{}
		for _, s := range b.states {
			b.bySLS[s.sls] = append(b.bySLS[s.sls], s)
		}
	}
	return b.bySLS[name]
}

func (b *builder) suggestID(id string) string {
	if b.Partial || b.alone || value.IsPattern(id) {
		return "include the SLS that declares it"
	}
	ids := make([]string, len(b.states))
	for i, s := range b.states {
		ids[i] = s.id
	}
	if hint := spell.Hint(id, ids); hint != "" {
		return hint
	}
	return "include the SLS that declares it"
}

func (b *builder) excludesSLS(name string) bool {
	return slices.ContainsFunc(b.excludes, func(x exclusion) bool { return !x.byID && x.pattern == name && x.at.Pos().Branch == 0 })
}

func (b *builder) extend(x extension) {
	if len(x.modules) == 0 {
		return
	}
	var found []*state
	if b.Unsure && value.IsPattern(x.id) {
		// It may give any state the argument that it lacks.
		defer b.LoseUnknown()
	} else {
		found = b.locate(x.id, x.modules[0].name, true)
	}
	if len(found) != 1 {
		b.reportAbsent(x.via, finding.Fatal(diag.ExtendMissing, x.at.Pos(), "cannot extend '%s': the minion has no one state with that ID", x.id).
			WithHint(b.suggestID(x.id)).In(x.id), "id", x.id)
		return
	}
	b.warnOfChance(found[0], x)
	if !b.excludesSLS(x.sls) {
		for _, m := range x.modules {
			items := m.items
			if x.varies {
				// Every form is applied. What is empty in one is not in another.
				items = slices.DeleteFunc(slices.Clone(items), func(it item) bool { return len(it.args) == 1 && it.args[0].Val == nil })
				found[0].weaken(x.at)
			}
			b.merge(found[0], m, items, x.via)
			if b.OnChange != nil {
				b.OnChange(found[0].id, m.name, m.at, "extend of "+keysOf(m.items))
			}
		}
	}
}

// warnOfChance reports an extend whose state Salt has found by an argument other than its name.
func (b *builder) warnOfChance(s *state, x extension) {
	m := s.module(x.modules[0].name)
	if s.id == x.id || m == nil || b.Partial || b.alone || slices.Contains(s.names(m), x.id) {
		return
	}
	for _, it := range m.list() {
		if len(it.args) == 1 && it.args[0].Val == Value(x.id) {
			f := finding.New(diag.ExtendMissing, x.at.Pos(), "no state has the ID or name '%s', so Salt extends '%s', whose %s has that value", x.id, s.id, it.key())
			b.Findings.Add(x.via, f.As(diag.Warning).WithHint("name the state by its ID").Also(it.at.Pos(), "the argument").In(x.id))
			return
		}
	}
}

func keysOf(items []item) string {
	var keys []string
	for i := range items {
		if !items[i].isFunction {
			keys = append(keys, items[i].key())
		}
	}
	return cmp.Or(strings.Join(keys, ", "), "its function")
}

// merge applies items to one of a state's modules, or adds the module.
func (b *builder) merge(s *state, from module, items []item, via *finding.Link) {
	b.index(s, from.name, items)
	if b.Unsure && slices.ContainsFunc(items, func(it item) bool { return !IsRequisite(it.key()) && it.at.Pos().Branch != 0 }) {
		s.weaken(from.at)
	}
	m := s.module(from.name)
	if m == nil {
		from.body = &body{items: items}
		s.modules = append(s.modules, &instance{module: from})
		return
	}
	for _, it := range items {
		own, matched, key := m.edit(), false, it.key()
		for i := range own {
			switch {
			case it.isFunction != own[i].isFunction:
			case key == own[i].key() && slices.Contains(ForwardRequisites, key):
				matched = true
				b.grow(&own[i].args[0], &it.args[0], via)
			case key == own[i].key():
				own[i], matched, m.changed = it, true, true
			case key == "name" && own[i].key() == "names":
				own[i], m.changed = it, true
			}
		}
		if !matched {
			m.own, m.changed = append(m.own, it), m.changed || len(it.args) != 1 || !IsRequisite(key)
		}
	}
}

// grow adds to a requisite list wherever it stands, since YAML aliases and use can put one list in several states.
func (b *builder) grow(list, more *Arg, via *finding.Link) {
	for _, arg := range []*Arg{list, more} {
		if arg.Requisites == nil {
			b.Findings.Add(via, NotAList(arg))
			return
		}
	}
	grown := b.grown[list.Requisites]
	if grown == nil {
		grown = &Requisites{slices.Clone(list.Requisites.Refs)}
		b.grown[list.Requisites] = grown
	}
	grown.Refs = append(grown.Refs, b.currentRefs(more.Requisites).Refs...)
	value.CheckLength(len(grown.Refs))
}

func (b *builder) applyExcludes() {
	for i := range b.excludes {
		x := &b.excludes[i]
		switch {
		case b.Unsure && (value.IsPattern(x.pattern) || x.at.Pos().Branch != 0):
			for _, s := range b.states {
				if value.MayEqual(x.pattern, s.id) || (!x.byID && value.MayEqual(globAsPattern(x.pattern), s.sls)) {
					s.weaken(x.at)
				}
			}
		case b.Unsure && x.byID:
			for _, s := range b.states {
				if s.id == x.pattern {
					s.excludedBy = x
				}
			}
		case x.byID && b.byID[x.pattern] != nil:
			b.byID[x.pattern].excludedBy = x
		case !x.byID:
			for _, s := range b.states {
				if glob.Match(x.pattern, s.sls) {
					s.excludedBy = x
				}
			}
		}
	}
}
