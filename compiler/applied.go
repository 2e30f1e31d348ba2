package compiler

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unique"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/value"
)

// applied is what a minion gets besides its highstate: from orchestrations, reactors and its schedule. It has no bearing on the plan.
type applied struct {
	// steps is all those of the build that were tried. selected lists those that target the minion, and undecided those that may.
	steps, selected, undecided []*orchestrate.Step
	notes                      []*ledger.Note
	inputs                     inputs
	// ids holds those of the states, each between newlines.
	ids unique.Handle[string]
}

// planNotes returns the notes of the highstate alone.
func (o *outcome) planNotes() []*ledger.Note {
	if o.applied == nil {
		return o.notes
	}
	return o.notes[:len(o.notes)-len(o.applied.notes)]
}

// with returns the outcome with other applied states, which may be nil.
func (o *outcome) with(a *applied) *outcome {
	changed := *o
	if changed.notes, changed.applied = o.planNotes(), a; a != nil {
		changed.notes = slices.Concat(changed.notes, a.notes)
	}
	return &changed
}

// scheduled lists the jobs of the minion that has just been compiled.
func (w *worker) scheduled() []*orchestrate.Step {
	return orchestrate.Scheduled(w.content.States, w.content.Pillar, w.job.Saltenv(), func(keys ...string) source.Pos {
		if at, found := pillar.Setter(w.sources, w.compiled, keys); found {
			return at.Pos()
		}
		return source.Pos{}
	})
}

// checkApplied compiles the SLS files that steps apply, for the minions that they target.
func (b *Build) checkApplied(ctx context.Context, cache *render.Cache, changes *changes, saved savedBuilds) error {
	var steps []*orchestrate.Step
	for _, f := range b.lone {
		for _, step := range f.steps {
			if step.Applies != nil && step.Target != nil && !step.Target.Unknown && !step.Target.Broken {
				steps = append(steps, step)
			}
		}
	}
	var stale []int
	for i, o := range b.minions {
		switch {
		case steps == nil && (!o.hasSchedule() || !b.options.WholeTree):
			if o.applied != nil {
				b.minions[i] = o.with(nil)
			}
		case o.applied != nil && slices.Equal(o.applied.steps, steps) && !changes.affect(&o.applied.inputs):
			changes.reuse(&o.applied.inputs)
		default:
			stale = append(stale, i)
		}
	}
	return b.inParallel(ctx, cache, len(stale), func(w *worker, i int) (err error) {
		o := b.minions[stale[i]]
		a := saved.applied(o, applied{steps: steps})
		if a == nil {
			a, err = w.applyTo(o, steps)
		}
		b.minions[stale[i]] = o.with(a)
		return err
	})
}

func (o *outcome) hasSchedule() bool { return o.scheduled != nil || o.scheduleIsLost }

// applyTo is apply with the outcome's schedule.
func (w *worker) applyTo(o *outcome, steps []*orchestrate.Step) (a *applied, err error) {
	if o.scheduleIsLost {
		if o, err = w.compile(o.minion); err != nil {
			return nil, err
		}
	}
	if a, err = w.apply(o.minion, steps, o.scheduled); err == nil && !o.inputs.isReusable() {
		a.inputs.transient = true
	}
	return a, err
}

