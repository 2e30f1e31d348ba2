package pipeline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// minion is a minion's record. Once published it is never changed. The texts are JSON, or "".
type minion struct {
	minionData
	Updated time.Time `json:"updated"`

	compiled compiler.Minion
	mine     map[string]mineEntry
	// replaced is closed when there is a newer record, or none.
	replaced chan struct{}
}

type minionData struct {
	ID             string `json:"id"`
	Saltenv        string `json:"saltenv,omitempty"`
	Grains         string `json:"grains,omitempty"`
	OperatorGrains string `json:"operator_grains,omitempty"`
	Pillar         string `json:"pillar,omitempty"`
	Facts          string `json:"facts,omitempty"`
	Mine           string `json:"mine,omitempty"`
	// FromFile says that the configuration's inventory brought it.
	FromFile bool `json:"from_file,omitempty"`
	// PillarFills is set once git's own values have been taken out of Pillar. See compiler.SiftPillar.
	PillarFills string `json:"pillar_fills,omitempty"`
	// FilePillar identifies the pillar that the configuration's inventory gave last.
	FilePillar string `json:"file_pillar,omitempty"`
}

func (m *minion) prepare() (err error) {
	m.compiled, m.replaced = compiler.Minion{ID: m.ID, Grains: m.Grains, Pillar: m.Pillar, Facts: m.Facts, PillarFills: m.PillarFills}, make(chan struct{})
	if m.mine, err = parseMine(m.Mine); err == nil && m.OperatorGrains != "" {
		m.compiled.Grains, err = inventory.Overlay(m.Grains, m.OperatorGrains)
	}
	return err
}

// jsonText compacts checked JSON, and gives "" for none or null.
func jsonText[T ~string | ~[]byte](text T) string {
	var out bytes.Buffer
	if json.Compact(&out, []byte(text)) != nil || out.String() == "null" {
		return ""
	}
	return out.String()
}

// roster is the inventory.
type roster struct {
	// writing orders changes, which are made durable before mu is taken.
	writing sync.Mutex
	// imported identifies the configuration's files as they were last read.
	imported string

	mu       sync.RWMutex
	minions  map[string]*minion
	activity map[string]activity
	version  int
	frozen   *roll
	// counts holds how many minions each saltenv has, with "" for the usual one.
	counts map[string]int
}

// roll is the inventory at one moment, sorted by name.
type roll struct {
	version   int
	usual     string
	all       []compiler.Minion
	bySaltenv map[string][]compiler.Minion
}

func (r *roll) isActive(saltenv string) bool {
	return saltenv == r.usual || len(r.bySaltenv[saltenv]) > 0
}

func (r *roster) roll(usual string) *roll {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.frozen == nil {
		r.frozen = &roll{version: r.version, usual: usual, bySaltenv: map[string][]compiler.Minion{}}
		for _, m := range r.sorted() {
			saltenv := cmp.Or(m.Saltenv, usual)
			r.frozen.all, r.frozen.bySaltenv[saltenv] = append(r.frozen.all, m.compiled), append(r.frozen.bySaltenv[saltenv], m.compiled)
		}
	}
	return r.frozen
}

func (r *roster) sorted() []*minion {
	return slices.SortedFunc(maps.Values(r.minions), func(a, b *minion) int { return strings.Compare(a.ID, b.ID) })
}

func (r *roster) filter(keep func(*minion) bool) (kept []*minion) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, m := range r.minions {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

func (r *roster) size() int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.minions)
}

// assigned counts the minions of each saltenv.
func (r *roster) assigned(usual string) map[string]int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	counts := maps.Clone(r.counts)
	counts[usual] += counts[""]
	delete(counts, "")
	return counts
}

func (r *roster) get(id string) (*minion, error) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if m := r.minions[id]; m != nil {
		return m, nil
	}
	return nil, api.Problemf(http.StatusNotFound, "the inventory has no minion %.100q", id)
}

