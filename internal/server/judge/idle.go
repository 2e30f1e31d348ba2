package judge

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// JudgeIdle gates each pushed branch that has no minions, and makes the reports that are waited for.
func (j *Judge) JudgeIdle(ctx context.Context) (err error) {
	defer j.Idle.Rest()
	for _, name := range slices.Sorted(maps.Keys(j.Saltenvs.Now().Envs)) {
		s, inventory := j.take(&j.Idle), j.Fleet.Roll()
		e := s.Envs[name]
		wanted := j.Idle.TakeWanted(name)
		if e == nil || inventory.IsActive(name) {
			continue
		}
		// These two holds lapse once no minion depends on the saltenv.
		lapsed := e.Hold != nil && (e.Hold.Reason == records.HeldAsDeleted || e.Hold.Reason == records.HeldWithGroup)
		undecided := j.Leads() && (e.Judged < e.Moves || lapsed) && e.Head != e.Served && gate.Groups(s.Envs, inventory.IsActive)[name] == nil
		if undecided || (wanted && e.Head != "" && !s.Heads[name].IsOf(e.Head, inventory.Version)) {
			failure := j.Idle.Run(ctx, name, func(ctx context.Context) error { return j.judgeBranch(ctx, s, e, inventory, undecided) })
			if errors.Is(failure, builds.ErrSuperseded) {
				j.Idle.Want(name, wanted)
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (j *Judge) judgeBranch(ctx context.Context, s *saltenvs.State, e *records.Env, inventory *fleet.Roll, undecided bool) error {
	h := &hearing{env: e}
	if e.Head != "" {
		var err error
		if h.head, h.served, err = j.buildBranch(ctx, s, e, inventory, undecided); err != nil {
			return err
		}
	}
	if usual := s.Served[j.Config.UsualSaltenv()].BuildOrNil(); h.head != nil && usual != nil && !h.head.Release.Pinned {
		h.head.Emptied = j.emptiedAsUsual(h.head.Release, h.head.Build, usual)
	}
	if h.head != nil && h.served != nil {
		h.worse = new(h.head.Build.Regressions(h.served.Build))
	}
	return j.Saltenvs.Update(func(edit *saltenvs.Edit) error {
		if edit.Envs[e.Name] == nil || j.Fleet.Assigned()[e.Name] > 0 {
			return nil
		}
		if h.head != nil {
			report := h.head.Report()
			keepReport(edit, e.Name, &builds.Built{Release: h.head.Release, Inventory: h.head.Inventory, At: h.head.At, Emptied: h.head.Emptied, Report: func() *diag.Report { return report }})
		}
		if h.head != nil && j.Leads() {
			own := edit.Env(e.Name)
			if own.Reads, own.ReadsAll = h.head.Build.Saltenvs(); !undecided {
				noteBuild(own, h.head, own.Hold != nil)
			}
		}
		if undecided {
			j.decide(edit, []*hearing{h}, inventory)
		}
		return nil
	})
}

// buildBranch compiles a branch for the whole inventory, without the gpg key.
func (j *Judge) buildBranch(ctx context.Context, s *saltenvs.State, e *records.Env, inventory *fleet.Roll, compare bool) (head, served *builds.Built, err error) {
	r, err := j.Releases.Release(e.Head)
	if err != nil {
		return nil, nil, err
	}
	options := j.Options(r)
	options.Decrypt, options.KeepPlans = nil, false
	standsAlone, err := j.standsAlone(ctx, r, inventory)
	build := func(r *releases.Release, previous *compiler.Build) (*builds.Built, error) {
		if !standsAlone {
			r = r.AsBase(j.Config.UsualSaltenv())
		}
		return j.build(ctx, r, options, inventory, inventory.All, compiler.Earlier{Build: previous})
	}
	if err == nil {
		head, err = build(r, s.Served[j.Config.UsualSaltenv()].BuildOrNil())
	}
	if err != nil || !compare || e.Served == "" {
		return head, nil, err
	}
	if r, err = j.Releases.Release(e.Served); err == nil {
		served, err = build(r, head.Build)
	}
	return head, served, err
}

// Each report lists its minions, so only this many of idle branches are kept.
const maxIdleReports = 16

func keepReport(e *saltenvs.Edit, name string, b *builds.Built) {
	e.Heads[name] = b
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(e.Heads)), func(name string) bool { return e.Heads[name].Build != nil })
	if len(idle) > maxIdleReports {
		delete(e.Heads, slices.MinFunc(idle, func(a, b string) int { return e.Heads[a].At.Compare(e.Heads[b].At) }))
	}
}

// ServedReport returns the report that a saltenv's head is measured against: its served release's, or the usual saltenv's. It may be nil.
func (j *Judge) ServedReport(saltenv string) *diag.Report {
	s := j.Saltenvs.Now()
	if b := cmp.Or(s.Served[saltenv], s.Served[j.Config.UsualSaltenv()]); b != nil {
		return b.Report()
	}
	return nil
}

// Report returns the report of a saltenv's head for the present inventory, and waits for its build if need be.
func (j *Judge) Report(ctx context.Context, saltenv string) (*diag.Report, error) {
	name := cmp.Or(saltenv, j.Config.UsualSaltenv())
	if err := j.Demand(ctx, name); err != nil {
		return nil, err
	}
	version := j.Fleet.Roll().Version
	s, err := j.Saltenvs.Await(ctx, func(s *saltenvs.State) bool {
		e := s.Envs[name]
		if e == nil || e.Head == "" || s.Heads[name].IsOf(e.Head, version) {
			return true
		}
		j.Idle.Want(name, true)
		return false
	})
	if err != nil {
		return nil, err
	}
	if e := s.Envs[name]; e == nil || e.Head == "" {
		return nil, refusal.NotFound.Errorf("there is no saltenv %.100q, or its branch is deleted", name)
	}
	report := *s.Heads[name].Report()
	if change := s.Heads[name].Change.Load(); change != nil && len(change.Unchecked)+len(change.Incomplete) > 0 {
		report.Change = change
	}
	if report.Emptied = emptiedBy(s, name); len(report.Emptied) > 0 {
		report.Tally()
	}
	return &report, nil
}
