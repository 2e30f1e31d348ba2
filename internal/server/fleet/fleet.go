// Package fleet keeps the inventory: each minion's record, and what has been heard of it lately.
package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
)

// Minion is a minion's stored record, with what follows from it. Once published it is never changed.
type Minion struct {
	records.Minion
	Updated time.Time `json:"updated"`

	Compiled compiler.Minion      `json:"-"`
	Mined    map[string]MineEntry `json:"-"`
	// Replaced is closed when there is a newer record, or none.
	Replaced chan struct{} `json:"-"`
}

// Prepare reads a record. One that the compiler cannot read would fail every build.
func Prepare(record records.Minion) (*Minion, error) {
	m := &Minion{Minion: record, Updated: time.Now().UTC()}
	return m, cmp.Or(inventory.CheckID(m.ID), m.prepare(), m.Compiled.Check(compiler.Options{}))
}

func (m *Minion) prepare() (err error) {
	m.Compiled, m.Replaced = compiler.Minion{ID: m.ID, Grains: m.Grains, Pillar: m.Pillar, Facts: m.Facts, PillarFills: m.PillarFills, Pillarenv: m.Pillarenv}, make(chan struct{})
	if m.Mined, err = parseMine(m.Mine); err == nil && m.OperatorGrains != "" {
		m.Compiled.Grains, err = inventory.Overlay(m.Grains, m.OperatorGrains)
	}
	return err
}

// Fleet is the inventory. It is safe for concurrent use.
type Fleet struct {
	journal *records.Journal
	// usual is the saltenv of a minion that is assigned to none.
	usual    string
	onChange func()

	// writing orders changes, which are made durable before mu is taken.
	writing sync.Mutex
	reports reportQueue

	mu       sync.RWMutex
	minions  map[string]*Minion
	activity map[string]records.Activity
	version  int
	frozen   *Roll
	// counts holds how many minions each saltenv has.
	counts map[string]int
	// pillarenvs counts the minions that set one, by saltenv and pillarenv.
	pillarenvs map[[2]string]int
}

// Open reads the stored records. onChange is called whenever one changes.
func Open(journal *records.Journal, usual string, onChange func()) (*Fleet, error) {
	f := &Fleet{journal: journal, usual: usual, onChange: onChange, minions: map[string]*Minion{}, counts: map[string]int{usual: 0}, pillarenvs: map[[2]string]int{}, activity: map[string]records.Activity{}}
	all, err := records.All[Minion](journal.Store, records.MinionPrefix)
	for i := 0; i < len(all) && err == nil; i++ {
		err = all[i].prepare()
	}
	if err != nil {
		return f, err
	}
	f.publish(all, nil)
	return f, records.Scan(journal.Store, records.ActivityPrefix, func(id string, a *records.Activity) error { f.activity[id] = *a; return nil })
}

// Roll is the inventory at one moment, sorted by name.
type Roll struct {
	Version   int
	All       []compiler.Minion
	BySaltenv map[string][]compiler.Minion

	usual string
}

// IsActive reports whether a saltenv has minions, or is the usual one.
func (r *Roll) IsActive(saltenv string) bool {
	return saltenv == r.usual || len(r.BySaltenv[saltenv]) > 0
}

// Roll returns the inventory as it is now.
func (f *Fleet) Roll() *Roll {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.frozen == nil {
		f.frozen = &Roll{Version: f.version, usual: f.usual, BySaltenv: map[string][]compiler.Minion{}}
		for _, m := range f.sorted() {
			saltenv := cmp.Or(m.Saltenv, f.usual)
			f.frozen.All, f.frozen.BySaltenv[saltenv] = append(f.frozen.All, m.Compiled), append(f.frozen.BySaltenv[saltenv], m.Compiled)
		}
	}
	return f.frozen
}

func (f *Fleet) sorted() []*Minion {
	return slices.SortedFunc(maps.Values(f.minions), func(a, b *Minion) int { return strings.Compare(a.ID, b.ID) })
}

// Sorted lists the minions by name.
func (f *Fleet) Sorted() []*Minion {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.sorted()
}

// Filter lists some minions, in no order.
func (f *Fleet) Filter(keep func(*Minion) bool) (kept []*Minion) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	for _, m := range f.minions {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// Size counts the minions.
func (f *Fleet) Size() int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return len(f.minions)
}

// Assigned counts the minions of each saltenv.
func (f *Fleet) Assigned() map[string]int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return maps.Clone(f.counts)
}

// Get returns one minion.
func (f *Fleet) Get(id string) (*Minion, error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if m := f.minions[id]; m != nil {
		return m, nil
	}
	return nil, refusal.NotFound.Errorf("the inventory has no minion %.100q", id)
}

// Record returns a copy of a minion's record for changing, or a new one.
func (f *Fleet) Record(id string) records.Minion {
	if m, err := f.Get(id); err == nil {
		return m.Minion
	}
	return records.Minion{ID: id}
}

func (f *Fleet) publish(changed []*Minion, removed []string) {
	defer f.onChange()
	f.mu.Lock()
	defer f.mu.Unlock()
	drop := func(id string) {
		if old := f.minions[id]; old != nil {
			f.count(old, -1)
			delete(f.minions, id)
			close(old.Replaced)
		}
	}
	for _, id := range removed {
		drop(id)
		delete(f.activity, id)
	}
	for _, m := range changed {
		drop(m.ID)
		if f.minions[m.ID] = m; m.Pinned {
			m.Compiled.Saltenv = f.usual
		}
		f.count(m, 1)
	}
	f.version, f.frozen = f.version+1, nil
}
