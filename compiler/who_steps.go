package compiler

import (
	"iter"
	"slices"
	"strings"
	"unique"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// This file is how orchestrations, reactors and schedules count in the answers of Who.

// uses reports whether a minion's highstate, or something that is applied to it, reads one of the files.
func (o *outcome) uses(files []memo.Dep) bool {
	return slices.ContainsFunc(files, o.inputs.has) || (o.applied != nil && slices.ContainsFunc(files, o.applied.inputs.has))
}

// mayApply returns a test for the minions to which some step may bring one of the files.
func (b *Build) mayApply(files []memo.Dep) func(*outcome) bool {
	applying, toAnyone := map[*orchestrate.Step]bool{}, false
	for step, used := range b.stepInputs() {
		if step.Target != nil && slices.ContainsFunc(files, used.has) {
			applying[step], toAnyone = true, toAnyone || step.Target.Unknown
		}
	}
	return func(o *outcome) bool {
		return toAnyone || (o.applied != nil && slices.ContainsFunc(o.applied.undecided, func(step *orchestrate.Step) bool { return applying[step] }))
	}
}

// addUsedBySteps adds the files that the master runs, and those that it or a schedule applies.
func (b *Build) addUsedBySteps(files map[memo.Dep]bool) {
	for _, used := range b.stepInputs() {
		used.addTo(files)
	}
	for _, f := range b.lone {
		if f.steps != nil || f.role != render.OnMinion {
			f.inputs.addTo(files)
		}
	}
	seen := map[unique.Handle[string]]bool{}
	for _, o := range b.minions {
		if o.applied != nil && !seen[o.applied.inputs.found] {
			seen[o.applied.inputs.found] = true
			o.applied.inputs.addTo(files)
		}
	}
}

// stepInputs yields each step with the files of each SLS that it applies, as that was checked without a minion.
func (b *Build) stepInputs() iter.Seq2[*orchestrate.Step, *inputs] {
	return func(yield func(*orchestrate.Step, *inputs) bool) {
		for _, f := range b.lone {
			for _, step := range f.steps {
				for i := 0; step.Applies != nil && i < len(b.lone); i++ {
					isNamed := func(name orchestrate.Name) bool {
						return glob.Match(strings.ReplaceAll(name.SLS, value.Placeholder, "*"), tree.SLSName(b.lone[i].path))
					}
					if b.lone[i].env == (tree.Env{Name: step.Applies.Saltenv}) && slices.ContainsFunc(step.Applies.SLS, isNamed) && !yield(step, &b.lone[i].inputs) {
						return
					}
				}
			}
		}
	}
}
