package pipeline

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
)

func (p *Pipeline) hasSaltenv(name string) bool {
	e := p.saltenvs.Now().Envs[name]
	return e != nil && e.Head != ""
}

// assignEnvironments follows what an operator's patch says of the saltenv and the pillarenv, and names the fields that it sets.
func (p *Pipeline) assignEnvironments(m *records.Minion, patch api.MinionPatch) (fields []string, err error) {
	if patch.Saltenv != nil {
		name := cmp.Or(*patch.Saltenv, p.usual)
		if !p.hasSaltenv(name) {
			return nil, api.Problemf(http.StatusBadRequest, "there is no saltenv %.100q to assign", name)
		}
		if m.Saltenv, m.Pinned, fields = name, false, append(fields, "saltenv "+name); name == p.usual {
			m.Saltenv = ""
		}
	}
	if patch.Pinned != nil {
		if !*patch.Pinned && m.Saltenv != "" {
			return nil, api.Problemf(http.StatusBadRequest, "a minion of the saltenv %s is always pinned to it; assign it to %s", m.Saltenv, p.usual)
		}
		m.Pinned, fields = *patch.Pinned && m.Saltenv == "", append(fields, fmt.Sprint("pinned ", *patch.Pinned))
	}
	if patch.Pillarenv != nil {
		if err := (inventory.Environments{Pillarenv: *patch.Pillarenv}).Check(); err != nil {
			return nil, api.Problemf(http.StatusBadRequest, "%v", err)
		}
		m.Pillarenv, fields = *patch.Pillarenv, append(fields, "pillarenv "+cmp.Or(*patch.Pillarenv, "unset"))
	}
	m.EnvsImported = m.EnvsImported && fields == nil
	return fields, nil
}

// followGrainOpts takes the saltenv and the pillarenv from the grains that an operator imports. An agent's own
// grains never come here, or a minion could choose whose pillar it gets.
func (p *Pipeline) followGrainOpts(m *records.Minion, grains string) error {
	own, err := inventory.EnvironmentsIn(grains)
	if err != nil {
		return api.Problemf(http.StatusBadRequest, "for %q, %v", m.ID, err)
	}
	p.inventory.ImportEnvironments(m, own)
	return nil
}

// forgetGrainOpts undoes followGrainOpts before the grains are replaced, since the new ones may lack the grain.
func (p *Pipeline) forgetGrainOpts(m *records.Minion) {
	if own, _ := inventory.EnvironmentsIn(m.Grains); own != nil {
		p.inventory.ImportEnvironments(m, &inventory.Environments{})
	}
}