// data returns a copy of a minion's record for changing, or a new one.
func (r *roster) data(id string) minionData {
	if m, err := r.get(id); err == nil {
		return m.minionData
	}
	return minionData{ID: id}
}

func (r *roster) publish(changed []*minion, removed []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	drop := func(id string) {
		if old := r.minions[id]; old != nil {
			r.counts[old.Saltenv]--
			delete(r.minions, id)
			close(old.replaced)
		}
	}
	for _, id := range removed {
		drop(id)
		delete(r.activity, id)
	}
	for _, m := range changed {
		drop(m.ID)
		r.minions[m.ID] = m
		r.counts[m.Saltenv]++
	}
	r.version, r.frozen = r.version+1, nil
}

func (p *Pipeline) loadInventory() error {
	p.inventory.minions, p.inventory.counts, p.inventory.activity = map[string]*minion{}, map[string]int{}, map[string]activity{}
	var all []*minion
	err := records.Scan(p.durable, records.MinionPrefix, func(_ string, m *minion) error {
		all = append(all, m)
		return m.prepare()
	})
	p.inventory.publish(all, nil)
	imported, _ := p.durable.Get(records.ImportedKey) // without it, the files are read again
	p.inventory.imported, _, _ = strings.Cut(string(imported), " ")
	return errors.Join(err, records.Scan(p.durable, records.ActivityPrefix, func(id string, a *activity) error { p.inventory.activity[id] = *a; return nil }))
}

// saveMinions makes records durable and publishes them. Each is checked first,
// since one that the compiler cannot read would fail every build. The caller holds inventory.writing.
func (p *Pipeline) saveMinions(given []minionData, removed []string, event *records.Event) (counts api.Imported, err error) {
	var changed []*minion
	var changes []store.Change
	for _, data := range given {
		old, _ := p.inventory.get(data.ID)
		if old != nil && old.minionData == data {
			continue
		}
		m := &minion{minionData: data, Updated: time.Now().UTC()}
		if err := cmp.Or(inventory.CheckID(m.ID), m.prepare(), m.compiled.Check(compiler.Options{})); err != nil {
			return counts, api.Problemf(http.StatusBadRequest, "%v", err)
		}
		if len(m.Grains)+len(m.OperatorGrains)+len(m.Pillar)+len(m.PillarFills)+len(m.Facts)+len(m.Mine) > MaxRecord {
			return counts, api.Problemf(http.StatusRequestEntityTooLarge, "the record of %q is larger than the limit of %d MiB", m.ID, MaxRecord>>20)
		}
		if changed = append(changed, m); old == nil {
			counts.Added++
		}
	}
	counts.Changed, counts.Removed = len(changed)-counts.Added, len(removed)
	if len(changed)+len(removed) == 0 {
		return counts, nil
	}
	for _, id := range removed {
		changes = append(changes, store.Change{Key: records.MinionPrefix + id}, store.Change{Key: records.ActivityPrefix + id})
	}
	// A large import is encoded and made durable a part at a time, and published as far as it came.
	done := 0
	defer func() { p.publishMinions(changed[:done], removed, done > 0 || err == nil) }()
	for part := range slices.Chunk(changed, 250) {
		for _, m := range part {
			changes = append(changes, records.Put(records.MinionPrefix+m.ID, m))
		}
		if done+len(part) == len(changed) {
			break
		}
		if err := p.journal.Commit(records.Unguarded, changes); err != nil {
			return counts, err
		}
		done, changes = done+len(part), nil
	}
	var events []records.Event
	if event != nil {
		events = append(events, *event)
	}
	if err := p.journal.Commit(records.Unguarded, changes, events...); err != nil {
		return counts, err
	}
	done = len(changed)
	return counts, nil
}

func (p *Pipeline) publishMinions(changed []*minion, removed []string, durable bool) {
	if durable {
		p.inventory.publish(changed, removed)
		p.active.wake.raise()
		p.idle.wake.raise()
	}
}

// MaxRecord bounds what is kept of one minion.
const MaxRecord = 8 << 20
