package pillar

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/value"
)

// While pillar is merged, a key that only some answers set has the value value.Rest. Laid over an
// earlier value it makes that one unknown. At the end, those that are left only make their dict open.

// parseVersions reads a file whose text holds unknowns, or that only some answers lead to.
func parseVersions(doc *render.Document) *file {
	all := &file{data: value.NewDict(0)}
	if common, ok := doc.Common().(*value.Dict); ok {
		all.data = common.Copy(0)
		all.data.Delete("include")
	}
	var always finding.List
	for version, in := range doc.Each() {
		f := parse(version)
		always.Add(doc.Via(nil, in), f.findings...)
		for _, inc := range f.includes {
			if !slices.ContainsFunc(all.includes, func(other include) bool { return other.name == inc.name && other.at.Pos() == inc.at.Pos() }) {
				all.includes = append(all.includes, inc)
			}
		}
		if all.open = all.open || f.open; f.data != nil {
			all.data = withOptional(all.data, f.data)
		}
	}
	always.Settle()
	for _, met := range always {
		all.findings = append(all.findings, met.Finding)
	}
	return all
}

// withOptional adds the keys that one version has beyond what is sure.
func withOptional(sure, version *value.Dict) *value.Dict {
	made := sure.Copy(0)
	for _, e := range version.Entries() {
		old, has := sure.Get(e.Key)
		known, wasDict := old.(*value.Dict)
		switch own, isDict := e.Val.(*value.Dict); {
		case value.IsUnknown(e.Key):
			made.Open()
		case !has:
			made.Set(e.Key, value.Rest)
		case wasDict && isDict && known != own && value.HoldsUnknown(known):
			made.Set(e.Key, withOptional(known, own))
		}
	}
	return made
}

// withoutOptional is the merged pillar as templates see it.
func withoutOptional(d *value.Dict) *value.Dict {
	if !value.HoldsUnknown(d) {
		return d
	}
	made := value.NewDict(d.Len())
	made.Ordered = d.Ordered
	open := false
	for _, e := range d.Entries() {
		if inner, ok := e.Val.(*value.Dict); ok {
			made.Set(e.Key, withoutOptional(inner))
		} else if e.Val != value.Value(value.Rest) && e.Key != value.Value(value.Rest) {
			made.Set(e.Key, e.Val)
		} else {
			open = true
		}
	}
	if open {
		made.Open()
	}
	return made
}
