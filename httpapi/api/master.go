package api

// Pillar lists the sources of a release's pillar, for a master to render.
type Pillar struct {
	Release string `json:"release"`
	// Layers holds pillar_roots, and then one layer for each git remote.
	Layers [][]Pillarenv `json:"layers"`
	// Pillarenvs holds other layers for the minions that set one of these pillarenvs.
	Pillarenvs map[string][][]Pillarenv `json:"pillarenvs"`
}

// Pillarenv is one environment of a layer. Its snapshot names files that never change.
type Pillarenv struct {
	Name     string `json:"name"`
	Snapshot string `json:"snapshot"`
}

// Environments is a minion's own saltenv and pillarenv options. Either is "" if it does not set it.
type Environments struct {
	Saltenv   string `json:"saltenv,omitempty"`
	Pillarenv string `json:"pillarenv,omitempty"`
}
