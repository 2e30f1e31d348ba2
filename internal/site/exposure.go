package site

import (
	"slices"
	"sync"

	"github.com/saltern/saltern/internal/config"
)

// once keeps what is worked out from a State.
func once[T any](s *State, key [2]string, compute func() T) T {
	known, _ := s.derived.LoadOrStore(key, sync.OnceValue(compute))
	return known.(func() T)()
}

// histories is the commits of a repository that holds pillar on branches of its own.
type histories struct{ states, pillar map[string]bool }

// isPillar reports whether a commit is on a branch of pillar, or was cut from one. Its files are then no states.
func (s *State) isPillar(r config.Remote, commit string) bool {
	view := s.View(r.Remote)
	h := once(s, [2]string{"pillar", r.Remote.String()}, func() (h histories) {
		var tips []string
		for name, tip := range view.Branches {
			if s.isPillarBranch(r.Remote, name) {
				tips = append(tips, tip)
			}
		}
		if base := r.Ref(view, "base"); tips != nil && !s.isPillarBranch(r.Remote, base) {
			h.states = view.History([]string{r.Resolve(view, base)}, nil)
			h.pillar = view.History(tips, h.states)
		}
		return h
	})
	if len(h.pillar) == 0 || h.pillar[commit] {
		return h.pillar[commit]
	}
	return once(s, [2]string{"cut from pillar", commit}, func() bool {
		for id := range view.History([]string{commit}, h.states) {
			if h.pillar[id] {
				return true
			}
		}
		return false
	})
}

// isListed reports whether a commit is one that a listed saltenv has or had. A pull request's own are not.
func (s *State) isListed(r config.Remote, commit string) bool {
	view := s.View(r.Remote)
	return once(s, [2]string{"listed", r.Remote.String()}, func() map[string]bool {
		var tips []string
		for _, name := range s.Saltenvs {
			tips = append(tips, r.Resolve(view, r.Ref(view, name)))
		}
		return view.History(slices.Compact(tips), nil)
	})[commit]
}

// exposes reports whether a remote's commit may be served as a saltenv.
func (s *State) exposes(r config.Remote, saltenv, commit string) bool {
	view := s.View(r.Remote)
	isCommitID := r.Ref(view, saltenv) == saltenv && view.Branches[saltenv]+view.Tags[saltenv] == "" && r.Resolve(view, saltenv) != ""
	return !s.isPillarBranch(r.Remote, r.Ref(view, saltenv)) && !s.isPillar(r, commit) && (!isCommitID || s.isListed(r, commit))
}
