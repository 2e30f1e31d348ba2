// Package assist declares what an editor asks the compiler. The types are here, and not in the
// compiler's package, so that they are no promise.
package assist

import (
	"context"

	"github.com/saltern/saltern/compiler/diag"
)

// Compiler answers questions about one release. Its answers hold no secret.
type Compiler interface {
	// Readers lists the minions that read a file in the build that the Compiler was made from.
	// Those of one group read the same files.
	Readers(file string) (groups [][]string)
	// Vocabulary lists what the states of a saltenv can name.
	Vocabulary(saltenv string) (*Vocabulary, error)
	// Survey compiles each subject, and visits what it gave until visit returns false. Visits do not overlap.
	Survey(ctx context.Context, subjects []Subject, visit func(Subject, Outcome) bool) error
	// Render returns a file after Jinja, once for each different use, with the diagnostics if there is no text.
	Render(ctx context.Context, subject Subject, file string) (Rendering, error)
	// StateTop is the path of the top file.
	StateTop() string
	// IsSecret reports whether the values under a key are secret.
	IsSecret(key string) bool
}

// Subject is a minion with its record or, if File is set, that file on its own with all grains and pillar unknown.
type Subject struct {
	Minion Minion
	File   string
}

// Minion is compiler.Minion.
type Minion struct{ ID, Grains, Pillar, Facts, PillarFills, Saltenv, Pillarenv string }

// Outcome is what compiling a subject gave. It is valid only during the visit.
type Outcome interface {
	// Failed reports whether the plan has.
	Failed() bool
	States() []State
	// Declares reports whether one of the States has its ID on a line.
	Declares(file string, line int) bool
	// Probed lists the values that were passed to Probe.
	Probed() []Value
	// PillarKeys lists the keys below a path such as web:tls, or for "" the top-level ones.
	PillarKeys(path string) []string
	// PillarNestings lists the paths that includes put a pillar file's data under.
	PillarNestings(file string) []string
	// PillarSetters lists the places in the minion's pillar files that set a path.
	PillarSetters(path string) []diag.Place
}

// Probe names a function that templates can call during a Survey, with a number and a value. It returns the value.
const Probe = "__saltern_probe__"

// Value is one that a template has computed.
type Value struct {
	// Number is the one that Probe was given.
	Number int
	// Shown is the value for people, and Pattern its text with * for each part that is not known.
	Shown, Pattern string
}

// State is one state of a plan.
type State struct {
	ID, Name, Module, SLS string
	diag.Place
}

// Rendering is a file after Jinja.
type Rendering struct {
	Texts       []string
	Reached     bool
	Diagnostics []diag.Diagnostic
}

// Vocabulary is the names that a state can use.
type Vocabulary struct {
	// Functions holds Salt's and the tree's by names such as file.managed.
	Functions map[string]func() Function
	// Common lists the arguments that every state takes, besides the Requisites.
	Common, Requisites []string
}

// Function is a state function.
type Function struct {
	Required, Optional []string
	// Open says that it takes any other argument too, and Unread that its arguments are not known.
	Open, Unread bool
	// File names the source of one of the tree's own.
	File string
}
