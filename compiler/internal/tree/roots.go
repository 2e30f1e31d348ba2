package tree

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unique"
)

// Layer numbers a release's sets of roots: the states, then each source of pillar.
type Layer uint8

// States is the layer of the state trees.
const States Layer = 0

// Env is one environment of one layer.
type Env struct {
	Name  string
	Layer Layer
}

// Roots is a set of environments, each opened when first needed. It remembers which were asked for.
type Roots struct {
	// Names is for hints. What bears on a plan uses List.
	Names  []string
	trees  map[string]*lazyTree
	absent *sync.Map
	listed *atomic.Bool
	// log is nil, except in what WithLog returns.
	log *askLog
}

// askLog lists what one goroutine has asked, in order.
type askLog struct {
	names []string
	// mark is the length of names at the last Mark. A name that repeats the one before it is left out, but not across a mark.
	mark int
}

// allNames stands in a log for a call of List. No environment can have this name.
const allNames = "\x01"

// Questions is a set of environments that were asked for. Equal sets share their memory.
type Questions struct{ names unique.Handle[string] }

// WithLog returns the same roots for one goroutine, which can then tell what it has asked.
func (r *Roots) WithLog() *Roots {
	own := *r
	own.log = &askLog{}
	return &own
}

func (l *askLog) add(name string) {
	if l != nil && (len(l.names) == l.mark || l.names[len(l.names)-1] != name) {
		l.names = append(l.names, name)
	}
}

// ClearLog empties the log.
func (r *Roots) ClearLog() { r.log.names, r.log.mark = r.log.names[:0], 0 }

// Mark returns the log's present end, for Since.
func (r *Roots) Mark() int {
	r.log.mark = len(r.log.names)
	return r.log.mark
}

// Since returns what has been asked after a mark, or with 0, since the log was cleared.
func (r *Roots) Since(mark int) Questions {
	var room [4]string
	names := room[:0]
	for _, name := range r.log.names[mark:] {
		if i, found := slices.BinarySearch(names, name); !found {
			names = slices.Insert(names, i, name)
		}
	}
	if len(names) == 0 {
		return Questions{}
	}
	return Questions{unique.Make(strings.Join(names, "\x00"))}
}

// Repeat counts the questions as asked, on behalf of a result that is reused.
func (r *Roots) Repeat(q Questions) {
	if q == (Questions{}) {
		return
	}
	for name := range strings.SplitSeq(q.names.Value(), "\x00") {
		if name == allNames {
			r.List()
		} else {
			r.ask(name)
		}
	}
}

type lazyTree struct {
	once  sync.Once
	asked atomic.Bool
	open  func() (*Tree, error)
	tree  *Tree
	err   error
}

// NewRoots makes a set of the named environments.
func NewRoots(names []string, open func(string) (*Tree, error)) *Roots {
	r := &Roots{Names: names, trees: make(map[string]*lazyTree, len(names)), absent: &sync.Map{}, listed: &atomic.Bool{}}
	for _, name := range names {
		r.trees[name] = &lazyTree{open: func() (*Tree, error) { return open(name) }}
	}
	return r
}

func (r *Roots) ask(env string) *lazyTree {
	r.log.add(env)
	lazy := r.trees[env]
	if lazy == nil {
		r.absent.LoadOrStore(env, nil)
	} else if !lazy.asked.Load() {
		lazy.asked.Store(true)
	}
	return lazy
}

// Has reports whether the environment exists.
func (r *Roots) Has(env string) bool { return r.ask(env) != nil }

// List returns the names of all environments.
func (r *Roots) List() []string {
	if r.log.add(allNames); !r.listed.Load() {
		r.listed.Store(true)
	}
	return r.Names
}

// Tree returns an environment's files, or Empty.
func (r *Roots) Tree(env string) *Tree { return r.ask(env).get(env) }

// Peek is Tree, but does not count as asking.
func (r *Roots) Peek(env string) *Tree { return r.trees[env].get(env) }

func (lazy *lazyTree) get(env string) *Tree {
	if lazy == nil {
		return Empty
	}
	lazy.once.Do(func() { lazy.tree, lazy.err = lazy.open() })
	if lazy.err != nil {
		panic(Fault{fmt.Errorf("opening %s: %w", env, lazy.err)})
	}
	return lazy.tree
}

// Asked lists the environments that were asked for, whether or not they exist, and says whether List was.
func (r *Roots) Asked() (names []string, listed bool) {
	for name, lazy := range r.trees {
		if lazy.asked.Load() {
			names = append(names, name)
		}
	}
	for name := range r.absent.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names, r.listed.Load()
}
