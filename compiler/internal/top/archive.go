package top

import (
	"github.com/saltern/saltern/compiler/internal/archive"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// CodeTarget saves or restores what Check needs of a target. A restored one cannot be matched.
func CodeTarget(c *archive.Coder, target **Target) {
	archive.Shared(c, target, func(c *archive.Coder, t *Target) {
		tree.CodeEnv(c, &t.Env)
		archive.Bool(c, &t.IgnoreMissing)
		archive.List(c, &t.Entries, codeEntry)
		archive.List(c, &t.ifMatched, func(c *archive.Coder, f **finding.Finding) { archive.Optional(c, f, codeMalformed) })
	})
}

func codeEntry(c *archive.Coder, e *Entry) {
	archive.Strings(c, &e.Env, &e.SLS)
	archive.Optional(c, &e.Link, func(c *archive.Coder, link *finding.Link) {
		at := link.At.Pos()
		if source.CodePos(c, &at); c.IsReading() {
			link.At = at.Loc()
		}
	})
}

// codeMalformed codes what malformed makes, with a hint.
func codeMalformed(c *archive.Coder, f *finding.Finding) {
	archive.String(c, &f.Code)
	source.CodePos(c, &f.At)
	archive.Strings(c, &f.Message, &f.Hint)
	archive.Bool(c, &f.Fatal)
}
