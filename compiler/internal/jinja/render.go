package jinja

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Limits on one render.
const (
	MaxSteps  = 20_000_000 // statements, calls and loop turns
	MaxCalls  = 250        // macros, imports and includes within one another
	MaxMemory = 1 << 30    // bytes of values made, whether kept or not
	MaxOutput = 32 << 20
	// MaxTime is a backstop for steps that each do much work.
	MaxTime = 20 * time.Second
)

// Interrupted is the Kind of an error that says nothing certain about the
// template, and so must not be remembered.
const Interrupted value.Kind = "Interrupted"

// Aborted is the Kind of an error with which the host ends a render for a reason of its own.
const Aborted value.Kind = "Aborted"

// Render runs one template and all that it imports. It can be used again afterwards.
type Render struct {
	Host    Host
	Library *Library
	// Lenient is allow_undefined: an undefined value prints as nothing.
	Lenient bool
	// QuoteLines, if set, quotes the values of a printed dict that hold a line break or a tab.
	QuoteLines func(string) string
	Context    context.Context
	// Unsure says that values may be unknown. Whoever gives the render one must set it.
	Unsure bool
	// KeepGoing has the render go on after any mistake, as it does after one that only some answers reach.
	KeepGoing bool
	// Runaways, if set, is shared by the renders of one build.
	Runaways *Runaways
	// Follower, if set, records the render for a replay.
	Follower *Follower
	uncertainty
	progress

	file  *source.File
	at    int32
	stack []source.Pos

	out      []byte
	segments []source.Segment
	// captures holds the latest texts made by macros and blocks, so that printing one keeps its origins.
	captures [8]source.Text
	captured int
	escaping bool

	modules map[string]*Module
	args    []Value

	steps, memory int
	generators    int
	deadline      time.Time
}

// Run renders a template. The result is valid until the next Run.
func (r *Render) Run(t *Template, variables Variables) (output []byte, segments []source.Segment, failure *Error) {
	r.reset(t)
	err := value.Catch(func() { r.runTemplate(t, variables) })
	if err == nil {
		return r.out, r.segments, nil
	}
	failure = r.failure(err)
	r.noteRunaway(failure)
	return nil, nil, failure
}

func (r *Render) reset(t *Template) {
	r.out, r.segments, r.stack, r.args = r.out[:0], r.segments[:0], r.stack[:0], r.args[:0]
	r.steps, r.memory, r.escaping, r.deadline = 0, 0, false, time.Time{}
	r.file, r.at, r.uncertainty = t.File, 0, uncertainty{Forked: r.Forked}
	for i := range r.captures {
		r.captures[i].Text = ""
	}
	clear(r.modules)
	r.progress = progress{turns: 1, samples: r.samples[:0]}
}

// failure places an error that has just been raised.
func (r *Render) failure(err *value.Error) *Error {
	failure := &Error{Err: err, At: r.Pos(), Stack: slices.Clone(r.stack)}
	if at, ok := err.Cause.(source.Pos); ok {
		if err.Kind != SyntaxError || at.File != r.file {
			failure.Stack = append(failure.Stack, failure.At)
		}
		failure.At = at
	}
	return failure
}

// Pos is the expression being evaluated.
func (r *Render) Pos() source.Pos { return source.Pos{File: r.file, Offset: r.at} }

// Stack lists the imports, includes and macro calls in progress.
func (r *Render) Stack() []source.Pos { return slices.Clone(r.stack) }

// Depth is the length of the Stack.
func (r *Render) Depth() int { return len(r.stack) }
func (r *Render) step() {
	if r.steps++; r.steps%256 == 0 {
		r.checkLimits()
	}
}

func (r *Render) checkLimits() {
	switch now := time.Now(); {
	case r.steps > MaxSteps:
		panic(value.Errorf(value.LimitError, "the template runs past the limit of %d steps", MaxSteps).
			WithHint("look for a loop that never ends"))
	case r.Context != nil && r.Context.Err() != nil:
		panic(value.Errorf(Interrupted, "the render was cancelled"))
	case r.deadline.IsZero():
		r.deadline = now.Add(MaxTime)
	case now.After(r.deadline):
		panic(value.Errorf(Interrupted, "the template runs past the limit of %v", MaxTime))
	case r.steps > MaxSteps/costlyShare || r.outputSize() > MaxOutput/costlyShare || r.isSlow(now),
		r.turns >= MaxSteps && r.steps > hopelessSteps:
		r.checkRunaway()
	}
}

// charge counts the memory of a container with so many items.
func (r *Render) charge(items int) { r.chargeBytes(64 + 16*items) }

func (r *Render) chargeBytes(n int) {
	if r.memory += n; r.memory <= MaxMemory/costlyShare {
		return
	}
	if r.memory > MaxMemory {
		panic(value.Errorf(value.LimitError, "the template makes more values than the limit of %d MiB", MaxMemory>>20))
	}
	r.checkRunaway()
}

// made counts the memory of an operation's result.
func (r *Render) made(v Value) Value {
	switch v := v.(type) {
	case string:
		r.chargeBytes(len(v))
	case value.Markup:
		r.chargeBytes(len(v))
	case value.Bytes:
		r.chargeBytes(len(v))
	case *value.List:
		r.charge(len(v.Items))
	}
	return v
}

// Made counts a deep copy or parsed document of so many values against the memory limit.
func (r *Render) Made(values int) { r.chargeBytes(64 * values) }

