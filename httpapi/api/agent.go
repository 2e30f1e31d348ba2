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
	// Master is its id. Accepted, unless nil, names all the minions whose keys it has; the others that it had exported are removed.
	Master   string   `json:"master,omitempty"`
	Accepted []string `json:"accepted,omitzero"`
}

// Exported is one minion's data. What is absent stays, and a pillar that is null is cleared.
type Exported struct {
	Grains json.RawMessage `json:"grains,omitempty"`
	Pillar json.RawMessage `json:"pillar,omitempty"`
	Mine   json.RawMessage `json:"mine,omitempty"`
	// Cached is when the master got the data.
	Cached time.Time `json:"cached,omitzero"`
	// Environments does not replace what an operator has chosen.
	Environments *Environments `json:"environments,omitempty"`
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

// Mine reads the mine as a minion may.
func (c *Client) Mine(ctx context.Context, minion string, q MineQuery) (MineData, error) {
	return decode[MineData](c.send(ctx, request{method: http.MethodPost, path: "/v1/minions/" + minion + "/mine", body: q, repeatable: true}))
}

// Export sends a master's data.
func (c *Client) Export(ctx context.Context, e Export) (*Imported, error) {
	return decode[*Imported](c.post(ctx, "/v1/export", e))
}
