package compiler

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/spell"
)

// Orchestration names one to preview.
type Orchestration struct {
	// SLS is its name, as for state.orchestrate. It may also name a reactor.
	SLS string
	// Pillar is a JSON object of what the command line would give it, or "".
	Pillar string
	// Master, if set, is the minion on the master's machine. Without it, the master's grains and the rest of its pillar are unknown.
	Master *Minion
}

// Preview lists an orchestration's steps with the minions that each targets, and compiles what it applies for them.
// It returns a *QuestionError if there is no such file.
func (c *Compiler) Preview(ctx context.Context, release *Release, minions []Minion, options Options, o Orchestration) (p *plan.Preview, err error) {
	defer catchFault(&err)
	b, err := newBuild(release, options)
	if err != nil {
		return nil, err
	}
	cache := c.currentCache()
	b.reader.Words = &cache.Derived
	w := b.newWorker(ctx, cache)
	if err := w.inspectOrchestration(o); err != nil {
		return nil, err
	}
	notes := w.recorder.Record(withoutPlan(w.job.Findings))
	targeted := slices.DeleteFunc(slices.Clone(w.allSteps), func(step *orchestrate.Step) bool { return step.Target == nil || step.Target.Unknown })
	minions = slices.SortedFunc(slices.Values(minions), func(a, b Minion) int { return cmp.Compare(a.ID, b.ID) })
	results := make([]*applied, len(minions))
	if err := b.inParallel(ctx, cache, len(minions), func(w *worker, i int) (err error) {
		results[i], err = w.apply(minions[i], targeted, nil)
		return err
	}); err != nil {
		return nil, err
	}
	p = &plan.Preview{SLS: o.SLS, Steps: make([]plan.Step, len(w.allSteps)), Partial: w.mayLackSteps}
	shown := map[*orchestrate.Step]*plan.Step{}
	for i, step := range w.allSteps {
		p.Steps[i], shown[step] = describeStep(step), &p.Steps[i]
	}
	merger := ledger.Merger{Reader: b.reader}
	for i, a := range results {
		for _, step := range a.selected {
			shown[step].Minions = append(shown[step].Minions, minions[i].ID)
		}
		for _, step := range a.undecided {
			shown[step].Unverified = append(shown[step].Unverified, minions[i].ID)
		}
		merger.Add(minions[i].ID, a.notes)
	}
	merger.Add("", notes)
	p.Diagnostics = append(p.Diagnostics[:0:0], merger.Diagnostics()...)
	return p, nil
}

func (w *worker) inspectOrchestration(o Orchestration) error {
	b := w.build
	options := b.options
	options.PillarOverride = o.Pillar
	r, err := readRecord(*cmp.Or(o.Master, &Minion{ID: "the master"}), &options)
	if err != nil {
		return err
	}
	w.startAsMaster(render.Orchestration)
	env := tree.Env{Name: w.job.Saltenv()}
	file := w.session.FindSLS(env, o.SLS)
	if file == nil {
		return &QuestionError{fmt.Sprintf("there is no SLS %.200q", o.SLS), spell.Hint(o.SLS, b.layers[tree.States].Tree(env.Name).SLSNames)}
	}
	grains, pillar := unknownData, value.Opened(cmp.Or(r.override, value.NewDict(0)))
	if o.Master != nil {
		// Salt compiles the master's pillar under a name of its own.
		id := o.Master.ID + "_master"
		r.grains = r.grains.Copy(1)
		r.grains.Set("id", id)
		w.startMinion(id, r, r.facts)
		w.guard(func() { grains, pillar = r.grains, w.hidePillar(w.pillar(w.subject(r), r)) })
		w.job.Partial, w.job.Unsure = false, true
	}
	w.session.Role = cmp.Or(roleOf(env, file, false), render.Orchestration)
	w.session.Door().SetData(grains, pillar, b.masterOpts())
	w.guard(func() { w.inspectFile(&loneFile{loneKey: loneKey{env, file.Path}}, file) })
	w.checkCalls()
	w.job.Settle()
	return nil
}

func describeStep(step *orchestrate.Step) plan.Step {
	place, _ := ledger.Place(step.At, "")
	shown := plan.Step{ID: value.Show(step.ID), Function: value.Show(step.Function), Runs: value.Show(step.Runs), Place: place, Possible: step.Possible, Minions: []string{}}
	if t := step.Target; t != nil {
		shown.Target = &plan.Target{Expression: value.Show(t.String()), Type: value.Show(t.Matcher), Unknown: t.Unknown}
	}
	for i := 0; step.Applies != nil && i < len(step.Applies.SLS); i++ {
		shown.SLS = append(shown.SLS, value.Show(step.Applies.SLS[i].SLS))
	}
	return shown
}
