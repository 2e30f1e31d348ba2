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
	"strings"
	"sync"

	"github.com/saltern/saltern/internal/config"
)

// folder is a part that lies on disk. It is walked once.
type folder struct {
	dir, shown string
	// resolved and pillarRoots have their symlinks resolved, and are written with slashes.
	resolved    string
	pillarRoots []string

	walking, describing sync.Once
	listing             Listing
	err                 error
}

const maxFiles = 1_000_000

func (s *State) folder(dir string, pillar []config.Roots) *folder {
	f := &folder{dir: dir, shown: dir, resolved: realPath(dir)}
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
	listing, err := f.list(true)
	hasher := sha256.New()
	for _, file := range listing.Files {
		_, _ = fmt.Fprintln(hasher, file.Name, file.Version, file.Executable, file.Link, file.Secret)
	}
	_, _ = fmt.Fprintln(hasher, listing.EmptyDirs)
	return fmt.Sprintf("%x", hasher.Sum(nil)), err
}

func (f *folder) list(described bool) (*Listing, error) {
	f.walking.Do(func() {
		// As in Salt, a root that does not exist is empty.
		if _, err := os.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
			f.err = f.walk("", []string{f.resolved})
		}
	})
	if described {
		f.describing.Do(f.describe)
	}
	return &f.listing, f.err
}

// describe costs a call for each file, which a compile of a few minions does without.
func (f *folder) describe() {
	for i := range f.listing.Files {
		file := &f.listing.Files[i]
		onDisk := filepath.Join(f.dir, file.Path)
		if info, err := os.Stat(onDisk); err == nil && file.Copy != nil {
			file.Version, file.Executable = fmt.Sprint(onDisk, " ", info.Size(), info.ModTime().UnixNano()), info.Mode()&0o100 != 0
		}
	}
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
		file := File{Path: strings.TrimPrefix(within+"/"+entry.Name(), "/")}
		onDisk, resolved, kind := f.dir+"/"+file.Path, ancestors[len(ancestors)-1]+"/"+entry.Name(), entry.Type()
		if kind&fs.ModeSymlink != 0 {
			resolved = realPath(onDisk)
			file.Link, _ = os.Readlink(onDisk)
			if info, err := os.Stat(onDisk); err == nil {
				kind = info.Mode().Type()
			}
		}
		switch {
		case entry.Name() == ".git" || (kind.IsDir() && slices.Contains(ancestors, resolved)):
			continue
		case kind.IsDir():
			if err := f.walk(file.Path, append(ancestors, resolved)); err != nil {
				return err
			}
			continue
		case kind.IsRegular():
			file.Size = func() (int64, error) { return sizeOf(onDisk) }
			file.Copy = func(to io.Writer) error { return copyFile(to, onDisk) }
		case kind != fs.ModeSymlink:
			continue
		}
		file.Name, file.Secret = path.Join(filepath.ToSlash(f.shown), file.Path), isSecret(resolved, f.resolved, f.pillarRoots)
		file.OnDisk = resolved
		file.inLinkedFolder = strings.TrimPrefix(ancestors[len(ancestors)-1], f.resolved) != strings.TrimSuffix("/"+within, "/")
		f.listing.Files = append(f.listing.Files, file)
	}
	return nil
}

func sizeOf(name string) (int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

var copyBuffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

func copyFile(to io.Writer, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	buffer := copyBuffers.Get().(*[32 << 10]byte)
	defer copyBuffers.Put(buffer)
	// Hiding WriteTo keeps io from making a buffer for each file.
	_, err = io.CopyBuffer(to, struct{ io.Reader }{file}, buffer[:])
	return err
}
