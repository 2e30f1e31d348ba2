package records

import (
	"time"

	"github.com/saltern/saltern/compiler/diag"
)

// Pointer names a release. The zero Pointer is no release.
type Pointer struct{ Release, Commit string }

// Env is a saltenv's pointers. Once published it is never changed.
type Env struct {
	Name         string `json:"name"`
	Head         string `json:"head"`
	HeadCommit   string `json:"head_commit"`
	Served       string `json:"served"`
	ServedCommit string `json:"served_commit"`
	// Moves counts the changes of head, and Judged is the count at which the last verdict was reached.
	Moves  int     `json:"moves"`
	Judged int     `json:"judged"`
	Hold   *Hold   `json:"hold,omitempty"`
	Freeze *Freeze `json:"freeze,omitempty"`
	// Reads lists the saltenvs that its highstate asks for. With ReadsAll, it also depends on which there are.
	Reads    []string    `json:"reads,omitempty"`
	ReadsAll bool        `json:"reads_all,omitempty"`
	History  []Promotion `json:"history,omitempty"`
	Builds   []Build     `json:"builds,omitempty"`
	// Removed is when a deleted branch stopped being served.
	Removed time.Time `json:"removed,omitzero"`
	// Pin is one that lies under a freeze, and takes its place once that is lifted.
	Pin *Freeze `json:"pin,omitempty"`
	// Harmed lists some of the minions that the hold protects. HeldIdle says that the saltenv had none of its own then.
	Harmed   []string `json:"harmed,omitempty"`
	HeldIdle bool     `json:"held_idle,omitempty"`
	// Rollout is the present one or the last, and Approved the release that a person has promoted to one.
	Rollout  *Rollout `json:"rollout,omitempty"`
	Approved string   `json:"approved,omitempty"`
}

// HeadPointer names the head.
func (e *Env) HeadPointer() Pointer { return Pointer{e.Head, e.HeadCommit} }

// The reasons for a hold.
const (
	HeldForErrors   = "errors"
	HeldAsEmptied   = "emptied"
	HeldAsDeleted   = "deleted"
	HeldWithGroup   = "group"
	HeldForOperator = "manual"
	HeldFrozen      = "frozen"
	// HeldInQueue is for a head that waits for an earlier one's rollout, and HeldByRollout for one whose own has stopped.
	HeldInQueue   = "queued"
	HeldByRollout = "rollout"
)

// Hold says why a head is not served.
type Hold struct {
	Reason string            `json:"reason"`
	Detail string            `json:"detail"`
	Errors []diag.Diagnostic `json:"errors,omitempty"`
}

// Freeze keeps a saltenv as it is. A pin comes of a rollback or a restore, and a promotion ends it.
type Freeze struct {
	Pinned bool      `json:"pinned"`
	By     string    `json:"by"`
	Why    string    `json:"why"`
	At     time.Time `json:"at"`
}

// Promotion is an entry of a saltenv's history.
type Promotion struct {
	Release string    `json:"release"`
	Commit  string    `json:"commit"`
	Action  string    `json:"action"`
	By      string    `json:"by"`
	Why     string    `json:"why,omitempty"`
	At      time.Time `json:"at"`
}

// Build is the verdict on one head.
type Build struct {
	Release string    `json:"release"`
	Commit  string    `json:"commit"`
	At      time.Time `json:"at"`
	Held    bool      `json:"held"`
	Errors  int       `json:"errors"`
	Seconds float64   `json:"seconds"`
	// Emptied counts the minions that a branch would leave without states or pillar, if it were base.
	Emptied int `json:"emptied,omitempty"`
}
