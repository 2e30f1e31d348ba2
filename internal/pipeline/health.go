package pipeline

import (
	"fmt"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/judge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

func servedPlans(s *saltenvs.State, name string) *api.Plans {
	b := judge.ServedBuild(s, name)
	if b == nil || len(b.Plans) == 0 {
		return nil
	}
	return &api.Plans{OK: b.Plans[plan.OK], Assumed: b.Plans[plan.Assumed], Incomplete: b.Plans[plan.Incomplete], Failed: b.Plans[plan.Failed]}
}

// stranded counts the minions of each saltenv that does not exist. Before the first release, that is not known of any.
func (p *Pipeline) stranded(s *saltenvs.State) map[string]int {
	counts := maps.Clone(p.inventory.Assigned())
	maps.DeleteFunc(counts, func(name string, count int) bool {
		return count == 0 || len(s.Envs) == 0 || (s.Envs[name] != nil && s.Envs[name].Head+s.Envs[name].Served != "")
	})
	return counts
}

// Moment changes whenever the inventory or a saltenv's pointers do, and with them the answer to a question.
func (p *Pipeline) Moment() string {
	envs, text := p.saltenvs.Now().Envs, fmt.Append(nil, p.inventory.Roll().Version)
	for _, name := range slices.Sorted(maps.Keys(envs)) {
		if p.inventory.Roll().IsActive(name) {
			text = fmt.Append(text, envs[name].Head, envs[name].Served)
		}
	}
	return records.ShortHash(text)
}
