package memo

import (
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Entry is a remembered result.
type Entry struct {
	result any
	minion string
	writes []write
	deps   []Dep
	facts  []Read
	// envs lists those whose files were read.
	envs []tree.Env
	// reads is kept for an import, whose reads count for the importer too.
	reads []observation
}

// Table holds the results of one computation, in a tree of the reads that tell them apart.
// The same answers lead a template to the same next question, so a look-up asks each once.
type Table struct {
	key  value.Sum
	all  *Tables
	mu   sync.RWMutex
	root *node
	// obstacle says what last kept a result from being shared.
	obstacle atomic.Pointer[string]
	// Credit is for the table's user to weigh what other ways of sharing cost and gain.
	Credit atomic.Int64
}

type node struct {
	// path must match entirely. Then the node is a leaf, or forks on one read.
	path     []answered
	entry    *Entry
	fork     question
	children map[value.Sum]*node
	// hits counts the times that a result below was of use to another minion.
	hits atomic.Int64
}

type answered struct {
	question
	answer value.Sum
}

// A fork takes this many children on trust, and then one for each hit. A read
// that differs for every minion, such as its name, so stops filling the cache.
const freeChildren = 24

// find returns the entry whose reads all have the same answers at a door. variable answers those of an import, and may be nil.
func (t *Table) find(d *Door, variable func(name string) value.Sum) *Entry {
	answer := func(q question) value.Sum {
		if q.about == aboutVariable {
			return variable(q.name)
		}
		return d.ask(&t.all.questions, q)
	}
	t.mu.RLock()
	defer t.mu.RUnlock()
	var room [8]*node
	crowded := room[:0]
	for n := t.root; n != nil; n = n.children[answer(n.fork)] {
		for i := range n.path {
			if answer(n.path[i].question) != n.path[i].answer {
				return nil
			}
		}
		if n.entry != nil {
			for i := 0; i < len(crowded) && n.entry.minion != d.id; i++ {
				crowded[i].hits.Add(1)
			}
			return n.entry
		}
		if len(n.children) >= freeChildren && n.hits.Load() < int64(len(n.children)) {
			crowded = append(crowded, n)
		}
	}
	return nil
}

// insert remembers a result and reports whether the table now has one for those reads.
func (t *Table) insert(reads []observation, size int, entry func() *Entry) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	leaf := func(rest []observation) *node {
		t.all.Budget.Spend(size + 100*len(reads) + 200)
		path := make([]answered, len(rest))
		for i, o := range rest {
			path[i] = answered{t.all.questions.of(o.Read), o.answer}
		}
		return &node{path: path, entry: entry()}
	}
	if t.root == nil {
		t.root = leaf(reads)
		return true
	}
	rest := reads
	for n := t.root; ; {
		same := 0
		for same < min(len(n.path), len(rest)) && n.path[same].answer == rest[same].answer && *n.path[same].Read == rest[same].Read {
			same++
		}
		rest = rest[same:]
		if same < len(n.path) {
			if len(rest) == 0 || rest[0].Read != *n.path[same].Read {
				return false
			}
			lower := &node{path: n.path[same+1:], entry: n.entry, fork: n.fork, children: n.children}
			lower.hits.Store(n.hits.Swap(0))
			n.children = map[value.Sum]*node{n.path[same].answer: lower}
			n.path, n.entry, n.fork = n.path[:same], nil, n.path[same].question
		}
		if n.entry != nil || len(rest) == 0 || rest[0].Read != *n.fork.Read {
			return n.entry != nil && len(rest) == 0
		}
		child := n.children[rest[0].answer]
		if child == nil {
			if int64(len(n.children)) >= freeChildren+n.hits.Load() {
				if t.obstacle.Load() == nil {
					t.refuse(n.fork.String())
				}
				return false
			}
			n.children[rest[0].answer] = leaf(rest[1:])
			return true
		}
		n, rest = child, rest[1:]
	}
}

func (t *Table) refuse(obstacle string) { t.obstacle.Store(&obstacle) }

// Obstacle names the read that keeps results from being shared, or is "".
func (t *Table) Obstacle() string {
	if t == nil || t.obstacle.Load() == nil {
		return ""
	}
	return *t.obstacle.Load()
}

// Budget counts the memory of a cache, roughly.
type Budget struct{ bytes atomic.Int64 }

// Spend adds to the count.
func (b *Budget) Spend(bytes int) { b.bytes.Add(int64(bytes)) }

// Bytes is the count.
func (b *Budget) Bytes() int64 { return b.bytes.Load() }

// Tables holds a table for each key.
type Tables struct {
	Budget    Budget
	tables    Store[*Table]
	questions questions
}

// For returns the table of a key.
func (ts *Tables) For(key value.Sum) *Table {
	return ts.tables.Get(key, func() *Table { return &Table{key: key, all: ts} })
}
