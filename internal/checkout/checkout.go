// Package checkout gives a configuration's trees as they are at a commit of the git checkout that holds them.
package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/site"
)

// Checkout is a working tree with its repository.
type Checkout struct {
	// Top is the folder of the working tree.
	Top  string
	repo repository
}

// repository is a way to read one. folders are those that the configuration reads, from the top.
type repository interface {
	remoteURLs() []string
	// isSparse reports whether git has left some of the folders' files out of the working tree.
	isSparse(folders []string) bool
	// write copies a revision's files, or for "" the working tree's with those that were left out.
	write(revision string, folders []string, into *os.Root) error
}

var errNoRevision = errors.New("there is no such revision")

// Open finds the checkout that holds a folder. It is read with git, unless that is not installed or will not open it.
func Open(ctx context.Context, dir string) (*Checkout, error) {
	withGit, err := openWithGit(ctx, dir)
	if err == nil {
		return &Checkout{withGit.top, withGit}, nil
	}
	own, ownErr := openBuiltIn(dir)
	switch {
	case ownErr == nil:
		return &Checkout{own.top, own}, nil
	case errors.Is(err, exec.ErrNotFound):
		err = fmt.Errorf("%w; git is not installed, and saltern reads only plain clones without it", ownErr)
	}
	return nil, fmt.Errorf("cannot read %s as a git checkout: %w", dir, err)
}

// Local returns a server's configuration with the checkout in place of the remote that it is a clone of.
// With orFirst, a checkout that is a clone of none stands for the first.
func (c *Checkout) Local(server *config.Config, orFirst bool) *config.Config {
	of, found := site.CloneOf(server, c.repo.remoteURLs())
	if !found && (!orFirst || len(server.Remotes) == 0) {
		return server
	} else if !found {
		of = server.Remotes[0].Remote
	}
	own := *server
	own.Dir, own.WorkingCopy = c.Top, config.WorkingCopy{Dir: c.Top, Of: of}
	return &own
}

// At writes a revision's files into an empty folder, and returns the configuration with its folders moved there.
// Folders outside the checkout stay as they are. The revision "" is the working tree, which is copied only if it is sparse.
func (c *Checkout) At(revision string, current *config.Config, dir string) (*config.Config, error) {
	folders := c.foldersOf(current)
	if revision == "" && !c.repo.isSparse(folders) {
		return current, nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	switch err := c.repo.write(revision, folders, root); {
	case errors.Is(err, errNoRevision):
		return nil, fmt.Errorf("the checkout has no revision %q; a shallow clone may need to fetch it", revision)
	case err != nil:
		return nil, fmt.Errorf("reading %s: %w", cmp.Or(revision, "the working tree"), err)
	}
	return c.moved(current, dir), nil
}

func (c *Checkout) relative(name string) (_ string, isInside bool) {
	relative, err := filepath.Rel(c.Top, name)
	return relative, err == nil && filepath.IsLocal(relative)
}

// foldersOf lists the folders of the checkout that a configuration may read. A name with a pattern gives the folder above that.
func (c *Checkout) foldersOf(current *config.Config) (folders []string) {
	var names []string
	for _, roots := range slices.Concat(current.FileRoots, current.PillarRoots) {
		names = append(names, roots.Dirs...)
	}
	if current.WorkingCopy.Dir != "" {
		for _, root := range site.CopiedRoots(current) {
			names = append(names, filepath.Join(c.Top, root))
		}
	}
	for _, name := range names {
		relative, isInside := c.relative(name)
		for strings.ContainsAny(relative, "*?[") || strings.Contains(relative, config.FromSaltenv) {
			relative = filepath.Dir(relative)
		}
		if isInside {
			folders = append(folders, filepath.ToSlash(relative))
		}
	}
	return folders
}

func (c *Checkout) moved(current *config.Config, dir string) *config.Config {
	move := func(name string) string {
		if relative, isInside := c.relative(name); isInside {
			return filepath.Join(dir, relative)
		}
		return name
	}
	moved := *current
	if moved.Dir = move(current.Dir); current.WorkingCopy.Dir != "" {
		moved.WorkingCopy.Dir = dir
	}
	for _, roots := range []*[]config.Roots{&moved.FileRoots, &moved.PillarRoots} {
		*roots = slices.Clone(*roots)
		for i, r := range *roots {
			(*roots)[i].Dirs = nil
			for _, name := range r.Dirs {
				(*roots)[i].Dirs = append((*roots)[i].Dirs, move(name))
			}
		}
	}
	return &moved
}

// linkSubmodule gives every revision the submodule that is checked out. Formulas often come as submodules.
func linkSubmodule(root *os.Root, top, name string) error {
	return root.Symlink(filepath.Join(top, name), name)
}

// writeLink leaves out a link that leaves the checkout, which could bring any file of this machine into a diff.
func writeLink(root *os.Root, name, target string) error {
	if path.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(name), target)) {
		return nil
	}
	return root.Symlink(target, name)
}

func writeFile(root *os.Root, name string, contents io.Reader) error {
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return errors.Join(err, file.Close())
}
