package jinja

import (
	"github.com/saltern/saltern/compiler/internal/value"
)

type statement interface {
	exec(f *frame) flow
}

// flow says how a statement ended. breakLoop and continueLoop are also the statements that end so.
type flow uint8

const (
	proceed flow = iota
	breakLoop
	continueLoop
	// These say that it ended so for some answers only.
	mayBreak
	mayContinue
)

func (s flow) exec(*frame) flow { return s }

func (f *frame) exec(body []statement) flow {
	for i, s := range body {
		f.step()
		var left flow
		if f.Unsure || f.KeepGoing {
			left = f.execOrSkip(s)
		} else {
			left = s.exec(f)
		}
		if left >= mayBreak {
			return f.execRest(body[i+1:], left)
		} else if left != proceed {
			return left
		}
	}
	return proceed
}

type textStmt struct {
	at   int32
	text string
}

func (s *textStmt) exec(f *frame) flow {
	if !f.muted {
		f.at = s.at
		f.write(s.text, s.at, true)
	}
	return proceed
}

type printStmt struct {
	at    int32
	value expression
	// isResult says that this ends a macro, and dumps data.
	isResult bool
}

func (s *printStmt) exec(f *frame) flow {
	switch {
	case f.muted:
		return proceed
	case s.isResult && f.handover != nil:
		return s.handOver(f)
	}
	return s.print(f, s.value.eval(f))
}

func (s *printStmt) print(f *frame, v Value) flow {
	if left, ok := v.(flow); ok {
		return left
	}
	f.at = s.at
	if origin := f.Origin(v); origin != nil && !f.escaping {
		f.writeTraced(origin)
		return proceed
	}
	if f.Unsure && value.HoldsUnknown(v) {
		f.useUndefinedSides(v)
		f.loseIfNamed(v)
		f.write(marked(v, func(v Value) string { return value.Output(v, f.QuoteLines) }), s.at, false)
		return proceed
	}
	if v == nil && !is[*constExpr](s.value) {
		f.Host.MadeNone("")
	}
	var text string
	if f.follows() && !isString(v) {
		text = f.Step(output, v).(string)
	} else {
		text = value.Output(v, f.QuoteLines)
	}
	if _, safe := v.(value.Markup); f.escaping && !safe {
		text = string(value.Escape(text))
	}
	f.write(text, s.at, false)
	return proceed
}

type doStmt struct{ value expression }

func (s *doStmt) exec(f *frame) flow {
	s.value.eval(f)
	return proceed
}

type branch struct {
	at   int32
	test expression
	body []statement
}

type ifStmt struct {
	branches  []branch
	otherwise []statement
}

func (s *ifStmt) exec(f *frame) flow { return s.from(f, 0) }

// from runs the statement from one of its branches on.
func (s *ifStmt) from(f *frame, first int) flow {
	for i := first; i < len(s.branches); i++ {
		switch truth, known := f.decide(s.branches[i].test, s.branches[i].at); {
		case !known:
			return s.either(f, i)
		case truth:
			return f.exec(s.branches[i].body)
		}
	}
	return f.exec(s.otherwise)
}

func (s *ifStmt) either(f *frame, i int) flow {
	return f.fork(s.branches[i].at, func() flow { return f.exec(s.branches[i].body) }, func() flow { return s.from(f, i+1) })
}

// target is a variable, a namespace's attribute, or a tuple of targets.
type target struct {
	variable *variable
	owner    *nameExpr
	attr     string
	parts    []*target
	// A top-level variable is exported, unless it was itself imported.
	topLevel, hidden bool
}

func (t *target) assign(f *frame, v Value) {
	switch {
	case t.variable != nil:
		f.slots[t.variable.slot] = v
		if t.topLevel {
			f.run.hidden[t.variable.slot] = t.hidden
		}
	case t.owner != nil:
		owner := t.owner.eval(f)
		if value.IsUnknown(owner) {
			f.forget(owner, true)
			return
		}
		ns, ok := owner.(*namespace)
		if !ok {
			panic(value.Errorf(value.RuntimeError, "set can assign to an attribute of a namespace only").
				WithHint("for a dictionary write {% do " + t.owner.name + ".update({'" + t.attr + "': value}) %}"))
		}
		f.journal.Save(ns.Dict, false)
		ns.Set(t.attr, v)
	case f.Unsure && (value.IsUnknown(v) || value.IsOpen(v)):
		for i, part := range t.parts {
			part.assign(f, f.computedOf([]Value{i}, v))
		}
	default:
		f.iterating(v)
		items := value.Items(v)
		if len(items) != len(t.parts) {
			panic(value.Errorf(value.ValueError, "cannot unpack %d values into %d names", len(items), len(t.parts)).
				WithHint("to loop over a dictionary's keys and values, use .items()"))
		}
		for i, part := range t.parts {
			part.assign(f, items[i])
		}
	}
}

type setStmt struct {
	at     int32
	target *target
	value  expression
}

func (s *setStmt) exec(f *frame) flow {
	v := s.value.eval(f)
	if left, ok := v.(flow); ok {
		return left
	}
	f.at = s.at
	s.target.assign(f, v)
	return proceed
}

// withStmt is a with or autoescape block.
type withStmt struct {
	at      int32
	scope   *scope
	targets []*target
	values  []expression
	escape  expression
	body    []statement
}

func (s *withStmt) exec(f *frame) flow {
	f.enter(s.scope)
	for i, t := range s.targets {
		v := s.values[i].eval(f)
		f.at = s.at
		t.assign(f, v)
	}
	before := f.escaping
	if s.escape != nil {
		f.escaping, _ = f.decide(s.escape, s.at)
	}
	left := f.exec(s.body)
	f.escaping = before
	return left
}
