package site

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
)

// Origin is a commit that gives files to a tree.
type Origin struct {
	// Repository is a URL without credentials. IsFirst says that it is the first of gitfs_remotes.
	Repository string
	IsFirst    bool
	Commit     string

	view *gitfs.View
}

func (s *State) originOf(remote gitfs.Remote, commit string) *Origin {
	return &Origin{remote.String(), isFirst(s.config, remote), commit, s.View(remote)}
}

func isFirst(c *config.Config, remote gitfs.Remote) bool {
	return len(c.Remotes) > 0 && sameRepository(remote, c.Remotes[0].Remote)
}

// Holds reports whether a diagnostic's place is in a remote's repository.
func Holds(c *config.Config, remote gitfs.Remote, at diag.Place) bool {
	if at.Repository == "" {
		return len(c.Remotes) == 0 || isFirst(c, remote)
	}
	return sameRepository(remote, gitfs.Remote{URL: at.Repository})
}

// Describe reads the commit's subject and author.
func (o *Origin) Describe() (gitfs.Description, error) { return o.view.Describe(o.Commit) }

// Origins lists the tree's commits, in the order in which they count. Folders have none.
func (t *Tree) Origins() (origins []*Origin) {
	for _, p := range t.parts {
		if c, ok := p.(*commit); ok {
			origins = append(origins, c.origin)
		}
	}
	return origins
}

// repository is what diagnostics say of a file's: nothing for a folder, or for the first remote. o may be nil.
func (o *Origin) repository() string {
	if o == nil || o.IsFirst {
		return ""
	}
	return o.Repository
}
