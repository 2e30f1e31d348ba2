package compiler

import (
	"path"
	"slices"
	"strings"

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

// loneFile is what checking a file that no minion reaches gave.
type loneFile struct {
	loneKey
	notes       []*ledger.Note
	needsMinion bool
	inputs      inputs
}

func (w *worker) inspect(f *loneFile) {
	w.startBlind()
	file := w.session.Door().File(f.env, f.path)
	w.guard(func() { f.needsMinion = !w.inspectFile(f.env, file) })
	f.notes, f.inputs = w.recorder.Record(withoutPlan(w.job.Findings)), w.inputs()
}

// inspectFile reports whether the file could be checked in full.
func (w *worker) inspectFile(env tree.Env, file *tree.File) bool {
	job := &w.job
	req := render.Request{Env: env, File: file, SLS: tree.SLSName(file.Path)}
	switch {
	case path.Ext(file.Path) != ".sls":
		// It may be meant for another tool.
		req.Kind, req.SLS = render.Managed, ""
		for _, f := range job.Inspect(req) {
			if f.At.File.Name == file.Name {
				job.Findings.Add(nil, f.As(diag.Warning))
			}
		}
		return true
	case file.Path == w.build.settings.StateTop || path.Base(file.Path) == "top.sls":
		req.Kind, req.SLS = render.Top, ""
		job.Findings.Add(nil, job.Inspect(req)...)
		return true
	}
	result := job.Render(req)
	// A reactor, a fragment or a pillar include is given variables by its user.
	lacksVariable := slices.ContainsFunc(result.Findings, func(f *finding.Finding) bool { return f.Code == diag.JinjaUndefined && !isTypo(f) })
	if result.NeedsMinion || result.Pending != nil || lacksVariable {
		job.Findings.Add(nil, job.Inspect(req)...)
		if env.Layer == tree.States {
			w.Validator.Start(job, []string{env.Name})
			w.CheckLiterals(env, file)
		}
		return false
	}
	job.Findings.Add(nil, result.Findings...)
	switch {
	case result.Document == nil:
	case env.Layer != tree.States:
		job.Findings.Add(nil, pillar.Inspect(result.Document)...)
	default:
		w.Validator.Start(job, []string{env.Name})
		// Data for import_yaml, reactors and example pillar are named .sls too.
		if w.HoldsStates(result.Document.Value) {
			chunks := highstate.Inspect(job, req, result.Document)
			w.resolver.Order(job, &w.stages, chunks)
			w.Check(chunks)
		}
	}
	return true
}

func isTypo(f *finding.Finding) bool {
	return slices.ContainsFunc([]string{"salt", "grains", "pillar"}, func(name string) bool { return strings.HasSuffix(f.Hint, "mean '"+name+"'?") })
}
