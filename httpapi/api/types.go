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
	Errors   []string   `json:"errors,omitempty"`
	Building []Progress `json:"building,omitempty"`
	// Cluster is absent on a single server.
	Cluster *Cluster `json:"cluster,omitempty"`
	// Export is absent unless a Salt master sends its data.
	Export *ExportAge `json:"export,omitempty"`
	// Stranded counts the minions of each saltenv that has some assigned, but does not exist.
	Stranded map[string]int `json:"stranded,omitempty"`
	// Warnings lists what works, but is set up so that it may do harm.
	Warnings []string `json:"warnings,omitempty"`
}

// Cluster is how one replica stands to the others.
type Cluster struct {
	Replica string `json:"replica"`
	// Holder names the replica that holds the lease, or is "".
	Holder     string `json:"holder"`
	HoldsLease bool   `json:"holds_lease"`
	// A replica that is not connected serves its last release, and refuses changes. Problem says why.
	Connected bool   `json:"connected"`
	Problem   string `json:"problem,omitempty"`
}

// Progress is a running build. Total counts the minions that it cannot take over from the one before.
type Progress struct {
	Saltenv string    `json:"saltenv"`
	Preview bool      `json:"preview,omitempty"`
	Done    int       `json:"done"`
	Total   int       `json:"total"`
	Started time.Time `json:"started"`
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
	// Failing counts its minions whose last highstate did not succeed.
	Failing int `json:"failing,omitempty"`
	// Rollout says in words where its rollout stands, while there is one.
	Rollout string `json:"rollout,omitempty"`
	// Plans is how the served release compiles for its minions. It is absent without any, and until that release is built.
	Plans *Plans `json:"plans,omitempty"`
}

// Plans counts minions by the status of their plans.
type Plans struct {
	OK         int `json:"ok"`
	Assumed    int `json:"assumed"`
	Incomplete int `json:"incomplete"`
	Failed     int `json:"failed"`
}

// Hold says why a head is not served.
type Hold struct {
	// Reason is errors, emptied, deleted, group, manual, frozen, queued or rollout.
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
	// Stage, if set, is the one that an advance expects to pass. It counts from 1.
	Stage int `json:"stage,omitempty"`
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
	// Options holds the settings that a Salt master would hand to a minion for its run, such as jinja_env.
	Options map[string]json.RawMessage `json:"options,omitempty"`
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
	// Exact gives each call a site and a fact of its own, and writes the types that JSON lacks with tags.
	Exact bool `json:"exact,omitempty"`
	// Test is what templates see as opts.test.
	Test bool `json:"test,omitempty"`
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
	// Enrolled says that it has a token of its own, and Applied names the release of its last highstate that succeeded.
	Enrolled bool   `json:"enrolled"`
	LastRun  *Run   `json:"last_run,omitempty"`
	Applied  string `json:"applied,omitempty"`
	// LastHighstate leaves out tests and partial runs, so that these cannot hide a failure.
	LastHighstate *Run `json:"last_highstate,omitempty"`
	// Cached is when the master that last sent its data had got it.
	Cached time.Time `json:"cached,omitzero"`
	// Pinned says that its highstate reads only the top file of its saltenv, as with Salt's saltenv option.
	Pinned    bool   `json:"pinned,omitempty"`
	Pillarenv string `json:"pillarenv,omitempty"`
}

// MinionPatch changes a record, or makes one. What is absent stays. A minion may send only Grains, Facts and Mine.
type MinionPatch struct {
	Grains json.RawMessage `json:"grains,omitempty"`
	Facts  json.RawMessage `json:"facts,omitempty"`
	Mine   json.RawMessage `json:"mine,omitempty"`
	// OperatorGrains is merged into those set before; null removes one.
	OperatorGrains json.RawMessage `json:"operator_grains,omitempty"`
	// Pillar replaces the outside pillar; null removes it.
	Pillar  json.RawMessage `json:"pillar,omitempty"`
	Saltenv *string         `json:"saltenv,omitempty"`
	// Pinned is for a minion of the usual saltenv. Setting Saltenv clears it. An empty Pillarenv removes that option.
	Pinned    *bool   `json:"pinned,omitempty"`
	Pillarenv *string `json:"pillarenv,omitempty"`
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
	RoleMaster     Role = "master"
	RoleOperator   Role = "operator"
	RoleJoin       Role = "join"
)

// Token is a credential. Secret is shown only when it is made.
type Token struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Minion is a name. For a join token it may be a glob.
	Minion  string    `json:"minion,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	Created time.Time `json:"created,omitzero"`
	Secret  string    `json:"secret,omitempty"`
	// ReadsPillar lets a master or fileserver token read pillar's files, and Enrols lets a master token enrol any minion.
	ReadsPillar bool `json:"reads_pillar,omitempty"`
	Enrols      bool `json:"enrols,omitempty"`
	// Saltenvs holds those that an operator may promote, roll back and freeze: names or globs, with commas between them.
	Saltenvs string `json:"saltenvs,omitempty"`
}
