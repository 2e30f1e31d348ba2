package site

import (
	"maps"
	"slices"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
)

// MergeSaltenv returns the sources as they would be with one saltenv's branch merged into another's, in each
// repository of states or pillar that has both. merged is nil if none has.
func (s *State) MergeSaltenv(from, into string) (merged *State, conflicts []string, err error) {
	views, done := maps.Clone(s.views), map[[2]string]bool{}
	merge := func(remote gitfs.Remote, source, target string) {
		name, view := remote.String(), s.View(remote)
		if err != nil || source == target || view.Branches[source] == "" || view.Branches[target] == "" || done[[2]string{name, target}] {
			return
		}
		var own []string
		views[name], own, err = views[name].Merge(target, view.Branches[source])
		conflicts, done[[2]string{name, target}] = append(conflicts, own...), true
	}
	for _, r := range s.config.Remotes {
		merge(r.Remote, r.Ref(s.View(r.Remote), from), r.Ref(s.View(r.Remote), into))
	}
	for _, r := range slices.Concat(s.config.GitPillar...) {
		if target, _ := pillarRef(r, s.View(r.Remote), into); r.Branch == config.FromSaltenv {
			merge(r.Remote, from, target)
		}
	}
	if err != nil || len(done) == 0 {
		return nil, nil, err
	}
	merged = &State{config: s.config, views: views}
	merged.list()
	return merged, conflicts, nil
}
