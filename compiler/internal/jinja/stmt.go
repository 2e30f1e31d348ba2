package jinja

import (
	"github.com/saltern/saltern/compiler/internal/value"
)

type statement interface {
	exec(f *frame) flow
}

// flow says how a statement ended. The last two are also the statements that end so.
type flow uint8

const (
	proceed flow = iota
	breakLoop
	continueLoop
)

func (s flow) exec(*frame) flow { return s }

func (f *frame) exec(body []statement) flow {
	for _, s := range body {
		f.step()
		if left := s.exec(f); left != proceed {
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
}

func (s *printStmt) exec(f *frame) flow {
	if f.muted {
		return proceed
	}
	v := s.value.eval(f)
	if left, ok := v.(flow); ok {
		return left
	}
	f.at = s.at
	if origin := f.Origin(v); origin != nil && !f.escaping {
		f.writeTraced(origin)
		return proceed
	}
	text := value.Output(v)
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

func (s *ifStmt) exec(f *frame) flow {
	for i := range s.branches {
		if b := &s.branches[i]; f.truth(b.test, b.at) {
			return f.exec(b.body)
		}
	}
	return f.exec(s.otherwise)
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
		ns, ok := t.owner.eval(f).(*namespace)
		if !ok {
			panic(value.Errorf(value.RuntimeError, "set can assign to an attribute of a namespace only").
				WithHint("for a dictionary write {% do " + t.owner.name + ".update({'" + t.attr + "': value}) %}"))
		}
		ns.Set(t.attr, v)
	default:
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
		f.escaping = f.truth(s.escape, s.at)
	}
	left := f.exec(s.body)
	f.escaping = before
	return left
}
