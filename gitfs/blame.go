package gitfs

import (
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/saltern/saltern/internal/linediff"
)

// Blame looks at this many commits at most, and compares no larger file by line.
const maxBlamedCommits, maxBlamedFile = 5000, 1 << 20

// Blame returns the commit that wrote a line, or with line 0 the last that changed the file. The file is given by a commit,
// its path there and its blob. The answer is "" if the remote has no such file, or if the line is too old to find.
func (v *View) Blame(commit, path, blob string, line int) string {
	if v.storage == nil {
		return ""
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	w := &blameWalk{path: path, budget: maxBlamedCommits}
	c, err := object.GetCommit(v.storage, plumbing.NewHash(commit))
	if err != nil || w.blobIn(c).String() != blob {
		return ""
	}
	return w.origin(c, plumbing.NewHash(blob), line)
}

type blameWalk struct {
	path   string
	budget int
}

func (w *blameWalk) blobIn(c *object.Commit) plumbing.Hash {
	w.budget--
	if root, err := c.Tree(); err == nil {
		if entry, err := root.FindEntry(w.path); err == nil {
			return entry.Hash
		}
	}
	return plumbing.ZeroHash
}

// origin follows a line into whichever parent has it, until none does.
func (w *blameWalk) origin(c *object.Commit, blob plumbing.Hash, line int) string {
	for w.budget > 0 {
		var next *object.Commit
		for i := 0; i < c.NumParents() && next == nil; i++ {
			parent, err := c.Parent(i)
			if err != nil {
				return ""
			}
			if theirs := w.blobIn(parent); theirs == blob {
				next = parent
			} else if earlier := w.lineIn(parent, c, line); earlier > 0 {
				next, blob, line = parent, theirs, earlier
			}
		}
		if next == nil {
			return c.Hash.String()
		}
		c = next
	}
	return ""
}

// lineIn gives the number that a line of a commit has in its parent, or 0.
func (w *blameWalk) lineIn(parent, c *object.Commit, line int) int {
	var texts [2]string
	for i, side := range []*object.Commit{parent, c} {
		file, err := side.File(w.path)
		if line == 0 || err != nil || file.Size > maxBlamedFile {
			return 0
		}
		if texts[i], err = file.Contents(); err != nil {
			return 0
		}
	}
	return linediff.Origin(linediff.Hunks(texts[0], texts[1]), line)
}
