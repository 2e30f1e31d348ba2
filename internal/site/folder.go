package site

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/saltern/saltern/internal/config"
)

// folder is a part that lies on disk. It is walked once.
type folder struct {
	dir, shown string
	// real and pillarRoots have their symlinks resolved, and are written with slashes.
	real        string
	pillarRoots []string

	once    sync.Once
	listing Listing
	err     error
}

const maxFiles = 1_000_000

func (s *State) folder(dir string, pillar []config.Roots) *folder {
	f := &folder{dir: dir, shown: dir, real: realPath(dir)}
	if relative, err := filepath.Rel(s.config.Dir, dir); err == nil {
		f.shown = relative
	}
	for _, roots := range pillar {
		// The pattern covers every folder that __env__ can stand for.
		for _, root := range dirsOf([]config.Roots{{Env: "*", Dirs: roots.Dirs}}, "*") {
			f.pillarRoots = append(f.pillarRoots, realPath(root))
		}
	}
	known, _ := s.folders.LoadOrStore([2]any{dir, pillar == nil}, f)
	return known.(*folder)
}

func realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return filepath.ToSlash(name)
}

func (f *folder) key() (string, error) {
	listing, err := f.list()
	hasher := sha256.New()
	for _, file := range listing.Files {
		_, _ = fmt.Fprintln(hasher, file.Name, file.Version, file.Executable, file.Link, file.Secret)
	}
	_, _ = fmt.Fprintln(hasher, listing.EmptyDirs)
	return fmt.Sprintf("%x", hasher.Sum(nil)), err
}

func (f *folder) list() (*Listing, error) {
	f.once.Do(func() {
		// As in Salt, a root that does not exist is empty.
		if _, err := os.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
			f.err = f.walk("", []string{f.real})
		}
	})
	return &f.listing, f.err
}

// walk follows symlinks as Salt does. ancestors holds the real paths of the folders above, to stop at a loop.
func (f *folder) walk(within string, ancestors []string) error {
	entries, err := os.ReadDir(filepath.Join(f.dir, within))
	if err != nil {
		return err
	}
	if len(f.listing.Files)+len(f.listing.EmptyDirs) > maxFiles {
		return fmt.Errorf("%s holds more than the limit of %d files", f.dir, maxFiles)
	}
	if len(entries) == 0 && within != "" {
		f.listing.EmptyDirs = append(f.listing.EmptyDirs, within)
	}
	for _, entry := range entries {
		file := File{Path: path.Join(within, entry.Name())}
		onDisk, real := filepath.Join(f.dir, file.Path), ancestors[len(ancestors)-1]+"/"+entry.Name()
		if entry.Type()&fs.ModeSymlink != 0 {
			real = realPath(onDisk)
			file.Link, _ = os.Readlink(onDisk)
		}
		info, err := os.Stat(onDisk)
		switch {
		case entry.Name() == ".git" || (err != nil && file.Link == ""):
			continue
		case err != nil:
		case info.IsDir():
			if !slices.Contains(ancestors, real) {
				if err := f.walk(file.Path, append(ancestors, real)); err != nil {
					return err
				}
			}
			continue
		case !info.Mode().IsRegular():
			continue
		default:
			size := info.Size()
			file.Version = onDisk + " " + strconv.FormatInt(size, 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10)
			file.Executable = info.Mode()&0o100 != 0
			file.Size = func() (int64, error) { return size, nil }
			file.Copy = func(to io.Writer) error { return copyFile(to, onDisk) }
		}
		file.Name, file.Secret = path.Join(filepath.ToSlash(f.shown), file.Path), isSecret(real, f.real, f.pillarRoots)
		f.listing.Files = append(f.listing.Files, file)
	}
	return nil
}

func copyFile(to io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(to, struct{ io.Reader }{file}) // hides WriteTo, whose buffer outweighs most files
	return err
}
