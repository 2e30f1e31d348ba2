// Package requisite resolves the requisites of a lowstate, and works out the order in which Salt runs it.
//
// All references to one target share one group of chunks, and a group remembers
// how much of it has run, so the work stays near linear in states and references.
package requisite

import (
	"slices"
	"sort"
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// kind is a requisite that orders states, numbered in the order in which Salt 3006 follows them.
type kind uint8

const (
	require kind = iota
	watchAsRequire
	requireAny
	watchAnyAsRequire
	watch
	watchAny
	prereq
	onfail
	onfailAny
	onchanges
	onchangesAny
	prerequired
	// onfailAll waits for its targets but does not pull them forward.
	onfailAll
)

var kinds = map[string]kind{
	"require": require, "require_any": requireAny, "watch": watch, "watch_any": watchAny, "prereq": prereq, "onfail": onfail,
	"onfail_any": onfailAny, "onchanges": onchanges, "onchanges_any": onchangesAny, "prerequired": prerequired, "onfail_all": onfailAll,
}

// Context tells the resolver what the lowstate alone cannot.
type Context interface {
	// CanWatch reports whether a state module has a mod_watch. Without one, watch is require.
	CanWatch(chunk *highstate.Chunk) bool
	ExcludedAt(id string) (source.Loc, bool)
	HasSLS(name string) bool
	// Absent returns what can be said of a state that was not found, or nil.
	Absent(f *finding.Finding, module, target string) *finding.Finding
}

type node struct {
	*highstate.Chunk
	name     string
	position int
	edges    []edge
	// ranked says that 3008's sort has settled the order.
	ranked bool
	progress
}

type edge struct {
	kind  kind
	key   string
	ref   *highstate.Ref
	group *group
}

// group is the chunks that one reference names, in lowstate order.
type group struct {
	members []*node
	// ran and tried count the leading members that have run, and that have had a prereq's trial.
	ran, tried int
}

// Resolver orders lowstates, one at a time, and reuses its memory between them.
type Resolver struct {
	job     *render.Job
	context Context
	nodes   []node
	edges   []edge
	groups  map[[2]string]*group
	// named chains the nodes by name and by ID: an entry is 2*node for a name, and one more for an ID.
	named  map[string]int32
	chain  []int32
	bySLS  map[string][]*node
	sorted []string
}

// Order returns the chunks in the order in which the minion's Salt runs them, and reports what keeps it from doing so.
func (r *Resolver) Order(job *render.Job, context Context, chunks []*highstate.Chunk) []*highstate.Chunk {
	r.job, r.context = job, context
	r.index(chunks)
	for i := range r.nodes {
		r.connect(&r.nodes[i])
	}
	if job.Version() >= settings.Salt3008 {
		return r.sortGraph()
	}
	return r.simulate()
}

func (r *Resolver) index(chunks []*highstate.Chunk) {
	if r.groups == nil {
		r.groups, r.named = map[[2]string]*group{}, map[string]int32{}
	}
	clear(r.groups)
	clear(r.named)
	r.nodes = slices.Grow(r.nodes[:0], len(chunks))[:len(chunks)]
	r.chain = slices.Grow(r.chain[:0], 2*len(chunks))[:2*len(chunks)]
	r.edges, r.bySLS, r.sorted = r.edges[:0], nil, nil
	var twins map[*highstate.Chunk]*node
	for i, c := range slices.Backward(chunks) {
		n := &r.nodes[i]
		*n = node{Chunk: c, name: value.Str(c.Name), position: i}
		n.tag = &n.own
		for j, key := range [...]string{n.name, c.ID} {
			if j == 0 || key != n.name {
				r.chain[2*i+j], r.named[key] = r.named[key], int32(2*i+j+1)
			}
		}
		if c.Twin != nil {
			if twins == nil {
				twins = map[*highstate.Chunk]*node{}
			}
			twins[c.Twin] = nil
		}
	}
	for i := 0; twins != nil && i < len(r.nodes); i++ {
		if _, ok := twins[r.nodes[i].Chunk]; ok {
			twins[r.nodes[i].Chunk] = &r.nodes[i]
		}
	}
	for i := 0; twins != nil && i < len(r.nodes); i++ {
		if first := twins[r.nodes[i].Twin]; first != nil {
			r.nodes[i].tag = &first.own
		}
	}
}

// appendNamed adds the nodes with a name or ID whose module fits. The module "id" fits all.
func (r *Resolver) appendNamed(members []*node, module, name string) []*node {
	for entry := r.named[name]; entry != 0; entry = r.chain[entry-1] {
		if n := &r.nodes[(entry-1)/2]; module == "id" || n.State == module {
			members = append(members, n)
		}
	}
	return members
}

func (r *Resolver) group(module, target string) *group {
	g := r.groups[[2]string{module, target}]
	if g != nil {
		return g
	}
	g = &group{}
	r.groups[[2]string{module, target}] = g
	switch {
	case module == "sls":
		g.members = r.inSLS(target)
		for _, n := range g.members {
			n.NamedByIncluder = n.NamedByIncluder || (n.SLS != target && !glob.Match(target, n.SLS))
		}
	case !glob.IsPattern(target):
		g.members = r.appendNamed(nil, module, target)
		return g
	default:
		for _, name := range r.namesLike(target) {
			g.members = r.appendNamed(g.members, module, name)
		}
	}
	slices.SortFunc(g.members, func(a, b *node) int { return a.position - b.position })
	g.members = slices.Compact(g.members)
	return g
}

// namesLike looks only at the names that start as the pattern does.
func (r *Resolver) namesLike(pattern string) []string {
	if r.sorted == nil {
		for name := range r.named {
			r.sorted = append(r.sorted, name)
		}
		slices.Sort(r.sorted)
	}
	prefix := glob.Prefix(pattern)
	rest := r.sorted[sort.SearchStrings(r.sorted, prefix):]
	return glob.Filter(pattern, rest[:sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i], prefix) })])
}

