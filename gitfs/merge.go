package gitfs

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// Merge returns a view in which a branch has a commit's changed files laid over its tip. Nothing is written.
// Where both sides changed a file, the branch is that commit instead, and conflicts names the files.
func (v *View) Merge(branch, commit string) (merged *View, conflicts []string, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	own := *v
	own.Branches, own.merged = maps.Clone(v.Branches), map[plumbing.Hash]*object.Tree{}
	m := merger{View: &own}
	id, err := m.commits(plumbing.NewHash(v.Branches[branch]), plumbing.NewHash(commit))
	if err != nil {
		return nil, nil, fmt.Errorf("laying %.12s over %s: %w", commit, branch, err)
	}
	if own.Branches[branch] = id.String(); m.conflicts != nil {
		own.Branches[branch] = commit
	}
	return &own, m.conflicts, nil
}

type merger struct {
	*View
	conflicts []string
	entries   int
}

func (m *merger) commits(tipID, headID plumbing.Hash) (id plumbing.Hash, err error) {
	tip, err := object.GetCommit(m.storage, tipID)
	if err != nil {
		return id, err
	}
	head, err := object.GetCommit(m.storage, headID)
	if err != nil {
		return id, err
	}
	bases, err := tip.MergeBase(head)
	if err != nil {
		return id, err
	}
	var base object.TreeEntry
	if len(bases) > 0 {
		base = folder(bases[0].TreeHash)
	}
	top, err := m.entry("", 0, base, folder(tip.TreeHash), folder(head.TreeHash))
	if err == nil {
		id = plumbing.ComputeHash(plumbing.CommitObject, top.Hash[:])
		m.merged[id], err = m.tree(top.Hash)
	}
	return id, err
}

func folder(id plumbing.Hash) object.TreeEntry { return object.TreeEntry{Mode: filemode.Dir, Hash: id} }

// entry merges one path. The zero entry is an absent one.
func (m *merger) entry(at string, depth int, base, tip, head object.TreeEntry) (object.TreeEntry, error) {
	isFolder := func(e object.TreeEntry) bool { return e.Mode == filemode.Dir || e.Mode == filemode.Empty }
	switch {
	case head == base || head == tip:
		return tip, nil
	case tip == base:
		return head, nil
	case !isFolder(tip) || !isFolder(head):
		m.conflicts = append(m.conflicts, at)
		return head, nil
	}
	sides := map[string]*[3]object.TreeEntry{}
	for i, side := range []object.TreeEntry{base, tip, head} {
		if side.Mode != filemode.Dir {
			continue
		}
		tree, err := m.tree(side.Hash)
		if err != nil {
			return head, err
		}
		for _, e := range tree.Entries {
			if sides[e.Name] == nil {
				sides[e.Name] = new([3]object.TreeEntry)
			}
			sides[e.Name][i] = object.TreeEntry{Mode: e.Mode, Hash: e.Hash}
		}
	}
	if m.entries += len(sides); m.entries > maxEntries || depth > maxDepth {
		return head, fmt.Errorf("the trees pass the limit of %d entries or %d levels", maxEntries, maxDepth)
	}
	made := &object.Tree{}
	var identity strings.Builder
	for _, name := range slices.Sorted(maps.Keys(sides)) {
		e, err := m.entry(path.Join(at, name), depth+1, sides[name][0], sides[name][1], sides[name][2])
		if err != nil {
			return head, err
		}
		if e.Name = name; e.Mode != filemode.Empty {
			made.Entries = append(made.Entries, e)
			fmt.Fprintf(&identity, "%q %s %s\n", e.Name, e.Mode, e.Hash)
		}
	}
	made.Hash = plumbing.ComputeHash(plumbing.TreeObject, []byte(identity.String()))
	m.merged[made.Hash] = made
	return folder(made.Hash), nil
}
