package finding

import (
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/source"
)

// VersionSet has a bit for each of some versions of a file.
type VersionSet uint64

// Versions describes the texts that a file gives for different answers. Each side of an unknown condition is in at least one.
type Versions struct {
	All VersionSet
	// With holds the versions that have a branch.
	With map[source.Branch]VersionSet
}

// Having returns the versions that hold the text at a position.
func (v *Versions) Having(at source.Pos) VersionSet {
	if set, ok := v.With[at.Branch]; ok {
		return set & v.All
	}
	return v.All
}

// DoubtKind is the kind of name that a Doubt is about.
type DoubtKind uint8

// The kinds.
const (
	// Variable is a name that whoever uses the file may set.
	Variable DoubtKind = iota
	// Key is a key that was looked up in what is unknown.
	Key
	// State is the ID or name of a state that something unknown may declare.
	State
)

// Doubt is a name that seems to be missing where that cannot be certain.
type Doubt struct {
	Kind          DoubtKind
	Name, Saltenv string
	// Near is a known name close to it, or "".
	Near string
	// Alone says that only another file of the tree could supply it.
	Alone bool
	// StateFile is the base name of the SLS that lacks a variable, if that holds states.
	StateFile string
}

// NewGap records that a file is checked only in part.
func NewGap(at source.Pos, format string, args ...any) *Finding {
	return &Finding{Code: diag.NotChecked, At: at, Message: fmt.Sprintf(format, args...), Gap: true}
}

// sighting is what makes a finding the same one in two versions of a file.
type sighting struct {
	versions       *Versions
	code           diag.Code
	at             source.Pos
	message, state string
}

// Settle sorts findings into three kinds. One that holds for every answer stays as it is. One in code that only
// some answers reach becomes possible. One that depends on an unknown's value is dropped: it needs two different
// branches at once, or it is absent from a version of its file that has all its places.
func (l *List) Settle() {
	seenIn := map[sighting]VersionSet{}
	for _, met := range *l {
		if link, _ := met.versions(); link != nil {
			seenIn[met.sighting(link)] |= link.In
		}
	}
	kept := (*l)[:0]
	for _, met := range *l {
		link, needed := met.versions()
		possible, exclusive := met.branches()
		if !met.Gap && (exclusive || (link != nil && seenIn[met.sighting(link)]&needed != needed)) {
			continue
		}
		if possible {
			weakened := *met.Finding
			if weakened.Possible = true; weakened.Fatal {
				weakened.Fatal, weakened.Severity = false, diag.Error
			}
			met.Finding = &weakened
		}
		kept = append(kept, met)
	}
	*l = kept
}

func (m Met) sighting(link *Link) sighting {
	return sighting{link.Versions, m.Code, m.At, m.Message, m.State}
}

// versions returns the link that says in which versions a finding was met, and those in which it must be.
func (m Met) versions() (link *Link, needed VersionSet) {
	for link = m.Via; link != nil && link.Versions == nil; {
		link = link.From
	}
	if link == nil {
		return nil, 0
	}
	needed = link.Versions.Having(m.At)
	for _, related := range m.Related {
		needed &= link.Versions.Having(related.At)
	}
	for step := m.Via; step != link; step = step.From {
		needed &= link.Versions.Having(step.At.Pos())
	}
	return link, needed
}

// branches reports whether a finding needs some branch to be taken, and whether it needs two that may exclude each other.
func (m Met) branches() (some, two bool) {
	branch := m.At.Branch
	for _, related := range m.Related {
		if other := related.At.Branch; other != 0 && branch != 0 && other != branch {
			return true, true
		} else if other != 0 {
			branch = other
		}
	}
	some = m.Possible || branch != 0
	for link := m.Via; link != nil && !some; link = link.From {
		some = link.Pos().Branch != 0
	}
	return some, false
}

// IsIncluded reports whether a finding was met in an included file, and has no place in the given one.
func (m Met) IsIncluded(own string) bool {
	isOwn := func(at source.Pos) bool { return at.File != nil && at.File.Name == own }
	if isOwn(m.At) || slices.ContainsFunc(m.Related, func(r Related) bool { return isOwn(r.At) }) {
		return false
	}
	for link := m.Via; link != nil; link = link.From {
		if link.Included {
			return true
		}
	}
	return false
}
