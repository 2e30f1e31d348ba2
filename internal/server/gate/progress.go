package gate

import (
	"cmp"
	"fmt"
	"time"

	"github.com/saltern/saltern/internal/server/records"
)

// StageState says how far the stage of an index has come, and when that ends at the latest, if it does by itself.
func StageState(r *records.Rollout, index int, since time.Time) (state string, until time.Time) {
	switch stage := r.Stages[index]; {
	case index < r.Stage:
		return "passed", until
	case index > r.Stage:
		return "pending", until
	case !r.IsUnderWay():
		return "stopped", until
	case stage.Ready.IsZero():
		return "waiting", Due(r, since)
	case stage.Asked.IsZero():
		return "soaking", stage.Ready.Add(stage.Soak)
	}
	return "approval", until
}

var stageWords = map[string]string{"waiting": "waits for runs", "soaking": "soaks", "approval": "waits for approval"}

// Progress says in words where a rollout stands. It does not change with each report.
func Progress(r *records.Rollout) string {
	text := "all stages have passed"
	switch {
	case r.State == records.RolloutCompleted && r.Changed == 0 && r.Detail == "":
		return "it is served, and had no changed plan to try"
	case !r.IsUnderWay():
		return cmp.Or(r.Detail, "it has passed, and is served to all")
	case r.State == records.RolloutPreparing:
		text = "its stages are being chosen"
	case r.Stage < len(r.Stages):
		state, _ := StageState(r, r.Stage, time.Time{})
		text = fmt.Sprintf("stage %d of %d %s", r.Stage+1, len(r.Stages), stageWords[state])
	case len(r.Group) > 1:
		text += ", and it waits for the saltenvs that are served with it"
	}
	if r.Paused {
		return "paused; " + text
	}
	return text
}
