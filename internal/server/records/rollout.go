package records

import (
	"slices"
	"time"
)

// The states of a rollout. A passed one waits for the others of its group, or for a freeze or a pause to end.
const (
	RolloutPreparing  = "preparing"
	RolloutRunning    = "running"
	RolloutPassed     = "passed"
	RolloutHalted     = "halted"
	RolloutCompleted  = "completed"
	RolloutRolledBack = "rolled-back"
	RolloutAborted    = "aborted"
	RolloutReplaced   = "replaced"
)

// Rollout is a release on its way to a saltenv's minions, or the last that was. Once published it is never changed.
type Rollout struct {
	Release string `json:"release"`
	Commit  string `json:"commit"`
	// From is the release that was served when it began, and Group names the saltenvs that began with it, itself included.
	From    string    `json:"from"`
	Group   []string  `json:"group"`
	State   string    `json:"state"`
	Paused  bool      `json:"paused,omitempty"`
	Detail  string    `json:"detail,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`

	RollsBack bool    `json:"rolls_back,omitempty"`
	Stages    []Stage `json:"stages,omitempty"`
	// Stage is the index of the present one, or the number of stages once all have passed.
	Stage int `json:"stage"`
	// Changed counts the minions whose plans differ. Untried names one for each distinct change that no stage's minion gets.
	Changed int      `json:"changed"`
	Untried []string `json:"untried,omitempty"`

	// Failures from before Resumed no longer count, and none of the Excused minions do.
	Resumed time.Time `json:"resumed,omitzero"`
	Excused []string  `json:"excused,omitempty"`
	// Failed lists the minions that stopped it, and Failures says why.
	Failed   []string  `json:"failed,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Stage is some minions, sorted, that get the release together.
type Stage struct {
	Label    string        `json:"label"`
	Minions  []string      `json:"minions,omitempty"`
	Soak     time.Duration `json:"soak,omitempty"`
	Deadline time.Duration `json:"deadline"`
	// Tolerance is how many may stay silent.
	Tolerance int  `json:"tolerance,omitempty"`
	Approval  bool `json:"approval,omitempty"`
	// Ready is when enough good runs had come, and Asked when it began to wait for approval.
	Started time.Time `json:"started,omitzero"`
	Ready   time.Time `json:"ready,omitzero"`
	Asked   time.Time `json:"asked,omitzero"`
}

// is reports whether it is in one of some states. Here and below, r may be nil.
func (r *Rollout) is(states ...string) bool { return r != nil && slices.Contains(states, r.State) }

// IsUnderWay reports whether it goes on by itself, so that a newer push waits for it.
func (r *Rollout) IsUnderWay() bool { return r.is(RolloutPreparing, RolloutRunning, RolloutPassed) }

// IsActive reports whether it has not ended.
func (r *Rollout) IsActive() bool { return r.IsUnderWay() || r.is(RolloutHalted) }

// HasStopped reports whether it keeps its release from being served.
func (r *Rollout) HasStopped() bool { return r.is(RolloutHalted, RolloutRolledBack, RolloutAborted) }

// Reached lists the stages whose minions have the release now.
func (r *Rollout) Reached() []Stage {
	if !r.IsActive() {
		return nil
	}
	return r.Stages[:min(r.Stage+1, len(r.Stages))]
}

// ReleaseFor is the one that a minion of the saltenv gets.
func (e *Env) ReleaseFor(minion string) string {
	for _, stage := range e.Rollout.Reached() {
		if _, found := slices.BinarySearch(stage.Minions, minion); found {
			return e.Rollout.Release
		}
	}
	return e.Served
}

// ServesAlike reports whether each minion gets the same release from a later record of the saltenv.
func (e *Env) ServesAlike(later *Env) bool {
	reached := len(e.Rollout.Reached())
	return e.Served == later.Served && reached == len(later.Rollout.Reached()) && (reached == 0 || e.Rollout.Started.Equal(later.Rollout.Started))
}

// HasGiven reports whether minions may have got a release from the saltenv lately.
func (e *Env) HasGiven(release string) bool {
	return (e.Rollout != nil && e.Rollout.Release == release) || e.HasServed(release)
}

// HasServed reports whether a release is in its history.
func (e *Env) HasServed(release string) bool {
	return slices.ContainsFunc(e.History, func(p Promotion) bool { return p.Release == release })
}
