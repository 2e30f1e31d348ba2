package gate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
)

// The audit trail's actions for a rollout. One that passes ends in a promotion.
const (
	RolloutStart    = "rollout start"
	RolloutStage    = "rollout stage"
	RolloutWait     = "rollout wait"
	RolloutHalt     = "rollout halt"
	RolloutRollback = "rollout rollback"
	RolloutReplace  = "rollout replace"
	RolloutAbort    = "rollout abort"
)

// changeRollout gives a saltenv a copy of its rollout, since readers share the published one.
func changeRollout(e *records.Env) *records.Rollout {
	own := *e.Rollout
	own.Stages = slices.Clone(own.Stages)
	e.Rollout = &own
	return &own
}

func (a Act) event(action string, e *records.Env, detail string) records.Event {
	return records.Event{By: a.By, Action: action, Subject: e.Name, Detail: detail, Why: a.Why}
}

// StartRollout begins one, whose stages are still to be chosen. All of a group must begin in one act.
func (a Act) StartRollout(e *records.Env, to records.Pointer, group []string) records.Event {
	var failed []string
	if e.Rollout.HasStopped() {
		failed = e.Rollout.Failed
	}
	// Until the stages are chosen, Failed says which minions need the fix first.
	e.Rollout = &records.Rollout{Release: to.Release, Commit: to.Commit, From: e.Served, Group: group, State: records.RolloutPreparing, Started: a.At, Failed: failed}
	return a.event(RolloutStart, e, fmt.Sprintf("%s %.12s", to.Release, to.Commit))
}

// Schedule is the outcome of preparing a rollout. With a Problem, it cannot begin.
type Schedule struct {
	Stages    []records.Stage
	RollsBack bool
	Changed   int
	Untried   []string
	Problem   string
}

// Begin gives a rollout of a group its stages. One that changes plans, and has nobody to try that, halts.
func (a Act) Begin(group []*records.Env, e *records.Env, s Schedule) []records.Event {
	r := changeRollout(e)
	r.State, r.Stages, r.RollsBack, r.Changed, r.Untried, r.Failed = records.RolloutRunning, s.Stages, s.RollsBack, s.Changed, s.Untried, nil
	if s.Changed == 0 {
		r.Stages = nil
	} else if !slices.ContainsFunc(s.Stages, func(stage records.Stage) bool { return len(stage.Minions) > 0 }) {
		s.Problem = cmp.Or(s.Problem, fmt.Sprintf("no stage has an enrolled minion that gets this change, which is for %s", report.Count(s.Changed, "minion")))
	}
	if s.Problem != "" {
		r.Stages = nil
		return a.stop(group, e, records.RolloutHalted, RolloutHalt, s.Problem)
	}
	return a.enter(e, 0)
}

// enter starts the stage of an index.
func (a Act) enter(e *records.Env, index int) []records.Event {
	r := changeRollout(e)
	if r.Stage = min(index, len(r.Stages)); r.Stage == len(r.Stages) {
		r.State = records.RolloutPassed
		return nil
	}
	r.State = records.RolloutRunning
	stage := &r.Stages[index]
	stage.Started = a.At
	return []records.Event{a.event(RolloutStage, e, fmt.Sprintf("%d of %d, for %s", index+1, len(r.Stages), report.Count(len(stage.Minions), "minion")))}
}

// Tally sorts a stage's minions by what they have reported. Those that have left the saltenv are in no list.
type Tally struct {
	Good, Failed, Waiting, Excused []string
	// Retrying lists those of Waiting that failed before the rollout was resumed.
	Retrying []string
}

// Heard returns a minion's last highstate, which may be nil, and whether it is still of the saltenv.
type Heard func(minion string) (last *records.Result, isMember bool)

