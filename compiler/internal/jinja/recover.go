package jinja

import (
	"github.com/saltern/saltern/compiler/internal/value"
)

// attempt runs part of a template, and reports whether it came to its end.
//
// Needing an unknown is no mistake. A mistake that only some answers reach goes to the host, as
// does any with KeepGoing. In both cases the render goes on from where it was.
func (f *frame) attempt(run func()) bool {
	file, at, escaping, muted := f.file, f.at, f.escaping, f.muted
	stack, args, out, segments := len(f.stack), len(f.args), len(f.out), len(f.segments)
	branches, journal := len(f.branches), f.journal
	raised := value.Catch(run)
	switch {
	case raised == nil:
		return true
	case raised.Kind == value.UnknownError:
	case raised.Kind == value.LimitError || raised.Kind == Interrupted || raised.Kind == Aborted || !(f.KeepGoing || branches > 0):
		panic(raised)
	default:
		f.Host.Recovered(f.failure(raised), branches > 0)
	}
	f.Unsure, f.file, f.at, f.escaping, f.muted = true, file, at, escaping, muted
	f.stack, f.args, f.out, f.segments = f.stack[:stack], f.args[:args], f.out[:out], f.segments[:segments]
	f.branches, f.journal = f.branches[:branches], journal
	return false
}

// evalOrUnknown evaluates an expression, which is unknown if it fails and the render can go on.
func (f *frame) evalOrUnknown(e expression) (v Value) {
	if !f.attempt(func() { v = e.eval(f) }) {
		return &value.Unknown{}
	}
	return v
}

// execOrSkip runs a statement. If it fails and the render can go on, what it would have set or printed is unknown.
func (f *frame) execOrSkip(s statement) (left flow) {
	if f.attempt(func() { left = s.exec(f) }) {
		return left
	}
	var targets []*target
	switch s := s.(type) {
	case *doStmt:
	case *setStmt:
		targets = []*target{s.target}
	case *fromStmt:
		targets = s.targets
	case *printStmt:
		f.write(value.Placeholder, s.at, false)
	default:
		f.write(value.Placeholder, f.at, false)
	}
	for _, t := range targets {
		value.Try(func() { t.assign(f, &value.Unknown{}) }, value.RuntimeError)
	}
	return proceed
}

// decide evaluates a condition whose truth may be unknown.
func (f *frame) decide(e expression, at int32) (truth, known bool) {
	if !f.Unsure && !f.KeepGoing {
		return f.truth(e, at)
	}
	f.attempt(func() { truth, known = f.truth(e, at) })
	return truth, known
}

func (f *frame) truth(e expression, at int32) (truth, known bool) {
	v := e.eval(f)
	if truth, known = v.(bool); known {
		return truth, true
	}
	f.at = at
	f.useUndefinedSides(v)
	return value.Decide(v)
}

// useUndefinedSides reports the undefined values that an unknown is for some answers.
func (f *frame) useUndefinedSides(v Value) {
	u, _ := v.(*value.Unknown)
	for _, side := range f.aliases[u] {
		if undefined, ok := side.(*value.Undefined); ok {
			f.runSide(func() { f.attempt(undefined.Use) })
		}
	}
}
