package judge

import (
	"context"
	"fmt"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
)

// VerdictOn fails a saltenv that the gate holds for a fault, and a branch without minions that has errors which the usual saltenv lacks.
func (j *Judge) VerdictOn(ctx context.Context, name string) (_ forge.State, headline string, r *diag.Report, err error) {
	var usual *diag.Report
	hasMinions := name == j.Config.UsualSaltenv() || j.Fleet.Assigned()[name] > 0
	if hasMinions {
		r, err = j.Report(ctx, name)
		if e := j.Saltenvs.Now().Envs[name]; err == nil && e != nil {
			err = j.AwaitVerdicts(ctx, e)
		}

	} else {
		// This may be a pull request's branch, and must tell no more than the pull request does.
		usual, r, err = j.previewBranch(ctx, name)
	}
	if err != nil {
		return "", "", nil, err
	}
	if e := j.Saltenvs.Now().Envs[name]; hasMinions && e != nil && e.Hold != nil && e.Hold.Reason != records.HeldForOperator && e.Hold.Reason != records.HeldFrozen {
		return forge.Failure, "held: " + e.Hold.Detail, r, nil
	}
	var gained []diag.Diagnostic
	if head := j.Saltenvs.Now().Heads[name]; !hasMinions {
		gained = r.NewErrors(usual)
	} else if head != nil && head.Worse.Load() != nil {
		// With promote: always, they are served all the same.
		gained = head.Worse.Load().Errors
	}
	if len(gained) > 0 {
		return forge.Failure, fmt.Sprintf("failed: %s:%d: %s", gained[0].File, gained[0].Line, gained[0].Message), r, nil
	}
	if whole := r.Summary.OK + r.Summary.Assumed; r.Summary.Assumed > 0 && whole == r.Summary.Minions {
		return forge.Success, fmt.Sprintf("assumed: no new errors, with assumed answers for %s", report.Count(r.Summary.Assumed, "minion")), r, nil
	}
	if r.Summary.OK == 0 || r.Summary.OK < r.Summary.Minions {
		return forge.Neutral, fmt.Sprintf("unverified: no new errors, but only %d of %s compiled", r.Summary.OK, report.Count(r.Summary.Minions, "minion")), r, nil
	}
	return forge.Success, "passed: no new errors on " + report.Count(r.Summary.Minions, "minion"), r, nil
}