// Tallies has one for each stage that has been reached. A run is good unless something has failed that did not before.
func Tallies(r *records.Rollout, heard Heard) (all []Tally) {
	for _, stage := range r.Reached() {
		var t Tally
		for _, id := range stage.Minions {
			last, isMember := heard(id)
			_, isExcused := slices.BinarySearch(r.Excused, id)
			switch isOfIt := last != nil && last.Release == r.Release && !last.At.Before(r.Started); {
			case !isMember:
			case isOfIt && !last.Regressed:
				t.Good = append(t.Good, id)
			case isExcused:
				t.Excused = append(t.Excused, id)
			case isOfIt && last.At.After(r.Resumed):
				t.Failed = append(t.Failed, id)
			case isOfIt:
				t.Waiting, t.Retrying = append(t.Waiting, id), append(t.Retrying, id)
			default:
				t.Waiting = append(t.Waiting, id)
			}
		}
		all = append(all, t)
	}
	return all
}

// NewlyFailed lists the minions whose failures the rollout has not stopped for yet.
func NewlyFailed(r *records.Rollout, heard Heard) (failed []string) {
	if r.State == records.RolloutHalted && len(r.Failed) > 0 {
		return nil
	}
	for _, t := range Tallies(r, heard) {
		failed = append(failed, t.Failed...)
	}
	return failed
}

// Fail halts a group's rollouts or rolls them back, as that of e is configured.
func (a Act) Fail(group []*records.Env, e *records.Env, failed []string, failures []records.Failure, cause string) []records.Event {
	r := changeRollout(e)
	r.Failed, r.Failures = failed, failures
	if r.RollsBack {
		return a.stop(group, e, records.RolloutRolledBack, RolloutRollback, "it was rolled back, since "+cause)
	}
	return a.stop(group, e, records.RolloutHalted, RolloutHalt, cause)
}

// stop halts or ends the rollouts of a group, for a cause that lies with e. Their releases are then held.
func (a Act) stop(group []*records.Env, e *records.Env, state, action, detail string) []records.Event {
	for _, member := range group {
		r := changeRollout(member)
		if r.State, r.Detail, r.Paused = state, detail, false; member != e {
			r.Detail = fmt.Sprintf("it rolls out with %s: %s", e.Name, detail)
		}
		if state != records.RolloutHalted {
			r.Ended = a.At
		}
		if member.Head == r.Release && r.HasStopped() {
			member.Hold = stoppedHold(r)
		} else {
			judgeAgain(member)
		}
	}
	return []records.Event{a.event(action, e, detail)}
}

func stoppedHold(r *records.Rollout) *records.Hold {
	return &records.Hold{Reason: records.HeldByRollout, Detail: "its rollout has stopped: " + r.Detail}
}

// judgeAgain takes back the verdict on a head that is not served.
func judgeAgain(e *records.Env) {
	if e.Head == e.Served {
		return
	}
	if e.Moves++; e.Harmed == nil {
		e.Hold = nil
	}
}

// Outdated says why the rollouts that began with that of e have lost their point, or is "".
func Outdated(envs map[string]*records.Env, e *records.Env) string {
	for _, name := range e.Rollout.Group {
		switch member := envs[name]; {
		case member == nil || !member.Rollout.IsActive() || !member.Rollout.Started.Equal(e.Rollout.Started):
			return fmt.Sprintf("%s, which it began with, has gone on without it", name)
		case member.Head == "":
			return fmt.Sprintf("the branch of %s was deleted", name)
		case member.Head == member.Served:
			return fmt.Sprintf("the push to %s was taken back", name)
		}
	}
	return ""
}

// Drop ends a rollout that is outdated.
func (a Act) Drop(e *records.Env, why string) []records.Event {
	return a.stop([]*records.Env{e}, e, records.RolloutReplaced, RolloutReplace, why)
}

