package checkout

import (
	"errors"
	"io"
	"os"
	"strings"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// builtIn reads a repository with go-git, which knows neither git's extensions nor its filters.
type builtIn struct {
	repo *git.Repository
	top  string
}

func openBuiltIn(dir string) (*builtIn, error) {
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{DetectDotGit: true, EnableDotGitCommonDir: true})
	if err != nil {
		return nil, err
	}
	work, err := repo.Worktree()
	if err != nil {
		return nil, err
	}
	return &builtIn{repo, work.Filesystem.Root()}, nil
}

func (c *builtIn) remoteURLs() (urls []string) {
	remotes, _ := c.repo.Remotes() // without any, it is a clone of none
	for _, remote := range remotes {
		urls = append(urls, remote.Config().URLs...)
	}
	return urls
}

func (c *builtIn) isSparse([]string) bool { return false }

func (c *builtIn) write(revision string, _ []string, root *os.Root) error {
	id, err := c.repo.ResolveRevision(plumbing.Revision(revision))
	if err != nil {
		return errNoRevision
	}
	commit, err := c.repo.CommitObject(*id)
	if err != nil {
		return err
	}
	tree, err := commit.Tree()
	if err != nil {
		return err
	}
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
			err = linkSubmodule(root, c.top, name)
		default:
			err = c.writeFile(root, name, entry)
		}
		if err != nil {
			return err
		}
	}
}

func (c *builtIn) writeFile(root *os.Root, name string, entry object.TreeEntry) error {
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
		if _, err := io.Copy(&target, io.LimitReader(contents, 4096)); err != nil {
			return err
		}
		return writeLink(root, name, target.String())
	}
	return writeFile(root, name, contents)
}
