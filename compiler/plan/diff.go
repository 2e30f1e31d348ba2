package plan

import "github.com/saltern/saltern/compiler/diag"

// Diff is what a change does to a fleet. An error is known by its code, file and state.
type Diff struct {
	Minions int `json:"minions"`
	// Groups holds the minions that change, the largest group first.
	Groups []Group `json:"groups"`
	// Unverified lists the minions whose plans are not ok afterwards for want of a fact or for an old error.
	Unverified []string `json:"unverified"`
	// Assumed lists the minions whose plans rest on an assumed answer.
	Assumed []string `json:"assumed,omitempty"`
	// Emptied lists the minions that lose all their states, or all the pillar that git gives them.
	Emptied []string `json:"emptied"`
	diag.Change
	// The lists of errors hold the possible ones too.
	NewErrors   []diag.Diagnostic `json:"new_errors"`
	OldErrors   []diag.Diagnostic `json:"old_errors"`
	FixedErrors []diag.Diagnostic `json:"fixed_errors"`
	NewWarnings []diag.Diagnostic `json:"new_warnings"`
	// Notes says how the comparison departs from the usual.
	Notes []string `json:"notes,omitempty"`
}

// Verdict is Failed if the change brings an error or empties a minion, and else Unverified unless every minion and every changed file could be checked in full.
func (d *Diff) Verdict() diag.Verdict {
	switch {
	case len(d.NewErrors)+len(d.Emptied) > 0:
		return diag.Failed
	case d.Minions == 0 || len(d.Unverified)+len(d.Unchecked) > 0:
		return diag.Unverified
	case len(d.Assumed) > 0:
		return diag.Assumed
	}
	return diag.Passed
}

// Group is minions whose changes differ at most in their own names and addresses. It shows the first minion's.
type Group struct {
	Minions []string `json:"minions"`
	// If either is Failed, there is nothing more to compare.
	Before  Status        `json:"before"`
	After   Status        `json:"after"`
	Added   []StateChange `json:"added,omitempty"`
	Removed []StateChange `json:"removed,omitempty"`
	Changed []StateChange `json:"changed,omitempty"`
	// Moved lists the fewest states that account for a new run order. A shift in order numbers is no change.
	Moved []Move       `json:"moved,omitempty"`
	Files []FileChange `json:"files,omitempty"`
}

// StateChange is a state with the arguments that it gains, loses or changes.
type StateChange struct {
	ID        string     `json:"id"`
	Function  string     `json:"function"`
	Name      string     `json:"name"`
	Arguments []Argument `json:"arguments,omitempty"`
}

// Argument is a value within a state, such as context.port. Before and After are JSON, or "" for absent.
type Argument struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Move is a state that runs at another place. After is "" if it now runs first.
type Move struct {
	ID    string `json:"id"`
	After string `json:"after"`
	// State and AfterState tell which state is meant, as in "pkg: nginx", where several have the ID.
	State      string `json:"state,omitempty"`
	AfterState string `json:"after_state,omitempty"`
}

// FileChange is a managed file as it is rendered for the minion.
type FileChange struct {
	Path string `json:"path"`
	// Diff holds the hunks of a unified diff, or one line that says why there are none.
	Diff string `json:"diff"`
}
