package compiler

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// Rendering is what Jinja makes of one file for one minion.
type Rendering struct {
	// Texts holds one output for each different use of the file. It is empty if Jinja failed.
	Texts []string
	// Reached says that the minion's highstate or pillar uses the file.
	Reached bool
	// Diagnostics holds those of the file, or if there is no text, all that the minion met.
	Diagnostics []diag.Diagnostic
}

// Render shows a file after Jinja. name is as diagnostics show it, or a path within a saltenv, or an SLS name.
func Render(ctx context.Context, release *Release, minion Minion, options Options, name string) (r *Rendering, err error) {
	defer catchFault(&err)
	b, err := newBuild(release, options)
	if err != nil {
		return nil, err
	}
	env, file := b.locate(name)
	if file == nil {
		return nil, fmt.Errorf("there is no file or SLS %q in the state or pillar trees", name)
	}
	r = &Rendering{}
	w := b.newWorker(ctx, &render.Cache{})
	w.session.OnText = func(req render.Request, text string) {
		if req.File.Name == file.Name && (r.Texts == nil || r.Texts[len(r.Texts)-1] != text) {
			r.Texts = append(r.Texts, text)
		}
	}
	w.session.Profile = render.Profile{}
	o, err := w.compile(minion)
	if err != nil {
		return nil, err
	}
	if r.Reached = w.session.Profile[file.Name] != nil; !r.Reached {
		w.job.Findings, w.job.Pending = nil, nil
		w.guard(func() { w.renderAlone(env, file) })
		w.settle()
		o.notes = w.recorder.Record(w.job.Findings)
	}
	merger := ledger.Merger{Reader: b.reader}
	merger.Add("", slices.DeleteFunc(o.notes, func(n *ledger.Note) bool {
		return r.Texts != nil && n.File != file.Name && !slices.ContainsFunc(n.Chain, func(p diag.Place) bool { return p.File == file.Name })
	}))
	r.Diagnostics = merger.Diagnostics()
	return r, context.Cause(ctx)
}

func (w *worker) renderAlone(env tree.Env, file *tree.File) {
	req := render.Request{Kind: render.Managed, Env: env, File: file}
	if name := tree.SLSName(file.Path); w.session.FindSLS(env, name) == file {
		req.Kind, req.SLS = render.SLS, name
	}
	if env.Layer != tree.States {
		w.session.Door().SetPillar(nil)
	}
	w.job.Collect(req, nil)
}

func (b *Build) locate(name string) (tree.Env, *tree.File) {
	for _, fits := range []func(*tree.File) bool{
		func(f *tree.File) bool { return f.Name == tree.Clean(name) || f.Name == name },
		func(f *tree.File) bool { return f.Path == name || "salt://"+f.Path == name },
		func(f *tree.File) bool { return tree.SLSName(f.Path) == name },
	} {
		for _, env := range b.checkedEnvs() {
			for _, file := range b.layers[env.Layer].Tree(env.Name).Files {
				if fits(file) {
					return env, file
				}
			}
		}
	}
	return tree.Env{}, nil
}
