package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Follower follows a word through a render, so that the render can be replayed for another word of the same length.
//
// A value is "named" if it holds the word. Most operations only move values, and go the same way for any word. Each other
// operation on a named value is kept as a step, with its arguments and its result. If every step, given its arguments with
// the other word, gives its result with the other word, then so does the whole render.
type Follower struct {
	Word string
	// Inputs tells how the render's reads bear on the word.
	Inputs Inputs
	// Lost says that the word has gone where it cannot be followed.
	Lost bool

	steps   []step
	known   map[stepKey]bool
	scanned int
}

// Inputs is the record of what a followed render reads.
type Inputs interface {
	// Mark counts the reads so far.
	Mark() int
	// Withdraw takes those since a mark that are named out of the record, and reports whether there were any.
	Withdraw(mark int) bool
}

// Operation computes a value. It must not change its arguments, and what it reads is read again in a replay.
type Operation func(r *Render, args []Value) Value

type step struct {
	run Operation
	// args is frozen. Each of the lists at generated stands for a generator.
	args      *value.List
	generated []int
	result    Value
}

// stepKey tells a step that is repeated.
type stepKey struct {
	builtin    *value.Builtin
	args       value.Sum
	generators int
}

// A render is not followed past so many steps, or so many values looked through.
const maxFollowedSteps, maxScanned = 500, 500_000

// isNamed reports whether a live value may hold the word.
func (w *Follower) isNamed(v Value) bool { return w.scan(v, 0) }

func (w *Follower) scan(v Value, depth int) bool {
	if w.scanned++; w.scanned > maxScanned || depth > value.MaxDepth {
		w.Lost = true
		return true
	}
	isNamed := func(v Value) bool { return w.scan(v, depth+1) }
	switch v := v.(type) {
	case string:
		return strings.Contains(v, w.Word)
	case value.Markup, value.Bytes:
		return strings.Contains(value.Repr(v), w.Word)
	case *value.Unknown:
		return !value.IsHidden(v) || strings.Contains(v.Text, w.Word)
	case *value.List:
		return slices.ContainsFunc(v.Items, isNamed)
	case *value.Dict:
		// What a lazy dict holds is heard of as it is read.
		return v.Lazy() == nil && slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return isNamed(e.Key) || isNamed(e.Val) })
	case *value.View:
		return isNamed(v.Dict)
	case *value.Set:
		return isNamed(&v.Members)
	case *namespace:
		return isNamed(v.Dict)
	case *cycler:
		return slices.ContainsFunc(v.items, isNamed)
	case *Module:
		return isNamed(v.output.Text) || slices.ContainsFunc(v.template.root.declared, func(exported *variable) bool {
			held, ok := v.Attr(exported.name)
			return ok && !is[*macro](held) && isNamed(held)
		})
	case *value.Undefined, *value.Range, *value.Builtin, value.HasItems:
		return false
	}
	return !value.IsScalar(v)
}

// isPlain reports whether a live value is data that can be copied without reading more.
func (w *Follower) isPlain(v Value, depth int) bool {
	if w.scanned++; w.scanned > maxScanned || depth > value.MaxDepth {
		return false
	}
	switch v := v.(type) {
	case *value.List:
		return !slices.ContainsFunc(v.Items, func(item Value) bool { return !w.isPlain(item, depth+1) })
	case *value.Dict:
		return v.Lazy() == nil && !slices.ContainsFunc(v.Entries(), func(e value.Entry) bool { return !w.isPlain(e.Val, depth+1) })
	}
	return value.IsScalar(v)
}

// isFlat reports whether a result is a scalar or a list of them, in which nothing can be an alias of an argument's part.
func isFlat(v Value) bool {
	list, ok := v.(*value.List)
	return value.IsScalar(v) || (ok && !slices.ContainsFunc(list.Items, func(item Value) bool { return !value.IsScalar(item) }))
}

// Step runs an operation that may look at the word, and keeps it if it could have.
func (r *Render) Step(run Operation, args ...Value) Value {
	if r.Follower == nil || r.Follower.Lost {
		return run(r, args)
	}
	return r.Follower.step(r, nil, false, run, args)
}

