package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
)

// mineEntry is one function's data, with the target that its minion lets read it, if any.
type mineEntry struct {
	data    json.RawMessage
	readers *compiler.Target
}

// parseMine reads a mine as Salt stores it.
func parseMine(text string) (map[string]mineEntry, error) {
	if text == "" {
		return nil, nil
	}
	var functions map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &functions) != nil {
		return nil, errors.New("the mine must be an object")
	}
	mine := make(map[string]mineEntry, len(functions))
	for name, data := range functions {
		var wrapped map[string]json.RawMessage
		entry := mineEntry{data: data}
		if json.Unmarshal(data, &wrapped) == nil && wrapped["__saltmine_acl__"] != nil {
			if entry.data = wrapped["__data__"]; wrapped["allow_tgt"] != nil {
				var matcher string
				_ = json.Unmarshal(wrapped["allow_tgt_type"], &matcher) // anything but a string is the default
				entry.readers = new(targetOf(wrapped["allow_tgt"], matcher))
			}
		}
		mine[name] = entry
	}
	return mine, nil
}

// targetOf reads a target that is a text, or a list of names.
func targetOf(expression json.RawMessage, matcher string) compiler.Target {
	target := compiler.Target{Matcher: cmp.Or(matcher, "glob"), ExactPillar: true}
	var names []string
	if json.Unmarshal(expression, &target.Expression) != nil && json.Unmarshal(expression, &names) == nil {
		separator := ","
		if target.Matcher == "compound" {
			separator = " "
		}
		target.Expression = strings.Join(names, separator)
	}
	return target
}

// Mine answers a minion's mine.get with each function's data by minion. As in Salt, a target that is not valid matches nobody.
func (p *Pipeline) Mine(ctx context.Context, id string, q api.MineQuery) (api.MineData, error) {
	asker, err := p.inventory.get(id)
	if err != nil {
		return nil, err
	}
	if len(q.Functions) > 100 || len(q.Target) > 64<<10 {
		return nil, api.Problemf(http.StatusBadRequest, "a query may have up to 100 functions and a target of 64 KiB")
	}
	functions := slices.DeleteFunc(slices.Clone(q.Functions), func(name string) bool { return !p.config.MineGet.Allows(id, name) })
	r, err := p.find(p.state.Load(), "", "")
	if err != nil {
		return nil, err
	}
	holders, err := p.matching(ctx, r, targetOf(q.Target, q.Matcher), p.inventory.filter(func(m *minion) bool {
		return slices.ContainsFunc(functions, func(name string) bool { return m.mine[name].data != nil })
	}))
	data := api.MineData{}
	for _, m := range holders {
		for _, name := range functions {
			entry, allowed := m.mine[name], []*minion{asker}
			if entry.readers != nil && err == nil {
				allowed, err = p.matching(ctx, r, *entry.readers, allowed)
			}
			if entry.data == nil || allowed == nil || err != nil {
				continue
			}
			if data[name] == nil {
				data[name] = map[string]json.RawMessage{}
			}
			data[name][m.ID] = entry.data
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

func (p *Pipeline) matching(ctx context.Context, r *release, target compiler.Target, minions []*minion) (matched []*minion, err error) {
	known, _ := p.matches.get(matchKey{r.id, target}, maxMatches, func() (*matches, int, error) {
		return &matches{byID: map[string]match{}}, 100 + len(target.Expression) + p.inventory.size(), nil
	})
	known.mu.Lock()
	defer known.mu.Unlock()
	var unknown []compiler.Minion
	for _, m := range minions {
		if !known.byID[m.ID].record.Equal(m.Updated) {
			unknown = append(unknown, m.compiled)
		}
	}
	chosen := map[string]bool{}
	if unknown != nil {
		ids, err := p.compiler.Select(ctx, p.compilerRelease(r), unknown, p.options(r), target)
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
