package jinja

import (
	"slices"
	"sort"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// LostSet is a set within a loop that is meant for a later turn, or for after the loop. Each turn has variables of its own.
type LostSet struct {
	Name string
	// ReadAt is where the old value is read instead. It is nowhere if only an importer would read it.
	At, ReadAt source.Pos
}

// mention is a read or a set of a name. Mentions are numbered in the order in which they run.
type mention struct {
	number int
	read   *nameExpr
	set    *setStmt
	// feeds says that a read only goes into a new value for the same name.
	feeds bool
}

// span is the numbers of the mentions within a loop.
type span struct{ start, end int }

type mentions struct {
	count  int
	byName map[string][]mention
	loops  map[*scope]span
	// inLoops holds the sets that stand in a loop's own scope.
	inLoops []loopSet
	// handovers numbers the includes and imports that see every variable.
	handovers []int
	loop      *scope
	setting   string
}

type loopSet struct {
	mention
	loop *scope
}

func (m *mentions) add(name string, one mention) mention {
	m.count++
	one.number = m.count
	m.byName[name] = append(m.byName[name], one)
	return one
}

func (m *mentions) visit(node any) bool {
	handOver := func(seesAll bool) {
		if m.count++; seesAll {
			m.handovers = append(m.handovers, m.count)
		}
	}
	switch n := node.(type) {
	case *nameExpr:
		m.add(n.name, mention{read: n, feeds: n.name == m.setting})
	case *includeStmt:
		handOver(n.withContext)
	case *fromStmt:
		handOver(n.withContext)
	case *moduleExpr:
		handOver(n.withContext)
	case *blockStmt:
		handOver(n.scoped)
	case *forStmt:
		walk(n.items, m.visit)
		outer, start := m.loop, m.count
		m.loop = n.scope
		walk(n.test, m.visit)
		walkAll(n.body, m.visit)
		m.loop, m.loops[n.scope] = outer, span{start, m.count}
		walkAll(n.otherwise, m.visit)
		return false
	case *setStmt:
		v := n.target.variable
		if v == nil {
			return true
		}
		outer := m.setting
		m.setting = v.name
		walk(n.value, m.visit)
		m.setting = outer
		if set := m.add(v.name, mention{set: n}); m.loop != nil && m.loop.byName[v.name] == v && !v.param {
			m.inLoops = append(m.inLoops, loopSet{set, m.loop})
		}
		return false
	}
	return true
}

// maxLoopSets bounds the sets that are looked at, since each passes over all mentions of its name.
const maxLoopSets = 500

// LostSets lists the sets within loops that cannot do what they seem to.
func (t *Template) LostSets() (lost []LostSet) {
	if !t.setsInLoop {
		return nil
	}
	m := mentions{byName: map[string][]mention{}, loops: map[*scope]span{}}
	walkAll(t.body, m.visit)
	for _, s := range m.inLoops[:min(len(m.inLoops), maxLoopSets)] {
		if read, isLost := m.judge(s, t.root); isLost {
			found := LostSet{Name: s.set.target.variable.name, At: source.Pos{File: t.File, Offset: s.set.at}}
			if read != nil {
				found.ReadAt = source.Pos{File: t.File, Offset: read.at}
			}
			lost = append(lost, found)
		}
	}
	return lost
}

// judge tells a set that is lost from one that gives a turn a value of its own on purpose.
func (m *mentions) judge(s loopSet, root *scope) (stale *nameExpr, isLost bool) {
	v, loop := s.set.target.variable, m.loops[s.loop]
	var initial *setStmt
	var earlier, after *nameExpr
	initialIsRead, setAgain, fed := false, false, false
	next := sort.SearchInts(m.handovers, s.number)
	used := next < len(m.handovers) && m.handovers[next] <= loop.end
	for _, other := range m.byName[v.name] {
		setsOuter := other.set != nil && other.set.target.variable == v.outer
		readsOuter := other.read != nil && other.read.local == v.outer
		switch {
		case other.number <= loop.start && setsOuter:
			initial, initialIsRead = other.set, false
		case other.number <= loop.start:
			initialIsRead = initialIsRead || readsOuter
		case other.number > loop.end:
			if setAgain = setAgain || setsOuter; readsOuter && !setAgain && after == nil {
				after = other.read
			}
		case other.read == nil:
		case other.feeds:
			fed = true
		case other.number > s.number:
			used = true
		case earlier == nil:
			earlier = other.read
		}
	}
	switch {
	case after != nil:
		return after, !used || (initial != nil && !initialIsRead && (fed || isBlankValue(initial.value)))
	case initial == nil:
		return nil, false
	case isCounter(s.set):
		return earlier, true
	}
	return earlier, !used && (earlier != nil || (!setAgain && root.byName[v.name] == v.outer))
}

// isBlankValue reports whether an expression is a value that only waits to be replaced.
func isBlankValue(e expression) bool {
	switch e := e.(type) {
	case *constExpr:
		return !value.Truth(e.value)
	case *listExpr:
		return len(e.items) == 0
	case *dictExpr:
		return len(e.keys) == 0
	}
	return false
}

// isCounter reports whether a statement reads as `set n = n + 1`.
func isCounter(s *setStmt) bool {
	sum, ok := s.value.(*binaryExpr)
	if !ok || !slices.Contains([]string{"+", "-"}, sum.op) {
		return false
	}
	own, isName := sum.left.(*nameExpr)
	step, isConstant := sum.right.(*constExpr)
	return isName && isConstant && own.local == s.target.variable && value.IsNumber(step.value)
}
