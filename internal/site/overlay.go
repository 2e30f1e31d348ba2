package site

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/config"
)

// Overlay is the sources with some texts in place of files on disk.
type Overlay struct {
	*State
	// Texts holds them by their paths, as RealPath gives them. A file need not exist.
	Texts map[string]string
	// Kept is shared by overlays, which then read a file only once for as long as it is not changed.
	Kept *Kept
}

// Kept holds the files that have been given to the compiler. The zero Kept is ready.
type Kept struct{ files sync.Map }

type keptFile struct {
	version string
	file    *compiler.File
	// vanished says that the file was not there when it was read.
	vanished atomic.Bool
}

// RealPath resolves the symlinks of a path, of which the end need not exist, and writes it with slashes.
func RealPath(name string) string {
	if _, err := os.Stat(name); err != nil && filepath.Dir(name) != name {
		return path.Join(RealPath(filepath.Dir(name)), filepath.Base(name))
	}
	return realPath(name)
}

// Again returns the sources with the folders as they are now, and the remotes as they were fetched.
func (s *State) Again() *State {
	return &State{Saltenvs: s.Saltenvs, config: s.config, views: s.views}
}

// Fetched lists the remotes that a configuration cannot do without fetching.
func Fetched(c *config.Config) (names []string) {
	for name := range New(c, "").mirrors {
		names = append(names, name)
	}
	slices.Sort(names)
	return names
}

// Release is State's, with the pillar of the minions that set their own saltenv or pillarenv.
func (o *Overlay) Release(saltenv string, minions []compiler.Minion) (*compiler.Release, error) {
	release, err := o.release(saltenv, o.snapshot)
	if err == nil {
		o.addOwnPillar(release, minions, o.snapshot)
	}
	return release, err
}

// Root is the tree of one saltenv or pillarenv.
type Root struct {
	Env
	IsPillar bool
}

// Roots lists the trees of a release, but of the remotes' saltenvs only the usual one and the one that is named.
func (s *State) Roots(saltenv string, minions []compiler.Minion) (all []Root, err error) {
	var next Root
	note := func(t *Tree, _ bool) (*compiler.Snapshot, error) {
		next.Tree = t
		all = append(all, next)
		return nil, nil
	}
	release, err := s.release(saltenv, note)
	if err != nil {
		return nil, err
	}
	s.addOwnPillar(release, minions, note)
	layers := append([]compiler.Roots{release.States, release.Pillar}, release.GitPillar...)
	for _, other := range release.OtherPillar {
		layers = append(append(layers, other.Pillar), other.GitPillar...)
	}
	for i, layer := range layers {
		for _, name := range layer.Names {
			isLocal := slices.ContainsFunc(s.config.FileRoots, func(r config.Roots) bool { return r.Env == name })
			if next = (Root{Env{Name: name}, i > 0}); next.IsPillar || isLocal || name == saltenv || name == s.config.UsualSaltenv() {
				_, _ = layer.Open(name) // it only notes the tree
			}
		}
	}
	return all, nil
}

// List returns a tree's files, with those that only the texts have. A text's Version is "".
func (o *Overlay) List(t *Tree) (*Listing, error) {
	laid := &Tree{}
	for _, p := range t.parts {
		laid.parts = append(laid.parts, overlaid{p, o.Texts})
	}
	return laid.list(true)
}

func (o *Overlay) snapshot(t *Tree, withSecrets bool) (*compiler.Snapshot, error) {
	listing, err := o.List(t)
	if err != nil {
		return nil, err
	}
	return listing.snapshot(withSecrets, o.Kept.file), nil
}

func (k *Kept) file(f *File) *compiler.File {
	if f.Version == "" {
		return compiler.NewFile(f.info())
	}
	key := [3]string{f.Path, f.Name, f.Origin.repository()}
	if known, ok := k.files.Load(key); ok && known.(*keptFile).version == f.Version && !known.(*keptFile).vanished.Load() {
		return known.(*keptFile).file
	}
	// A file is read when it is first needed, which may be to compare it with its own deletion.
	kept, info, size, copyTo := &keptFile{version: f.Version}, f.info(), f.Size, f.Copy
	unlessGone := func(err error) error {
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		kept.vanished.Store(true)
		return nil
	}
	info.Size = func() (int64, error) { n, err := size(); return n, unlessGone(err) }
	info.Copy = func(to io.Writer) error { return unlessGone(copyTo(to)) }
	kept.file = compiler.NewFile(info)
	k.files.Store(key, kept)
	return kept.file
}

// overlaid is a part with texts laid over it.
type overlaid struct {
	part
	texts map[string]string
}

func (o overlaid) list(described bool) (*Listing, error) {
	own, err := o.part.list(described)
	f, _ := o.part.(*folder)
	m, isMounted := o.part.(mounted)
	if isMounted {
		f = m.folder
	}
	if err != nil || f == nil || len(o.texts) == 0 {
		return own, err
	}
	laid := &Listing{Files: slices.Clone(own.Files), EmptyDirs: own.EmptyDirs}
	for name, text := range o.texts {
		within, isWithin := strings.CutPrefix(name, f.resolved+"/")
		if isWithin && !slices.Contains(strings.Split(within, "/"), ".git") && !slices.ContainsFunc(own.Files, func(file File) bool { return file.OnDisk == name }) {
			laid.Files = append(laid.Files, File{
				Path: path.Join(m.at, within), Name: path.Join(filepath.ToSlash(f.shown), within), OnDisk: name, Secret: isSecret(name, f.resolved, f.pillarRoots),
			})
		}
		for i := range laid.Files {
			if file := &laid.Files[i]; file.OnDisk == name {
				file.Version = ""
				file.Size = func() (int64, error) { return int64(len(text)), nil }
				file.Copy = func(to io.Writer) error { _, err := io.WriteString(to, text); return err }
			}
		}
	}
	return laid, nil
}
