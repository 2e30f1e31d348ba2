package gitfs

import (
	"cmp"
	"maps"
	"regexp"
	"slices"

	"github.com/saltern/saltern/internal/glob"
)

// Mapping holds the gitfs settings of one remote, with Salt's meanings.
type Mapping struct {
	// Base is the ref of the saltenv base. If it is "", the remote's default branch is.
	Base, Root, Mountpoint string
	// AllSaltenvs is the ref for every saltenv, and Fallback the one for a saltenv without its own.
	AllSaltenvs, Fallback string
	Saltenvs              map[string]Override
	Whitelist, Blacklist  []string
	// RefTypes holds any of branch, tag and sha. If it is empty, all three count.
	RefTypes []string
	// OnlyMapped is disable_saltenv_mapping.
	OnlyMapped bool
}

// Override is the settings of one saltenv. What is unset follows the remote.
type Override struct {
	Ref              string
	Root, Mountpoint *string
}

// Location is a folder of a commit, and the place where it appears in a saltenv.
type Location struct{ Commit, Root, Mountpoint string }

func (m *Mapping) allows(refType string) bool {
	return len(m.RefTypes) == 0 || slices.Contains(m.RefTypes, refType)
}

func matchesAny(name string, expressions []string) bool {
	return slices.ContainsFunc(expressions, func(expression string) bool {
		if name == expression || glob.Match(expression, name) {
			return true
		}
		matched, _ := regexp.MatchString(`\A(?:`+expression+`)\z`, name) // an invalid one was meant as a glob
		return matched
	})
}

func (m *Mapping) exposes(saltenv string) bool {
	return !matchesAny(saltenv, m.Blacklist) && (len(m.Whitelist) == 0 || matchesAny(saltenv, m.Whitelist))
}

// Names lists the saltenvs that a remote offers, sorted.
func (m *Mapping) Names(v *View) []string {
	names, mapped := slices.Collect(maps.Keys(m.Saltenvs)), map[string]bool{}
	for _, o := range m.Saltenvs {
		mapped[o.Ref] = true
	}
	base := cmp.Or(m.Base, v.DefaultBranch)
	for refType, refs := range map[string]map[string]string{"branch": v.Branches, "tag": v.Tags} {
		for ref := range refs {
			switch {
			case !m.allows(refType) || mapped[ref]:
			case ref == base:
				names = append(names, "base")
			case ref != "base" && !m.OnlyMapped:
				names = append(names, ref)
			}
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !m.exposes(name) })
}

// Ref names the ref that a saltenv stands for, or is "".
func (m *Mapping) Ref(v *View, saltenv string) string {
	base := cmp.Or(m.Base, v.DefaultBranch)
	switch {
	case m.AllSaltenvs != "":
		return m.AllSaltenvs
	case m.Saltenvs[saltenv].Ref != "":
		return m.Saltenvs[saltenv].Ref
	case saltenv == "base":
		return base
	case saltenv == base || m.OnlyMapped:
		return ""
	}
	return saltenv
}

// Locate finds a saltenv's files in the remote. It also takes a commit id, and uses the fallback.
func (m *Mapping) Locate(v *View, saltenv string) (at Location, ok bool) {
	if !m.exposes(saltenv) {
		return at, false
	}
	o := m.Saltenvs[saltenv]
	at = Location{Root: *cmp.Or(o.Root, &m.Root), Mountpoint: *cmp.Or(o.Mountpoint, &m.Mountpoint)}
	for _, ref := range []string{m.Ref(v, saltenv), m.Fallback} {
		if at.Commit = m.Resolve(v, ref); at.Commit != "" {
			return at, true
		}
	}
	return at, false
}

// Resolve returns the commit of a branch, a tag or a commit id, in that order, or "".
func (m *Mapping) Resolve(v *View, ref string) string {
	switch {
	case m.allows("branch") && v.Branches[ref] != "":
		return v.Branches[ref]
	case m.allows("tag") && v.Tags[ref] != "":
		return v.Tags[ref]
	case m.allows("sha"):
		return v.commitByID(ref)
	}
	return ""
}
