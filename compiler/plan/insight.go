package plan

import "github.com/saltern/saltern/compiler/diag"

// State names one state of a plan.
type State struct {
	ID       string `json:"id"`
	Function string `json:"function"`
	Name     string `json:"name"`
	SLS      string `json:"sls"`
	Saltenv  string `json:"saltenv"`
	// Possible says that only some answers give the minion this state.
	Possible bool `json:"possible,omitempty"`
	// Place is where it is defined.
	diag.Place
}

// Explanation says why a minion gets a state, and why in this form.
type Explanation struct {
	State
	// Runs is its place in the run order, from 1.
	Runs      int       `json:"runs"`
	Arguments []Setting `json:"arguments"`
	// Chain starts with the top entry that matched, and goes on through each include.
	Chain []diag.Place `json:"chain"`
	// Changes lists each extend, and each requisite of another state, that changed it.
	Changes []diag.Place `json:"changes"`
	// Reads lists what its SLS, with all that it imports, and its templates looked up.
	Reads []Read `json:"reads"`
}

// Setting is an argument. Its value is JSON, which may be cut short.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Read is a look-up in grains or pillar.
type Read struct {
	// From is grains or pillar. Key is a path such as web:port, or * for all of it.
	From string `json:"from"`
	Key  string `json:"key"`
	// Value is JSON, which may be cut short, or "" if the key is not set.
	Value string `json:"value"`
	// By names the file that was being rendered.
	By string `json:"by"`
	// SetBy lists the pillar files that the value comes from. A place without a file is pillar from outside.
	SetBy []diag.Place `json:"set_by,omitempty"`
}

// Graph is a minion's states in their run order, with their requisites.
type Graph struct {
	Minion string  `json:"minion"`
	Status Status  `json:"status"`
	States []State `json:"states"`
	Edges  []Edge  `json:"edges"`
	// Truncated says that there are more edges than the limit.
	Truncated bool `json:"truncated,omitempty"`
}

// Edge leads from a state to one that has a requisite on it. Both count from 0.
type Edge struct {
	From      int    `json:"from"`
	To        int    `json:"to"`
	Requisite string `json:"requisite"`
}

// Reach answers who gets something.
type Reach struct {
	// Minions lists those that it reaches, of Total.
	Minions []string `json:"minions"`
	Total   int      `json:"total"`
	// Unverified lists the others whose plans are not ok, and that it may therefore reach too.
	Unverified []string `json:"unverified,omitempty"`
	// Files is the answer to the question which reach nobody.
	Files []string `json:"files,omitempty"`
	// Unreached is the same with each file's repository. It also has those whose names a used file has in another.
	Unreached []TreeFile `json:"unreached,omitempty"`
	// Elsewhere counts the minions that were left out, since they are assigned to other saltenvs.
	Elsewhere int `json:"elsewhere,omitempty"`
	// Meant is a likely spelling of a subject that reaches nobody.
	Meant string `json:"meant,omitempty"`
}

// TreeFile is a file of states or of pillar, named as in a diagnostic.
type TreeFile struct {
	Name       string `json:"name"`
	Repository string `json:"repository,omitempty"`
	IsPillar   bool   `json:"is_pillar,omitempty"`
}
