package top

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// parseVersions reads a top file whose text holds unknowns. It has every target and entry that
// some version has, and the findings that do not depend on which.
func parseVersions(doc *render.Document, layer tree.Layer, nodegroups *value.Dict) *file {
	all := &file{}
	var always finding.List
	for version, in := range doc.Each() {
		f, via := parse(version, layer, nodegroups), doc.Via(nil, in)
		all.open = all.open || f.open
		always.Add(via, f.findings...)
		all.includes = union(all.includes, f.includes)
		for _, s := range f.sections {
			always.Add(via, s.findings...)
			i := slices.IndexFunc(all.sections, func(other section) bool { return other.env == s.env })
			if i < 0 {
				i, all.sections = len(all.sections), append(all.sections, section{env: s.env})
			}
			for _, t := range s.targets {
				always.Add(via, t.findings...)
				t.findings = nil
				all.sections[i].join(t)
			}
		}
	}
	always.Settle()
	for _, met := range always {
		all.findings = append(all.findings, met.Finding)
	}
	return all
}

func (s *section) join(t *Target) {
	i := slices.IndexFunc(s.targets, func(other *Target) bool { return other.At.Pos() == t.At.Pos() && other.expression == t.expression })
	if i < 0 {
		s.targets = append(s.targets, t)
		return
	}
	known := s.targets[i]
	known.Entries, known.unknown = union(known.Entries, t.Entries), known.unknown || t.unknown || known.matcher != t.matcher
}

func union(entries, more []Entry) []Entry {
	for _, e := range more {
		if !slices.ContainsFunc(entries, func(other Entry) bool { return other.SLS == e.SLS && other.Link.Pos() == e.Link.Pos() }) {
			entries = append(entries, e)
		}
	}
	return entries
}
