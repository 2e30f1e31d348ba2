package site

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
)

// Env is one environment of a layer of pillar.
type Env struct {
	Name string
	*Tree
}

// Pillar returns the layers that a minion of a saltenv gets: pillar_roots, and then one for each git remote.
// saltenv is "" for a highstate that is not pinned.
func (s *State) Pillar(saltenv string) [][]Env { return s.pillar(saltenv, s.config.Pillarenv, "") }

// PillarAsBase returns the layers that base would get if a branch were merged into it.
func (s *State) PillarAsBase(branch string) [][]Env { return s.pillar("", s.config.Pillarenv, branch) }

func (s *State) pillar(saltenv, pillarenv, branch string) [][]Env {
	saltenv = cmp.Or(saltenv, s.config.Saltenv)
	if pillarenv == config.FromSaltenv {
		pillarenv = saltenv
	}
	asked := cmp.Or(pillarenv, saltenv, "base")
	layers := [][]Env{nil}
	for _, roots := range s.config.PillarRoots {
		name := strings.ReplaceAll(roots.Env, config.FromSaltenv, asked)
		if slices.ContainsFunc(layers[0], func(e Env) bool { return e.Name == name }) {
			continue
		}
		t := &Tree{}
		for _, dir := range dirsOf(s.config.PillarRoots, name) {
			t.parts = append(t.parts, s.folder(dir, nil))
		}
		layers[0] = append(layers[0], Env{name, t})
	}
	for _, entry := range s.config.GitPillar {
		layers = append(layers, s.gitPillar(entry, pillarenv, asked, branch)...)
	}
	return layers
}

func (s *State) gitPillar(remotes []config.PillarRemote, pillarenv, asked, branch string) (layers [][]Env) {
	envs, commits, ids := make([]string, len(remotes)), make([]part, len(remotes)), make([]string, len(remotes))
	for i, r := range remotes {
		if asked == "base" && isCopiedPillar(s.config, r) {
			envs[i], commits[i] = asked, s.copied(r.Root, r.Mountpoint, nil)
			continue
		}
		view := s.views[r.Remote.String()]
		var ref string
		ref, envs[i] = pillarRef(r, view, asked)
		if view.Branches[branch] != "" && (r.Branch == config.FromSaltenv || s.followsBase(r, ref)) {
			ref = branch
		}
		var anyRef gitfs.Mapping
		if id := cmp.Or(anyRef.Resolve(view, ref), anyRef.Resolve(view, r.Fallback)); id != "" {
			ids[i], commits[i] = id, &commit{view: view, at: gitfs.Location{Commit: id, Root: r.Root, Mountpoint: r.Mountpoint}, origin: s.originOf(r.Remote, id)}
		}
	}
	for i, own := range commits {
		// A mounted remote has no top file of its own, and is only included from the others.
		if own == nil || remotes[i].Mountpoint != "" || (pillarenv != "" && envs[i] != pillarenv) {
			continue
		}
		t := &Tree{Commit: ids[i], parts: []part{own}}
		for j, other := range commits {
			if j != i && other != nil && envs[j] == envs[i] && s.config.PillarIncludes {
				t.parts = append(t.parts, other)
			}
		}
		layers = append(layers, []Env{{envs[i], t}})
	}
	return layers
}

// followsBase reports whether a git pillar lies on the very branch that is the saltenv base.
func (s *State) followsBase(r config.PillarRemote, ref string) bool {
	return slices.ContainsFunc(s.config.Remotes, func(states config.Remote) bool {
		return sameRepository(states.Remote, r.Remote) && states.Ref(s.views[states.Remote.String()], "base") == ref
	})
}

func pillarRef(r config.PillarRemote, view *gitfs.View, asked string) (ref, env string) {
	base := cmp.Or(r.Base, view.DefaultBranch)
	switch ref, env = cmp.Or(r.Branch, base), r.Branch; {
	case ref == config.FromSaltenv && asked == "base":
		ref, env = base, asked
	case ref == config.FromSaltenv:
		ref, env = asked, asked
	case ref == base:
		env = "base"
	}
	if r.Env != "" {
		env = strings.ReplaceAll(r.Env, config.FromSaltenv, asked)
	}
	return cmp.Or(r.AllSaltenvs, ref), env
}

func (s *State) checkPillar() error {
	for _, r := range slices.Concat(s.config.GitPillar...) {
		view := s.views[r.Remote.String()]
		var anyRef gitfs.Mapping
		if ref, _ := pillarRef(r, view, "base"); !isCopiedPillar(s.config, r) && anyRef.Resolve(view, ref) == "" && anyRef.Resolve(view, r.Fallback) == "" {
			return fmt.Errorf("the git pillar %s has no branch %s", r.Remote, cmp.Or(ref, "that is its default"))
		}
	}
	return nil
}

// sameRepository sees through the ways in which one repository's URL is written.
func sameRepository(a, b gitfs.Remote) bool {
	plain := func(r gitfs.Remote) string {
		url := r.String()
		if _, rest, ok := strings.Cut(url, "://"); ok {
			url = rest
			if user, host, hasUser := strings.Cut(url, "@"); hasUser && !strings.Contains(user, "/") {
				url = host
			}
		} else if _, rest, ok := strings.Cut(url, "@"); ok {
			url = strings.Replace(rest, ":", "/", 1)
		}
		return strings.ToLower(strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git"), "/"))
	}
	return plain(a) == plain(b)
}

// pillarRootsIn lists the folders of a repository that hold pillar, on any branch.
func (s *State) pillarRootsIn(remote gitfs.Remote, statesRoot string) (roots []string) {
	for _, r := range slices.Concat(s.config.GitPillar...) {
		// Pillar that fills a branch of its own hides that branch instead.
		if sameRepository(r.Remote, remote) && (r.Root != "" || statesRoot != "" || r.Branch == config.FromSaltenv) {
			roots = append(roots, r.Root)
		}
	}
	return roots
}

func (s *State) isPillarBranch(remote gitfs.Remote, ref string) bool {
	return slices.ContainsFunc(slices.Concat(s.config.GitPillar...), func(r config.PillarRemote) bool {
		if r.Root != "" || r.Branch == config.FromSaltenv || !sameRepository(r.Remote, remote) {
			return false
		}
		own, _ := pillarRef(r, s.views[r.Remote.String()], "base")
		return own == ref && !slices.ContainsFunc(s.config.Remotes, func(states config.Remote) bool { return states.Remote == remote && states.Root != "" })
	})
}

// isSecret reports whether a path lies under a pillar root. A state root within a pillar root is not pillar.
func isSecret(file, statesRoot string, pillarRoots []string) bool {
	within := func(dir string) bool { return dir == "" || strings.HasPrefix(file, dir+"/") }
	return slices.ContainsFunc(pillarRoots, func(root string) bool {
		return within(root) && (len(root) >= len(statesRoot) || !within(statesRoot))
	})
}
