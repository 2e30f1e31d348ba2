package pipeline

import (
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/server/releases"
)

// Sources is the state files that a release is compiled from, for finding what a diagnostic or a state names.
type Sources struct {
	// trees starts with the release's own saltenv. compiledAs is the name under which the compile knows that one.
	trees      []*Tree
	compiledAs string
}

// Sources opens them for one of a saltenv's releases, which may be a held head.
func (p *Pipeline) Sources(saltenv, releaseID string) (*Sources, error) {
	own, err := p.Browse(saltenv, releaseID)
	if err != nil {
		return nil, err
	}
	s := &Sources{compiledAs: own.Saltenv}
	// A branch without minions that does not read its own saltenv is compiled as the usual one.
	if e := p.saltenvs.Now().Envs[own.Saltenv]; e != nil && !p.inventory.Roll().IsActive(e.Name) && !slices.Contains(e.Reads, e.Name) {
		s.compiledAs = p.usual
	}
	s.trees, err = own.Family()
	return s, err
}

// Find returns the tree and the path of a place's file, or nil for pillar's. Where the place names no saltenv,
// the likely one goes first. s may be nil.
func (s *Sources) Find(at diag.Place, likely string) (*Tree, string) {
	if s == nil || at.Pillarenv != "" {
		return nil, ""
	}
	trees := s.trees
	if at.Saltenv != "" {
		trees = s.named(at.Saltenv)
	} else if likely != "" {
		trees = slices.Concat(s.named(likely), trees)
	}
	for _, t := range trees {
		if path := t.PathOf(at.File, at.Repository); path != "" {
			return t, path
		}
	}
	return nil, ""
}

// named returns the tree that the compile knows by a name, if there is one. An earlier release may read a saltenv that the head does not.
func (s *Sources) named(saltenv string) []*Tree {
	if saltenv == s.compiledAs {
		return s.trees[:1]
	}
	if t, err := s.trees[0].Beside(saltenv); err == nil {
		return []*Tree{t}
	}
	return nil
}

// Beside returns a saltenv's files as the tree's release has them.
func (t *Tree) Beside(saltenv string) (*Tree, error) {
	other := *t
	return &other, other.open(saltenv)
}

// Owner is the saltenv whose release the tree is of.
func (t *Tree) Owner() string { return t.release.Saltenv }

// PathOf turns the name and the repository that diagnostics show into a path, or gives "" if it is not a file of this tree.
func (t *Tree) PathOf(name, repository string) string {
	i := slices.IndexFunc(t.files.Files, func(e releases.Entry) bool { return e.Name == name && t.commitOf(e.Path).InDiagnostics() == repository })
	if i < 0 {
		return ""
	}
	return t.files.Files[i].Path
}

func (t *Tree) commitOf(path string) releases.Commit {
	c, _ := t.p.releases.CommitOf(t.release.States[t.Saltenv], path) // without it, the file counts as one of a folder
	return c
}

// RepositoryOf returns the URL of the repository that gives a file, or "" for a folder.
func (t *Tree) RepositoryOf(path string) string { return t.commitOf(path).Repository }
