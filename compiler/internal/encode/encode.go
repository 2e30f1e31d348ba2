// Package encode writes a plan as JSON, cut into parts where plans are likely to agree:
// at each SLS and at each top-level key of pillar.
package encode

import (
	"encoding/hex"
	"slices"
	"strconv"

	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/validate"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/part"
)

// Content is what a plan holds.
type Content struct {
	States, RunOrder []*highstate.Chunk
	Pillar           *value.Dict
	Files            []validate.Source
	// Facts holds each fact's JSON.
	Facts   []string
	Pending []render.Waiting
	// Partial says that the plan is incomplete. Its states are then written under keys of their own, where nothing that runs plans looks.
	Partial bool
	// Hides says that it may hold hidden values.
	Hides bool
}

// Encoder writes plans, one at a time.
type Encoder struct {
	// Tagged keeps the types that JSON lacks. What is written so is not shared with other plans.
	Tagged bool

	cache          *render.Cache
	minion         memo.Asker
	text           []byte
	parts          []*part.Part
	files          map[validate.Source]bool
	partial, hides bool
	// place and within say which member, and which SLS or key, is being written.
	place  value.Sum
	within string
}

// A part is at least this long, since each costs a reference in every plan.
const minPart = 600

// Encode returns a plan's parts.
func (e *Encoder) Encode(session *render.Session, content *Content) []*part.Part {
	e.cache, e.text, e.parts, e.partial = session.Cache, e.text[:0], e.parts[:0], content.Partial && len(content.States) > 0
	e.hides, e.minion = content.Hides, session.Door().Asker()
	prefix, after := "", ""
	if e.partial {
		prefix, after = "partial_", `],"states":[],"run_order":[`
	}
	e.section(`"` + prefix + `states":[`)
	e.chunks(content.States, e.state)
	e.section(`],"` + prefix + `run_order":[`)
	e.chunks(content.RunOrder, func(c *highstate.Chunk) { e.quote(c.Tag()) })
	e.section(after + `],"pillar":{`)
	e.pillar(content.Pillar)
	e.section(`},"files":[`)
	e.sources(content.Files)
	e.section(`],"facts":[`)
	for i, fact := range content.Facts {
		e.comma(i)
		e.write(fact)
	}
	e.write(`],"pending":[`)
	e.pending(content.Pending)
	e.write(`]`)
	e.cut(0)
	return slices.Clone(e.parts)
}

func (e *Encoder) write(text string) { e.text = append(e.text, text...) }
func (e *Encoder) quote(text string) { e.text = value.AppendJSONString(e.text, text, false) }

func (e *Encoder) style() *value.JSONStyle {
	if e.Tagged {
		return value.Tagged
	}
	return value.Compact
}

func (e *Encoder) comma(i int) {
	if i > 0 {
		e.write(",")
	}
}

func (e *Encoder) field(key string, v value.Value) {
	e.write(",")
	e.quote(key)
	e.write(":")
	e.text = e.style().Append(e.text, v)
	value.CheckText(len(e.text))
}

// cut ends a part, unless it is shorter than least.
func (e *Encoder) cut(least int) {
	if len(e.text) >= max(least, 1) {
		e.share(value.SumBytes(e.text), func() {})
	}
}

// share adds the part under a key. If there is none yet, fill writes its text.
func (e *Encoder) share(key value.Sum, fill func()) {
	known := &e.cache.Derived
	p, ok := known.Find(key)
	switch {
	case ok:
	case known.Recurs(key, e.minion):
		fill()
		e.cache.Spend(len(e.text))
		p = known.Put(key, part.New(e.text))
	default:
		// What is one minion's own still resembles the same place in other plans.
		fill()
		p = known.Get(e.place.Then(value.SumText(e.within)), func() any {
			e.cache.Spend(2*len(e.text) + 32<<10)
			return part.NewBase(e.text)
		}).(*part.Part).Like(e.text)
	}
	e.text, e.parts = e.text[:0], append(e.parts, p.(*part.Part))
}

// section starts a member of the plan.
func (e *Encoder) section(opening string) {
	e.place, e.within = value.SumText(opening), ""
	e.write(opening)
}

