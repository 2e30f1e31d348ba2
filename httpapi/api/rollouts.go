package api

import (
	"context"
	"time"
)

// RollingOut is the state of a saltenv whose next release has reached only some of its minions.
const RollingOut EnvState = "rolling-out"

// Rollout is a release on its way to a saltenv's minions, or the last that was.
type Rollout struct {
	Saltenv string `json:"saltenv"`
	Release string `json:"release"`
	Commit  string `json:"commit"`
	// From is the release that the other minions have.
	From string `json:"from"`
	// State is preparing, running, passed or halted; or once it has ended completed, rolled-back, aborted or replaced.
	State  string `json:"state"`
	Paused bool   `json:"paused,omitempty"`
	// Summary says in words where it stands.
	Summary string    `json:"summary"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Changed counts the minions whose plans differ. Untried names one for each distinct change that no stage's minion gets.
	Changed int      `json:"changed"`
	Untried []string `json:"untried,omitempty"`
	Stages  []Stage  `json:"stages"`
	// Failures says what stopped it.
	Failures []Failure `json:"failures,omitempty"`
}

// Stage is some minions that get a release together.
type Stage struct {
	Label string `json:"label"`
	// State is pending, waiting, soaking, approval, passed or stopped. Until is when a stage that is waiting or soaking ends at the latest.
	State   string    `json:"state"`
	Until   time.Time `json:"until,omitzero"`
	Minions []string  `json:"minions"`
	// Tolerance is how many may stay silent.
	Tolerance int `json:"tolerance"`
	// While the rollout is active, these sort the minions of a stage that it has reached. Afterwards only Failed is kept.
	Good    []string `json:"good,omitempty"`
	Failed  []string `json:"failed,omitempty"`
	Waiting []string `json:"waiting,omitempty"`
}

// Assignment gives the minions that a compound target matches a saltenv.
type Assignment struct {
	Target  string `json:"target"`
	Saltenv string `json:"saltenv"`
}

// Rollout returns a saltenv's present or last one.
func (c *Client) Rollout(ctx context.Context, saltenv string) (*Rollout, error) {
	return decode[*Rollout](c.get(ctx, "/v1/rollout", "saltenv", saltenv))
}

// SteerRollout does one of pause, resume, advance and abort. The action's Release, if set, must name the rollout's.
func (c *Client) SteerRollout(ctx context.Context, how string, a Action) (*Rollout, error) {
	return decode[*Rollout](c.post(ctx, "/v1/rollout/"+how, a))
}

// Assign returns the minions that the target matched.
func (c *Client) Assign(ctx context.Context, a Assignment) ([]Minion, error) {
	answer, err := decode[struct{ Minions []Minion }](c.post(ctx, "/v1/assign", a))
	return answer.Minions, err
}
