package builds

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
)

// Verdict is the status of a pushed commit.
type Verdict struct {
	State    forge.State
	Headline string
	Report   *diag.Report
	// Standing is that of its saltenv at the time, or "" if the verdict is for good.
	Standing string
	// Rollout is its release, while that is being rolled out.
	Rollout string
}

// StandingOf sums up all that the status of a head which is not served depends on. It is "" once the head is served. e may be nil.
func StandingOf(e *records.Env) string {
	if e == nil || e.Head == e.Served {
		return ""
	}
	standing := e.Head + " " + e.Served
	if e.Hold != nil {
		standing += " " + e.Hold.Reason + " " + e.Hold.Detail
	}
	if e.Rollout.IsUnderWay() {
		standing += " " + gate.Progress(e.Rollout)
	}
	return records.ShortHash([]byte(standing))
}
