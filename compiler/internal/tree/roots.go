package tree

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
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
	absent sync.Map
	listed atomic.Bool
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
	r := &Roots{Names: names, trees: make(map[string]*lazyTree, len(names))}
	for _, name := range names {
		r.trees[name] = &lazyTree{open: func() (*Tree, error) { return open(name) }}
	}
	return r
}

func (r *Roots) ask(env string) *lazyTree {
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
	if !r.listed.Load() {
		r.listed.Store(true)
	}
	return r.Names
}

// Tree returns an environment's files, or Empty.
func (r *Roots) Tree(env string) *Tree {
	lazy := r.ask(env)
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
