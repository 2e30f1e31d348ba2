// Package api holds the JSON types of saltern's HTTP interface, and a client for it.
package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/saltern/saltern/compiler/diag"
)

// Problem is an error, as RFC 9457 has it.
type Problem struct {
	Type   string `json:"type"`
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
}

func (p *Problem) Error() string { return p.Detail }

// Problemf makes a problem with an HTTP status.
func Problemf(status int, format string, args ...any) *Problem {
	return &Problem{Type: "about:blank", Title: http.StatusText(status), Status: status, Detail: fmt.Sprintf(format, args...)}
}

// Status is the state of the saltenvs and of their sources.
type Status struct {
	Envs []Env `json:"envs"`
	// LastFetch is when every source last answered, and FetchError why the latest try failed.
	LastFetch  time.Time `json:"last_fetch,omitzero"`
	FetchError string    `json:"fetch_error,omitempty"`
	// Errors lists what else is failing and being tried again.
	Errors []string `json:"errors,omitempty"`
}

// EnvState says how a saltenv's head stands to what is served.
type EnvState string

// The states. A Checking head has not been judged yet.
const (
	Current  EnvState = "current"
	Checking EnvState = "checking"
	Held     EnvState = "held"
)

// Env is one saltenv.
type Env struct {
	Name string `json:"name"`
	// Head and Served are commit ids in the first remote. Head is "" once the branch is deleted.
	Head          string   `json:"head"`
	Served        string   `json:"served"`
	HeadRelease   string   `json:"head_release"`
	ServedRelease string   `json:"served_release"`
	State         EnvState `json:"state"`
	Hold          *Hold    `json:"hold,omitempty"`
	Freeze        *Freeze  `json:"freeze,omitempty"`
	// Minions counts those assigned to it, and Group names the saltenvs that promote with it.
	Minions int      `json:"minions"`
	Group   []string `json:"group,omitempty"`
}

// Hold says why a head is not served.
type Hold struct {
	// Reason is errors, emptied, deleted, group, manual or frozen.
	Reason string `json:"reason"`
	Detail string `json:"detail"`
	// Errors holds the first of the new errors, each with the first of its minions.
	Errors []diag.Diagnostic `json:"errors,omitempty"`
}

// Freeze keeps a saltenv as it is. A pin comes of a rollback, and a promotion ends it.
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

// Action asks to promote, roll back, freeze or unfreeze.
type Action struct {
	Saltenv string `json:"saltenv,omitempty"`
	// Release is the head that a promotion expects, or a rollback's target. It may be a prefix, or a commit's.
	Release string `json:"release,omitempty"`
	Force   bool   `json:"force,omitempty"`
	Why     string `json:"why,omitempty"`
}

// Event is an entry of the audit trail.
type Event struct {
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Action  string    `json:"action"`
	Subject string    `json:"subject"`
	Detail  string    `json:"detail,omitempty"`
	Why     string    `json:"why,omitempty"`
}

// Manifest lists a saltenv's files in one release.
type Manifest struct {
	Release   string   `json:"release"`
	Saltenv   string   `json:"saltenv"`
	Commit    string   `json:"commit"`
	Files     []File   `json:"files"`
	EmptyDirs []string `json:"empty_dirs,omitempty"`
}

// File is an entry of a manifest. A symlink has its target's contents, or no SHA256 if it leads to no file.
type File struct {
	Path   string `json:"path"`
	Mode   string `json:"mode"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256,omitempty"`
	Link   string `json:"link,omitempty"`
}

// PlanRequest asks for a plan that is compiled for one run.
type PlanRequest struct {
	Saltenv string   `json:"saltenv,omitempty"`
	Release string   `json:"release,omitempty"`
	SLS     []string `json:"sls,omitempty"`
	// Pillar is an object, and Facts a list of plan.Call.
	Pillar json.RawMessage `json:"pillar,omitempty"`
	Facts  json.RawMessage `json:"facts,omitempty"`
}

// Minion is a minion's record. Its pillar and facts are never shown.
type Minion struct {
	ID      string `json:"id"`
	Saltenv string `json:"saltenv"`
	// Grains is what plans are compiled with: the minion's own, under OperatorGrains. A list leaves both out.
	Grains         json.RawMessage `json:"grains,omitempty"`
	OperatorGrains json.RawMessage `json:"operator_grains,omitempty"`
	HasPillar      bool            `json:"has_pillar"`
	HasFacts       bool            `json:"has_facts"`
	Updated        time.Time       `json:"updated"`
}

// MinionPatch changes a record, or makes one. What is absent stays. A minion may send only Grains and Facts.
type MinionPatch struct {
	Grains json.RawMessage `json:"grains,omitempty"`
	Facts  json.RawMessage `json:"facts,omitempty"`
	// OperatorGrains is merged into those set before; null removes one.
	OperatorGrains json.RawMessage `json:"operator_grains,omitempty"`
	// Pillar replaces the outside pillar; null removes it.
	Pillar  json.RawMessage `json:"pillar,omitempty"`
	Saltenv *string         `json:"saltenv,omitempty"`
}

// Imported is the outcome of importing grains or pillar.
type Imported struct {
	Added    int      `json:"added"`
	Changed  int      `json:"changed"`
	Removed  int      `json:"removed"`
	Warnings []string `json:"warnings,omitempty"`
}

// Role is what a token may do.
type Role string

// The roles.
const (
	RoleAdmin      Role = "admin"
	RoleReadOnly   Role = "read-only"
	RoleFileserver Role = "fileserver"
	RoleMinion     Role = "minion"
)

// Token is a credential. Secret is shown only when it is made.
type Token struct {
	Name    string    `json:"name"`
	Role    Role      `json:"role"`
	Minion  string    `json:"minion,omitempty"`
	Created time.Time `json:"created,omitzero"`
	Secret  string    `json:"secret,omitempty"`
}
