// Package jinja renders Jinja 3.1 templates in a sandbox, and knows nothing of Salt.
//
// A template is parsed once into a tree whose names are already resolved, and
// may then be rendered by many goroutines. A render reaches the outside only
// through its Host, is bounded in steps, depth, memory and output, and maps its
// output back to the source.
//
// A render can go on with values that are unknown. Both sides of an unknown
// condition then run, and what they set or change is unknown afterwards.
package jinja

import (
	"maps"
	"sync"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Value is a Python value.
type Value = value.Value

// Syntax holds the options of a Jinja environment that affect parsing.
type Syntax struct {
	BlockStart, BlockEnd       string
	PrintStart, PrintEnd       string
	CommentStart, CommentEnd   string
	LineStatement, LineComment string
	Newline                    string
	TrimBlocks, LstripBlocks   bool
	KeepTrailingNewline        bool
	// HeaderLine is the number of a line that is dropped unread, or 0. The lines before it are plain text.
	HeaderLine int
}

// DefaultSyntax is Jinja's own.
func DefaultSyntax() Syntax {
	return Syntax{
		BlockStart: "{%", BlockEnd: "%}", PrintStart: "{{", PrintEnd: "}}",
		CommentStart: "{#", CommentEnd: "#}", Newline: "\n",
	}
}

// TagShape is the grammar of an extension's tag.
type TagShape int

const (
	// ImportTag is {% tag FILE as NAME %}: the file's output, through a filter.
	ImportTag TagShape = iota + 1
	// CaptureTag is {% tag as NAME %}...{% end %}: the body's output, through a filter.
	CaptureTag
	// LabelTag is {% tag as LABEL %}...{% end %}: the body, unchanged.
	LabelTag
)

// Tag is a statement that an extension adds.
type Tag struct {
	Shape       TagShape
	Filter, End string
}

// Library is what templates can use by name.
type Library struct {
	Filters, Tests, Globals value.Table
	Tags                    map[string]Tag
	// Total names the filters that make text of any value without fail or side
	// effect, and so need not run when nobody reads the text.
	Total  map[string]bool
	Reload Reload
}

// NewLibrary returns Jinja's own filters, tests and globals, ready to be extended.
func NewLibrary() *Library {
	flowsSet.Do(func() {
		setFlows()
		setMoves()
	})
	return &Library{
		Filters: maps.Clone(filters), Tests: maps.Clone(tests), Globals: maps.Clone(globals),
		Tags: map[string]Tag{}, Total: map[string]bool{},
	}
}

var filters, tests, globals = value.Table{}, value.Table{}, value.Table{}

var flowsSet sync.Once

// Variables supplies the names that a template does not set itself.
type Variables interface {
	Lookup(name string) (Value, bool)
}

// Host connects a render to its files and variables.
type Host interface {
	// Load returns a template, or nil if there is none. asModule says that the
	// template will run once and be shared by later imports.
	Load(name string, asModule bool) *Template
	// NotFound is the error for a template that Load did not find.
	NotFound(name string) *value.Error
	// Globals returns the variables of a template that starts now without context.
	Globals() Variables
	// Import returns run(context), the named exports of a template, or an equal
	// result from before.
	Import(t *Template, names string, context Variables, run func(Variables) []Value) []Value
	// Recovered hears of a failure that the render goes on after. inBranch says that only some answers lead to it.
	Recovered(failure *Error, inBranch bool)
	// Guessed hears of a key that was looked up in what is unknown, and so could not be missed.
	Guessed(key string)
	// Mismatched hears of a comparison that fails for its types, and Globbed of a subject that is compared with a glob.
	Mismatched(m Mismatch)
	Globbed(subject string)
	// MadeNone hears of a None that becomes text. joined is what ~ has made with it, or "" if it is printed.
	MadeNone(joined string)
}

// Deaf is a function that takes text and does not look at it, such as a logger.
type Deaf struct{ *value.Builtin }

// SyntaxError is the Kind of an error in a template's text.
const SyntaxError value.Kind = "TemplateSyntaxError"

// Error is a failed render.
type Error struct {
	Err *value.Error
	At  source.Pos
	// Stack lists the imports, includes and macro calls that led there, outermost first.
	Stack []source.Pos
}

func (e *Error) Error() string { return e.Err.Message }

func syntaxError(at source.Pos, format string, args ...any) *value.Error {
	e := value.Errorf(SyntaxError, format, args...)
	e.Cause = at
	return e
}
