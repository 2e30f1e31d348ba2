package ledger

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/archive"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// CodeNotes saves or restores notes.
func CodeNotes(c *archive.Coder, notes *[]*Note) {
	archive.List(c, notes, func(c *archive.Coder, n **Note) { archive.Shared(c, n, codeNote) })
}

func codeNote(c *archive.Coder, n *Note) {
	codeDiagnostic(c, &n.Diagnostic)
	archive.Bool(c, &n.Fatal, &n.Gap, &n.isSecret)
	archive.String(c, &n.Typed)
	archive.Optional(c, &n.Departed, func(c *archive.Coder, d *finding.Departed) { archive.Strings(c, &d.Module, &d.Extension) })
	archive.Int(c, &n.advice.Kind)
	tree.CodeEnv(c, &n.advice.Env)
	archive.String(c, &n.advice.Name)
	archive.Optional(c, &n.doubt, func(c *archive.Coder, d *finding.Doubt) {
		archive.Int(c, &d.Kind)
		archive.Strings(c, &d.Name, &d.Saltenv, &d.Near, &d.StateFile)
		archive.Bool(c, &d.Alone)
	})
	archive.Optional(c, &n.lacks, func(c *archive.Coder, l *finding.Lack) {
		tree.CodeEnv(c, &l.Env)
		archive.String(c, &l.Path)
	})
	archive.List(c, &n.places, func(c *archive.Coder, p *placed) {
		codePlace(c, &p.Place)
		source.CodeOrigin(c, &p.origin)
	})
}

func codeDiagnostic(c *archive.Coder, d *diag.Diagnostic) {
	archive.String(c, &d.Severity)
	archive.String(c, &d.Code)
	archive.Bool(c, &d.Possible)
	codePlace(c, &d.Place)
	archive.Strings(c, &d.Message, &d.Hint, &d.Source, &d.State, &d.Missing.From, &d.Missing.Key)
	archive.List(c, &d.Variants, archive.String)
	archive.List(c, &d.Minions, archive.String)
	archive.List(c, &d.Related, codePlace)
	archive.List(c, &d.Chain, codePlace)
}

func codePlace(c *archive.Coder, p *diag.Place) {
	archive.Strings(c, &p.File, &p.Label, &p.Repository, &p.Saltenv, &p.Pillarenv)
	archive.Int(c, &p.Line)
	archive.Int(c, &p.Column)
}
