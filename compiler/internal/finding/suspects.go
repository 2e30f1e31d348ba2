package finding

import "github.com/saltern/saltern/compiler/internal/source"

// Suspects lists the look-ups that may have given a value which is wrong. A render is shared by
// minions whose values come from different files, so each minion's compile picks the one that did.
type Suspects struct {
	Lookups []Lookup
	// Complaint is a text that holds the wrong value's type as a word, or "" if any type may be wrong.
	Complaint string
}

// Lookup is a path into "grains" or "pillar". A key may be a glob.
type Lookup struct {
	From string
	Keys []string
	At   source.Pos
	// Default names the type that the look-up gives if the path is absent, or is "".
	Default string
	// FilterBy says that the path only chooses the row of a filter_by.
	FilterBy bool
}
