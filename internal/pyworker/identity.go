package pyworker

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Identity changes with the Python, with its isolation, and with the size or time of any file that it can import.
func (p *Pool) Identity() string {
	hasher := sha256.New()
	_, _ = fmt.Fprintf(hasher, "%q %q", p.python, p.Isolation) // a hash cannot fail
	seen := map[string]bool{}
	for _, path := range slices.Concat(p.python.Path, []string{p.python.Executable}) {
		describe(hasher, path, seen)
	}
	return string(hasher.Sum(nil))
}

// describe lists the files below a path, through symlinks. seen holds the folders that have been listed.
func describe(to io.Writer, root string, seen map[string]bool) {
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (seen[path] || entry.Name() == "__pycache__"):
			return fs.SkipDir
		case entry.IsDir():
			seen[path] = true
		case entry.Type()&fs.ModeSymlink != 0:
			describe(to, path, seen)
		default:
			if info, err := os.Lstat(path); err == nil {
				_, _ = fmt.Fprintln(to, path, info.Size(), info.ModTime().UnixNano())
			}
		}
		return nil
	})
}

// HasStoppedAJob reports whether some job has run out of time, or ended its worker.
// Another run may give another result, so nothing that may rest on this one can be stored.
func (p *Pool) HasStoppedAJob() bool { return p.stopped.Load() }

// ranTooLong is part of the reply of a job that has stopped itself.
const ranTooLong = "runs for longer than"
