package jinja

import (
	"slices"
	"sort"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// This file says, for each way in which a template can use a value, whether that only moves it or is a Follower's step.

func setMoves() {
	// A list of pairs makes keys of its items.
	takesPairs := func(c value.Call) bool {
		return slices.ContainsFunc(c.Rest, func(v Value) bool { return !is[*value.Dict](v) })
	}
	listMethods.SetMoves("append insert", "self item", nil)
	listMethods.SetMoves("extend", "self [items]", nil)
	listMethods.SetMoves("pop copy clear reverse", "self", nil)
	dictMethods.SetMoves("keys values items copy clear", "self", nil)
	dictMethods.SetMoves("get", "self *", nil)
	dictMethods.SetMoves("setdefault pop", "self default", nil)
	dictMethods.SetMoves("update", "*", takesPairs)
	globals.SetMoves("dict namespace", "*", takesPairs)
	filters.SetMoves("default", "value default_value", nil)
	filters.SetMoves("length", "value", nil)
	filters.SetMoves("list first last items reverse map select reject selectattr rejectattr", "[value]", nil)
	filters.SetMoves("dictsort", "[value]", func(c value.Call) bool { return c.Args[2] != "key" })
	tests.SetMoves("defined undefined none true false boolean integer float number string mapping sequence iterable callable", "value", nil)
}

// follows reports whether the render's operations are to be heard.
func (r *Render) follows() bool { return r.Follower != nil && !r.Follower.Lost }

// followsKnown is follows for an operator. With an unknown it has other rules, which cannot be followed if they may come to the word.
func (r *Render) followsKnown(op string, left, right Value) bool {
	if !r.follows() || !r.Unsure || (!value.HoldsUnknown(left) && !value.HoldsUnknown(right)) {
		return r.follows()
	}
	// A search of a dict looks only at its keys.
	if r.loseIfNamed(left); !is[*value.Dict](right) || (op != "in" && op != "not") {
		r.loseIfNamed(right)
	}
	return false
}

// Lose tells the Follower, if there is one, of an operation that it cannot follow.
func (r *Render) Lose() {
	if r.Follower != nil {
		r.Follower.Lost = true
	}
}

// loseIfNamed is for a value that goes where it cannot be followed, such as into a key or the digest of a hidden value.
func (r *Render) loseIfNamed(v Value) {
	if r.follows() && r.Follower.isNamed(v) {
		r.Lose()
	}
}

// iterating is for a value whose items are about to be taken, which for a text are its letters.
func (r *Render) iterating(v Value) {
	if r.Follower != nil && value.IsScalar(v) {
		r.loseIfNamed(v)
	}
}

// Enter looks at a template that is about to run. Where its author wrote the word, it stays as it is.
func (w *Follower) Enter(t *Template) {
	w.Lost = w.Lost || strings.Contains(t.File.Text, w.Word) || strings.Contains(t.literals(), w.Word)
}

// findLiterals joins the values of the template's literal texts, which escapes can make differ from how they are written.
func (t *Template) findLiterals() string {
	var all []string
	walkAll(t.body, func(node any) bool {
		if e, ok := node.(*constExpr); ok {
			text, _ := value.AsString(e.value)
			all = append(all, text)
		}
		return true
	})
	return strings.Join(all, "\n")
}

// checkSeams looks for a word that has come together of two pieces of output.
func (w *Follower) checkSeams(text *source.Text) {
	for at := 0; !w.Lost; at += len(w.Word) {
		skipped := strings.Index(text.Text[at:], w.Word)
		if skipped < 0 {
			return
		}
		at += skipped
		next := sort.Search(len(text.Segments), func(i int) bool { return int(text.Segments[i].Start) > at })
		w.Lost = next < len(text.Segments) && int(text.Segments[next].Start) < at+len(w.Word)
	}
}

func (w *Follower) call(r *Render, callee Value, args []Value, keywords []value.Keyword) Value {
	switch c := callee.(type) {
	case *macro, *handover, *blockCall, *loop, Deaf:
		return r.call(callee, args, keywords)
	case *boundMethod:
		callee, args = c.method, slices.Insert(args, 0, c.owner)
	}
	if b, ok := callee.(*value.Builtin); ok && b.Moves != nil {
		c := value.Call{Caller: r}
		if b.Bind(&c, slices.Clone(args), keywords); b.Moves.Ignores(c, w.Word) {
			return r.call(callee, args, keywords)
		}
	}
	all, names := slices.Clone(args), make([]string, len(keywords))
	for i, k := range keywords {
		all, names[i] = append(all, k.Val), k.Name
	}
	run := func(r *Render, all []Value) Value {
		count, keywords := len(all)-len(names), []value.Keyword(nil)
		for i, name := range names {
			keywords = append(keywords, value.Keyword{Name: name, Val: all[count+i]})
		}
		return r.call(callee, all[:count], keywords)
	}
	// Only a builtin is sure to hold nothing of this render. One with keywords is not told from its repeats by its values alone.
	if b, ok := callee.(*value.Builtin); ok {
		return w.step(r, b, len(names) == 0, run, all)
	}
	steps := len(w.steps)
	result := r.Step(run, all...)
	w.Lost = w.Lost || len(w.steps) > steps
	return result
}

func (w *Follower) item(r *Render, owner, key Value) Value {
	if !w.isNamed(key) && !(value.IsScalar(owner) && w.isNamed(owner)) {
		return r.lookUp(owner, key)
	}
	return r.Step(func(r *Render, args []Value) Value { return r.lookUp(args[0], args[1]) }, owner, key)
}

func (w *Follower) slice(r *Render, owner Value, bounds [3]Value) Value {
	if is[*value.List](owner) {
		return value.Slice(owner, bounds[0], bounds[1], bounds[2])
	}
	return r.Step(func(_ *Render, args []Value) Value { return value.Slice(args[0], args[1], args[2], args[3]) }, owner, bounds[0], bounds[1], bounds[2])
}

func (w *Follower) binary(r *Render, op string, left, right Value) Value {
	if op == "+" && is[*value.List](left) && is[*value.List](right) {
		return value.Binary(op, left, right)
	}
	return r.Step(func(_ *Render, args []Value) Value { return value.Binary(op, args[0], args[1]) }, left, right)
}

func (w *Follower) compare(r *Render, op string, left, right Value) bool {
	searches := op == "in" || op == "not"
	if view, ok := right.(*value.View); ok && searches && view.Kind == value.KeysView {
		right = view.Dict
	}
	d, isDict := right.(*value.Dict)
	if searches && isDict && !w.isNamed(left) {
		return compare(op, left, right)
	}
	if searches && isDict && d.Lazy() == nil && is[string](left) {
		right = value.NewList(d.Keys())
	}
	// With a list on one side, a warning may come of the very letters.
	if !value.IsScalar(left) || (!value.IsScalar(right) && !(searches && isFlat(right))) {
		r.loseIfNamed(value.NewTuple(left, right))
	}
	return r.Step(func(_ *Render, args []Value) Value { return compare(op, args[0], args[1]) }, left, right).(bool)
}

func joinAll(r *Render, values []Value) Value { return r.join(values, "") }

func output(r *Render, args []Value) Value { return value.Output(args[0], r.QuoteLines) }
