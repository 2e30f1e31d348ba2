package source

import (
	"cmp"
	"sort"
)

// Builder puts a text together from parts of another, and keeps their origins.
type Builder struct {
	From     *Text
	text     []byte
	segments []Segment
}

// Copy adds the bytes from start to end. Those that are in no branch yet are put in the given one.
func (b *Builder) Copy(start, end int, branch Branch) {
	all := b.From.Segments
	first := max(sort.Search(len(all), func(i int) bool { return int(all[i].Start) > start })-1, 0)
	for i := first; start < end && i < len(all) && int(all[i].Start) < end; i++ {
		s := all[i]
		if skipped := int32(start) - s.Start; skipped > 0 && s.Literal {
			s.Offset += skipped
		}
		s.Start, s.Branch = int32(len(b.text))+max(s.Start-int32(start), 0), cmp.Or(s.Branch, branch)
		b.segments = append(b.segments, s)
	}
	b.text = append(b.text, b.From.Text[start:end]...)
}

// Insert adds a text that stands for the byte at an offset.
func (b *Builder) Insert(text string, offset int, branch Branch) {
	at := Loc{b.From, int32(offset)}.Pos()
	b.segments = append(b.segments, Segment{File: at.File, Offset: at.Offset, Start: int32(len(b.text)), Branch: cmp.Or(at.Branch, branch)})
	b.text = append(b.text, text...)
}

// Text returns what has been added.
func (b *Builder) Text() *Text { return &Text{Text: string(b.text), Segments: b.segments} }
