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
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
)

// judgeIdle gates each pushed branch that has no minions, and makes the reports that are waited for.
func (p *Pipeline) judgeIdle(ctx context.Context) (err error) {
	defer p.idle.rest()
	for _, name := range slices.Sorted(maps.Keys(p.state.Load().envs)) {
		s, inventory := p.take(&p.idle), p.inventory.Roll()
		e := s.envs[name]
		p.idle.mu.Lock()
		wanted := p.idle.wanted[name]
		delete(p.idle.wanted, name)
		p.idle.mu.Unlock()
		if e == nil || inventory.IsActive(name) {
			continue
		}
		// These two holds lapse once no minion depends on the saltenv.
		lapsed := e.Hold != nil && (e.Hold.Reason == records.HeldAsDeleted || e.Hold.Reason == records.HeldWithGroup)
		undecided := p.leads() && (e.Judged < e.Moves || lapsed) && e.Head != e.Served && gate.Groups(s.envs, inventory.IsActive)[name] == nil
		if undecided || (wanted && e.Head != "" && !s.heads[name].isOf(e.Head, inventory.Version)) {
			failure := p.idle.run(ctx, name, func(ctx context.Context) error { return p.judgeBranch(ctx, s, e, inventory, undecided) })
			if errors.Is(failure, errSuperseded) {
				p.idle.want(name, wanted)
			} else {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (j *judge) want(saltenv string, wanted bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.wanted == nil {
		j.wanted = map[string]bool{}
	}
	j.wanted[saltenv] = j.wanted[saltenv] || wanted
	j.wake.raise()
}

func (p *Pipeline) judgeBranch(ctx context.Context, s *state, e *records.Env, inventory *fleet.Roll, undecided bool) error {
	h := &hearing{env: e}
	if e.Head != "" {
		var err error
		if h.head, h.served, err = p.buildBranch(ctx, s, e, inventory, undecided); err != nil {
			return err
		}
	}
	if h.head != nil && h.served != nil {
		h.worse = new(h.head.build.Regressions(h.served.build))
	}
	return p.update(func(edit *edit) error {
		if edit.envs[e.Name] == nil || p.inventory.Assigned()[e.Name] > 0 {
			return nil
		}
		if h.head != nil {
			report := h.head.report()
			edit.keepReport(e.Name, &built{release: h.head.release, inventory: h.head.inventory, at: h.head.at, report: func() *diag.Report { return report }})
		}
		if h.head != nil && p.leads() {
			own := edit.env(e.Name)
			if own.Reads, own.ReadsAll = h.head.build.Saltenvs(); !undecided {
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
func (p *Pipeline) buildBranch(ctx context.Context, s *state, e *records.Env, inventory *fleet.Roll, compare bool) (head, served *built, err error) {
	r, err := p.release(e.Head)
	if err != nil {
		return nil, nil, err
	}
	options := p.options(r)
	options.Decrypt, options.KeepPlans = nil, false
	hasTargets, err := p.hasTargets(ctx, r, inventory)
	build := func(r *release, previous *compiler.Build) (*built, error) {
		if !hasTargets {
			r = r.asBase(p.usual)
		}
		return p.build(ctx, r, options, inventory, inventory.All, previous)
	}
	if err == nil {
		head, err = build(r, s.served[p.usual].buildOrNil())
	}
	if err != nil || !compare || e.Served == "" {
		return head, nil, err
	}
	if r, err = p.release(e.Served); err == nil {
		served, err = build(r, head.build)
	}
	return head, served, err
}

func (p *Pipeline) hasTargets(ctx context.Context, r *release, inventory *fleet.Roll) (bool, error) {
	sample, options := compiler.Minion{ID: records.Automatic}, p.options(r)
	if options.Decrypt = nil; len(inventory.All) > 0 {
		sample = inventory.All[0]
	}
	return p.compiler.HasTargets(ctx, p.compilerRelease(r), sample, options)
}

// Each report lists its minions, so only this many of idle branches are kept.
const maxIdleReports = 16

func (e *edit) keepReport(name string, b *built) {
	e.heads[name] = b
	idle := slices.DeleteFunc(slices.Collect(maps.Keys(e.heads)), func(name string) bool { return e.heads[name].build != nil })
	if len(idle) > maxIdleReports {
		delete(e.heads, slices.MinFunc(idle, func(a, b string) int { return e.heads[a].at.Compare(e.heads[b].at) }))
	}
}

// ServedReport returns the report that a saltenv's head is measured against: its served release's, or the usual saltenv's. It may be nil.
func (p *Pipeline) ServedReport(saltenv string) *diag.Report {
	s := p.state.Load()
	if b := cmp.Or(s.served[saltenv], s.served[p.usual]); b != nil {
		return b.report()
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
	s, err := p.await(ctx, func(s *state) bool {
		e := s.envs[name]
		if e == nil || e.Head == "" || s.heads[name].isOf(e.Head, version) {
			return true
		}
		p.idle.want(name, true)
		return false
	})
	if err != nil {
		return nil, err
	}
	if e := s.envs[name]; e == nil || e.Head == "" {
		return nil, api.Problemf(http.StatusNotFound, "there is no saltenv %.100q, or its branch is deleted", name)
	}
	report := *s.heads[name].report()
	if change := s.heads[name].change.Load(); change != nil && len(change.Unchecked)+len(change.Incomplete) > 0 {
		report.Change = change
	}
	return &report, nil
}
