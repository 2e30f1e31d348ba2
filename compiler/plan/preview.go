package plan

import "github.com/saltern/saltern/compiler/diag"

// Preview is what an orchestration or a reactor would do.
type Preview struct {
	SLS string `json:"sls"`
	// Steps are in the order in which they run. Partial says that there may be more, which are not known.
	Steps   []Step `json:"steps"`
	Partial bool   `json:"partial,omitempty"`
	// Diagnostics holds the file's own, and those of what it applies.
	Diagnostics []diag.Diagnostic `json:"diagnostics"`
}

// Step is one state of an orchestration, or one reaction.
type Step struct {
	ID string `json:"id"`
	// Function is as written, such as salt.function. Runs is the function that it has minions or the master run.
	Function string   `json:"function"`
	Runs     string   `json:"runs,omitempty"`
	SLS      []string `json:"sls,omitempty"`
	// Target is nil for a step that runs on the master.
	Target *Target `json:"target,omitempty"`
	// Minions lists those that the target selects, and Unverified those that it may.
	Minions    []string `json:"minions"`
	Unverified []string `json:"unverified,omitempty"`
	// Possible says that only some answers lead to the step.
	Possible bool `json:"possible,omitempty"`
	diag.Place
}

// Target is a step's tgt and tgt_type. Unknown says that its minions cannot be told.
type Target struct {
	Expression string `json:"expression"`
	Type       string `json:"type"`
	Unknown    bool   `json:"unknown,omitempty"`
}