// Standstill says what keeps a group's rollouts from going further, or is "". A failure still counts meanwhile.
func Standstill(group []*records.Env) string {
	for _, e := range group {
		switch r := e.Rollout; {
		case r.Paused:
			return "it is paused"
		case e.Freeze != nil:
			return e.Name + " is frozen"
		case e.Head == r.Release && e.Hold != nil && r.IsUnderWay():
			return e.Name + " is held"
		}
	}
	return ""
}

// Due is when the present stage's minions must have reported. Time before since does not count against them.
func Due(r *records.Rollout, since time.Time) time.Time {
	stage := r.Stages[r.Stage]
	return slices.MaxFunc([]time.Time{stage.Started, r.Resumed, since}, time.Time.Compare).Add(stage.Deadline)
}

// Step takes the running rollout of e one step on, if its reports and the time allow. Else it says when to look again, if ever.
func (a Act) Step(group []*records.Env, e *records.Env, heard Heard, since time.Time) (events []records.Event, next time.Time) {
	r := e.Rollout
	tallies := Tallies(r, heard)
	stage, t := r.Stages[r.Stage], tallies[r.Stage]
	// No tolerance covers a minion that has failed, whatever its stage.
	var retrying []string
	for _, earlier := range tallies {
		retrying = append(retrying, earlier.Retrying...)
	}
	isTried := retrying == nil && (len(t.Good)+len(t.Excused) > 0 || len(stage.Minions) == 0)
	switch due, soaked := Due(r, since), stage.Ready.Add(stage.Soak); {
	case len(t.Failed) > 0:
		// It has come since the caller looked, and wakes the caller again.
	case stage.Ready.IsZero() && isTried && (len(t.Waiting) == 0 || (len(t.Waiting) <= stage.Tolerance && !a.At.Before(due))):
		changeRollout(e).Stages[r.Stage].Ready = a.At
	case stage.Ready.IsZero() && a.At.Before(due):
		next = due
	case stage.Ready.IsZero() && retrying != nil:
		events = a.stop(group, e, records.RolloutHalted, RolloutHalt, fmt.Sprintf("%s failed, and had no good run within %s", report.Some(retrying), stage.Deadline))
	case stage.Ready.IsZero():
		events = a.stop(group, e, records.RolloutHalted, RolloutHalt, fmt.Sprintf("only %d of the %s of stage %d reported within %s; silent: %s",
			len(t.Good), report.Count(len(stage.Minions), "minion"), r.Stage+1, stage.Deadline, cmp.Or(report.Some(t.Waiting), "none that is left")))
	case len(stage.Minions) > 0 && a.At.Before(soaked):
		next = soaked
	case !stage.Approval:
		events = a.enter(e, r.Stage+1)
	case stage.Asked.IsZero():
		changeRollout(e).Stages[r.Stage].Asked = a.At
		events = []records.Event{a.event(RolloutWait, e, fmt.Sprintf("stage %d of %d has passed, and waits for approval", r.Stage+1, len(r.Stages)))}
	}
	return events, next
}

// Complete serves a group's releases, if all its rollouts have passed.
func (a Act) Complete(group []*records.Env) (events []records.Event) {
	if slices.ContainsFunc(group, func(e *records.Env) bool { return e.Rollout.State != records.RolloutPassed }) {
		return nil
	}
	for _, e := range group {
		events = append(events, a.Serve(e, records.Pointer{Release: e.Rollout.Release, Commit: e.Rollout.Commit}, "promote"))
		judgeAgain(e)
	}
	return events
}

// endRollout ends an active one, now that its saltenv serves another release than before.
func (a Act) endRollout(e *records.Env) {
	if !e.Rollout.IsActive() {
		return
	}
	r := changeRollout(e)
	switch r.Ended, r.Paused = a.At, false; {
	case e.Served != r.Release:
		r.State, r.Detail = records.RolloutReplaced, "another release was served"
	case r.State == records.RolloutPassed:
		r.State, r.Detail = records.RolloutCompleted, ""
	default:
		r.State, r.Detail = records.RolloutCompleted, a.By+" served it before it had passed"
	}
}
