// Package outline finds the names in a file of Jinja and YAML, and where each is written.
//
// It reads the text as it is typed, so it never fails, and it sees the names in every branch.
// Whether the text is valid is for the compiler to say.
package outline

import (
	"slices"
	"strings"
)

// Span is some bytes of the text.
type Span struct{ Start, End int }

// Holds reports whether a cursor at an offset is within the span, or at one of its ends.
func (s Span) Holds(offset int) bool { return s.Start <= offset && offset <= s.End }

// Role is what a file is for.
type Role uint8

// The roles. Only the Jinja and the salt:// URLs of a Template are read.
const (
	Template Role = iota
	States
	Pillar
	Top
)

// Kind is what a mention names.
type Kind uint8

// The kinds, with what a mention's Of holds.
const (
	// SLS is an include, an exclude or a top entry. Of is its saltenv, if it names one.
	SLS Kind = iota
	// Source is a salt:// URL, or what may become one in a source argument.
	Source
	// Import is a file that Jinja imports or includes.
	Import
	// StateID declares a state.
	StateID
	// StateName is a state's name, or one of its names. Of is its module.
	StateName
	// Requisite is a requisite's target, or an ID that is extended or excluded. Of is its module, sls, id or "".
	Requisite
	// Function is a state's function. Of is its module, if that is written apart.
	Function
	// Argument is the name of one. Of is the function, such as file.managed.
	Argument
	// PillarRead is one key of a look-up in pillar, and PillarKey one that a pillar file sets. Their Parts give the whole path.
	PillarRead
	PillarKey
	// Binding is where a macro, a variable or an import's alias gets its name, and Use is any other place with that name.
	Binding
	Use
)

// Mention is a name in the text.
type Mention struct {
	Kind Kind
	Span
	// Parts make the name when they are joined.
	Parts []Part
	Of    string
	// From is the Import that a Use takes its name from, or nil for a name of the file itself.
	From *Mention
	// Within is the StateID above a StateName or a Function, and the Function above an Argument.
	Within *Mention
}

// Part is a literal Text, or else a Jinja Expression.
type Part struct {
	Text       string
	Expression Span
}

// IsComputed reports whether the part is an expression.
func (p Part) IsComputed() bool { return p.Expression != Span{} }

// Pattern is the name with * in place of each expression.
func (m *Mention) Pattern() string {
	var pattern strings.Builder
	for _, p := range m.Parts {
		if pattern.WriteString(p.Text); p.IsComputed() {
			pattern.WriteByte('*')
		}
	}
	return pattern.String()
}

// Outline is what a text holds.
type Outline struct {
	Text     string
	Mentions []*Mention

	tags []tag
	// masked is the text with each byte of a tag replaced by printed or silent.
	masked string
}

// Scan reads a text, in time that grows with its length.
func Scan(text string, role Role) *Outline {
	o := &Outline{Text: text}
	o.scanTags()
	o.readJinja()
	o.readURLs()
	if role != Template {
		o.readYAML(role)
	}
	return o
}

// add leaves out a mention that names nothing, such as an empty tag.
func (o *Outline) add(kind Kind, at Span, of string, parts ...Part) *Mention {
	m := &Mention{Kind: kind, Span: at, Of: of, Parts: parts}
	if len(parts) > 0 {
		o.Mentions = append(o.Mentions, m)
	}
	return m
}

// At lists the mentions at an offset, the shortest first.
func (o *Outline) At(offset int) (found []*Mention) {
	for _, m := range o.Mentions {
		if m.Holds(offset) {
			found = append(found, m)
		}
	}
	slices.SortStableFunc(found, func(a, b *Mention) int { return (a.End - a.Start) - (b.End - b.Start) })
	return found
}
