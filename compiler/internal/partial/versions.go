// Package partial turns rendered text that holds unknowns into data.
//
// Such a text has the output of both sides of each unknown condition, which together are often no
// valid YAML. So it is cut into a few versions that each take one side of every condition, and that
// between them take every side. Each version is parsed on its own.
package partial

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// piece is a stretch of text, or a condition with its two sides.
type piece struct {
	start, end int
	sides      []*side
	// inline says that the condition only chooses a part of one scalar.
	inline bool
}

// side is the output of one side of a condition, or of the whole file.
type side struct {
	pieces     []piece
	start, end int
	branch     source.Branch
	// paths is how many versions it takes to show every side within this one.
	paths int
}

func (p *piece) paths() (n int) {
	for _, s := range p.sides {
		n += s.paths
	}
	return n
}

type cutter struct {
	text  *source.Text
	root  source.Pos
	at    int
	sides []*side
	// neighbours says that two conditions follow one another somewhere.
	neighbours bool
}

// nextMark returns the next mark of a condition and its offset, or "" at the end.
func (c *cutter) nextMark() (string, int) {
	for text, at := c.text.Text, c.at; ; at++ {
		i := strings.Index(text[at:], value.MarkPrefix)
		if i < 0 {
			return "", len(text)
		}
		at += i
		switch mark := text[at:min(at+value.MarkSize, len(text))]; mark {
		case value.BranchStart, value.BranchNext, value.BranchEnd:
			return mark, at
		}
	}
}

// readSide reads up to the mark that ends a side, and returns that mark.
func (c *cutter) readSide(branch source.Branch, depth int) (*side, string) {
	value.CheckDepth(depth)
	s, conditions := &side{start: c.at, branch: branch, paths: 1}, 0
	c.sides = append(c.sides, s)
	for {
		mark, at := c.nextMark()
		s.pieces, s.end = append(s.pieces, piece{start: c.at, end: at}), at
		if c.at = at + len(mark); mark == "" || (mark != value.BranchStart && depth > 0) {
			return s, mark
		} else if mark != value.BranchStart {
			continue
		}
		p := piece{start: at}
		for mark = value.BranchNext; mark == value.BranchNext; {
			var inner *side
			inner, mark = c.readSide(source.BranchAt(c.root, len(c.sides)), depth+1)
			p.sides = append(p.sides, inner)
		}
		if p.end, p.inline = c.at, isWithinScalar(c.text.Text, at, c.at); !p.inline {
			s.paths, conditions = max(s.paths, p.paths()), conditions+1
			c.neighbours = c.neighbours || conditions > 1
		}
		s.pieces = append(s.pieces, p)
	}
}

// isWithinScalar reports whether a condition stands within a line, and outputs nothing that YAML reads as structure.
func isWithinScalar(text string, start, end int) bool {
	if strings.ContainsAny(text[start:end], "\n,:[]{}\"'#") {
		return false
	}
	before := strings.TrimRight(text[:start], " "+value.BranchStart+value.BranchNext+value.BranchEnd)
	return before != "" && !strings.HasSuffix(before, "\n") && !strings.HasSuffix(text[:start], ":")
}

// write adds the n-th path through a side. With alternate, every other condition is one path further.
func (c *cutter) write(b *source.Builder, s *side, n int, alternate bool, bit finding.VersionSet, with map[source.Branch]finding.VersionSet) {
	with[s.branch] |= bit
	conditions := 0
	for _, p := range s.pieces {
		switch {
		case p.sides == nil:
			b.Copy(p.start, p.end, s.branch)
		case p.inline:
			b.Insert(value.Placeholder, p.start, s.branch)
		default:
			path := n
			if conditions++; alternate && conditions%2 == 0 {
				path += p.paths() - 1
			}
			path %= p.paths()
			i := 0
			for ; path >= p.sides[i].paths; i++ {
				path -= p.sides[i].paths
			}
			c.write(b, p.sides[i], path, alternate, bit, with)
		}
	}
}

// A file has at most this many versions, which together take at most maxBytes.
const (
	maxVersions = 64
	maxBytes    = 32 << 20
)

// cut returns the versions of a text. whole is false if they cannot show every side.
func (c *cutter) cut(branch source.Branch) (texts []*source.Text, versions *finding.Versions, whole bool) {
	root, _ := c.readSide(branch, 0)
	room := min(maxVersions, max(maxBytes/max(len(c.text.Text), 1), 1))
	count := min(root.paths, room)
	// Two conditions in a row often exclude each other. A mistake that needs both at once is absent from the alternating versions.
	if c.neighbours {
		count = min(2*root.paths, room)
	}
	versions = &finding.Versions{With: map[source.Branch]finding.VersionSet{}}
	for i := range count {
		b := source.Builder{From: c.text}
		c.write(&b, root, i%root.paths, i >= root.paths, 1<<i, versions.With)
		texts = append(texts, b.Text())
	}
	return texts, versions, root.paths <= room
}