// Absorb counts the work of a render that this one started against this one's limits.
func (r *Render) Absorb(inner *Render) {
	r.steps += inner.steps
	r.Unsure, r.Forked = r.Unsure || inner.Unsure, r.Forked || inner.Forked
	r.chargeBytes(inner.memory)
	r.checkLimits()
}

// within runs code from another file, or a macro, on behalf of the current position.
func (r *Render) within(file *source.File, run func()) {
	if len(r.stack) >= MaxCalls {
		panic(value.Errorf(value.LimitError, "macros, imports and includes nest deeper than the limit of %d", MaxCalls).
			WithHint("look for one that uses itself without end"))
	}
	from := r.Pos()
	if r.InBranch() {
		r.stopRecursion(from)
	}
	r.stack, r.file = append(r.stack, from), file
	run()
	r.stack, r.file, r.at = r.stack[:len(r.stack)-1], from.File, from.Offset
}

func (r *Render) write(text string, at int32, literal bool) {
	if text != "" {
		r.segments = append(r.segments, source.Segment{File: r.file, Offset: at, Start: int32(len(r.out)), Literal: literal})
		r.append(text)
	}
}

// outputSize counts the output with its origins.
func (r *Render) outputSize() int { return len(r.out) + 8*len(r.segments) }

func (r *Render) append(text string) {
	if r.outputSize()+len(text) > MaxOutput {
		panic(value.Errorf(value.LimitError, "the output grows past the limit of %d MiB", MaxOutput>>20))
	}
	r.out = append(r.out, text...)
}

func (r *Render) writeTraced(text *source.Text) {
	for _, s := range text.Segments {
		s.Start += int32(len(r.out))
		r.segments = append(r.segments, s)
	}
	r.append(text.Text)
}

// capture returns what run writes, in place of writing it.
func (r *Render) capture(run func()) *source.Text {
	start, first := len(r.out), len(r.segments)
	run()
	kept := r.remember(string(r.out[start:]))
	for _, s := range r.segments[first:] {
		s.Start -= int32(start)
		kept.Segments = append(kept.Segments, s)
	}
	r.out, r.segments = r.out[:start], r.segments[:first]
	if r.follows() {
		r.Follower.checkSeams(kept)
	}
	return kept
}

func (r *Render) remember(text string) *source.Text {
	r.chargeBytes(len(text))
	r.captured++
	kept := &r.captures[r.captured%len(r.captures)]
	kept.Text, kept.Segments = text, kept.Segments[:0]
	return kept
}

func (r *Render) captureValue(run func()) Value {
	text := r.capture(run).Text
	if r.Unsure && value.IsMarked(text) {
		if !value.IsUnsure(text) {
			return value.FromText(text)
		}
		return &value.Unknown{Text: text}
	}
	if r.escaping {
		return value.Markup(text)
	}
	return text
}

// Origin returns the origins of a module's output or of a text captured
// lately, or nil. The result is valid until the next capture.
func (r *Render) Origin(v Value) *source.Text {
	if m, ok := v.(*Module); ok {
		return m.output
	}
	if u, ok := v.(*value.Unknown); ok {
		v = u.Text
	}
	// Texts this short are often equal by chance, and hold no line of their own.
	if text, ok := v.(string); ok && len(text) > 8 {
		for age := range min(r.captured, len(r.captures)) {
			if kept := &r.captures[(r.captured-age)%len(r.captures)]; kept.Text == text {
				return kept
			}
		}
	}
	return nil
}

// keepOrigins gives text, which is from with its lines indented, the origins of those lines.
func (r *Render) keepOrigins(from Value, text string) {
	origin := r.Origin(from)
	if origin == nil {
		return
	}
	var segments []source.Segment
	old, start, oldStart := origin.Text, 0, 0
	for line := range strings.Lines(text) {
		oldLine, _, _ := strings.Cut(old[min(oldStart, len(old)):], "\n")
		indent := len(oldLine) - len(strings.TrimLeft(oldLine, " "))
		at := source.Loc{Text: origin, Offset: int32(oldStart + indent)}.Pos()
		segments = append(segments, source.Segment{File: at.File, Offset: at.Offset, Start: int32(start)})
		start, oldStart = start+len(line), oldStart+len(oldLine)+1
	}
	r.remember(text).Segments = segments
}

// Undefined makes the value of a failed look-up.
func (r *Render) Undefined(u value.Undefined) Value {
	u.Lenient, u.Origin = r.Lenient, r.Pos()
	return &u
}

// reserve returns room for a call's arguments. Cut r.args back to its old length afterwards.
func (r *Render) reserve(n int) []Value {
	used := len(r.args)
	if used+n > cap(r.args) {
		r.args = make([]Value, used, 2*(used+n)+64)
	}
	r.args = r.args[:used+n]
	return r.args[used : used : used+n]
}

// Call calls a macro, method or function.
func (r *Render) Call(callee Value, args []Value, keywords []value.Keyword) Value {
	if r.follows() {
		return r.Follower.call(r, callee, args, keywords)
	}
	return r.call(callee, args, keywords)
}

func (r *Render) call(callee Value, args []Value, keywords []value.Keyword) Value {
	r.step()
	if r.Unsure {
		if result, handled := r.callUnsure(callee, args, keywords); handled {
			return result
		}
	}
	callable, ok := callee.(value.Callable)
	if !ok {
		panic(value.Errorf(value.TypeError, "a value of type %s cannot be called", value.TypeName(value.Defined(callee))))
	}
	return r.made(callable.Call(r, args, keywords))
}

// Of returns the render that makes a call.
func Of(c value.Call) *Render { return c.Caller.(*Render) }
