package compiler

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// This file checks what the master runs: orchestrations, reactors, and the settings that name them.

// masterOpts is opts as the master's templates see it. The settings need not have all of its options.
func (b *Build) masterOpts() *value.Dict {
	return value.Opened(value.DictOf("__role", "master", "nodegroups", b.settings.Nodegroups))
}

func (w *worker) startAsMaster(role render.Role) {
	if w.startBlind(); role != render.OnMinion {
		w.session.Role = role
		w.session.Door().SetData(unknownData, unknownData, w.build.masterOpts())
	}
}

// roleOf tells the files that the master runs. isReached says that some minion gets the file, as one that configures the master does.
func roleOf(env tree.Env, file *tree.File, isReached bool) render.Role {
	if env.Layer != tree.States || path.Ext(file.Path) != ".sls" || file.Size() > tree.MaxText {
		return render.OnMinion
	}
	text := file.Source().Text
	// Such a file is a template of what the master runs.
	if isReached && (strings.Contains(text, "endraw") || strings.Contains(text, "'{{") || strings.Contains(text, `"{{"`)) && orchestrate.RoleOf(text) == render.Reactor {
		return render.OnMinion
	}
	return orchestrate.RoleOf(text)
}

func (w *worker) stepChecker(saltenv string) *orchestrate.Checker {
	// To read a saltenv that is not being checked would tie its releases to this one's.
	follows := func(name string) bool {
		return name == saltenv || w.build.options.Saltenvs == nil || slices.Contains(w.build.options.Saltenvs, name)
	}
	return &orchestrate.Checker{Job: &w.job, Functions: &w.Validator, Saltenv: saltenv, Follows: follows}
}

// checkSettings checks the files that the master's settings name, and returns its reactors.
func (w *worker) checkSettings() (reactors []orchestrate.Located) {
	w.guard(func() { reactors = w.stepChecker(w.job.Saltenv()).Settings(w.build.placeInSettings) })
	return reactors
}

// placeInSettings makes a position for a text of the configuration, of which nothing else is known.
func (b *Build) placeInSettings(text string) source.Pos {
	for _, p := range b.options.Site.Places {
		if p.Label == text {
			before := strings.Repeat("\n", max(p.Line-1, 0)) + strings.Repeat(" ", max(p.Column-1, 0))
			return source.Pos{File: &source.File{Name: p.File, Text: before + text}, Offset: int32(len(before))}
		}
	}
	return source.Pos{}
}

// checkSteps checks a file's states as an orchestration, if they are one.
func (w *worker) checkSteps(req render.Request, order []*highstate.Chunk) {
	if !slices.ContainsFunc(order, orchestrate.IsStep) {
		return
	}
	w.mayLackSteps = w.job.Partial
	w.checkStepRequisites(req, order)
	all := w.stepChecker(req.Env.Name).Orchestration(order)
	for i, step := range all {
		// An included file is checked on its own.
		if order[i].Includers() == nil {
			w.steps = append(w.steps, step)
		}
	}
	w.allSteps = all
}

// checkStepRequisites reports a requisite that only another file could supply, where no other orchestration does.
// The states that a step applies are not the master's, so their IDs do not count as they would for any other file.
func (w *worker) checkStepRequisites(req render.Request, order []*highstate.Chunk) {
	var ids []string
	for _, c := range order {
		ids = append(ids, c.ID)
	}
	for _, met := range slices.Clone(w.job.Findings) {
		if met.Code != diag.RequisiteMissing || met.Doubt == nil || !met.Doubt.Alone || value.IsPattern(met.Doubt.Name) || w.otherOrchestrationHas(req, met.Doubt.Name) {
			continue
		}
		f := finding.New(met.Code, met.At, "%s", met.Message).In(met.State).WithHint(spell.Hint(met.Doubt.Name, ids))
		if f.Possible = true; f.Hint == "" {
			f.Hint = "a step can wait only for the orchestration's own states, not for those that it applies on minions"
		}
		w.job.Findings.Add(met.Via, f)
	}
}

func (w *worker) otherOrchestrationHas(req render.Request, name string) bool {
	door := w.session.Door()
	return slices.ContainsFunc(door.Listing(req.Env).Files, func(file *tree.File) bool {
		return file != req.File && path.Ext(file.Path) == ".sls" && roleOf(req.Env, door.File(req.Env, file.Path), false) == render.Orchestration && strings.Contains(file.Source().Text, name)
	})
}
