package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

type forStmt struct {
	at                                 int32
	items, test                        expression
	outer, scope, testScope, elseScope *scope
	target, testTarget                 *target
	// loop is nil if the body never mentions it.
	loop                *variable
	body, otherwise     []statement
	recursive, ownFrame bool
}

func (s *forStmt) exec(f *frame) flow {
	if f.Unsure || f.KeepGoing {
		return s.run(f, f.evalOrUnknown(s.items), 0)
	}
	return s.run(f, s.items.eval(f), 0)
}

// possibleItem is an item that the loop's condition keeps for some answers only.
type possibleItem struct{ item Value }

func (s *forStmt) run(home *frame, items Value, depth int) flow {
	f := home
	if s.ownFrame {
		f = f.newFrame(s.outer.fn, home, home.run)
	}
	f.at = s.at
	all := items
	if value.IsUnknown(items) {
		items = value.NewList([]Value{value.Rest})
	}
	f.iterating(items)
	next := value.Iterate(items)
	if s.test != nil {
		next = s.filtered(f, next)
	}
	var state *loop
	if s.loop != nil {
		state = &loop{stmt: s, home: home, source: next, index: -1, depth: depth, current: unset, size: -1, unsure: f.Unsure && value.IsOpen(items)}
		if s.test == nil {
			state.sized = items
		}
		next = state.next
	}
	// As in Jinja, a turn that ends in break or continue does not count against else.
	completed, mayComplete, mayHaveLeft := false, false, false
	outer := f.turns
	turns := outer * lengthOf(items)
	for item, ok := next(); ok; item, ok = next() {
		f.turns = turns
		var left flow
		if f.Unsure && (mayHaveLeft || isUncertain(item)) {
			left, mayComplete = s.possibleTurn(f, item, all, state), true
		} else {
			left = s.turn(f, item, state)
			completed, mayComplete = completed || left == proceed, mayComplete || left >= mayBreak
		}
		if mayHaveLeft = mayHaveLeft || left == mayBreak; left == breakLoop {
			break
		}
		f.at = s.at
	}
	switch f.turns = outer; {
	case completed || s.elseScope == nil:
		return proceed
	case mayComplete:
		return f.maybe(s.at, func() flow { return s.runElse(f) })
	}
	return s.runElse(f)
}

func (s *forStmt) runElse(f *frame) flow {
	f.enter(s.elseScope)
	return f.exec(s.otherwise)
}

func (s *forStmt) turn(f *frame, item Value, state *loop) flow {
	f.at = s.at
	f.step()
	f.enter(s.scope)
	s.target.assign(f, item)
	if state != nil {
		f.slots[s.loop.slot] = state
	}
	return f.exec(s.body)
}

func isUncertain(item Value) bool { return item == Value(value.Rest) || is[possibleItem](item) }

// A loop's body is run twice only this deep within other unknown conditions, since each level doubles the work.
const maxRepeatedDepth = 5

// possibleTurn runs a turn that only some answers have. Rest stands for any number of turns, with unknown items of all.
func (s *forStmt) possibleTurn(f *frame, item, all Value, state *loop) flow {
	if state != nil {
		state.unsure = true
	}
	if possible, ok := item.(possibleItem); ok {
		item = possible.item
	}
	run := func() flow { return s.turn(f, item, state) }
	if item != Value(value.Rest) {
		return f.maybe(s.at, run)
	}
	item = f.unknownOf(all)
	out, segments, merges := len(f.out), len(f.segments), f.merges
	left := f.maybe(s.at, run)
	// A later turn sees what an earlier one changed, and may take other branches.
	if f.merges != merges && len(f.branches) < maxRepeatedDepth {
		f.out, f.segments = f.out[:out], f.segments[:segments]
		left = f.maybe(s.at, run)
	}
	return left
}

func (s *forStmt) filtered(f *frame, next value.Next) value.Next {
	return func() (Value, bool) {
		for item, ok := next(); ok; item, ok = next() {
			f.step()
			f.enter(s.testScope)
			if item == Value(value.Rest) {
				s.testTarget.assign(f, &value.Unknown{})
				f.runSide(func() { f.decide(s.test, s.at) })
				return item, true
			}
			s.testTarget.assign(f, item)
			if truth, known := f.decide(s.test, s.at); !known {
				return possibleItem{item}, true
			} else if truth {
				return item, true
			}
		}
		return nil, false
	}
}

// loop is the value of the loop variable.
type loop struct {
	stmt               *forStmt
	home               *frame
	source             value.Next
	sized              Value
	ahead              []Value
	index, depth, size int
	current, previous  Value
	lastChanged        Value
	// unsure says that the number of turns is not known.
	unsure bool
}

func (l *loop) TypeName() string { return "LoopContext" }

func (l *loop) peek() bool {
	if len(l.ahead) == 0 {
		if item, ok := l.source(); ok {
			l.ahead = append(l.ahead, item)
		}
	}
	return len(l.ahead) > 0
}

func (l *loop) next() (item Value, ok bool) {
	if len(l.ahead) > 0 {
		item, ok, l.ahead = l.ahead[0], true, l.ahead[1:]
	} else {
		item, ok = l.source()
	}
	if ok {
		l.index++
		l.previous, l.current = l.current, item
	}
	return item, ok
}

func (l *loop) length() int {
	if l.size < 0 {
		var known bool
		if l.size, known = value.Length(l.sized); !known {
			l.ahead = append(l.ahead, value.Items(&value.Generator{Next: l.source})...)
			l.size = l.index + 1 + len(l.ahead)
		}
	}
	return l.size
}

func (l *loop) Attr(name string) (Value, bool) {
	v, ok := l.attr(name)
	if ok && l.home.Unsure && (l.unsure || slices.ContainsFunc(l.ahead, isUncertain)) {
		return &value.Unknown{}, true
	}
	return v, ok
}

func (l *loop) attr(name string) (Value, bool) {
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "first":
		return l.index == 0, true
	case "last":
		return !l.peek(), true
	case "length":
		return l.length(), true
	case "revindex":
		return l.length() - l.index, true
	case "revindex0":
		return l.length() - l.index - 1, true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		return l.previous, l.previous != unset
	case "nextitem":
		if l.peek() {
			return l.ahead[0], true
		}
	case "cycle", "changed":
		return &boundMethod{otherMethods["loop."+name], l}, true
	}
	return nil, false
}

// Call runs a recursive loop again on other items.
func (l *loop) Call(_ any, args []Value, keywords []value.Keyword) Value {
	if !l.stmt.recursive || len(args) != 1 || len(keywords) > 0 {
		panic(value.Errorf(value.TypeError, "loop() takes one argument, in a for that is marked recursive"))
	}
	return l.home.captureValue(func() {
		l.home.within(l.home.run.template.File, func() { l.stmt.run(l.home, args[0], l.depth+1) })
	})
}

func addMethod(owner, signature string, run func(value.Call) Value) {
	b := value.Define(signature, run)
	otherMethods[owner+"."+b.Name] = b
}

func init() {
	addMethod("loop", "cycle(self, *args)", func(c value.Call) Value {
		if len(c.Rest) == 0 {
			panic(value.Errorf(value.TypeError, "cycle() needs something to cycle through"))
		}
		return c.Rest[c.Args[0].(*loop).index%len(c.Rest)]
	})
	addMethod("loop", "changed(self, *args)", func(c value.Call) Value {
		l, now := c.Args[0].(*loop), value.NewTuple(slices.Clone(c.Rest)...)
		changed := !value.Equal(l.lastChanged, now)
		l.lastChanged = now
		return changed
	})
}
