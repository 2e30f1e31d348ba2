package highstate

import (
	"slices"
	"sort"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// names lists the texts by which a requisite can name one of a state's modules.
func (s *state) names(m *instance) []string {
	names := []string{s.id}
	for _, it := range m.list() {
		for _, arg := range it.args {
			entries := []Value{arg.Val}
			if list, ok := arg.Val.(*value.List); ok && arg.Key == "names" {
				entries = list.Items
			} else if arg.Key != "name" && arg.Key != "names" && !value.IsPattern(arg.Key) {
				continue
			}
			for _, entry := range entries {
				if d, ok := entry.(*value.Dict); ok && d.Len() > 0 {
					entry = d.Entries()[0].Key
				}
				if text, ok := value.Pattern(entry); ok {
					names = append(names, text)
				}
			}
		}
	}
	return names
}

// declared is an ID or a name, with its state's module.
type declared struct{ module, name string }

// head is the known start of a text with placeholders.
func head(pattern string) string {
	known, _, _ := strings.Cut(pattern, value.Placeholder)
	return known
}

// nameIndex holds names in the order of their heads, so that a search passes only over those that start alike.
type nameIndex []declared

func (x nameIndex) from(start string) int {
	return sort.Search(len(x), func(i int) bool { return head(x[i].name) >= start })
}

// has reports whether some name that may start as wanted does is one that fits.
func (x nameIndex) has(wanted string, fits func(declared) bool) bool {
	start := head(wanted)
	for n := range len(start) + 1 {
		// Beyond its head, wanted may go on as any longer name does.
		longer := n == len(start) && value.IsPattern(wanted)
		for i := x.from(start[:n]); i < len(x) && (head(x[i].name) == start[:n] || (longer && strings.HasPrefix(x[i].name, start))); i++ {
			if fits(x[i]) {
				return true
			}
		}
	}
	return false
}

// declaredNames returns the IDs and names that are known in full, and those with unknown parts.
func (b *builder) declaredNames() (known, patterns nameIndex) {
	if b.known == nil && b.patterns == nil {
		for _, s := range b.states {
			for _, m := range s.modules {
				for _, name := range s.names(m) {
					if d := (declared{m.name, name}); value.IsPattern(d.module + d.name) {
						b.patterns = append(b.patterns, d)
					} else {
						b.known = append(b.known, d)
					}
				}
			}
		}
		for _, index := range []nameIndex{b.known, b.patterns} {
			slices.SortFunc(index, func(a, b declared) int { return strings.Compare(head(a.name), head(b.name)) })
		}
	}
	return b.known, b.patterns
}

// globAsPattern puts a placeholder where a glob has its wildcards.
func globAsPattern(target string) string {
	if first := strings.IndexAny(target, "*?["); first >= 0 {
		return target[:first] + value.Placeholder + target[strings.LastIndexAny(target, "*?[]")+1:]
	}
	return target
}

// maxNearSearches bounds the searches for a near miss in one compile, since each passes over every name.
const maxNearSearches = 200

// Absent returns what can be said of a state that was not found: the finding as it is if nothing unknown
// could declare it, else one that stands only if the name looks like a slip, or nil. The module "id" fits all.
func (b *builder) Absent(f *finding.Finding, module, target string) *finding.Finding {
	if !b.Partial && !b.Unsure {
		return f
	}
	if module == "sls" {
		return b.absentSLS(f, target)
	}
	known, patterns := b.declaredNames()
	inModule := func(d declared) bool { return module == "id" || value.MayEqual(module, d.module) }
	wanted := globAsPattern(target)
	fits := func(d declared) bool { return inModule(d) && value.MayEqual(wanted, d.name) }
	mayBeThere := patterns.has(wanted, fits) || (value.IsPattern(module+target) && known.has(wanted, fits))
	if !mayBeThere && !b.Partial && !b.alone {
		return f
	}
	// The same hidden value in both names is no guess.
	if mayBeThere && !slices.ContainsFunc(patterns, func(d declared) bool { return d.name == target && !value.IsUnsure(target) }) {
		b.Incomplete, b.Guessed = true, true
	}
	doubt := &finding.Doubt{Kind: finding.State, Name: target, Saltenv: b.firstEnv(), Alone: !mayBeThere && !b.Partial}
	if b.nearSearches++; !mayBeThere && b.nearSearches <= maxNearSearches {
		var names []string
		for _, d := range known {
			if inModule(d) {
				names = append(names, d.name)
			}
		}
		doubt.Near = spell.Within(target, names, 1)
	}
	return doubted(f, doubt)
}

func (b *builder) firstEnv() string {
	if len(b.envs) == 0 {
		return b.Saltenv()
	}
	return b.envs[0]
}

func doubted(f *finding.Finding, doubt *finding.Doubt) *finding.Finding {
	if f.Doubt, f.Possible = doubt, doubt == nil || !doubt.Alone; f.Fatal {
		f.Fatal, f.Severity = false, diag.Error
	}
	return f
}

// absentSLS is Absent for a requisite on an SLS, whose name the tree can confirm.
func (b *builder) absentSLS(f *finding.Finding, target string) *finding.Finding {
	env, wanted := tree.Env{Name: b.firstEnv()}, globAsPattern(target)
	switch {
	case slices.ContainsFunc(b.states, func(s *state) bool { return value.MayEqual(wanted, s.sls) }):
		return nil
	case !b.Partial && !b.alone:
		return f
	case value.IsPattern(wanted) || b.FindSLS(env, target) != nil:
		return nil
	}
	meant := spell.Within(target, b.Door().Listing(env).SLSNames, 1)
	if meant == "" {
		return nil
	}
	f = doubted(f, nil).WithHint("did you mean '" + meant + "'?")
	f.Possible = b.Partial
	return f
}

// reportAbsent reports what can be said of a state that was not found.
func (b *builder) reportAbsent(via *finding.Link, f *finding.Finding, module, target string) {
	if f = b.Absent(f, module, target); f != nil {
		b.Findings.Add(via, f)
	}
}
