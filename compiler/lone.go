package compiler

import (
	"path"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/ledger"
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
	notes  []*ledger.Note
	inputs inputs
}

func (w *worker) inspect(f *loneFile) {
	w.startBlind()
	file := w.session.Door().File(f.env, f.path)
	w.guard(func() { w.inspectFile(f.env, file) })
	w.checkCalls()
	w.job.Settle()
	// An included file is checked on its own, or for the minions that get it.
	own := slices.DeleteFunc(w.job.Findings, func(met finding.Met) bool { return met.IsIncluded(file.Name) })
	f.notes, f.inputs = w.recorder.Record(withoutPlan(own)), w.inputs()
}

func (w *worker) inspectFile(env tree.Env, file *tree.File) {
	job := &w.job
	req := render.Request{Env: env, File: file, SLS: tree.SLSName(file.Path)}
	switch {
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
	default:
		// Data for import_yaml, reactors and example pillar are named .sls too.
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
	w.CheckRun(w.resolver.Order(job, &w.stages, chunks))
	own := slices.DeleteFunc(chunks, func(c *highstate.Chunk) bool { return c.Includers() != nil })
	w.Check(own)
	w.checkRules(nil, own)
}
