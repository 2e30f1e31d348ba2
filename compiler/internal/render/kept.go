package render

import (
	"encoding/binary"
	"slices"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
	"github.com/saltern/saltern/internal/part"
)

// Kept is a render that no other minion can use, packed small for the same minion's next build.
type Kept struct {
	// key identifies the request, and data all that the minion's grains and pillar held.
	key, data value.Sum
	// result lacks its Document if format is set. Then packed holds the text to parse.
	result *Result
	format string
	files  []*source.File
	// saltenvs is what the render asked for.
	saltenvs tree.Questions
	// packed holds the files that were looked for, and then any segments and text.
	packed *part.Part
}

// Carry lets a minion's build take over renders from its last one.
type Carry struct {
	// Before is what the last build kept, and Stands tells whether a file is as it was then.
	Before []*Kept
	Stands func(memo.Dep) bool
	// After gathers what this build keeps.
	After []*Kept
}

var keptBase, textBase = value.SumText("kept"), value.SumText("text")

// pack keeps a text as its difference from the first one under the same key.
func (s *Session) pack(key value.Sum, text []byte) *part.Part {
	return s.Cache.Derived.Get(key, func() any {
		s.Cache.Spend(2*len(text) + 32<<10)
		return part.NewBase(text)
	}).(*part.Part).Like(text)
}

func (s *Session) keep(key value.Sum, deps []memo.Dep, saltenvs tree.Questions, result *Result) {
	k := &Kept{key: key, data: s.door.DataSum(), result: result, saltenvs: saltenvs}
	out := binary.AppendUvarint(s.packing[:0], uint64(len(deps)))
	for _, dep := range deps {
		out = binary.LittleEndian.AppendUint64(out, uint64(dep))
	}
	if doc := result.Document; doc != nil && doc.ownFormat != "" {
		k.result, k.format = new(*result), doc.ownFormat
		k.result.Document = nil
		out = k.appendText(out, doc.At.Text)
	}
	k.packed, s.packing = s.pack(key.Then(keptBase), out), out
	s.Carry.After = append(s.Carry.After, k)
}

// appendText writes each segment's length, not its start, so that one longer value changes nothing after it.
func (k *Kept) appendText(out []byte, text *source.Text) []byte {
	out = binary.AppendUvarint(out, uint64(len(text.Segments)))
	start := int32(0)
	for _, segment := range text.Segments {
		file := slices.Index(k.files, segment.File)
		if file < 0 {
			file, k.files = len(k.files), append(k.files, segment.File)
		}
		if file *= 2; segment.Literal {
			file++
		}
		for _, n := range [...]int{file, int(segment.Offset), int(segment.Start - start)} {
			out = binary.AppendUvarint(out, uint64(n))
		}
		start = segment.Start
	}
	return append(out, text.Text...)
}

// takeOver returns the last build's result, or nil if there is none that still stands.
func (s *Session) takeOver(key value.Sum) *Result {
	// A minion's renders come in much the same order each time, so the search is short.
	const window = 64
	before := s.Carry.Before[:min(len(s.Carry.Before), window)]
	i := slices.IndexFunc(before, func(k *Kept) bool { return k.key == key && k.data == s.door.DataSum() })
	if i < 0 || s.door.Live() {
		return nil
	}
	k := before[i]
	s.Carry.Before = s.Carry.Before[i+1:]
	s.packing = k.packed.Append(s.packing[:0])
	in := s.packing
	next := func() int {
		n, width := binary.Uvarint(in)
		in = in[width:]
		return int(n)
	}
	firstDep := len(s.door.Deps)
	for range next() {
		dep := memo.Dep(binary.LittleEndian.Uint64(in))
		if s.door.Deps, in = append(s.door.Deps, dep), in[8:]; !s.Carry.Stands(dep) {
			s.door.Deps = s.door.Deps[:firstDep]
			return nil
		}
	}
	s.states().Repeat(k.saltenvs)
	if s.Carry.After = append(s.Carry.After, k); k.format == "" {
		return k.result
	}
	text, start := &source.Text{Segments: make([]source.Segment, next())}, 0
	for i := range text.Segments {
		file, offset := next(), next()
		start += next()
		text.Segments[i] = source.Segment{File: k.files[file/2], Literal: file%2 == 1, Offset: int32(offset), Start: int32(start)}
	}
	text.Text = string(in)
	parsed, result := parseData(k.format, text, yaml.Renderer), *k.result
	result.Document = &Document{Value: parsed.Value, Aliased: parsed.Aliased, At: source.Loc{Text: text}}
	return &result
}
