package highstate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// An ID, a name, a function or a requisite's target that rests on an unknown is a text with
// placeholders here. Any other value that does is a value.Unknown.

// versionFindings is what is wrong with some versions of a file.
type versionFindings struct {
	in       finding.VersionSet
	findings []*finding.Finding
}

// parseVersions reads a file whose text holds unknowns. A state that differs between versions is declared once for each form.
func parseVersions(doc *render.Document, name, env string) *sls {
	all := &sls{aliased: doc.Aliased, versions: doc.Versions()}
	type place struct {
		at   source.Pos
		name string
	}
	type form struct {
		place
		sum value.Sum
	}
	forms, placed := map[form]*declaration{}, map[place]finding.VersionSet{}
	union := func(into *[]*declaration, from []*declaration, in finding.VersionSet) {
		for _, d := range from {
			key := form{place{d.at.Pos(), d.id}, value.Fingerprint(d.written)}
			if forms[key] == nil {
				forms[key], *into = d, append(*into, d)
			}
			forms[key].in |= in
			placed[key.place] |= in
		}
	}
	for version, in := range doc.Each() {
		s := parseSLS(version, name, env)
		all.byVersion, all.open, all.exclude = append(all.byVersion, versionFindings{in, s.findings}), all.open || s.open, all.exclude || s.exclude
		union(&all.states, s.states, in)
		union(&all.extends, s.extends, in)
		for _, inc := range s.includes {
			key := place{inc.at.Pos(), inc.name}
			if placed[key] == 0 {
				all.includes = append(all.includes, inc)
			}
			placed[key] |= in
		}
		all.excludes = append(all.excludes, s.excludes...)
	}
	isFleeting := func(at source.Loc, name string) bool {
		needed := all.versions.Having(at.Pos())
		return placed[place{at.Pos(), name}]&needed != needed
	}
	for _, d := range slices.Concat(all.states, all.extends) {
		d.varies, d.fleeting = d.in != all.versions.Having(d.at.Pos()), isFleeting(d.at, d.id)
	}
	for i, inc := range all.includes {
		if isFleeting(inc.at, inc.name) {
			all.includes[i].branch = source.BranchAt(inc.at.Pos(), i)
		}
	}
	// Each state stands where its version has it, so that the forms of one ID are together.
	slices.SortStableFunc(all.states, func(a, b *declaration) int { return int(a.at.Offset - b.at.Offset) })
	return all
}

// unknownItem stands for arguments that are not known, and perhaps the function.
func unknownItem(at source.Loc) item {
	return item{at: at, args: []Arg{{Key: value.Placeholder, Val: &value.Unknown{}, At: at}}}
}

// asText returns a string as it is, and an unknown as a text with placeholders. Any other value stays too.
func asText(v Value) Value {
	if pattern, ok := value.Pattern(v); ok && value.IsUnknown(v) {
		return pattern
	}
	return v
}

// IsUnknown reports whether it is not known which states the entry names.
func (ref *Ref) IsUnknown() bool { return ref.unknown }

func (s *state) isPossible() bool { return s.fleeting || s.at.Pos().Branch != 0 }

// IsPossible reports whether only some answers give the minion the chunk in this form.
func (c *Chunk) IsPossible() bool {
	return c.At.Pos().Branch != 0 || (c.file.via != nil && (c.file.via.Versions != nil || c.file.via.Branch != 0))
}

// weakened returns the file as one whose findings are only possible, because of what stands at a place.
func (f *loadedFile) weakened(at source.Loc) *loadedFile {
	return &loadedFile{f.name, &finding.Link{From: f.via, Branch: source.BranchAt(at.Pos(), 0)}, f.includer}
}

// weaken makes what is found in a state only possible, since something at a place may change or remove it.
func (s *state) weaken(at source.Loc) {
	if via := s.file.via; via == nil || via.Branch == 0 {
		s.file = s.file.weakened(at)
	}
}

// Possibly returns a copy of the chunk whose findings are only possible.
func (c *Chunk) Possibly(at source.Loc) *Chunk {
	weak := *c
	weak.file = c.file.weakened(at)
	return &weak
}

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

// declaredNames returns the IDs and names that are known in full, and those with unknown parts.
func (b *builder) declaredNames() (known, patterns []declared) {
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
	mayBeThere := slices.ContainsFunc(patterns, fits) || (value.IsPattern(module+target) && slices.ContainsFunc(known, fits))
	if !mayBeThere && !b.Partial && !b.alone {
		return f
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
