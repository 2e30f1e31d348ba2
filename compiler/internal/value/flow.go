package value

import "strings"

// Flow says what a builtin does with unknown arguments. The evaluator sees to it, so a
// builtin that says nothing need not know of them.
type Flow uint8

// The flows.
const (
	// Opaque gives an unknown if any argument holds one, at any depth.
	Opaque Flow = iota
	// Counts runs unless an argument is itself unknown or open.
	Counts
	// Shallow runs unless an argument is itself unknown.
	Shallow
	// Carries runs unless its first argument is itself unknown.
	Carries
	// Always runs.
	Always
	// Serializes writes the known parts of its first argument, with placeholders for the others.
	Serializes
	// Formats makes text of texts, in which it leaves placeholders as they are.
	Formats
	// OfType is Shallow, and looks only at the type of its first argument, which a hidden value has.
	OfType
	// Rearranges is Opaque, but runs on containers whose only unknowns are hidden, and fails if it needs one.
	Rearranges
)

// Change says how far a builtin may change its first argument.
type Change uint8

// The changes.
const (
	ChangesNothing Change = iota
	ChangesItems
	ChangesDeeply
)

// SetFlow gives the flow to the builtins of a list of names, which spaces separate.
func (t Table) SetFlow(flow Flow, names string) {
	for name := range strings.FieldsSeq(names) {
		t[name].Flow = flow
	}
}

// SetChange gives the change to the builtins of a list of names, which spaces separate.
func (t Table) SetChange(change Change, names string) {
	for name := range strings.FieldsSeq(names) {
		t[name].Change = change
	}
}
