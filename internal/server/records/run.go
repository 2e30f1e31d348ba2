package records

import (
	"cmp"
	"slices"
	"time"
)

// The outcomes of a run.
const (
	RunSucceeded = "succeeded"
	RunFailed    = "failed"
	RunRefused   = "refused"
)

// Run sums up one run of a minion. Only those of the history have States.
type Run struct {
	At         time.Time     `json:"at,omitzero"`
	Outcome    string        `json:"outcome"`
	Reason     string        `json:"reason,omitempty"`
	Release    string        `json:"release"`
	Test       bool          `json:"test,omitempty"`
	Partial    bool          `json:"partial,omitempty"`
	Succeeded  int           `json:"succeeded"`
	Changed    int           `json:"changed"`
	Failed     int           `json:"failed"`
	Seconds    float64       `json:"seconds"`
	Failures   []string      `json:"failures,omitempty"`
	PlanFailed bool          `json:"plan_failed,omitempty"`
	States     []StateResult `json:"states,omitempty"`
	FromMaster bool          `json:"from_master,omitempty"`
}

// IsWhole reports whether it tried the minion's own highstate. One that its surroundings kept from starting did not.
func (r *Run) IsWhole() bool { return !r.Partial && (r.Outcome != RunRefused || r.PlanFailed) }

// IsHighstate reports whether it was whole, and no test.
func (r *Run) IsHighstate() bool { return r.IsWhole() && !r.Test }

// StateResult is how one state ended, with secrets masked.
type StateResult struct {
	ID           string `json:"id"`
	Function     string `json:"function"`
	Name         string `json:"name,omitempty"`
	SLS          string `json:"sls,omitempty"`
	Comment      string `json:"comment,omitempty"`
	Failed       bool   `json:"failed,omitempty"`
	Blocked      bool   `json:"blocked,omitempty"`
	Changed      bool   `json:"changed,omitempty"`
	File         string `json:"file,omitempty"`
	Line         int    `json:"line,omitempty"`
	FailedBefore bool   `json:"failed_before,omitempty"`
}

// Key tells a state from a minion's others, in any release.
func (s *StateResult) Key() string {
	return ShortHash([]byte(s.Function + "\x00" + s.ID + "\x00" + s.Name))[:12]
}

// Result is what is kept in memory of a whole run.
type Result struct {
	Run
	// Failing holds the sorted keys of what failed.
	Failing []string `json:"failing,omitempty"`
	// Regressed says that something failed which did not in the minion's baseline.
	Regressed bool `json:"regressed,omitempty"`
}

// HadFailed reports whether something of this key failed in it. r may be nil.
func (r *Result) HadFailed(key string) bool {
	if r == nil {
		return false
	}
	_, found := slices.BinarySearch(r.Failing, key)
	return found
}

// LastHighstate returns the minion's last, or nil. Records of an earlier saltern have only the last run of any kind.
func (a *Activity) LastHighstate() *Result {
	if a.Highstate == nil && a.LastRun != nil && a.LastRun.IsHighstate() {
		return &Result{Run: *a.LastRun, Failing: a.LastRun.FailingKeys()}
	}
	return a.Highstate
}

// FailingKeys identifies what failed in a run.
func (r *Run) FailingKeys() (keys []string) {
	for _, s := range r.States {
		if s.Failed {
			keys = append(keys, s.Key())
		}
	}
	if keys == nil {
		for _, name := range r.FailingNames() {
			keys = append(keys, (&StateResult{ID: name}).Key())
		}
	}
	slices.Sort(keys)
	return keys
}

// FailingNames is for a run that lists no failed state: an older agent gives functions and SLS names, and else there is the reason.
func (r *Run) FailingNames() []string {
	if len(r.Failures) == 0 && r.Outcome != RunSucceeded {
		return []string{cmp.Or(r.Reason, "the run failed")}
	}
	return r.Failures
}

// Failure is a state that failed on some minions, on one release.
type Failure struct {
	StateResult
	Release string   `json:"release"`
	Minions []string `json:"minions"`
	Causes  []Cause  `json:"causes"`
}

// Cause says whether a release brought a failure about.
type Cause struct {
	Kind    string   `json:"kind"`
	Detail  string   `json:"detail"`
	Minions []string `json:"minions"`
	File    string   `json:"file,omitempty"`
	Line    int      `json:"line,omitempty"`
	Commit  string   `json:"commit,omitempty"`
	Author  string   `json:"author,omitempty"`
	Subject string   `json:"subject,omitempty"`
}
