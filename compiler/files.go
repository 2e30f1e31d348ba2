package compiler

import (
	"context"
	"io"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/validate"
	"github.com/saltern/saltern/compiler/plan"
)

// Deployment is the files and folders that a minion's highstate leaves behind.
type Deployment struct {
	Status plan.Status
	// Files is sorted by path.
	Files       []DeployedFile
	Diagnostics []diag.Diagnostic
}

// DeployedFile is one file or folder of a Deployment.
type DeployedFile struct {
	// Path is the one on the minion, with forward slashes. It comes from the tree, and may lead anywhere.
	Path string
	// State is the ID of the state that writes it, or that Lack is about.
	State    string
	IsFolder bool
	// Copy writes the contents. It is nil for a folder, and if they are not known.
	Copy func(to io.Writer) error
	// Lack says why the contents are not known, or what they lack.
	Lack string
}

// Files renders what a minion's file states would write on a new machine.
func Files(ctx context.Context, release *Release, minion Minion, options Options) (d *Deployment, err error) {
	defer catchFault(&err)
	options.KeepTexts = true
	b, err := newBuild(release, options)
	if err != nil {
		return nil, err
	}
	w := b.newWorker(ctx, &render.Cache{})
	o, err := w.compile(minion)
	if err != nil {
		return nil, err
	}
	var outputs []validate.Output
	if o.status != plan.Failed {
		w.job.Findings = nil
		if w.guard(func() { outputs = w.Outputs(w.content.RunOrder) }); outputs == nil && len(w.job.Findings) > 0 {
			o.status, o.notes = plan.Failed, append(o.notes, w.recorder.Record(w.job.Findings)...)
		}
	}
	merger := ledger.Merger{Reader: b.reader}
	merger.Add("", o.notes)
	d = &Deployment{Status: o.status, Diagnostics: merger.Diagnostics()}
	for _, output := range outputs {
		file := DeployedFile{Path: output.Path, State: output.State, IsFolder: output.IsFolder, Lack: output.Lack}
		if output.File != nil {
			file.Copy = output.File.Copy
		}
		d.Files = append(d.Files, file)
	}
	return d, context.Cause(ctx)
}
