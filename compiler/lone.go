package compiler

import (
	"path"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
)

type loneKey struct {
	env  tree.Env
	path string
}

// loneFile is what checking a file without a minion gave, with every grain and all of pillar unknown.
type loneFile struct {
	loneKey
	role render.Role
	// isNamed says that the settings name it as a reactor.
	isNamed bool
	notes   []*ledger.Note
	inputs  inputs
	steps   []*orchestrate.Step
}

func (w *worker) inspect(f *loneFile) {
	w.startAsMaster(f.role)
	file := w.session.Door().File(f.env, f.path)
	w.guard(func() { w.inspectFile(f, file) })
	w.checkCalls()
	w.job.Settle()
	// An included file is checked on its own, or for the minions that get it.
	own := slices.DeleteFunc(w.job.Findings, func(met finding.Met) bool { return met.IsIncluded(file.Name) })
	f.notes, f.inputs, f.steps = w.recorder.Record(withoutPlan(own)), w.inputs(), w.steps
}

func (w *worker) inspectFile(f *loneFile, file *tree.File) {
	job, env := &w.job, f.env
	req := render.Request{Env: env, File: file, SLS: tree.SLSName(file.Path)}
	switch {
	case f.isNamed:
	case path.Ext(file.Path) == ".py":
		if f := job.InspectPython(env, file); f != nil {
			job.Findings.Add(nil, f)
		}
		return
	case path.Ext(file.Path) != ".sls":
		// It may be meant for another tool.
		req.Kind, req.SLS = render.Managed, ""
		for _, f := range job.Inspect(req) {
			if f.At.File.Name == file.Name {
				job.Findings.Add(nil, f.As(diag.Warning))
			}
		}
		return
	case file.Path == w.build.settings.StateTop || path.Base(file.Path) == "top.sls":
		req.Kind, req.SLS = render.Top, ""
		job.Findings.Add(nil, job.Inspect(req)...)
		return
	}
	doc := job.Document(req, nil)
	switch {
	case doc == nil:
	case env.Layer != tree.States:
		job.Findings.Add(nil, pillar.Inspect(doc)...)
	case f.isNamed || orchestrate.HoldsReactions(doc):
		w.Validator.Start(job, []string{env.Name})
		w.mayLackSteps, w.steps = job.Partial, w.stepChecker(env.Name).Reactor(doc)
		w.allSteps = w.steps
	default:
		// Data for import_yaml and example pillar are named .sls too.
		if w.Validator.Start(job, []string{env.Name}); w.HoldsStates(doc) {
			w.inspectStates(req, doc)
		}
	}
}

func (w *worker) inspectStates(req render.Request, doc *render.Document) {
	job := &w.job
	for i, met := range job.Findings {
		if met.Doubt != nil && met.Doubt.Kind == finding.Variable {
			f, doubt := *met.Finding, *met.Doubt
			f.Doubt, doubt.StateFile = &doubt, path.Base(req.File.Path)
			job.Findings[i].Finding = &f
		}
	}
	chunks := w.CompileAlone(job, req, doc)
	order := w.resolver.Order(job, &w.stages, chunks)
	w.CheckRun(order)
	own := slices.DeleteFunc(slices.Clone(chunks), func(c *highstate.Chunk) bool { return c.Includers() != nil })
	w.Check(own)
	w.checkRules(nil, own)
	if len(order) < len(chunks) {
		order = chunks
	}
	w.checkSteps(req, order)
}
