package requisite

import (
	"cmp"
	"container/heap"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/value"
)

// vertex is a chunk, or a prereq's dry run of one, in Salt 3008's graph.
type vertex struct {
	*node
	isTrial bool
	// trial is the vertex of the chunk's dry run, if it has one, and real that of its run.
	trial, real *vertex
	in, out     []arc
	waiting     int
	priority    float64
	outcome
}

type arc struct {
	other  *vertex
	weight int
	edge   *edge
}

// weights ranks the requisites. A state hurries for its dependents of the highest rank met so far.
var weights = map[kind]int{
	onfail: 0, onfailAny: 1, onfailAll: 2, require: 3, watchAsRequire: 3, requireAny: 4, watchAnyAsRequire: 4,
	onchanges: 5, onchangesAny: 6, watch: 7, watchAny: 8, prereq: 9,
}

type graph struct {
	vertices []*vertex
	arcs     int
}

func (g *graph) link(from, to *vertex, weight int, e *edge) {
	from.out, to.in = append(from.out, arc{to, weight, e}), append(to.in, arc{from, weight, e})
	to.waiting++
	g.arcs++
	value.CheckLength(g.arcs)
}

func (g *graph) add(n *node, isTrial bool) *vertex {
	v := &vertex{node: n, isTrial: isTrial}
	v.real, g.vertices = v, append(g.vertices, v)
	return v
}

func (g *graph) connect(v *vertex, e *edge, target *vertex) {
	if e.kind != prereq {
		if v.trial != nil {
			g.link(target, v.trial, weights[e.kind], e)
		}
		g.link(target, v, weights[e.kind], e)
		return
	}
	if target.trial == nil {
		target.trial = g.add(target.node, true)
		target.trial.real = target
		for _, a := range target.in {
			if a.weight != weights[prereq] {
				g.link(a.other, target.trial, a.weight, a.edge)
			}
		}
	}
	g.link(target.trial, v, weights[prereq], e)
	g.link(v, target, weights[require], e)
	if v.trial != nil {
		g.link(target.trial, v.trial, weights[prereq], e)
	}
}

// sortGraph orders the chunks as Salt 3008 does: a topological sort that takes
// the ready state with the lowest order, its own or a direct dependent's.
func (r *Resolver) sortGraph() []*highstate.Chunk {
	var g graph
	declared := make([]*node, len(r.nodes))
	for i := range r.nodes {
		declared[r.nodes[i].Sequence] = &r.nodes[i]
	}
	byTag := map[*tagProgress]*vertex{}
	for _, n := range declared {
		if byTag[n.tag] == nil {
			byTag[n.tag] = g.add(n, false)
		}
	}
	for _, n := range declared {
		for i := range n.edges {
			for j := 0; n.edges[i].kind != prerequired && j < len(n.edges[i].group.members); j++ {
				g.connect(byTag[n.tag], &n.edges[i], byTag[n.edges[i].group.members[j].tag])
			}
		}
	}
	var ready queue
	for _, v := range g.vertices {
		ready.offer(v)
	}
	sorted := make([]*vertex, 0, len(g.vertices))
	for len(ready) > 0 {
		v := heap.Pop(&ready).(*vertex)
		sorted = append(sorted, v)
		for _, a := range v.out {
			if isLast(v.node) && !isLast(a.other.node) && a.weight != weights[prereq] && a.edge.kind != prereq {
				r.reportPulled(v.node, a.other.node, a.edge)
			}
			a.other.waiting--
			ready.offer(a.other)
		}
	}
	r.reportLeftOver(&g)
	return runSorted(sorted)
}

// reportLeftOver walks back from a state that never became ready until it comes round.
func (r *Resolver) reportLeftOver(g *graph) {
	seen := map[*vertex]int{}
	for _, v := range g.vertices {
		var path []step
		first := len(seen) + 1
		for v.waiting > 0 && seen[v] == 0 {
			seen[v] = len(seen) + 1
			a := v.in[slices.IndexFunc(v.in, func(a arc) bool { return a.other.waiting > 0 })]
			path, v = append(path, step{v.node, a.edge}), a.other
		}
		if seen[v] >= first {
			r.reportCycle(path[seen[v]-first:])
		}
	}
}

// byDependent puts the arcs to one vertex together, where the first of them stands.
func byDependent(arcs []arc) []arc {
	if len(arcs) < 3 {
		return arcs
	}
	first := map[*vertex]int{}
	for i, a := range slices.Backward(arcs) {
		first[a.other] = i
	}
	return slices.SortedStableFunc(slices.Values(arcs), func(a, b arc) int { return first[a.other] - first[b.other] })
}

type queue []*vertex

func (q *queue) offer(v *vertex) {
	if v.waiting > 0 {
		return
	}
	v.priority, v.ranked = v.Rank, true
	heaviest := 0
	for _, a := range byDependent(v.out) {
		if a.weight < heaviest {
			continue
		}
		// Until a dependent is ready itself, its order counts as it was written.
		rank := a.other.WrittenRank
		if a.other.ranked {
			rank = a.other.Rank
		}
		heaviest, v.priority = a.weight, min(v.priority, rank)
	}
	heap.Push(q, v)
}

func (q *queue) Len() int      { return len(*q) }
func (q *queue) Swap(i, j int) { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(v any)    { *q = append(*q, v.(*vertex)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func (q *queue) Less(i, j int) bool {
	a, b := (*q)[i], (*q)[j]
	if order := cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.Rank, b.Rank)); order != 0 {
		return order < 0
	}
	if order := strings.Compare(a.Label(), b.Label()); order != 0 {
		return order < 0
	}
	return a.Tag() < b.Tag() || (a.node == b.node && b.isTrial)
}
