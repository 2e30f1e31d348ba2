// Package compiler turns Salt trees and minions into plans and diagnostics.
// It knows nothing of git, Badger or HTTP, and reads files only through a Release.
//
// A mistake in a tree is a diagnostic. A Go error means that a file could not be
// read, that an input is malformed, or that the context ended.
package compiler

import (
	"crypto/sha256"
	"io"

	"github.com/saltern/saltern/compiler/internal/tree"
)

// FileInfo describes a file whose contents never change.
type FileInfo struct {
	// Path is relative to the root of the saltenv, and Name is what diagnostics show.
	Path, Name string
	// Size and Copy are called only if the file is needed.
	Size func() (int64, error)
	Copy func(to io.Writer) error
	// Hash returns the SHA-256 of the contents. If it is nil, they are read.
	Hash func() ([sha256.Size]byte, error)
	// Repository, if set, is named in the file's diagnostics.
	Repository string
	// MayBeLink says that the path may lead through a symlink, so that other files with its contents may be needed for it.
	MayBeLink bool
}

// File is a file of a Snapshot. Snapshots that share a File read it once.
type File struct{ file tree.File }

// NewFile makes a file.
func NewFile(info FileInfo) *File {
	return &File{tree.File{Path: info.Path, Name: info.Name, Measure: info.Size, Copy: info.Copy, Hash: info.Hash, Repository: info.Repository, MayBeLink: info.MayBeLink}}
}

// Snapshot is the files of one saltenv or pillarenv.
type Snapshot struct{ tree *tree.Tree }

// NewSnapshot makes a snapshot. Of two files with one path, the first counts.
func NewSnapshot(files []*File, emptyDirs []string) *Snapshot {
	inner := make([]*tree.File, len(files))
	for i, f := range files {
		inner[i] = &f.file
	}
	return &Snapshot{tree.New(inner, emptyDirs)}
}

// Roots is a set of environments. Open is called at most once for each in a build, and only if it is needed.
type Roots struct {
	Names []string
	Open  func(name string) (*Snapshot, error)
}

// Release is all that a highstate is compiled from.
type Release struct {
	// Settings is Salt's configuration, as YAML. Templates can read all of it.
	Settings string
	// Saltenv, if set, pins the highstate as Salt's saltenv option does.
	Saltenv string
	// Pillar stands for pillar_roots, and each of GitPillar for one git entry of ext_pillar.
	States, Pillar Roots
	GitPillar      []Roots
	OtherPillar    []OtherPillar
}

func (r Roots) open() *tree.Roots {
	return tree.NewRoots(r.Names, func(name string) (*tree.Tree, error) {
		snapshot, err := r.Open(name)
		if err != nil {
			return nil, err
		}
		return snapshot.tree, nil
	})
}

// Minion is what is known of one minion. The texts are JSON, or "" for nothing.
type Minion struct {
	ID string
	// Grains is an object, and so is Pillar, which is supplied from outside the tree.
	Grains, Pillar string
	// Facts is a list of plan.Call, each with its value.
	Facts string
	// PillarFills is set by SiftPillar, which also takes the tree's own values out of Pillar. It is an object of the
	// values that the tree asks its master for, each of which counts only while the tree still asks.
	PillarFills string
	// Saltenv and Pillarenv are the minion's own options of those names, if it sets them. A Release's Saltenv wins.
	Saltenv, Pillarenv string
}