// apply tries each step on a minion, and compiles what those apply that target it. The scheduled ones all do.
func (w *worker) apply(m Minion, steps, scheduled []*orchestrate.Step) (*applied, error) {
	r, err := readRecord(m, &w.build.options)
	if err != nil {
		return nil, err
	}
	w.hideInputs(r)
	w.startMinion(m.ID, r, r.facts)
	a, minion := &applied{steps: steps}, w.subject(r)
	// Many minions are targeted by nothing, and need no pillar.
	hasPillar, failed := false, true
	needPillar := func() {
		if !hasPillar {
			hasPillar, w.secrets, w.grains, minion.Pillar = true, secrets{outside: r.pillar, fills: r.fills}, r.grains, unknownData
			w.guard(func() {
				if w.compiled = w.pillar(w.subject(r), r); !w.job.Findings.Failed() {
					minion.Pillar, failed = w.hidePillar(w.compiled), false
					w.content.Hides = w.hides(r, minion.Pillar)
				}
			})
		}
	}
	for _, step := range steps {
		if step.Target.ReadsPillar(minion.Nodegroups) {
			needPillar()
		}
		if selected, known := step.Target.Selects(&minion); !known {
			a.undecided = append(a.undecided, step)
		} else if selected {
			a.selected = append(a.selected, step)
		}
	}
	var ids strings.Builder
	done := map[value.Sum]bool{}
	for _, step := range slices.Concat(a.selected, scheduled) {
		if step.Applies == nil || done[identify(step)] || !w.stepChecker(w.job.Saltenv()).Follows(step.Applies.Saltenv) {
			continue
		}
		// The highstate has reported what is wrong with pillar.
		if needPillar(); !failed {
			done[identify(step)], a.notes = true, append(a.notes, w.compileStep(step, minion, r, &ids)...)
		}
	}
	a.inputs, a.ids = w.inputs(), unique.Make(ids.String()+"\n")
	return a, nil
}

// identify is the same for two steps that give a minion the same compile.
func identify(step *orchestrate.Step) value.Sum {
	a := step.Applies
	key := value.NewTuple(a.Saltenv, a.NamesSaltenv, a.Pillar, a.Partial, a.AfterChange, step.Possible)
	for _, name := range a.SLS {
		key.Append(name.SLS)
	}
	return value.Fingerprint(key)
}

func (w *worker) compileStep(step *orchestrate.Step, minion match.Minion, r *record, ids *strings.Builder) []*ledger.Note {
	job, options, a := &w.job, w.session.Settings(), step.Applies
	job.Findings, job.Pending, job.Partial, job.Incomplete, job.Unsure = job.Findings[:0], nil, a.Partial, false, w.waits || w.content.Hides || value.HoldsUnknown(a.Pillar)
	chosen := top.Match{Env: a.Saltenv}
	if !a.NamesSaltenv {
		chosen.Env = cmp.Or(options.Saltenv, a.Saltenv)
	}
	for _, name := range a.SLS {
		if name.At.Branch = 0; !value.IsPattern(name.SLS) {
			chosen.Entries = append(chosen.Entries, top.Entry{SLS: name.SLS, Link: &finding.Link{At: name.At.Loc(), Label: "applied by " + step.Function}})
		}
	}
	w.guard(func() {
		if override, isKnown := a.Pillar.(*value.Dict); isKnown {
			minion.Pillar = data.MergeFrozen(minion.Pillar, override, options.PillarStrategy, options.MergeLists, true)
		} else if a.Pillar != nil {
			minion.Pillar = unknownData
		}
		job.Door().SetData(r.grains, minion.Pillar, options.Opts)
		chunks := w.Compile(job, []top.Match{chosen})
		w.checkStates(&minion, []string{chosen.Env}, chunks)
		for _, c := range chunks {
			ids.WriteString("\n" + c.ID)
		}
	})
	w.checkCalls()
	job.Settle()
	// The step's own pillar may have replaced what the minion's files set.
	if a.Pillar == nil {
		w.nameCauses()
	}
	for i, met := range withoutPlan(job.Findings) {
		if step.Possible || (a.AfterChange && slices.Contains(aboutData, met.Code)) {
			possible := *met.Finding
			possible.Possible, job.Findings[i].Finding = true, &possible
		}
	}
	return w.recorder.Record(job.Findings)
}

// aboutData lists the mistakes that other grains or pillar would most likely mend.
var aboutData = []diag.Code{diag.JinjaUndefined, diag.JinjaError, diag.PillarKeyMissing}
