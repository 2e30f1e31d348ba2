package jinja

import (
	"bytes"
	"slices"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// uncertainty is what a render keeps track of once it has met an unknown.
type uncertainty struct {
	// branches holds, for each side of an unknown condition that is running, the height of the call stack at its start.
	branches []int
	// journal belongs to the innermost side, and is nil outside any.
	journal *value.Journal
	// aliases holds the live values that an unknown may be, or be a part of. A change to it is a change to them.
	aliases map[*value.Unknown][]Value
	// merges counts the conditions that left some container changed.
	merges int
	// Forked says that some unknown condition was met.
	Forked bool
}

// InBranch reports whether only some answers lead to the code that is running.
func (r *Render) InBranch() bool { return len(r.branches) > 0 }

// unknownOf makes an unknown that may be one of the values, or a part of one.
func (r *Render) unknownOf(values ...Value) *value.Unknown {
	made := &value.Unknown{}
	var live []Value
	for _, v := range values {
		switch v := v.(type) {
		case *value.Unknown:
			// What was made from a value that may be undefined, as by default, need not be.
			live = append(live, slices.DeleteFunc(slices.Clone(r.aliases[v]), is[*value.Undefined])...)
		case *value.Dict, *value.List, *value.Set:
			live = append(live, v)
		case *namespace:
			live = append(live, v.Dict)
		}
	}
	if live != nil {
		r.alias(made, live...)
	}
	return made
}

// An unknown that has been joined over and over keeps only its latest aliases.
const maxAliases = 64

func (r *Render) alias(u *value.Unknown, live ...Value) {
	if r.aliases == nil {
		r.aliases = map[*value.Unknown][]Value{}
	}
	live = append(r.aliases[u], live...)
	r.charge(len(live))
	r.aliases[u] = live[max(len(live)-maxAliases, 0):]
}

// Changing announces a change anywhere within a value that is not the builtin's first argument.
func (r *Render) Changing(v Value) { r.journal.Save(v, true) }

// Changed says that a value has been changed in ways that are not known.
func (r *Render) Changed(v Value) { r.forget(v, true) }

// forget makes the contents of a container unknown, or of all that an unknown may be.
func (r *Render) forget(v Value, deep bool) {
	targets := []Value{v}
	if u, ok := v.(*value.Unknown); ok {
		targets, deep = r.aliases[u], true
	}
	for _, target := range targets {
		r.journal.Save(target, deep)
		value.Forget(target, deep)
	}
}

// either is what is known of a value that is a on one side and b on the other.
func (r *Render) either(a, b Value) Value {
	if value.Identical(a, b) {
		return a
	}
	return r.unknownOf(a, b)
}

// side is how one side of an unknown condition left the variables and the containers.
type side struct {
	slots   []Value
	changes *value.Journal
}

// runSide runs code that only some answers reach, and then takes back all that it changed.
func (f *frame) runSide(run func()) side {
	before, outer, own := slices.Clone(f.slots), f.journal, &value.Journal{}
	f.branches, f.journal, f.Forked = append(f.branches, len(f.stack)), own, true
	run()
	f.branches, f.journal = f.branches[:len(f.branches)-1], outer
	// Each item that was saved is copied and compared several times.
	f.steps += len(before)/16 + 4*own.Size
	f.checkLimits()
	after := side{slices.Clone(f.slots), own.Undo()}
	copy(f.slots, before)
	return after
}

// merge makes unknown whatever differs between two sides.
func (f *frame) merge(first, second side) {
	for i := range f.slots {
		f.slots[i] = f.either(first.slots[i], second.slots[i])
	}
	if !first.changes.IsEmpty() || !second.changes.IsEmpty() {
		f.journal.Merge(first.changes, second.changes, f.either)
		f.merges++
	}
}

// fork runs both sides of an unknown condition, and marks their output as alternatives.
func (f *frame) fork(at int32, first, second func() flow) flow {
	start, segments := len(f.out), len(f.segments)
	var left [2]flow
	f.write(value.BranchStart, at, false)
	a := f.runSide(func() { left[0] = first() })
	firstEnd, firstSegments := len(f.out), len(f.segments)
	f.write(value.BranchNext, at, false)
	b := f.runSide(func() { left[1] = second() })
	f.merge(a, b)
	// Most conditions only set variables. The white space around their tags is no alternative.
	if isBlank(f.out[start+value.MarkSize:firstEnd]) && isBlank(f.out[firstEnd+value.MarkSize:]) {
		f.out = slices.Delete(f.out[:firstEnd], start, start+value.MarkSize)
		f.segments = slices.Delete(f.segments[:firstSegments], segments, segments+1)
		for i := segments; i < len(f.segments); i++ {
			f.segments[i].Start -= int32(value.MarkSize)
		}
	} else {
		f.write(value.BranchEnd, at, false)
	}
	return eitherFlow(left[0], left[1])
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// maybe runs code that some answers skip.
func (f *frame) maybe(at int32, run func() flow) flow {
	return f.fork(at, run, func() flow { return proceed })
}

func eitherFlow(a, b flow) flow {
	switch {
	case a == b:
		return a
	case a == breakLoop || a == mayBreak || b == breakLoop || b == mayBreak:
		return mayBreak
	}
	return mayContinue
}

// execRest runs the statements after one that left the loop's turn for some answers.
func (f *frame) execRest(rest []statement, left flow) flow {
	return eitherFlow(left, f.maybe(f.at, func() flow { return f.exec(rest) }))
}

// forkValues evaluates both sides of an unknown condition within an expression. Either may be nil.
func (f *frame) forkValues(first, second expression) (a, b Value) {
	evaluate := func(e expression, into *Value) side {
		return f.runSide(func() {
			if e != nil {
				*into = f.evalOrUnknown(e)
			}
		})
	}
	f.merge(evaluate(first, &a), evaluate(second, &b))
	return a, b
}

// stopRecursion ends a call that an unknown condition has led back to. It would never end otherwise.
func (r *Render) stopRecursion(call source.Pos) {
	if slices.Contains(r.stack[:r.branches[len(r.branches)-1]], call) {
		panic(value.ErrUnknown())
	}
}