func (e *Encoder) chunks(chunks []*highstate.Chunk, write func(*highstate.Chunk)) {
	for i, c := range chunks {
		if i > 0 && c.SLS != chunks[i-1].SLS {
			e.cut(minPart)
		}
		e.comma(i)
		e.within = c.SLS
		start := len(e.text)
		if write(c); e.partial || e.hides {
			e.text = append(e.text[:start], value.Show(string(e.text[start:]))...)
		}
	}
	e.cut(minPart)
}

func (e *Encoder) state(c *highstate.Chunk) {
	e.write(`{"state":`)
	e.quote(c.State)
	e.field("name", c.Name)
	for _, own := range [...][2]string{{"__sls__", c.SLS}, {"__env__", c.Env}, {"__id__", c.ID}} {
		if c.Arg(own[0]) == nil {
			e.write(`,"`)
			e.write(own[0])
			e.write(`":`)
			e.quote(own[1])
		}
	}
	if known := c.Encoded.Load(); known != nil && !e.Tagged {
		e.text = append(e.text, *known...)
	} else {
		start := len(e.text)
		for i := range c.Args {
			e.field(c.Args[i].Key, c.Args[i].Val)
		}
		if !e.Tagged {
			c.Encoded.Store(new(slices.Clone(e.text[start:])))
		}
	}
	for i := range c.Requisites {
		e.requisite(&c.Requisites[i])
	}
	if c.NamedByIncluder {
		e.field("__sls_included_from__", value.Strings(c.Includers()))
	}
	if e.partial && c.IsPossible() {
		e.write(`,"__possible__":true`)
	}
	if c.NameOrder > 0 {
		e.write(`,"name_order":` + strconv.Itoa(c.NameOrder))
	}
	e.field("order", c.Order)
	e.write(`,"fun":`)
	e.quote(c.Function)
	e.write("}")
}

func (e *Encoder) requisite(arg *highstate.Arg) {
	if arg.Requisites == nil {
		e.field(arg.Key, arg.Val)
		return
	}
	e.write(",")
	e.quote(arg.Key)
	e.write(":[")
	for i, ref := range arg.Requisites.Refs {
		if e.comma(i); ref.Written != nil || ref.Module == "" {
			e.text = value.Compact.Append(e.text, ref.Written)
			continue
		}
		e.write("{")
		e.quote(ref.Module)
		e.write(":")
		e.text = append(value.Compact.Append(e.text, ref.Target), '}')
	}
	e.write("]")
	value.CheckText(len(e.text))
}

var pillarPart = value.SumText("pillar")

func (e *Encoder) pillar(pillar *value.Dict) {
	if e.Tagged {
		whole := value.Tagged.Append(nil, pillar)
		e.text = append(e.text, whole[1:len(whole)-1]...)
		return
	}
	entries := pillar.Entries()
	if value.IsOpen(pillar) {
		entries = slices.DeleteFunc(slices.Clone(entries), func(e value.Entry) bool { return value.IsUnknown(e.Key) })
	}
	for i, entry := range entries {
		fill := func() {
			e.quote(value.JSONKey(entry.Key))
			e.write(":")
			e.text = value.Compact.Append(e.text, entry.Val)
		}
		if e.comma(i); value.IsScalar(entry.Val) {
			fill()
			continue
		}
		if len(e.text) > minPart {
			e.cut(0)
		}
		e.within = value.JSONKey(entry.Key)
		e.share(pillarPart.Then(value.SumBytes(e.text)).Then(value.Fingerprint(entry.Key)).Then(value.Fingerprint(entry.Val)), fill)
	}
}

func (e *Encoder) sources(files []validate.Source) {
	if e.files == nil {
		e.files = map[validate.Source]bool{}
	}
	clear(e.files)
	for _, f := range files {
		if e.files[f] {
			continue
		}
		e.comma(len(e.files))
		e.files[f] = true
		sum := f.File.SHA256()
		e.write(`{"saltenv":`)
		e.quote(f.Env)
		e.write(`,"path":`)
		e.quote(f.File.Path)
		e.write(`,"sha256":"`)
		e.text = hex.AppendEncode(e.text, sum[:])
		e.write(`"}`)
		// The place of a cut follows from the path, so that one more file moves no other cut.
		if len(f.File.Path)%8 == 0 {
			e.cut(minPart)
		}
	}
}

func (e *Encoder) pending(calls []render.Waiting) {
	seen := map[string]bool{}
	for _, call := range calls {
		if call.Text != "" && !seen[call.Text] {
			e.comma(len(seen))
			seen[call.Text] = true
			e.write(call.Text)
		}
	}
}
