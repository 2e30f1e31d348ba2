package site

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
)

// Tree is an environment's files: several folders and commits, of which the first to hold a path counts.
type Tree struct {
	// Commit is that of the first remote that has the environment, or "".
	Commit string
	parts  []part
}

type part interface {
	// key changes whenever the files may have.
	key() (string, error)
	// list may leave out Version and Executable, unless described is set.
	list(described bool) (*Listing, error)
}

// Listing is what a tree holds.
type Listing struct {
	Files     []File
	EmptyDirs []string
}

// File is a file of a tree.
type File struct {
	// Path is within the environment, and Name is what diagnostics show.
	Path, Name string
	// OnDisk is the path of a folder's file, with its symlinks resolved and with slashes.
	OnDisk string
	// Version is the same only for the same contents, and "" where there are none.
	Version    string
	Executable bool
	Link       string
	// Origin is nil for a file of a folder.
	Origin *Origin
	// Secret says that the contents lie under a pillar root.
	Secret bool
	Size   func() (int64, error)
	// Copy is nil for a symlink that leads to no file.
	Copy func(to io.Writer) error

	inLinkedFolder bool
}

// Key identifies the tree without reading any file.
func (t *Tree) Key() (string, error) {
	var keys []string
	for _, p := range t.parts {
		key, err := p.key()
		if err != nil {
			return "", err
		}
		keys = append(keys, key)
	}
	return strings.Join(keys, "\n"), nil
}

// List returns the tree's files, each path once.
func (t *Tree) List() (*Listing, error) { return t.list(true) }

func (t *Tree) list(described bool) (*Listing, error) {
	if len(t.parts) == 1 {
		return t.parts[0].list(described)
	}
	all, seen := &Listing{}, map[string]bool{}
	for _, p := range t.parts {
		listing, err := p.list(described)
		if err != nil {
			return nil, err
		}
		for _, f := range listing.Files {
			if !seen[f.Path] {
				seen[f.Path], all.Files = true, append(all.Files, f)
			}
		}
		all.EmptyDirs = append(all.EmptyDirs, listing.EmptyDirs...)
	}
	return all, nil
}

// opener makes a tree's snapshot.
type opener func(t *Tree, withSecrets bool) (*compiler.Snapshot, error)

func (t *Tree) snapshot(withSecrets bool) (*compiler.Snapshot, error) {
	listing, err := t.list(false)
	if err != nil {
		return nil, err
	}
	return listing.snapshot(withSecrets, func(f *File) *compiler.File { return compiler.NewFile(f.info()) }), nil
}

func (l *Listing) snapshot(withSecrets bool, convert func(*File) *compiler.File) *compiler.Snapshot {
	files := make([]*compiler.File, 0, len(l.Files))
	for i := range l.Files {
		if f := &l.Files[i]; f.Copy != nil && (!f.Secret || withSecrets) {
			files = append(files, convert(f))
		}
	}
	return compiler.NewSnapshot(files, l.EmptyDirs)
}

func (f *File) info() compiler.FileInfo {
	return compiler.FileInfo{Path: f.Path, Name: f.Name, Size: f.Size, Copy: f.Copy, Repository: f.Origin.repository(), MayBeLink: f.Link != "" || f.inLinkedFolder}
}

// Release reads straight from the sources. saltenv, if set, pins the highstate.
func (s *State) Release(saltenv string) (*compiler.Release, error) {
	return s.release(saltenv, (*Tree).snapshot)
}

func (s *State) release(saltenv string, open opener) (*compiler.Release, error) {
	names := s.Saltenvs
	if saltenv != "" && !slices.Contains(names, saltenv) {
		if s.States(saltenv) == nil {
			return nil, fmt.Errorf("there is no saltenv %q; there are: %.300s", saltenv, strings.Join(names, ", "))
		}
		names = append(slices.Clip(names), saltenv)
	}
	// Salt itself would serve pillar from within file_roots, but a discovered tree only happens to hold it.
	withSecrets := s.config.Path != "" && len(s.config.Remotes) == 0
	release := &compiler.Release{Settings: s.config.Salt, Saltenv: saltenv, States: compiler.Roots{
		Names: names, Open: func(name string) (*compiler.Snapshot, error) { return open(s.States(name), withSecrets) },
	}}
	release.Pillar, release.GitPillar = pillarRoots(s.Pillar(saltenv), open)
	return release, nil
}

// FileOfVersion finds contents by their Version: anywhere in a mirror's history, or in a saltenv's folders as they are now.
func (s *State) FileOfVersion(version string) (File, bool) {
	for _, view := range s.views {
		// A remote that is read from a working copy has an empty view.
		if len(view.Branches) == 0 {
			continue
		}
		if _, err := view.Size(version); err == nil {
			return File{
				Version: version,
				Size:    func() (int64, error) { return view.Size(version) },
				Copy:    func(to io.Writer) error { return view.Copy(to, version) },
			}, true
		}
	}
	for _, roots := range s.config.FileRoots {
		for _, saltenv := range s.Saltenvs {
			for _, dir := range dirsOf([]config.Roots{roots}, saltenv) {
				listing, err := s.folder(dir, s.config.PillarRoots).list(true)
				if err != nil {
					continue
				}
				if i := slices.IndexFunc(listing.Files, func(f File) bool { return f.Version == version }); i >= 0 {
					return listing.Files[i], true
				}
			}
		}
	}
	return File{}, false
}

// SkippedRefs says which refs of the remotes cannot be used and why, in sorted lines.
func (s *State) SkippedRefs() (lines []string) {
	for name, view := range s.views {
		for _, ref := range view.Skipped {
			lines = append(lines, fmt.Sprintf("%s of %s is skipped: %s", ref.Name, name, ref.Reason))
		}
	}
	slices.Sort(lines)
	return lines
}

// GuardDisk has downloads stop once checkRoom fails. See gitfs.Mirror.CheckRoom.
func (s *Site) GuardDisk(checkRoom func() error) {
	for _, m := range s.mirrors {
		m.CheckRoom = checkRoom
	}
}

// Shrink has the next fetch free what the mirrors no longer need, and reports whether there may be any. See gitfs.Mirror.Shrink.
func (s *Site) Shrink() (mayHelp bool) {
	for _, m := range s.mirrors {
		mayHelp = m.Shrink() || mayHelp
	}
	return mayHelp
}

// commit is a part that lies in a mirror.
type commit struct {
	view        *gitfs.View
	at          gitfs.Location
	pillarRoots []string
	origin      *Origin
}

func (c *commit) key() (string, error) {
	return fmt.Sprintf("%s %q %q %q", c.at.Commit, c.at.Root, c.at.Mountpoint, c.pillarRoots), nil
}

func (c *commit) list(bool) (*Listing, error) {
	files, err := c.view.Files(c.at)
	listing := &Listing{Files: make([]File, len(files))}
	for i, f := range files {
		blob := f.Blob
		listing.Files[i] = File{
			Path: f.Path, Name: f.Origin, Version: blob, Executable: f.Executable, Link: f.Link, Origin: c.origin,
			Secret: isSecret(f.Origin, c.at.Root, c.pillarRoots) || (blob != "" && isSecret(f.Target, c.at.Root, c.pillarRoots)),
			Size:   func() (int64, error) { return c.view.Size(blob) },
			Copy:   func(to io.Writer) error { return c.view.Copy(to, blob) },
		}
		if blob == "" {
			listing.Files[i].Copy = nil
		}
	}
	return listing, err
}
