package releases

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler"
)

// Snapshot is the files of one saltenv or pillarenv, sorted by path. It is never changed.
type Snapshot struct {
	Files     []Entry  `json:"files"`
	EmptyDirs []string `json:"empty_dirs,omitempty"`

	compiling, indexing sync.Once
	compiled            *compiler.Snapshot
	bySum               map[string]*Entry
}

// Entry is one file of a snapshot.
type Entry struct {
	Path string `json:"path"`
	Name string `json:"name"`
	// Version is the source's own name for the contents, which saves reading them again.
	Version string `json:"version,omitempty"`
	// SHA256 is "" for a symlink that leads to no file.
	SHA256     string `json:"sha256,omitempty"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable,omitempty"`
	Link       string `json:"link,omitempty"`
}

// File returns the one at a path, or nil.
func (s *Snapshot) File(path string) *Entry {
	i, found := slices.BinarySearchFunc(s.Files, path, func(e Entry, path string) int { return strings.Compare(e.Path, path) })
	if !found || s.Files[i].SHA256 == "" {
		return nil
	}
	return &s.Files[i]
}

// WithSum returns a file with a hash, or nil.
func (s *Snapshot) WithSum(sum string) *Entry {
	s.indexing.Do(func() {
		s.bySum = make(map[string]*Entry, len(s.Files))
		for i := range s.Files {
			s.bySum[s.Files[i].SHA256] = &s.Files[i]
		}
		delete(s.bySum, "")
	})
	return s.bySum[sum]
}
