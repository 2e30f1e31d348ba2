package tree

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/spell"
)

// Names looks up a tree's names for hints. A moved folder can make every source miss, so no look-up passes over all the files.
type Names struct {
	// Paths holds the files and the folders.
	Paths, SLS *spell.Index

	tree *Tree
	// byEnd leads from each end of a path to the first file that has it.
	byEnd map[string]string
	// byTopAndBase does the same for a top-level folder and a file's name.
	byTopAndBase map[[2]string]string
}

// Names indexes the tree when it is first asked.
func (t *Tree) Names() *Names {
	t.indexed.Do(func() {
		t.names = &Names{
			Paths: spell.NewIndex(slices.Concat(t.Paths(""), t.Dirs)), SLS: spell.NewIndex(t.SLSNames),
			tree: t, byEnd: map[string]string{}, byTopAndBase: map[[2]string]string{},
		}
		for _, f := range slices.Backward(t.Files) {
			top, end, ok := strings.Cut(f.Path, "/")
			if ok {
				t.names.byTopAndBase[[2]string{top, path.Base(f.Path)}] = f.Path
			}
			for ; ok; _, end, ok = strings.Cut(end, "/") {
				t.names.byEnd[end] = f.Path
			}
		}
	})
	return t.names
}

// Meant returns the path that a missing one most likely meant, or "": a near miss, the
// same with another extension, the same within a folder, or its name elsewhere in its top-level folder.
func (n *Names) Meant(missing string) string {
	if meant := n.Paths.Within(missing, 2); meant != "" {
		return meant
	}
	stem, files := strings.TrimSuffix(missing, path.Ext(missing)), n.tree.Files
	if n.tree.File(stem) != nil {
		return stem
	}
	if i := n.tree.search(stem + "."); i < len(files) && strings.HasPrefix(files[i].Path, stem+".") {
		return files[i].Path
	}
	if meant := n.byEnd[missing]; meant != "" {
		return meant
	}
	top, _, _ := strings.Cut(missing, "/")
	return n.byTopAndBase[[2]string{top, path.Base(missing)}]
}
