// Package finding holds mistakes as the compiler meets them, before they are
// merged across minions into diagnostics.
package finding

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// Finding is one mistake. Once added to a List it may be shared, and is never changed.
type Finding struct {
	Code                 diag.Code
	At                   source.Pos
	Message, Hint, State string
	// Severity, if set, replaces the code's usual one.
	Severity diag.Severity
	// Fatal says that Salt cannot compile or order the plan.
	Fatal bool
	// Possible says that only some answers lead to the mistake. Settle sets it from the places, and then clears Fatal.
	Possible bool
	// Doubt, if set, says that this is a mistake only if the rest of the tree bears it out.
	Doubt *Doubt
	// Gap says that this is no mistake, and only records why a file could not be checked in full.
	Gap     bool
	Related []Related
	// Departed is set if the finding is about a module that has left Salt's core.
	Departed *Departed
	// Lacks is set if the finding is about a file that the tree does not have.
	Lacks *Lack
	// Output is the place in the rendered text, for a mistake in its YAML or JSON.
	Output  source.Loc
	Missing diag.MissingKey
	// Suspects, if set, lists the look-ups that may have given a wrong value.
	Suspects *Suspects
	// Stack lists the imports and macro calls within the render.
	Stack []source.Pos
	// Advice, if set, takes the place of Hint.
	Advice Advice
}

// Lack is a file that an environment does not have.
type Lack struct {
	Env  tree.Env
	Path string
}

// Lacking names the file that is missing.
func (f *Finding) Lacking(env tree.Env, path string) *Finding {
	f.Lacks = &Lack{env, path}
	return f
}

// Related is another place of the same mistake.
type Related struct {
	At    source.Pos
	Label string
}

// New makes a finding that leaves the plan compiled.
func New(code diag.Code, at source.Pos, format string, args ...any) *Finding {
	return &Finding{Code: code, At: at, Message: fmt.Sprintf(format, args...)}
}

// Fatal makes a finding that fails the plan.
func Fatal(code diag.Code, at source.Pos, format string, args ...any) *Finding {
	f := New(code, at, format, args...)
	f.Fatal = true
	return f
}

// WithHint adds the likely fix.
func (f *Finding) WithHint(hint string) *Finding {
	f.Hint = hint
	return f
}

// In names the state concerned.
func (f *Finding) In(state string) *Finding {
	f.State = state
	return f
}

// As changes the severity.
func (f *Finding) As(severity diag.Severity) *Finding {
	f.Severity = severity
	return f
}

// Also adds a related place.
func (f *Finding) Also(at source.Pos, label string) *Finding {
	if at.File != nil && !at.Same(f.At) {
		f.Related = append(f.Related, Related{at, label})
	}
	return f
}

// Link is a step on the way to a file: a top entry, an include or a state's source.
type Link struct {
	At    source.Loc
	Label string
	From  *Link
	// Branch is set if only some answers take this step, for a reason other than where At stands.
	Branch source.Branch
	// Included says that the step is an include.
	Included bool
	// Versions is set on a link that is no step, and says that what follows is found in some versions of a file only.
	Versions *Versions
	In       VersionSet
}

// Pos is the link's place, with the branch that the step is in.
func (l *Link) Pos() source.Pos {
	at := l.At.Pos()
	at.Branch = cmp.Or(at.Branch, l.Branch)
	return at
}

// Met is a finding with the way by which one minion came to it.
type Met struct {
	*Finding
	Via *Link
}

// List collects one minion's findings.
type List []Met

// Add appends findings that were reached by way of via.
func (l *List) Add(via *Link, findings ...*Finding) {
	for _, f := range findings {
		*l = append(*l, Met{f, via})
	}
}

// Failed reports whether any finding is fatal. Where there are unknowns, the list must be settled.
func (l List) Failed() bool { return slices.ContainsFunc(l, func(m Met) bool { return m.Fatal }) }
