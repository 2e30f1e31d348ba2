package judge

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
)

// VerdictOn judges the head of a saltenv: by the gate if it has minions, and else by the errors that the usual saltenv lacks.
func (j *Judge) VerdictOn(ctx context.Context, name string) (v builds.Verdict, err error) {
	if err := j.Fetcher.AwaitHead(name); err != nil {
		return v, err
	}
	if !j.Fleet.Roll().IsActive(name) {
		// This may be a pull request's branch, and must tell no more than the pull request does.
		usual, own, err := j.previewBranch(ctx, name)
		if err != nil {
			return v, err
		}
		v.Report = own
		v.State, v.Headline = checkedStatus(own, own.NewErrors(usual))
		return v, nil
	}
	if e := j.Saltenvs.Now().Envs[name]; e != nil {
		err = j.AwaitVerdicts(ctx, e)
	}
	if err == nil {
		v.Report, err = j.Report(ctx, name)
	}
	if err != nil {
		return v, err
	}
	s := j.Saltenvs.Now()
	var gained []diag.Diagnostic
	if head := s.Heads[name]; head != nil && head.Worse.Load() != nil {
		// With promote: always, they are served all the same.
		gained = head.Worse.Load().Errors
	}
	v.Standing = builds.StandingOf(s.Envs[name])
	if e := s.Envs[name]; e != nil && e.Rollout.IsUnderWay() && e.Rollout.Release == e.Head {
		v.Rollout = e.Head
	}
	v.State, v.Headline = pushStatus(s.Envs[name], v.Report, gained)
	return v, nil
}

// pushStatus words the status of the head of a saltenv with minions. It is asked again whenever builds.StandingOf(e) changes. e may be nil.
func pushStatus(e *records.Env, r *diag.Report, gained []diag.Diagnostic) (forge.State, string) {
	state, headline := checkedStatus(r, gained)
	switch {
	case e == nil || e.Head == e.Served:
		return state, headline
	case e.Hold == nil && e.Rollout.IsUnderWay() && e.Rollout.Release == e.Head:
		return forge.Pending, "rolling out: " + gate.Progress(e.Rollout) + "; " + headline
	case e.Hold == nil:
		return forge.Pending, "being checked"
	case e.Hold.Reason == records.HeldInQueue:
		return forge.Pending, "not served yet: " + e.Hold.Detail + "; " + headline
	case e.Hold.Reason != records.HeldForOperator && e.Hold.Reason != records.HeldFrozen:
		return forge.Failure, "held: " + e.Hold.Detail
	case state == forge.Success:
		state = forge.Neutral
	}
	if e.Hold.Reason == records.HeldForOperator {
		return state, "not served: it waits to be promoted; " + headline
	}
	return state, "not served: " + e.Hold.Detail + "; " + headline
}

// checkedStatus words what the checks have found, whether or not the commit is served.
func checkedStatus(r *diag.Report, gained []diag.Diagnostic) (forge.State, string) {
	switch doubt := doubtIn(r); {
	case len(gained) > 0:
		return forge.Failure, fmt.Sprintf("failed: %s: %s", report.FileAndLine(gained[0].Place), gained[0].Message)
	case len(r.Emptied) > 0:
		return forge.Failure, "failed: " + report.EmptiedHeading(r.Emptied)
	case doubt != "":
		return forge.Neutral, "unverified: no new errors, but " + doubt
	case r.Summary.Assumed > 0:
		return forge.Success, "assumed: no new errors, with assumed answers for " + report.Count(r.Summary.Assumed, "minion")
	}
	return forge.Success, "passed: no new errors on " + report.Count(r.Summary.Minions, "minion")
}

// doubtIn says what keeps a report from being a pass, but for errors that were there before. It is "" if nothing does.
func doubtIn(r *diag.Report) string {
	rest := diag.Report{Summary: r.Summary, Diagnostics: slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool { return d.Severity == diag.Error })}
	rest.Tally()
	switch s := r.Summary; {
	case s.Minions == 0 || s.OK+s.Assumed < s.Minions:
		return fmt.Sprintf("only %d of %s compiled", s.OK+s.Assumed, report.Count(s.Minions, "minion"))
	case lacksTop(r):
		return "there is no top file, so no minion gets these states"
	case rest.Verdict == diag.Unverified:
		return "the report has a possible error, or supplied pillar may hide one"
	case r.Change != nil && len(r.Change.Unchecked) > 0:
		return report.UncheckedHeading(r.Change)
	}
	return ""
}
