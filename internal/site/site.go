// Package site puts a configuration's folders and remotes together into saltenvs and pillar.
package site

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
)

// Site is the sources of a configuration. It belongs to one goroutine; its States do not.
type Site struct {
	config  *config.Config
	mirrors map[string]*gitfs.Mirror
	views   map[string]*gitfs.View
}

// New makes a site whose mirrors lie in a folder.
func New(c *config.Config, mirrorDir string) *Site {
	s := &Site{config: c, mirrors: map[string]*gitfs.Mirror{}, views: map[string]*gitfs.View{}}
	add := func(remote gitfs.Remote) {
		if name := remote.String(); !needsFetch(c, remote) {
			s.views[name] = &gitfs.View{}
		} else if s.mirrors[name] == nil {
			s.mirrors[name] = gitfs.NewMirror(filepath.Join(mirrorDir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(name)))), remote)
		}
	}
	for _, remote := range c.Remotes {
		add(remote.Remote)
	}
	for _, remote := range slices.Concat(c.GitPillar...) {
		add(remote.Remote)
	}
	return s
}

// Want has later fetches of a repository bring more refs.
func (s *Site) Want(repository gitfs.Remote, refs []string) {
	for name, m := range s.mirrors {
		if sameRepository(gitfs.Remote{URL: name}, repository) {
			m.Want(refs)
		}
	}
}

// Discard has the next fetch start each mirror anew.
func (s *Site) Discard() {
	for _, m := range s.mirrors {
		m.Discard()
	}
}

// Fetch looks at every source. A remote that fails stands as it was last fetched, so
// there may be both a State and an error. The State is nil if some remote has never been fetched.
func (s *Site) Fetch(ctx context.Context) (*State, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.config.FetchTimeout, fmt.Errorf("it did not finish within the fetch_timeout of %s; check that the remote answers, or allow a large one more time", s.config.FetchTimeout))
	defer cancel()
	var group sync.WaitGroup
	var mu sync.Mutex
	var failures []error
	for name, mirror := range s.mirrors {
		group.Go(func() {
			view, err := mirror.Fetch(ctx)
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures = append(failures, err)
			} else {
				s.views[name] = view
			}
		})
	}
	group.Wait()
	slices.SortFunc(failures, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	for name := range s.mirrors {
		if s.views[name] == nil {
			return nil, failures[0]
		}
	}
	state := &State{config: s.config, views: maps.Clone(s.views)}
	state.list()
	return state, errors.Join(failures...)
}

// State is the sources at one moment. Folders are read when first needed. It is safe for concurrent use.
type State struct {
	// Saltenvs lists those of file_roots in their order, and then the remotes' by name.
	Saltenvs []string

	config  *config.Config
	views   map[string]*gitfs.View
	folders sync.Map
	derived sync.Map
}

func (s *State) list() {
	for _, roots := range s.config.FileRoots {
		if roots.Env != config.FromSaltenv {
			s.Saltenvs = append(s.Saltenvs, roots.Env)
		}
	}
	var named []string
	for _, remote := range s.config.Remotes {
		if isCopied(s.config, remote.Remote) && !slices.Contains(s.Saltenvs, "base") {
			named = append(named, "base")
		}
		view := s.views[remote.Remote.String()]
		named = append(named, slices.DeleteFunc(remote.Names(view), func(name string) bool {
			ref := remote.Ref(view, name)
			return slices.Contains(s.Saltenvs, name) || s.isPillarBranch(remote.Remote, ref) || s.isPillar(remote, remote.Resolve(view, ref))
		})...)
	}
	slices.Sort(named)
	s.Saltenvs = append(s.Saltenvs, slices.Compact(named)...)
}

// View returns a remote as it was fetched.
func (s *State) View(remote gitfs.Remote) *gitfs.View { return s.views[remote.String()] }

// Merge returns the sources as they would be with a commit's changes laid over a branch. See gitfs.View.Merge.
func (s *State) Merge(repository gitfs.Remote, branch, commit string) (merged *State, conflicts []string, err error) {
	merged = &State{config: s.config, views: maps.Clone(s.views)}
	for name, view := range s.views {
		if sameRepository(gitfs.Remote{URL: name}, repository) {
			if merged.views[name], conflicts, err = view.Merge(branch, commit); err != nil {
				return nil, nil, err
			}
		}
	}
	merged.list()
	return merged, conflicts, nil
}

