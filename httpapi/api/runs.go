package api

import (
	"context"
	"net/http"
	"time"
)

// Outcome is how a run ended.
type Outcome string

// The outcomes. A refused run applied nothing.
const (
	RunSucceeded Outcome = "succeeded"
	RunFailed    Outcome = "failed"
	RunRefused   Outcome = "refused"
)

// Run sums up one run of an agent, or of a master's minion.
type Run struct {
	// At is set by the server.
	At      time.Time `json:"at,omitzero"`
	Outcome Outcome   `json:"outcome"`
	// Reason says why a run was refused, or did not finish.
	Reason string `json:"reason,omitempty"`
	// Release may be "" from a master that does not take its files from saltern.
	Release string `json:"release"`
	Test    bool   `json:"test,omitempty"`
	// Partial says that it was not the minion's own highstate: it had its own SLS, pillar or saltenv.
	Partial   bool    `json:"partial,omitempty"`
	Succeeded int     `json:"succeeded"`
	Changed   int     `json:"changed"`
	Failed    int     `json:"failed"`
	Seconds   float64 `json:"seconds"`
	// Failures names the first failed states, by function and SLS.
	Failures []string `json:"failures,omitempty"`
	// PlanFailed says that it was refused for a fault of its plan, and not of its surroundings.
	PlanFailed bool `json:"plan_failed,omitempty"`
	// States holds those that failed and then those that changed, up to MaxRunStates. Only a minion's history shows them.
	States []StateResult `json:"states,omitempty"`
	// FromMaster is set by the server.
	FromMaster bool `json:"from_master,omitempty"`
}

// How many states a run may list, and how many runs a master may send at once.
const (
	MaxRunStates  = 500
	MaxMasterRuns = 200
)

// StateResult is how one state ended. The server masks the secrets in its texts.
type StateResult struct {
	ID       string `json:"id"`
	Function string `json:"function"`
	// Name is left out where it is the ID.
	Name    string `json:"name,omitempty"`
	SLS     string `json:"sls,omitempty"`
	Comment string `json:"comment,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
	// Blocked says that it failed because a state that it requires did.
	Blocked bool `json:"blocked,omitempty"`
	// In a test, Changed says that it would change.
	Changed bool `json:"changed,omitempty"`
	// The server sets File and Line, and FailedBefore if it also failed on the minion's earlier release.
	File         string `json:"file,omitempty"`
	Line         int    `json:"line,omitempty"`
	FailedBefore bool   `json:"failed_before,omitempty"`
}

// MasterRuns is what a Salt master has heard of its minions' runs, oldest first.
type MasterRuns struct {
	Runs []MasterRun `json:"runs"`
}

// MasterRun is one of them.
type MasterRun struct {
	Minion string `json:"minion"`
	Run
}

// RunsNoted says what became of a master's runs. One that is refused does not keep out the others.
type RunsNoted struct {
	Noted   int      `json:"noted"`
	Refused []string `json:"refused,omitempty"`
}

// Failure is one state that failed in the last highstate of some minions, on one release.
type Failure struct {
	// StateResult is as the first of the minions had it. It has no Function for a run that failed without a failed state.
	StateResult
	Release string   `json:"release"`
	Minions []string `json:"minions"`
	// Causes says what the release has to do with it. Only so many minions are examined for one answer.
	Causes []Cause `json:"causes"`
}

// Cause says whether a release brought a failure about, for some minions.
type Cause struct {
	// Kind is added, changed, file, requisite, unchanged, failed-before or unknown. Detail says it in words.
	Kind    string   `json:"kind"`
	Detail  string   `json:"detail"`
	Minions []string `json:"minions"`
	// File and Line are where the change was made, and the rest describes the commit that made it.
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Commit  string `json:"commit,omitempty"`
	Author  string `json:"author,omitempty"`
	Subject string `json:"subject,omitempty"`
}

// Drift is where minions differ from their plans.
type Drift struct {
	// Tested counts the minions whose last run of the whole highstate was a test, of Minions.
	Minions int `json:"minions"`
	Tested  int `json:"tested"`
	// WouldChange holds the states that those tests would change or that failed in them.
	WouldChange []DriftedState `json:"would_change"`
	// AlwaysChange holds those that changed in each of a minion's last three highstates.
	AlwaysChange []DriftedState `json:"always_change"`
}

// DriftedState is a state as the first of some minions had it.
type DriftedState struct {
	StateResult
	Minions []string `json:"minions"`
}

// NoteRun reports a minion's latest run.
func (c *Client) NoteRun(ctx context.Context, minion string, run Run) error {
	_, err := decode[struct{}](c.send(ctx, request{method: http.MethodPost, path: "/v1/minions/" + minion + "/runs", body: run, repeatable: true}))
	return err
}

// NoteMasterRuns reports the runs of a master's minions.
func (c *Client) NoteMasterRuns(ctx context.Context, runs MasterRuns) (*RunsNoted, error) {
	return decode[*RunsNoted](c.post(ctx, "/v1/runs", runs))
}

// Runs lists a minion's latest runs, newest first.
func (c *Client) Runs(ctx context.Context, minion string) ([]Run, error) {
	answer, err := decode[struct{ Runs []Run }](c.get(ctx, "/v1/minions/"+minion+"/runs"))
	return answer.Runs, err
}

// Failures groups what failed in the last highstates of a saltenv's minions, or of one minion. With neither, it covers all.
func (c *Client) Failures(ctx context.Context, saltenv, minion string) ([]Failure, error) {
	answer, err := decode[struct{ Failures []Failure }](c.get(ctx, "/v1/failures", "saltenv", saltenv, "minion", minion))
	return answer.Failures, err
}

// Drift groups the states that would change on a saltenv's minions, or on all.
func (c *Client) Drift(ctx context.Context, saltenv string) (*Drift, error) {
	return decode[*Drift](c.get(ctx, "/v1/drift", "saltenv", saltenv))
}
