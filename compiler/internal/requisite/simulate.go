package requisite

import (
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
)

// progress is how far a simulated run has come with a chunk.
type progress struct {
	// tag is own, or that of the chunk's twin.
	tag *tagProgress
	own tagProgress
	// onTrial says that the next visit is a prereq's dry run.
	onTrial bool
	// isPrerequired says that other states prereq this one, and awaited that a target of this one's prereq has asked for it.
	isPrerequired, awaited bool
	visits                 int
	// brittle says that the chunk fails, with breakage, if it has to wait for anything.
	brittle  bool
	breakage *finding.Finding
}

type tagProgress struct {
	// ran is the position in the run, from 1.
	ran   int
	tried bool
	// active is the number of the top-level visit that is waiting on the tag.
	active int
}

// run simulates Salt 3006 on a run in which every state succeeds and changes nothing.
// Salt goes through the list, and pulls each state's requisites forward.
type run struct {
	*Resolver
	path        []step
	count, turn int
	budget      int
	// failed unwinds the present top-level visit.
	failed bool
}

// Salt gives up on a state after asking this often whether it can run.
const maxAttempts = 20

func (r *Resolver) simulate() []*highstate.Chunk {
	s := run{Resolver: r, budget: 100*(len(r.nodes)+len(r.edges)) + 1000}
	for i := range r.nodes {
		if n := &r.nodes[i]; n.tag.ran == 0 {
			s.turn, s.failed = i+1, false
			s.visit(n)
		}
	}
	// A tag that is settled twice leaves a gap at its first position.
	order := make([]*highstate.Chunk, s.count+1)
	for i := range r.nodes {
		if n := &r.nodes[i]; order[n.tag.ran] == nil {
			order[n.tag.ran] = n.Chunk
		}
	}
	return slices.DeleteFunc(order[1:], func(c *highstate.Chunk) bool { return c == nil })
}

func (s *run) settle(n *node) {
	s.count++
	n.tag.ran = s.count
}

func (g *group) allRan() bool {
	for g.ran < len(g.members) && g.members[g.ran].tag.ran > 0 {
		g.ran++
	}
	return g.ran == len(g.members)
}

func (g *group) allTried() bool {
	for g.tried < len(g.members) && g.members[g.tried].tag.tried {
		g.tried++
	}
	return g.tried == len(g.members)
}

// waitingOn returns the first requisite that is not met yet, or nil.
func (n *node) waitingOn() *edge {
	for i := range n.edges {
		switch e := &n.edges[i]; {
		case e.kind == prerequired && n.onTrial:
		case e.kind == prereq && !e.group.allTried(), e.kind != prereq && !e.group.allRan():
			return e
		}
	}
	return nil
}

func (n *node) has(wanted ...kind) bool {
	return slices.ContainsFunc(n.edges, func(e edge) bool { return slices.Contains(wanted, e.kind) })
}

func (s *run) visit(n *node) {
	if n.visits++; !n.isPrerequired {
		n.tag.active = s.turn
	}
	for attempt := 1; s.attempt(n) && !s.failed; attempt++ {
		if attempt == maxAttempts {
			s.reportStuck(n)
		}
	}
	if n.visits--; s.failed && n.tag.ran == 0 {
		s.settle(n)
	}
}

// attempt runs a chunk or pulls its requisites forward. It reports whether to try again.
func (s *run) attempt(n *node) (again bool) {
	switch {
	case n.waitingOn() != nil:
		if n.brittle {
			s.report(n, n.breakage)
			n.brittle = false
		}
		if !s.pull(n) {
			return false
		}
		if !n.onTrial {
			return true
		}
		// The later releases of 3006 skip the trial of a state whose own prereq has found nothing, and it stays on trial.
		skipped := s.job.Version() == settings.Salt3006 && s.job.Patched() && n.has(prereq) && n.waitingOn() == nil
		n.onTrial, n.tag.tried = skipped, true
	case n.has(prereq):
		n.tag.tried = true
		s.settle(n)
	case n.onTrial && !n.has(onfail, onfailAny, onfailAll, onchanges, onchangesAny):
		n.onTrial, n.tag.tried = false, true
	default:
		s.settle(n)
	}
	return false
}

// pull visits what a chunk waits for, and reports whether the chunk's own visit goes on.
func (s *run) pull(n *node) bool {
	follows := func(e *edge, onTrial bool) bool { return e.kind != onfailAll && (e.kind != prerequired || !onTrial) }
	onTrial := n.onTrial
	for i := range n.edges {
		if e := &n.edges[i]; (e.kind == prereq || e.kind == prerequired) && follows(e, onTrial) {
			for _, target := range e.group.members {
				target.onTrial, target.awaited = target.onTrial || e.kind == prereq, target.awaited || e.kind == prerequired
			}
		}
	}
	for i := range n.edges {
		e := &n.edges[i]
		if !follows(e, onTrial) || e.group.allRan() {
			continue
		}
		for _, target := range e.group.members[e.group.ran:] {
			if target.tag.ran == 0 && !s.follow(n, e, target) {
				return false
			}
		}
	}
	return true
}

func (s *run) follow(n *node, e *edge, target *node) bool {
	s.path = append(s.path, step{n, e})
	defer func() { s.path = s.path[:len(s.path)-1] }()
	s.budget--
	switch active := target.tag.active == s.turn; {
	case active && target.awaited:
		if !n.tag.tried {
			n.onTrial, target.tag.tried = false, true
		}
		return false
	case active || target.visits > maxAttempts || s.budget < 0:
		start := len(s.path) - 1
		for start > 0 && s.path[start].node.tag != target.tag {
			start--
		}
		s.reportCycle(s.path[start:])
		s.failed = true
	default:
		if isLast(target) && !isLast(n) && e.kind != prereq && e.kind != prerequired && s.path[0].node.Rank < target.Rank-1000 {
			s.reportPulled(target, n, e)
		}
		s.visit(target)
	}
	return !s.failed
}

func (s *run) reportStuck(n *node) {
	s.failed = true
	e := n.waitingOn()
	if e == nil {
		e = &n.edges[0]
	}
	f := finding.Fatal(diag.RequisiteCycle, e.ref.At.Pos(), "Salt can never meet the %s of '%s' on %s, and calls it a recursive requisite", e.key, n.ID, value.Repr(e.ref.Target)).
		WithHint("the target of a prereq cannot have onchanges or onfail, or wait for the state that names it")
	if e.kind == onfailAll {
		f.Hint = "Salt 3006 does not run the targets of onfail_all first; declare this state after them"
	}
	s.report(n, f)
}
