package records

import "time"

// Minion is what is known of one. The texts are JSON, or "".
type Minion struct {
	ID             string `json:"id"`
	Saltenv        string `json:"saltenv,omitempty"`
	Grains         string `json:"grains,omitempty"`
	OperatorGrains string `json:"operator_grains,omitempty"`
	Pillar         string `json:"pillar,omitempty"`
	Facts          string `json:"facts,omitempty"`
	Mine           string `json:"mine,omitempty"`
	// FromFile says that the configuration's inventory brought it.
	FromFile bool `json:"from_file,omitempty"`
	// PillarFills is set once git's own values have been taken out of Pillar. See compiler.SiftPillar.
	PillarFills string `json:"pillar_fills,omitempty"`
	// FilePillar identifies the pillar that the configuration's inventory gave last.
	FilePillar string `json:"file_pillar,omitempty"`
	// Pinned says that its highstate reads only the usual saltenv. A minion with a Saltenv is always pinned to that.
	Pinned    bool   `json:"pinned,omitempty"`
	Pillarenv string `json:"pillarenv,omitempty"`
	// EnvsImported says that a master or an inventory file set Saltenv, Pinned and Pillarenv, and not an operator.
	EnvsImported bool `json:"envs_imported,omitempty"`
}

// IsAssigned reports whether an operator has chosen its saltenv or pillarenv.
func (m *Minion) IsAssigned() bool {
	return !m.EnvsImported && (m.Pinned || m.Saltenv+m.Pillarenv != "")
}

// NeedsSifting reports whether its pillar may still hold git's own values.
func (m *Minion) NeedsSifting() bool { return m.Pillar != "" && m.PillarFills == "" }

// Activity is what has been heard of a minion lately. No plan depends on it, so it is kept apart from the record.
type Activity struct {
	LastRun *Run `json:"last_run,omitempty"`
	// Applied is the release of the last highstate that succeeded.
	Applied string `json:"applied,omitempty"`
	// Exported is when a master last sent the minion's data, and Cached when the master had got it.
	Exported time.Time `json:"exported,omitzero"`
	Cached   time.Time `json:"cached,omitzero"`
	// Master names the token and the id of that master.
	Master string `json:"master,omitempty"`
	// Highstate is the last one. Baseline is the last on another release than that, of those that were served.
	Highstate *Result `json:"highstate,omitempty"`
	Baseline  *Result `json:"baseline,omitempty"`
	// Test is the last test of the whole highstate, unless a real one has followed.
	Test *Result `json:"test,omitempty"`
	// Highstates and OtherRuns count all runs ever, and so give each its slot in the history.
	Highstates int `json:"highstates,omitempty"`
	OtherRuns  int `json:"other_runs,omitempty"`
	// Restless counts the highstates in a row that have changed something.
	Restless int `json:"restless,omitempty"`
}
