package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/releases"
)

// Mine answers a minion's mine.get with each function's data by minion. As in Salt, a target that is not valid matches nobody.
func (p *Pipeline) Mine(ctx context.Context, id string, q api.MineQuery) (api.MineData, error) {
	asker, err := p.inventory.Get(id)
	if err != nil {
		return nil, err
	}
	if len(q.Functions) > 100 || len(q.Target) > 64<<10 {
		return nil, api.Problemf(http.StatusBadRequest, "a query may have up to 100 functions and a target of 64 KiB")
	}
	functions := slices.DeleteFunc(slices.Clone(q.Functions), func(name string) bool { return !p.config.MineGet.Allows(id, name) })
	r, err := p.find(p.saltenvs.Now(), "", "")
	if err != nil {
		return nil, err
	}
	holders, err := p.matching(ctx, r, fleet.TargetOf(q.Target, q.Matcher), p.inventory.Filter(func(m *fleet.Minion) bool {
		return slices.ContainsFunc(functions, func(name string) bool { return m.Mined[name].Data != nil })
	}))
	data := api.MineData{}
	for _, m := range holders {
		for _, name := range functions {
			entry, allowed := m.Mined[name], []*fleet.Minion{asker}
			if entry.Readers != nil && err == nil {
				allowed, err = p.matching(ctx, r, *entry.Readers, allowed)
			}
			if entry.Data == nil || allowed == nil || err != nil {
				continue
			}
			if data[name] == nil {
				data[name] = map[string]json.RawMessage{}
			}
			data[name][m.ID] = entry.Data
		}
	}
	return data, err
}

// matches remembers what a target made of each minion's record, since a whole fleet asks the same.
type matches struct {
	mu   sync.Mutex
	byID map[string]match
}

type match struct {
	record  time.Time
	matched bool
}

type matchKey struct {
	release string
	compiler.Target
}

// maxMatches bounds a generation of remembered matches.
const maxMatches = 500_000

func (p *Pipeline) matching(ctx context.Context, r *releases.Release, target compiler.Target, minions []*fleet.Minion) (matched []*fleet.Minion, err error) {
	known, _ := p.matches.Get(matchKey{r.ID, target}, maxMatches, func() (*matches, int, error) {
		return &matches{byID: map[string]match{}}, 100 + len(target.Expression) + p.inventory.Size(), nil
	})
	known.mu.Lock()
	defer known.mu.Unlock()
	var unknown []compiler.Minion
	for _, m := range minions {
		if !known.byID[m.ID].record.Equal(m.Updated) {
			unknown = append(unknown, m.Compiled)
		}
	}
	chosen := map[string]bool{}
	if unknown != nil {
		ids, err := p.Judge.Compiler.Select(ctx, p.releases.ForCompiler(r), unknown, p.Judge.Options(r), target)
		if _, invalid := errors.AsType[*compiler.QuestionError](err); err != nil && !invalid {
			return nil, err
		}
		for _, id := range ids {
			chosen[id] = true
		}
	}
	for _, m := range minions {
		if !known.byID[m.ID].record.Equal(m.Updated) {
			known.byID[m.ID] = match{m.Updated, chosen[m.ID]}
		}
		if known.byID[m.ID].matched {
			matched = append(matched, m)
		}
	}
	return matched, nil
}
