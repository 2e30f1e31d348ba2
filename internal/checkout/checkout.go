// Package checkout gives a configuration's trees as they are at a commit of the git checkout that holds them.
package checkout

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/saltern/saltern/internal/config"
)

// Checkout is a working tree with its repository.
type Checkout struct {
	repo *git.Repository
	top  string
}

// Open finds the checkout that holds a folder.
func Open(dir string) (*Checkout, error) {
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	var work *git.Worktree
	if err == nil {
		work, err = repo.Worktree()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not in a git checkout: %w", dir, err)
	}
	return &Checkout{repo, work.Filesystem.Root()}, nil
}

// Local lets the checkout stand for a server configuration's first remote, and for git pillar in the same repository.
func (c *Checkout) Local(server *config.Config) (*config.Config, error) {
	if len(server.Remotes) == 0 {
		return server, nil
	}
	own, first := *server, server.Remotes[0]
	if first.Mountpoint != "" {
		return nil, errors.New("a checkout cannot stand for a remote with a mountpoint; use a configuration with file_roots")
	}
	own.Dir, own.Remotes, own.GitFirst, own.GitPillar = c.top, server.Remotes[1:], false, nil
	own.FileRoots = withBase(server.FileRoots, filepath.Join(c.top, first.Root))
	for _, entry := range server.GitPillar {
		entry = slices.DeleteFunc(slices.Clone(entry), func(r config.PillarRemote) bool {
			isHere := r.String() == first.Remote.String() && (r.Branch == config.FromSaltenv || r.Root != "") && r.Mountpoint == ""
			if isHere {
				own.PillarRoots = withBase(own.PillarRoots, filepath.Join(c.top, r.Root))
			}
			return isHere
		})
		if len(entry) > 0 {
			own.GitPillar = append(own.GitPillar, entry)
		}
	}
	return &own, nil
}

func withBase(roots []config.Roots, dir string) []config.Roots {
	roots = slices.Clone(roots)
	i := slices.IndexFunc(roots, func(r config.Roots) bool { return r.Env == "base" })
	if i < 0 {
		return slices.Insert(roots, 0, config.Roots{Env: "base", Dirs: []string{dir}})
	}
	roots[i].Dirs = append(slices.Clip(roots[i].Dirs), dir)
	return roots
}

// At writes a revision's files into an empty folder, and returns the configuration with its folders moved there.
// Folders outside the checkout stay as they are.
func (c *Checkout) At(revision string, current *config.Config, dir string) (*config.Config, error) {
	id, err := c.repo.ResolveRevision(plumbing.Revision(revision))
	if err != nil {
		return nil, fmt.Errorf("the checkout has no revision %q; a shallow clone may need to fetch it", revision)
	}
	commit, err := c.repo.CommitObject(*id)
	if err != nil {
		return nil, err
	}
	move := func(name string) string {
		if relative, err := filepath.Rel(c.top, name); err == nil && filepath.IsLocal(relative) {
			return filepath.Join(dir, relative)
		}
		return name
	}
	moved := *current
	moved.Dir = move(current.Dir)
	for _, roots := range []*[]config.Roots{&moved.FileRoots, &moved.PillarRoots} {
		*roots = slices.Clone(*roots)
		for i, r := range *roots {
			(*roots)[i].Dirs = nil
			for _, name := range r.Dirs {
				(*roots)[i].Dirs = append((*roots)[i].Dirs, move(name))
			}
		}
	}
	if err := c.write(commit, dir); err != nil {
		return nil, fmt.Errorf("reading %s: %w", revision, err)
	}
	return &moved, nil
}

func (c *Checkout) write(commit *object.Commit, dir string) error {
	tree, err := commit.Tree()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	walker := object.NewTreeWalker(tree, true, nil)
	defer walker.Close()
	for {
		name, entry, err := walker.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case entry.Mode == filemode.Dir:
			err = root.Mkdir(name, 0o700)
		case entry.Mode == filemode.Submodule:
			// Formulas often come as submodules. Both sides get the one that is checked out.
			err = root.Symlink(filepath.Join(c.top, name), name)
		default:
			err = c.writeFile(root, name, entry)
		}
		if err != nil {
			return err
		}
	}
}

func (c *Checkout) writeFile(root *os.Root, name string, entry object.TreeEntry) error {
	blob, err := c.repo.BlobObject(entry.Hash)
	if err != nil {
		return err
	}
	contents, err := blob.Reader()
	if err != nil {
		return err
	}
	defer func() { _ = contents.Close() }()
	if entry.Mode == filemode.Symlink {
		var target strings.Builder
		// A link that leaves the checkout could bring any file of this machine into a diff.
		if _, err := io.Copy(&target, io.LimitReader(contents, 4096)); err != nil || path.IsAbs(target.String()) || !filepath.IsLocal(path.Join(path.Dir(name), target.String())) {
			return err
		}
		return root.Symlink(target.String(), name)
	}
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	return errors.Join(err, file.Close())
}
