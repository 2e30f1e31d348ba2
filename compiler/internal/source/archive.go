package source

import "github.com/saltern/saltern/compiler/internal/archive"

// CodeOrigin saves or restores an Origin.
func CodeOrigin(c *archive.Coder, o *Origin) {
	archive.String(c, &o.Repository)
	archive.Int(c, &o.Sum)
}

// CodePos saves or restores a position, with its file's text.
func CodePos(c *archive.Coder, p *Pos) {
	archive.Shared(c, &p.File, func(c *archive.Coder, f *File) {
		archive.Strings(c, &f.Name, &f.Text)
		archive.Bool(c, &f.Stored)
		CodeOrigin(c, &f.Origin)
	})
	archive.Int(c, &p.Offset)
	archive.Int(c, &p.Branch)
}

// Loc returns a place in output that leads back to the position.
func (p Pos) Loc() Loc {
	if p.File == nil {
		return Loc{}
	}
	return Loc{Text: &Text{Segments: []Segment{{File: p.File, Offset: p.Offset, Branch: p.Branch}}}}
}