// step is Step. b is the builtin that run calls, if any, and with once a repeat of it on the same values is left out.
func (w *Follower) step(r *Render, b *value.Builtin, once bool, run Operation, args []Value) Value {
	kept, s := slices.Clone(args), step{run: run}
	unfinished := 0
	for i, arg := range args {
		if g, ok := arg.(*value.Generator); ok {
			kept[i], s.generated = tap(g, &unfinished), append(s.generated, i)
		}
	}
	mark := w.Inputs.Mark()
	result := run(r, slices.Clone(args))
	// A generator's own reads would not be made again.
	w.Lost = w.Lost || unfinished > 0 || (s.generated != nil && w.Inputs.Mark() != mark)
	if !w.Inputs.Withdraw(mark) && !slices.ContainsFunc(kept, w.isNamed) {
		// Then the word has come of other parts, and would be the same in a replay.
		w.Lost = w.Lost || w.isNamed(result)
		return result
	}
	changes := b != nil && b.Change != value.ChangesNothing
	if w.Lost = w.Lost || changes || !isFlat(result) || !w.isPlain(value.NewList(kept), 0) || len(w.steps) >= maxFollowedSteps; w.Lost {
		return result
	}
	s.args, s.result = value.DeepCopy(value.NewList(kept)).(*value.List), value.DeepCopy(result)
	if key := (stepKey{b, value.Fingerprint(s.args), len(s.generated)}); !once || !w.known[key] {
		if w.known == nil {
			w.known = map[stepKey]bool{}
		}
		w.steps, w.known[key] = append(w.steps, s), w.known[key] || once
	}
	return result
}

// tap returns a list that gets a generator's items as they are read. unfinished counts it until its end is.
func tap(g *value.Generator, unfinished *int) *value.List {
	items, next, done := value.NewList(nil), g.Next, false
	*unfinished++
	g.Next = func() (Value, bool) {
		item, ok := next()
		if ok {
			items.Items = append(items.Items, item)
		} else if !done {
			done = true
			*unfinished--
		}
		return item, ok
	}
	return items
}

// Recording is a followed render. It is never changed.
type Recording struct {
	word     string
	steps    []step
	output   string
	segments []source.Segment
}

// Recording returns what is needed to replay the render that gave an output, or nil if the word was lost.
func (w *Follower) Recording(output []byte, segments []source.Segment) *Recording {
	text := &source.Text{Text: string(output), Segments: slices.Clone(segments)}
	if w.checkSeams(text); w.Lost {
		return nil
	}
	return &Recording{w.Word, w.steps, text.Text, text.Segments}
}

// Bytes estimates the recording's memory.
func (rec *Recording) Bytes() int { return len(rec.output) + 32*len(rec.segments) + 500*len(rec.steps) }

// Replay returns what Run would give with another word, if each step bears that out. The result is valid until the next Run.
func (r *Render) Replay(t *Template, rec *Recording, word string) (output []byte, segments []source.Segment, ok bool) {
	r.reset(t)
	renamer := value.Renamer{From: rec.word, To: word}
	fails := func(s step) bool {
		args := r.reserve(len(s.args.Items) + spareArguments)
		for _, arg := range s.args.Items {
			args = append(args, renamer.Rename(arg))
		}
		// Two arguments may hold one container.
		var thawer value.Thawer
		for i, arg := range args {
			args[i] = thawer.Thaw(arg)
		}
		defer func() { r.args = r.args[:0] }()
		for _, i := range s.generated {
			args[i] = &value.Generator{Next: value.Iterate(args[i])}
		}
		return !sameFlat(s.run(r, args), renamer.Rename(s.result)) || renamer.Failed
	}
	if value.Catch(func() { ok = !slices.ContainsFunc(rec.steps, fails) }) != nil || !ok {
		return nil, nil, false
	}
	r.out = r.out[:0]
	for rest, found := rec.output, true; found; {
		var before string
		if before, rest, found = strings.Cut(rest, rec.word); found {
			r.out = append(append(r.out, before...), word...)
		} else {
			r.out = append(r.out, before...)
		}
	}
	return r.out, rec.segments, true
}

func sameFlat(a, b Value) bool {
	x, isList := a.(*value.List)
	if y, ok := b.(*value.List); ok && isList {
		return x.Tuple == y.Tuple && slices.EqualFunc(x.Items, y.Items, value.Identical)
	}
	return value.Identical(a, b)
}
