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
	"github.com/saltern/saltern/internal/site"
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

// Local returns a server's configuration with the checkout in place of the remote that it is a clone of.
// With orFirst, a checkout that is a clone of none stands for the first.
func (c *Checkout) Local(server *config.Config, orFirst bool) *config.Config {
	var urls []string
	remotes, _ := c.repo.Remotes() // without any, it is a clone of none
	for _, remote := range remotes {
		urls = append(urls, remote.Config().URLs...)
	}
	of, found := site.CloneOf(server, urls)
	if !found && (!orFirst || len(server.Remotes) == 0) {
		return server
	} else if !found {
		of = server.Remotes[0].Remote
	}
	own := *server
	own.Dir, own.WorkingCopy = c.top, config.WorkingCopy{Dir: c.top, Of: of}
	return &own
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