// SaltenvOf names a saltenv that a repository's branch stands for, or is "".
func (s *State) SaltenvOf(repository gitfs.Remote, branch string) string {
	for _, r := range s.config.Remotes {
		for i := 0; sameRepository(r.Remote, repository) && i < len(s.Saltenvs); i++ {
			if r.Ref(s.View(r.Remote), s.Saltenvs[i]) == branch {
				return s.Saltenvs[i]
			}
		}
	}
	// A branch of git pillar goes with the saltenv of its name.
	if slices.Contains(s.Saltenvs, branch) {
		return branch
	}
	return ""
}

// Check names a folder or branch that the configuration counts on and that does not exist.
func (s *State) Check() error { return cmp.Or(s.checkFolders(), s.checkBase(), s.checkPillar()) }

func (s *State) checkFolders() error {
	var first string
	for _, roots := range slices.Concat(s.config.FileRoots, s.config.PillarRoots) {
		for _, dir := range dirsOf([]config.Roots{{Env: "*", Dirs: roots.Dirs}}, "*") {
			if _, err := os.Stat(dir); err == nil {
				return nil
			}
			first = cmp.Or(first, dir)
		}
	}
	if len(s.config.Remotes) > 0 {
		return nil
	}
	return fmt.Errorf("no folder of file_roots exists, such as %s", cmp.Or(first, "base's"))
}

// ErrNoBase says that the branch of the saltenv base is not there.
var ErrNoBase = errors.New("set gitfs_base to one of its branches")

func (s *State) checkBase() error {
	if len(s.config.Remotes) == 0 || slices.Contains(s.Saltenvs, "base") || (len(s.Saltenvs) > 0 && s.config.Saltenv != "") {
		return nil
	}
	remote := s.config.Remotes[0]
	view := s.views[remote.Remote.String()]
	if ref := remote.Ref(view, "base"); ref == "" || remote.Resolve(view, ref) == "" {
		return fmt.Errorf("%s has no branch %s; %w", remote.Remote, cmp.Or(ref, "that is its default"), ErrNoBase)
	}
	return nil
}

// States returns a saltenv's tree, or nil. It also takes what Salt serves without listing: commit ids, and fallbacks.
func (s *State) States(saltenv string) *Tree {
	var local, remote []part
	for _, dir := range dirsOf(s.config.FileRoots, saltenv) {
		local = append(local, s.folder(dir, s.config.PillarRoots))
	}
	t := &Tree{}
	for i, r := range s.config.Remotes {
		view := s.views[r.Remote.String()]
		if saltenv == "base" && isCopied(s.config, r.Remote) {
			remote = append(remote, s.copied(r.Root, r.Mountpoint, s.pillarRootsIn(r.Remote, r.Root)))
			continue
		}
		at, ok := r.Locate(view, saltenv)
		if !ok || !s.exposes(r, saltenv, at.Commit) {
			continue
		}
		if remote = append(remote, &commit{view, at, s.pillarRootsIn(r.Remote, at.Root), s.originOf(r.Remote, at.Commit)}); i == 0 || t.Commit == "" {
			t.Commit = at.Commit
		}
	}
	if t.parts = slices.Concat(local, remote); s.config.GitFirst {
		t.parts = slices.Concat(remote, local)
	}
	if t.parts == nil && !slices.Contains(s.Saltenvs, saltenv) {
		return nil
	}
	return t
}

// FallbackOf names the listed saltenv whose branch an unlisted one falls back to, or is "".
func (s *State) FallbackOf(saltenv string) string {
	for _, r := range s.config.Remotes {
		view := s.views[r.Remote.String()]
		if r.Resolve(view, saltenv) != "" {
			return ""
		}
		// Of several saltenvs of one branch, base is the likeliest to be gated for minions.
		for _, listed := range append([]string{"base"}, s.Saltenvs...) {
			if r.Fallback != "" && r.AllSaltenvs == "" && r.Ref(view, listed) == r.Fallback {
				return listed
			}
		}
	}
	return ""
}

// dirsOf returns an environment's folders, with globs expanded.
func dirsOf(all []config.Roots, env string) (dirs []string) {
	for _, name := range []string{env, config.FromSaltenv} {
		i := slices.IndexFunc(all, func(r config.Roots) bool { return r.Env == name })
		if i < 0 || (name != env && !filepath.IsLocal(env)) {
			continue
		}
		for _, dir := range all[i].Dirs {
			dir = strings.ReplaceAll(dir, config.FromSaltenv, env)
			if matches, _ := filepath.Glob(dir); matches != nil {
				dirs = append(dirs, matches...)
			} else {
				dirs = append(dirs, dir)
			}
		}
		break
	}
	return dirs
}
