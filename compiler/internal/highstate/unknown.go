package highstate

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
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
	if pattern, ok := value.TaggedPattern(v); ok && value.IsUnknown(v) {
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