func (r *Resolver) inSLS(pattern string) (members []*node) {
	if r.bySLS == nil {
		r.bySLS = map[string][]*node{}
		for i := range r.nodes {
			n := &r.nodes[i]
			r.bySLS[n.SLS] = append(r.bySLS[n.SLS], n)
			if r.job.Version() >= settings.Salt3007 {
				for _, includer := range n.Includers() {
					r.bySLS[includer] = append(r.bySLS[includer], n)
				}
			}
		}
	}
	if !glob.IsPattern(pattern) {
		return r.bySLS[pattern]
	}
	for name, nodes := range r.bySLS {
		if glob.Match(pattern, name) {
			members = append(members, nodes...)
		}
	}
	if r.job.Version() < settings.Salt3008 {
		// Only 3008 tries a glob on the includers too.
		members = slices.DeleteFunc(members, func(n *node) bool { return !glob.Match(pattern, n.SLS) })
	}
	return members
}

func (r *Resolver) connect(n *node) {
	first := len(r.edges)
	for i := range n.Requisites {
		arg := &n.Requisites[i]
		k, orders := kinds[arg.Key]
		switch {
		case slices.Contains(r.job.Settings().DisabledRequisites, arg.Key):
		case arg.Key == "listen" || arg.Key == "listen_in":
			r.checkListen(n, arg)
		case orders:
			if k == watch && !r.context.CanWatch(n.Chunk) {
				k = watchAsRequire
			} else if k == watchAny && !r.context.CanWatch(n.Chunk) {
				k = watchAnyAsRequire
			}
			r.connectAll(n, k, arg)
		}
	}
	n.edges = slices.Clip(r.edges[first:])
	if len(n.edges) > 1 {
		slices.SortStableFunc(n.edges, func(a, b edge) int { return int(a.kind) - int(b.kind) })
	}
}

func (r *Resolver) connectAll(n *node, k kind, arg *highstate.Arg) {
	refs := r.references(n, arg)
	n.isPrerequired = n.isPrerequired || (k == prerequired && len(refs) > 0)
	for i := range refs {
		ref := &refs[i]
		module, _, _ := strings.Cut(ref.Module, ".")
		if module == "" {
			module = "id"
		}
		target, isText := ref.Target.(string)
		if ref.IsUnknown() {
			if isText && ref.Written != nil {
				r.reportMissing(n, arg.Key, ref, module, target)
			}
			continue
		} else if !isText {
			r.reportMalformed(n, arg, ref)
			continue
		}
		if g := r.group(module, target); len(g.members) > 0 {
			r.edges = append(r.edges, edge{k, arg.Key, ref, g})
		} else if !r.mayBeEmpty(k, module, target) {
			r.reportMissing(n, arg.Key, ref, module, target)
		}
	}
}

// mayBeEmpty reports whether the minion's Salt lets a requisite name no state at all.
func (r *Resolver) mayBeEmpty(k kind, module, target string) bool {
	if r.job.Version() >= settings.Salt3008 {
		return k == prerequired || (module == "sls" && glob.IsPattern(target))
	}
	return module == "sls" && r.job.Patched() && r.context.HasSLS(target)
}
