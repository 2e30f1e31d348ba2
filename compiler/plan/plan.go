// Package plan defines what saltern compiles for one minion.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/part"
)

// Status says whether a plan can be run.
type Status string

// The statuses. An incomplete plan waits for a fact or for outside pillar. An assumed one rests on an
// assumed answer, and must not be run. Only an OK plan has States, and an assumed one that rests on no stand-in.
const (
	OK         Status = "ok"
	Failed     Status = "failed"
	Incomplete Status = "incomplete"
	Assumed    Status = "assumed"
)

// Unknown is shown in place of a value that rests on a call without an answer, or on pillar that has not been supplied.
const Unknown = "(known only on the node)"

// Plan is a plan as its JSON reads.
type Plan struct {
	Status Status `json:"status"`
	// Digest covers all but the diagnostics. It holds no commit and no time.
	Digest string `json:"digest"`
	// States is what state.show_lowstate lists.
	States []json.RawMessage `json:"states"`
	// RunOrder is the states' tags, in the order in which the minion's Salt runs them.
	RunOrder []string `json:"run_order"`
	// PartialStates and PartialRunOrder are what is known of an incomplete plan's, for people to read.
	// Unknown stands in place of each unknown value, and a state that only some answers give has "__possible__": true.
	PartialStates   []json.RawMessage `json:"partial_states,omitempty"`
	PartialRunOrder []string          `json:"partial_run_order,omitempty"`
	Pillar          json.RawMessage   `json:"pillar"`
	// Files lists the salt:// files that the states name.
	Files []File `json:"files"`
	// Facts lists the answers that the plan rests on, and Pending the calls that are surely made and still need one.
	Facts       []Call            `json:"facts"`
	Pending     []Call            `json:"pending"`
	Diagnostics []diag.Diagnostic `json:"diagnostics"`
}

// File is a file of a saltenv.
type File struct {
	Saltenv string `json:"saltenv"`
	Path    string `json:"path"`
	SHA256  string `json:"sha256"`
}

// Call is a question for a node, with its answer if there is one.
type Call struct {
	Function string          `json:"function"`
	Args     json.RawMessage `json:"args"`
	Kwargs   json.RawMessage `json:"kwargs"`
	// Site tells a call from an equal one elsewhere in the same run. An answer without one serves them all.
	Site  string          `json:"site,omitempty"`
	Value json.RawMessage `json:"value,omitempty"`
}

// Encoded is a plan that is ready to be written.
type Encoded struct {
	Status Status
	// Parts, joined, are the members of the plan's object from states to pending. How they are cut and kept may change.
	Parts       []*part.Part
	Diagnostics []diag.Diagnostic
}

// Digest identifies the plan, less its diagnostics.
func (e *Encoded) Digest() string {
	sums := append(make([]byte, 0, 16+sha256.Size*len(e.Parts)), e.Status...)
	for _, p := range e.Parts {
		sums = append(sums, p.SHA256[:]...)
	}
	sum := sha256.Sum256(sums)
	return hex.EncodeToString(sum[:])
}

// AppendJSON writes the plan as one JSON object.
func (e *Encoded) AppendJSON(out []byte) []byte {
	out = append(out, `{"status":"`+string(e.Status)+`","digest":"`+e.Digest()+`",`...)
	for _, p := range e.Parts {
		out = p.Append(out)
	}
	diagnostics := []byte("[]")
	if len(e.Diagnostics) > 0 {
		diagnostics, _ = json.Marshal(e.Diagnostics) // plain data cannot fail
	}
	return append(append(append(out, `,"diagnostics":`...), diagnostics...), '}')
}

// Decode returns the plan's fields.
func (e *Encoded) Decode() (*Plan, error) {
	var p Plan
	return &p, json.Unmarshal(e.AppendJSON(nil), &p)
}
