package site

import (
	"cmp"
	"slices"

	"github.com/saltern/saltern/compiler"
)

// OwnPillar returns the layers of a minion that sets its own saltenv or pillarenv. It returns nil if the minion
// finds the same files among usual, which is what Pillar gives the other minions.
func (s *State) OwnPillar(saltenv, pillarenv string, usual [][]Env) [][]Env {
	own := s.pillar(saltenv, cmp.Or(pillarenv, s.config.Pillarenv), "")
	if pillarenv != "" {
		own, usual = onlyEnv(own, pillarenv), onlyEnv(usual, pillarenv)
	}
	isSame := func(a, b Env) bool {
		first, err := a.Key()
		second, _ := b.Key() // storing or reading the tree reports a failure
		return a.Name == b.Name && first == second && err == nil
	}
	// A pillarenv without files is listed too, so that it is known to be empty.
	if slices.EqualFunc(own, usual, func(a, b []Env) bool { return slices.EqualFunc(a, b, isSame) }) && (pillarenv == "" || len(slices.Concat(own...)) > 0) {
		return nil
	}
	return own
}

// onlyEnv keeps one pillarenv. The first layer stays even if it is empty, since it stands for pillar_roots.
func onlyEnv(layers [][]Env, name string) (kept [][]Env) {
	for i, layer := range layers {
		if layer = slices.DeleteFunc(slices.Clone(layer), func(e Env) bool { return e.Name != name }); i == 0 || len(layer) > 0 {
			kept = append(kept, layer)
		}
	}
	return kept
}

// AddOwnPillar gives a release the pillar of the minions that set their own saltenv or pillarenv.
func (s *State) AddOwnPillar(release *compiler.Release, minions []compiler.Minion) {
	s.addOwnPillar(release, minions, (*Tree).snapshot)
}

func (s *State) addOwnPillar(release *compiler.Release, minions []compiler.Minion, open opener) {
	seen, usual := map[[2]string]bool{{}: true}, s.Pillar(release.Saltenv)
	for _, m := range minions {
		if release.Saltenv != "" || m.Pillarenv != "" {
			m.Saltenv = ""
		}
		if key := [2]string{m.Saltenv, m.Pillarenv}; !seen[key] {
			seen[key] = true
			if layers := s.OwnPillar(cmp.Or(m.Saltenv, release.Saltenv), m.Pillarenv, usual); layers != nil {
				other := compiler.OtherPillar{Saltenv: m.Saltenv, Pillarenv: m.Pillarenv}
				other.Pillar, other.GitPillar = pillarRoots(layers, open)
				release.OtherPillar = append(release.OtherPillar, other)
			}
		}
	}
}

func pillarRoots(layers [][]Env, open opener) (roots compiler.Roots, git []compiler.Roots) {
	all := make([]compiler.Roots, len(layers))
	for i, layer := range layers {
		all[i].Open = func(name string) (*compiler.Snapshot, error) {
			return open(layer[slices.IndexFunc(layer, func(e Env) bool { return e.Name == name })].Tree, true)
		}
		for _, env := range layer {
			all[i].Names = append(all[i].Names, env.Name)
		}
	}
	return all[0], all[1:]
}
