package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/runs"
)

func (p *Pipeline) newRuns() *runs.Runs {
	return &runs.Runs{Judge: p.Judge, Author: p.authorOf, OnNoted: func(reports []fleet.Report) {
		p.Metrics.noted(reports)
		p.reported.Raise()
	}}
}

// authorOf asks the holder of the lease, which alone has the mirrors.
func (p *Pipeline) authorOf(ctx context.Context, line runs.Line) runs.Commit {
	if c := p.fetcher.Catalog(); c != nil {
		id, about := c.Blame(line.Commit, line.Path, line.Blob, line.Number)
		return runs.Commit{ID: id, Author: about.Author, Subject: about.Subject}
	}
	if p.leads() {
		return runs.Commit{}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	answer, _ := p.askHolder(ctx, "blame", string(records.Put("", line).Value)) // without a holder, the file and line must do
	return answer.Commit
}

func (p *Pipeline) answerBlame(ctx context.Context, question string) (found runs.Commit, err error) {
	var line runs.Line
	if err = json.Unmarshal([]byte(question), &line); err == nil && p.leads() {
		found = p.authorOf(ctx, line)
	}
	return found, err
}

// NoteRun keeps an agent's run.
func (p *Pipeline) NoteRun(ctx context.Context, id string, run api.Run) error {
	report, err := p.runs.Prepare(ctx, id, storedRun(run, false))
	if err != nil {
		return err
	}
	return p.runs.Note(report)
}

// NoteMasterRuns keeps the runs of a master's minions, but for those that are refused.
func (p *Pipeline) NoteMasterRuns(ctx context.Context, given []api.MasterRun) (*api.RunsNoted, error) {
	if len(given) > api.MaxMasterRuns {
		return nil, refusal.TooLarge.Errorf("a master may send up to %d runs at once", api.MaxMasterRuns)
	}
	var reports []fleet.Report
	var refused []string
	for _, run := range given {
		report, err := p.runs.Prepare(ctx, run.Minion, storedRun(run.Run, true))
		switch _, isRefusal := errors.AsType[*refusal.Error](err); {
		case isRefusal:
			refused = append(refused, fmt.Sprintf("%.100s: %v", run.Minion, err))
		case err != nil:
			return nil, err
		default:
			reports = append(reports, report)
		}
	}
	return &api.RunsNoted{Noted: len(reports), Refused: refused}, p.runs.Note(reports...)
}

// Runs lists a minion's history, newest first.
func (p *Pipeline) Runs(id string) ([]api.Run, error) {
	all, err := p.inventory.Runs(id)
	return convert(all, func(run records.Run) api.Run { return *shownRun(&run) }), err
}

// maxExamined bounds the minions on which one answer looks for the causes of failures.
const maxExamined = 50

// Failures groups what failed in the last highstates of one minion, of a saltenv's, or of all.
func (p *Pipeline) Failures(ctx context.Context, saltenv, minion string) ([]api.Failure, error) {
	minions, err := p.runs.Minions(saltenv)
	if err == nil && minion != "" {
		_, err = p.inventory.Get(minion)
		minions = []string{minion}
	}
	if err != nil {
		return nil, err
	}
	failures, err := p.runs.Failures(ctx, minions, maxExamined)
	return convert(failures, shownFailure), err
}

// Drift groups the states that would change on a saltenv's minions, or on all.
func (p *Pipeline) Drift(saltenv string) (*api.Drift, error) {
	minions, err := p.runs.Minions(saltenv)
	if err != nil {
		return nil, err
	}
	d, err := p.runs.Drift(minions)
	shown := func(s *runs.Drifted) api.DriftedState {
		return api.DriftedState{StateResult: api.StateResult(s.StateResult), Minions: s.Minions}
	}
	return &api.Drift{Minions: len(minions), Tested: d.Tested, WouldChange: convert(d.WouldChange, shown), AlwaysChange: convert(d.AlwaysChange, shown)}, err
}

func storedRun(r api.Run, fromMaster bool) records.Run {
	return records.Run{
		Outcome: string(r.Outcome), Reason: r.Reason, Release: r.Release, Test: r.Test, Partial: r.Partial,
		Succeeded: r.Succeeded, Changed: r.Changed, Failed: r.Failed, Seconds: r.Seconds, Failures: r.Failures, PlanFailed: r.PlanFailed, FromMaster: fromMaster,
		States: convert(r.States, func(s api.StateResult) records.StateResult { return records.StateResult(s) }),
	}
}

func shownRun(r *records.Run) *api.Run {
	if r == nil {
		return nil
	}
	return &api.Run{
		At: r.At, Outcome: api.Outcome(r.Outcome), Reason: r.Reason, Release: r.Release, Test: r.Test, Partial: r.Partial,
		Succeeded: r.Succeeded, Changed: r.Changed, Failed: r.Failed, Seconds: r.Seconds, Failures: r.Failures, PlanFailed: r.PlanFailed, FromMaster: r.FromMaster,
		States: convert(r.States, func(s records.StateResult) api.StateResult { return api.StateResult(s) }),
	}
}

func shownResult(r *records.Result) *api.Run {
	if r == nil {
		return nil
	}
	return shownRun(&r.Run)
}

func shownFailure(f records.Failure) api.Failure {
	return api.Failure{
		StateResult: api.StateResult(f.StateResult), Release: f.Release, Minions: f.Minions,
		Causes: convert(f.Causes, func(c records.Cause) api.Cause { return api.Cause(c) }),
	}
}
