package plan

import "github.com/saltern/saltern/compiler/diag"

// CauseKind says what a release changed about a state.
type CauseKind string

// The kinds. CauseUnknown is for a state that the plan is not known to have.
const (
	CauseAdded     CauseKind = "added"
	CauseChanged   CauseKind = "changed"
	CauseFile      CauseKind = "file"
	CauseRequisite CauseKind = "requisite"
	CauseNone      CauseKind = "unchanged"
	CauseUnknown   CauseKind = "unknown"
)

// Cause is how a state differs between two releases, for one minion.
type Cause struct {
	Kind CauseKind `json:"kind"`
	// Subject is the argument that changed, or the ID of the required state that did.
	Subject string `json:"subject,omitempty"`
	// Place is the line that most likely brought the change. With Removed, lines were taken out just above it.
	diag.Place
	Removed bool `json:"removed,omitempty"`
	// SHA256 is that of the file.
	SHA256 string `json:"sha256,omitempty"`
}
