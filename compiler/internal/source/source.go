// Package source traces rendered text back to the file and line that its author wrote.
package source

import (
	"fmt"
	"hash/fnv"
	"hash/maphash"
	"sort"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// File is a text as it stands in the tree.
type File struct {
	// Name is the path that users are shown.
	Name string
	Text string
	// Stored says that the text is that of a file in the tree, and not one that a template computed.
	Stored bool
	Origin Origin

	once  sync.Once
	lines []int32
	sum   atomic.Uint64
}

// Origin tells a file of the tree from others of its name. A text that is derived from the file keeps it.
type Origin struct {
	Repository string
	// Sum is of the text, and is the same in every process.
	Sum uint64
}

// NewStored makes a file of the tree.
func NewStored(name, repository, text string) *File {
	return &File{Name: name, Text: text, Stored: true, Origin: Origin{repository, xxhash.Sum64String(text)}}
}

var seed = maphash.MakeSeed()

// Sum tells this text from other versions of the file, within one process.
func (f *File) Sum() uint64 {
	if f.sum.Load() == 0 {
		f.sum.Store(maphash.String(seed, f.Text))
	}
	return f.sum.Load()
}

// Pos is a byte in a file. The zero Pos is nowhere.
type Pos struct {
	File   *File
	Offset int32
	// Branch is set if the byte was output for some answers only.
	Branch Branch
}

// Branch identifies one side of a condition that rests on an unknown. Zero is none.
type Branch uint32

// BranchAt names the n-th branch of what starts at a position.
func BranchAt(at Pos, n int) Branch {
	hash := fnv.New32a()
	if at.File != nil {
		_, _ = fmt.Fprint(hash, at.File.Name, at.Offset, at.Branch, n) // a hash cannot fail
	}
	return Branch(hash.Sum32() | 1)
}

// Same reports whether two positions are one byte of one file, however it came to be output.
func (p Pos) Same(other Pos) bool { return p.File == other.File && p.Offset == other.Offset }

// Place gives the position's line and column, both from 1, and the line's text.
func (p Pos) Place() (line, column int, text string) {
	f := p.File
	f.once.Do(func() {
		f.lines = []int32{0}
		for i := range len(f.Text) {
			if f.Text[i] == '\n' && i+1 < len(f.Text) {
				f.lines = append(f.lines, int32(i+1))
			}
		}
	})
	line = max(sort.Search(len(f.lines), func(i int) bool { return f.lines[i] > p.Offset }), 1)
	start := int(f.lines[line-1])
	text, _, _ = strings.Cut(f.Text[start:], "\n")
	before := text[:max(0, min(int(p.Offset)-start, len(text)))]
	return line, utf8.RuneCountInString(before) + 1, strings.TrimSuffix(text, "\r")
}

// Segment says where the output from Start to the next segment came from.
type Segment struct {
	File   *File
	Offset int32
	Start  int32
	// Literal output is a copy of the source. Other output is an expression's
	// value, and all of it leads back to that expression.
	Literal bool
	Branch  Branch
}

// Text is rendered output with its origins.
type Text struct {
	Text     string
	Segments []Segment
}

// Verbatim is a file's own text as output.
func Verbatim(f *File) *Text {
	return &Text{Text: f.Text, Segments: []Segment{{File: f, Literal: true}}}
}

// Loc is a byte in rendered output, which is traced back only if someone asks.
// The zero Loc is nowhere.
type Loc struct {
	Text   *Text
	Offset int32
}

// At returns the place at an offset of the same text, or l if the offset is unknown.
func (l Loc) At(offset int32) Loc {
	if offset < 0 {
		return l
	}
	return Loc{l.Text, offset}
}

func (l Loc) segment() Segment {
	if l.Text == nil || len(l.Text.Segments) == 0 {
		return Segment{}
	}
	segments := l.Text.Segments
	return segments[max(sort.Search(len(segments), func(i int) bool { return segments[i].Start > l.Offset })-1, 0)]
}

// Pos traces the byte back to its source.
func (l Loc) Pos() Pos {
	s := l.segment()
	if s.Literal {
		return Pos{s.File, s.Offset + max(l.Offset-s.Start, 0), s.Branch}
	}
	return Pos{s.File, s.Offset, s.Branch}
}

// Literal reports whether the author typed the byte, as opposed to computing it.
func (l Loc) Literal() bool { return l.segment().Literal }

// Line returns the rendered line, split at the byte.
func (l Loc) Line() (before, after string) {
	if l.Text == nil {
		return "", ""
	}
	text := l.Text.Text
	at := max(0, min(int(l.Offset), len(text)))
	after, _, _ = strings.Cut(text[at:], "\n")
	return text[strings.LastIndexByte(text[:at], '\n')+1 : at], strings.TrimSuffix(after, "\r")
}
