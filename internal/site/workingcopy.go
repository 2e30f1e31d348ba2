package site

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/textfile"
)

// CloneOf returns the remote of a configuration that one of the URLs names.
func CloneOf(c *config.Config, urls []string) (gitfs.Remote, bool) {
	for _, url := range urls {
		is := func(r gitfs.Remote) bool { return sameRepository(r, gitfs.Remote{URL: url}) }
		if i := slices.IndexFunc(c.Remotes, func(r config.Remote) bool { return is(r.Remote) }); i >= 0 {
			return c.Remotes[i].Remote, true
		}
		for _, r := range slices.Concat(c.GitPillar...) {
			if is(r.Remote) {
				return r.Remote, true
			}
		}
	}
	return gitfs.Remote{}, false
}

func isCopied(c *config.Config, r gitfs.Remote) bool {
	return c.WorkingCopy.Dir != "" && sameRepository(r, c.WorkingCopy.Of)
}

// isCopiedPillar reports whether the working copy holds a git pillar of base, which it does not if that has a branch of its own.
func isCopiedPillar(c *config.Config, r config.PillarRemote) bool {
	holdsStates := slices.ContainsFunc(c.Remotes, func(states config.Remote) bool { return isCopied(c, states.Remote) })
	if !isCopied(c, r.Remote) || (holdsStates && r.Root == "" && r.Branch != config.FromSaltenv) {
		return false
	}
	isUsual := slices.Contains([]string{"", r.Base, config.FromSaltenv}, r.Branch) || (r.Base == "" && (r.Branch == "master" || r.Branch == "main"))
	return r.Env == "base" || ((r.Env == "" || r.Env == config.FromSaltenv) && isUsual)
}

// CopiedRoots lists the folders of the working copy that hold states or pillar.
func CopiedRoots(c *config.Config) (roots []string) {
	for _, r := range c.Remotes {
		if isCopied(c, r.Remote) {
			roots = append(roots, r.Root)
		}
	}
	for _, r := range slices.Concat(c.GitPillar...) {
		if isCopiedPillar(c, r) {
			roots = append(roots, r.Root)
		}
	}
	return roots
}

var topSection = regexp.MustCompile(`(?m)^['"]?([\w./-]+)['"]?:`)

// needsFetch reports whether a remote may give something that the working copy does not.
func needsFetch(c *config.Config, remote gitfs.Remote) bool {
	isOtherSaltenv := func(r config.Remote) bool {
		if !isCopied(c, r.Remote) {
			return false
		}
		top, _ := textfile.Read(filepath.Join(c.WorkingCopy.Dir, r.Root, "top.sls"), 1<<20) // a formula has none
		return slices.ContainsFunc(topSection.FindAllStringSubmatch(top, -1), func(m []string) bool { return m[1] != "base" && m[1] != "include" })
	}
	return !isCopied(c, remote) || slices.ContainsFunc(c.Remotes, isOtherSaltenv) ||
		slices.ContainsFunc(slices.Concat(c.GitPillar...), func(r config.PillarRemote) bool { return isCopied(c, r.Remote) && !isCopiedPillar(c, r) })
}

// copied returns a folder of the working copy, as a remote with that root and mountpoint would give it.
func (s *State) copied(root, mountpoint string, pillarRoots []string) part {
	var pillar []config.Roots
	for _, name := range pillarRoots {
		pillar = append(pillar, config.Roots{Dirs: []string{filepath.Join(s.config.WorkingCopy.Dir, name)}})
	}
	return mounted{s.folder(filepath.Join(s.config.WorkingCopy.Dir, root), pillar), mountpoint}
}

// mounted is a folder whose files lie below a mountpoint.
type mounted struct {
	*folder
	at string
}

func (m mounted) list(described bool) (*Listing, error) {
	own, err := m.folder.list(described)
	moved := &Listing{Files: slices.Clone(own.Files)}
	for i := range moved.Files {
		moved.Files[i].Path = path.Join(m.at, moved.Files[i].Path)
	}
	for _, dir := range own.EmptyDirs {
		moved.EmptyDirs = append(moved.EmptyDirs, path.Join(m.at, dir))
	}
	return moved, err
}
