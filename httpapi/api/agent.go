package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// Enrolment asks for a minion's own token, whose secret the agent has made.
type Enrolment struct {
	Minion       string `json:"minion"`
	SecretSHA256 string `json:"secret_sha256"`
}

// Outcome is how a run ended.
type Outcome string

// The outcomes. A refused run applied nothing.
const (
	RunSucceeded Outcome = "succeeded"
	RunFailed    Outcome = "failed"
	RunRefused   Outcome = "refused"
)

// Run sums up one run of an agent. It holds no names, comments or changes of states, which can be secret.
type Run struct {
	// At is set by the server.
	At      time.Time `json:"at,omitzero"`
	Outcome Outcome   `json:"outcome"`
	// Reason says why a run was refused, or did not finish.
	Reason  string `json:"reason,omitempty"`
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
}

// MineQuery is a minion's mine.get. Target is a text, or a list of names; Matcher defaults to glob.
type MineQuery struct {
	Target    json.RawMessage `json:"target"`
	Matcher   string          `json:"matcher,omitempty"`
	Functions []string        `json:"functions"`
}

// MineData holds each function's data by minion.
type MineData map[string]map[string]json.RawMessage

// Export is what a Salt master knows of some of its minions.
type Export struct {
	Minions map[string]Exported `json:"minions"`
}

// Exported is one minion's data. What is absent stays, and a pillar that is null is cleared.
type Exported struct {
	Grains json.RawMessage `json:"grains,omitempty"`
	Pillar json.RawMessage `json:"pillar,omitempty"`
	Mine   json.RawMessage `json:"mine,omitempty"`
	// Cached is when the master got the data.
	Cached time.Time `json:"cached,omitzero"`
}

// ExportAge says how old the data from masters is.
type ExportAge struct {
	Minions int `json:"minions"`
	// Last is the time of the latest export, and Oldest that at which a master got the oldest data in use.
	Last   time.Time `json:"last"`
	Oldest time.Time `json:"oldest"`
}

// Enrol spends the client's join token.
func (c *Client) Enrol(ctx context.Context, e Enrolment) (*Token, error) {
	return decode[*Token](c.post(ctx, "/v1/enrol", e))
}

// NoteRun reports a minion's latest run.
func (c *Client) NoteRun(ctx context.Context, minion string, run Run) error {
	_, err := decode[struct{}](c.send(ctx, request{method: http.MethodPost, path: "/v1/minions/" + minion + "/runs", body: run, repeatable: true}))
	return err
}

// Mine reads the mine as a minion may.
func (c *Client) Mine(ctx context.Context, minion string, q MineQuery) (MineData, error) {
	return decode[MineData](c.send(ctx, request{method: http.MethodPost, path: "/v1/minions/" + minion + "/mine", body: q, repeatable: true}))
}

// Export sends a master's data.
func (c *Client) Export(ctx context.Context, e Export) (*Imported, error) {
	return decode[*Imported](c.post(ctx, "/v1/export", e))
}
