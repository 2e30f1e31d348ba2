package pipeline

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// judgeIdle gates each pushed branch that has no minions, and makes the reports that are waited for.
func (p *Pipeline) judgeIdle(ctx context.Context) (err error) {
	defer p.idle.Rest()
	for _, name := range slices.Sorted(maps.Keys(p.saltenvs.Now().Envs)) {
		s, inventory := p.take(&p.idle), p.inventory.Roll()
		e := s.Envs[name]
		wanted := p.idle.TakeWanted(name)
		if e == nil || inventory.IsActive(name) {
			continue
		}
		// These two holds lapse once no minion depends on the saltenv.
		lapsed := e.Hold != nil && (e.Hold.Reason == records.HeldAsDeleted || e.Hold.Reason == records.HeldWithGroup)
		undecided := p.leads() && (e.Judged < e.Moves || lapsed) && e.Head != e.Served && gate.Groups(s.Envs, inventory.IsActive)[name] == nil
		if undecided || (wanted && e.Head != "" && !s.Heads[name].IsOf(e.Head, inventory.Version)) {
			failure := p.idle.Run(ctx, name, func(ctx context.Context) error { return p.judgeBranch(ctx, s, e, inventory, undecided) })
			if errors.Is(failure, builds.ErrSuperseded) {
				p.idle.Want(name, wanted)
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (p *Pipeline) judgeBranch(ctx context.Context, s *saltenvs.State, e *records.Env, inventory *fleet.Roll, undecided bool) error {
	h := &hearing{env: e}
	if e.Head != "" {
		var err error
		if h.head, h.served, err = p.buildBranch(ctx, s, e, inventory, undecided); err != nil {
			return err
		}
	}
	if h.head != nil && h.served != nil {
		h.worse = new(h.head.Build.Regressions(h.served.Build))
	}
	return p.saltenvs.Update(func(edit *saltenvs.Edit) error {
		if edit.Envs[e.Name] == nil || p.inventory.Assigned()[e.Name] > 0 {
			return nil
		}
		if h.head != nil {
			report := h.head.Report()
			keepReport(edit, e.Name, &builds.Built{Release: h.head.Release, Inventory: h.head.Inventory, At: h.head.At, Report: func() *diag.Report { return report }})
		}
		if h.head != nil && p.leads() {
			own := edit.Env(e.Name)
			if own.Reads, own.ReadsAll = h.head.Build.Saltenvs(); !undecided {
				noteBuild(own, h.head, own.Hold != nil)
			}
		}
		if undecided {
			p.decide(edit, []*hearing{h}, inventory)
		}
		return nil
	})
}

// buildBranch compiles a branch for the whole inventory, without the gpg key. If its
// top file has no section for it, it is compiled as base, since otherwise it would match nobody and pass.
func (p *Pipeline) buildBranch(ctx context.Context, s *saltenvs.State, e *records.Env, inventory *fleet.Roll, compare bool) (head, served *builds.Built, err error) {
	r, err := p.releases.Release(e.Head)
	if err != nil {
		return nil, nil, err
	}
	options := p.options(r)
	options.Decrypt, options.KeepPlans = nil, false
	hasTargets, err := p.hasTargets(ctx, r, inventory)
	build := func(r *releases.Release, previous *compiler.Build) (*builds.Built, error) {
		if !hasTargets {
			r = r.AsBase(p.usual)
		}
		return p.build(ctx, r, options, inventory, inventory.All, previous)
	}
	if err == nil {
		head, err = build(r, s.Served[p.usual].BuildOrNil())
	}
	if err != nil || !compare || e.Served == "" {
		return head, nil, err
	}
	if r, err = p.releases.Release(e.Served); err == nil {
		served, err = build(r, head.Build)
	}
	return head, served, err
}

func (p *Pipeline) hasTargets(ctx context.Context, r *releases.Release, inventory *fleet.Roll) (bool, error) {
	sample, options := compiler.Minion{ID: records.Automatic}, p.options(r)
	if options.Decrypt = nil; len(inventory.All) > 0 {
		sample = inventory.All[0]
	}
	return p.compiler.HasTargets(ctx, p.releases.ForCompiler(r), sample, options)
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
func (p *Pipeline) ServedReport(saltenv string) *diag.Report {
	s := p.saltenvs.Now()
	if b := cmp.Or(s.Served[saltenv], s.Served[p.usual]); b != nil {
		return b.Report()
	}
	return nil
}

// Usual is the saltenv of a minion that is assigned to none.
func (p *Pipeline) Usual() string { return p.usual }

// Report returns the report of a saltenv's head for the present inventory, and waits for its build if need be.
func (p *Pipeline) Report(ctx context.Context, saltenv string) (*diag.Report, error) {
	name := cmp.Or(saltenv, p.usual)
	if err := p.demand(ctx, name); err != nil {
		return nil, err
	}
	version := p.inventory.Roll().Version
	s, err := p.saltenvs.Await(ctx, func(s *saltenvs.State) bool {
		e := s.Envs[name]
		if e == nil || e.Head == "" || s.Heads[name].IsOf(e.Head, version) {
			return true
		}
		p.idle.Want(name, true)
		return false
	})
	if err != nil {
		return nil, err
	}
	if e := s.Envs[name]; e == nil || e.Head == "" {
		return nil, api.Problemf(http.StatusNotFound, "there is no saltenv %.100q, or its branch is deleted", name)
	}
	report := *s.Heads[name].Report()
	if change := s.Heads[name].Change.Load(); change != nil && len(change.Unchecked)+len(change.Incomplete) > 0 {
		report.Change = change
	}
	return &report, nil
}
