package site

import "github.com/saltern/saltern/gitfs"

// Origin is a commit that gives files to a tree.
type Origin struct {
	// Repository is a URL without credentials. IsFirst says that it is the first of gitfs_remotes.
	Repository string
	IsFirst    bool
	Commit     string

	view *gitfs.View
}

func (s *State) originOf(remote gitfs.Remote, commit string) *Origin {
	isFirst := len(s.config.Remotes) > 0 && sameRepository(remote, s.config.Remotes[0].Remote)
	return &Origin{remote.String(), isFirst, commit, s.View(remote)}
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
