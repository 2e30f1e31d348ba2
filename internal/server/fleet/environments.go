package fleet

import (
	"cmp"
	"slices"

	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
)

func (f *Fleet) count(m *Minion, change int) {
	key := [2]string{cmp.Or(m.Saltenv, f.usual), m.Pillarenv}
	if f.counts[key[0]] += change; m.Pillarenv == "" {
		return
	}
	if f.pillarenvs[key] += change; f.pillarenvs[key] == 0 {
		delete(f.pillarenvs, key)
	}
}

// Pillarenvs lists those that a saltenv's minions set. A saltenv without minions is checked with the whole inventory, and gets all.
func (f *Fleet) Pillarenvs(saltenv string) (names []string) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for key := range f.pillarenvs {
		if key[0] == saltenv || (f.counts[saltenv] == 0 && saltenv != f.usual) {
			names = append(names, key[1])
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ImportEnvironments gives a record the minion's own saltenv and pillarenv, unless an operator has chosen them. own may be nil.
func (f *Fleet) ImportEnvironments(m *records.Minion, own *inventory.Environments) {
	if own == nil || m.IsAssigned() {
		return
	}
	m.Saltenv, m.Pinned, m.Pillarenv, m.EnvsImported = own.Saltenv, own.Saltenv == f.usual, own.Pillarenv, *own != inventory.Environments{}
	if m.Pinned {
		m.Saltenv = ""
	}
}
