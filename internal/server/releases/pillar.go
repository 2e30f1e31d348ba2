package releases

import (
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler"
)

// ownPillar lists the layers of all of Pillarenvs.
func (r *Release) ownPillar() (layers []Layer) {
	for _, name := range slices.Sorted(maps.Keys(r.Pillarenvs)) {
		layers = append(layers, r.Pillarenvs[name]...)
	}
	return layers
}

func hasPillarenv(layers []Layer, name string) bool {
	return slices.ContainsFunc(slices.Concat(layers...), func(e Pillarenv) bool { return e.Name == name })
}

// ServesPillar reports whether some minion of the release gets its pillar from a snapshot.
func (r *Release) ServesPillar(snapshot string) bool {
	return slices.ContainsFunc(slices.Concat(slices.Concat(r.Pillar, r.ownPillar())...), func(e Pillarenv) bool { return e.Snapshot == snapshot })
}

// addPillar gives the compiler's form of a release its pillar.
func (l *Library) addPillar(out *compiler.Release, r *Release) {
	out.Pillar, out.GitPillar = l.pillarRoots(r.Pillar)
	for _, name := range slices.Sorted(maps.Keys(r.Pillarenvs)) {
		other := compiler.OtherPillar{Pillarenv: name}
		other.Pillar, other.GitPillar = l.pillarRoots(r.Pillarenvs[name])
		out.OtherPillar = append(out.OtherPillar, other)
	}
}

func (l *Library) pillarRoots(layers []Layer) (roots compiler.Roots, git []compiler.Roots) {
	all := make([]compiler.Roots, max(len(layers), 1))
	for i, layer := range layers {
		all[i].Open = func(name string) (*compiler.Snapshot, error) {
			return l.forCompiler(layer[slices.IndexFunc(layer, func(e Pillarenv) bool { return e.Name == name })].Snapshot)
		}
		for _, e := range layer {
			all[i].Names = append(all[i].Names, e.Name)
		}
	}
	return all[0], all[1:]
}
