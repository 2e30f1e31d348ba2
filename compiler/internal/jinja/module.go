package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// templateRun is one run of a template's top level, or of one of its blocks.
type templateRun struct {
	template *Template
	context  Variables
	// free caches the context's values for the template's free names.
	free []Value
	// hidden marks the top-level slots that are not exported.
	hidden []bool
	family *family
	parent *Template
}

// family is a template and those that it extends.
type family struct {
	context Variables
	roots   []*frame
	// blocks lists each block's definitions, the most derived first.
	blocks map[string][]*blockStmt
}

func (run *templateRun) lookup(r *Render, name string) (Value, bool) {
	if name == "self" {
		return &blockIndex{r, run.family}, true
	}
	if v, ok := run.context.Lookup(name); ok {
		return v, true
	}
	global, ok := r.Library.Globals[name]
	return global, ok
}

// variables is the context together with what the family's top levels have set so far.
func (fam *family) variables() Variables {
	context := fam.context
	for _, root := range fam.roots {
		context = root.snapshot(root.run.template.root.declared, context)
	}
	return context
}

func (r *Render) runTemplate(t *Template, context Variables) *family {
	fam := &family{context: context}
	for t != nil {
		if len(fam.roots) >= MaxCalls {
			panic(value.Errorf(value.LimitError, "templates extend one another without end"))
		}
		for name, block := range t.blocks {
			if fam.blocks == nil {
				fam.blocks = map[string][]*blockStmt{}
			}
			fam.blocks[name] = append(fam.blocks[name], block)
		}
		run := &templateRun{
			template: t, context: fam.variables(), family: fam,
			free: make([]Value, len(t.free)), hidden: make([]bool, t.root.fn.slots),
		}
		f := r.newFrame(t.root.fn, nil, run)
		fam.roots, r.file = append(fam.roots, f), t.File
		f.exec(t.body)
		t = run.parent
	}
	return fam
}

// Module is an imported template: its exports and its output.
type Module struct {
	template *Template
	family   *family
	output   *source.Text
}

// TypeName implements value.Object.
func (m *Module) TypeName() string { return "TemplateModule" }

func (m *Module) String() string { return m.output.Text }

// Attr implements value.HasAttrs.
func (m *Module) Attr(name string) (Value, bool) {
	if m.family == nil || strings.HasPrefix(name, "_") {
		return nil, false
	}
	for _, root := range slices.Backward(m.family.roots) {
		if v := root.run.template.root.byName[name]; v != nil && root.slots[v.slot] != unset {
			return root.slots[v.slot], !root.run.hidden[v.slot]
		}
	}
	return nil, false
}

func (r *Render) newModule(t *Template, context Variables) *Module {
	m := &Module{template: t, output: t.static}
	if t.static == nil {
		escaping := r.escaping
		r.escaping = false
		kept := r.capture(func() { r.within(t.File, func() { m.family = r.runTemplate(t, context) }) })
		m.output, r.escaping = &source.Text{Text: kept.Text, Segments: slices.Clone(kept.Segments)}, escaping
	}
	return m
}

// reference is the part of an import, include or extends that names a template.
type reference struct {
	at          int32
	name        expression
	withContext bool
	locals      []*variable
}

func (ref *reference) load(f *frame) (string, *Template) {
	v := ref.name.eval(f)
	f.at = ref.at
	name := value.Text(v)
	t := f.Host.Load(name, !ref.withContext)
	if t == nil {
		panic(f.Host.NotFound(name))
	}
	return name, t
}

// module runs a template. Without context it runs once for the whole render.
func (ref *reference) module(f *frame, name string, t *Template) *Module {
	if ref.withContext {
		return f.newModule(t, f.snapshot(ref.locals, f.run.context))
	}
	m := f.modules[name]
	if m == nil {
		if m = f.newModule(t, f.Host.Globals()); f.modules == nil {
			f.modules = map[string]*Module{}
		}
		f.modules[name] = m
	}
	return m
}

type moduleExpr struct{ *reference }

func (e *moduleExpr) eval(f *frame) Value {
	name, t := e.load(f)
	return e.module(f, name, t)
}

type fromStmt struct {
	*reference
	names   []string
	key     string
	targets []*target
}

func (s *fromStmt) exec(f *frame) flow {
	name, t := s.load(f)
	var values []Value
	if s.withContext {
		// An import may be reused, and so must leave nothing behind but its values.
		aliases, merges := f.aliases, f.merges
		values = f.Host.Import(t, s.key, f.snapshot(s.locals, f.run.context), func(context Variables) []Value {
			f.aliases = nil
			defer func() { f.aliases, f.merges = aliases, merges }()
			return s.exports(f, f.newModule(t, context))
		})
	} else {
		values = s.exports(f, s.module(f, name, t))
	}
	for i, target := range s.targets {
		target.assign(f, values[i])
	}
	return proceed
}

func (s *fromStmt) exports(f *frame, m *Module) []Value {
	values := make([]Value, len(s.names))
	for i, name := range s.names {
		var ok bool
		if values[i], ok = m.Attr(name); !ok {
			var known []string
			for _, v := range m.template.root.declared {
				known = append(known, v.name)
			}
			reason := strings.TrimSuffix(m.template.File.Name+" does not export '"+name+"'; "+spell.Hint(name, known), "; ")
			values[i] = f.Undefined(value.Undefined{Reason: reason})
		}
	}
	return values
}

type includeStmt struct {
	*reference
	optional bool
}

func (s *includeStmt) exec(f *frame) flow {
	v := s.name.eval(f)
	f.at = s.at
	candidates := []Value{v}
	if _, one := value.AsString(value.Defined(value.Known(v))); !one {
		if candidates = nil; value.Truth(v) {
			candidates = value.Items(v)
		}
	}
	name := ""
	for _, candidate := range candidates {
		if _, undefined := candidate.(*value.Undefined); undefined {
			continue
		}
		name = value.Text(value.Known(candidate))
		t := f.Host.Load(name, !s.withContext)
		switch {
		case t == nil:
			continue
		case !s.withContext || t.static != nil:
			f.writeTraced(s.module(f, name, t).output)
		default:
			context := f.snapshot(s.locals, f.run.context)
			f.within(t.File, func() { f.runTemplate(t, context) })
		}
		return proceed
	}
	if !s.optional {
		panic(f.Host.NotFound(name))
	}
	return proceed
}

type extendsStmt struct{ *reference }

func (s *extendsStmt) exec(f *frame) flow {
	if f.at = s.at; f.run.parent != nil {
		panic(value.Errorf(value.RuntimeError, "the template extends two others"))
	}
	_, f.run.parent = s.load(f)
	f.muted = true
	return proceed
}

type blockStmt struct {
	at               int32
	name             string
	template         *Template
	scope            *scope
	super            *variable
	body             []statement
	scoped, required bool
	locals           []*variable
}

func (s *blockStmt) exec(f *frame) flow {
	if f.muted {
		return proceed
	}
	fam := f.run.family
	if f.at = s.at; s.required && len(fam.blocks[s.name]) == 1 {
		panic(value.Errorf(value.RuntimeError, "the required block %s is not defined", s.name))
	}
	context := f.run.context
	if slices.ContainsFunc(fam.roots, func(root *frame) bool { return root.run == f.run }) {
		context = fam.variables()
	}
	(&blockCall{f.Render, fam, fam.blocks[s.name], f.snapshot(s.locals, context)}).run()
	return proceed
}

// blockCall is a block's definitions from one onward, as super and self.name give them.
type blockCall struct {
	render      *Render
	family      *family
	definitions []*blockStmt
	context     Variables
}

func (b *blockCall) TypeName() string { return "BlockReference" }

func (b *blockCall) Attr(name string) (Value, bool) {
	return &blockCall{b.render, b.family, b.definitions[1:], b.context}, name == "super" && len(b.definitions) > 1
}

func (b *blockCall) Call(any, []Value, []value.Keyword) Value { return b.render.captureValue(b.run) }

func (b *blockCall) run() {
	block := b.definitions[0]
	run := &templateRun{template: block.template, context: b.context, family: b.family, free: make([]Value, len(block.template.free))}
	f := b.render.newFrame(block.scope.fn, nil, run)
	super, ok := b.Attr("super")
	if !ok {
		super = f.Undefined(value.Undefined{Reason: "no parent template has a block " + block.name})
	}
	f.slots[block.super.slot] = super
	f.within(block.template.File, func() { f.exec(block.body) })
}

// blockIndex is the value of self.
type blockIndex struct {
	render *Render
	family *family
}

func (b *blockIndex) TypeName() string { return "TemplateReference" }

func (b *blockIndex) Attr(name string) (Value, bool) {
	definitions := b.family.blocks[name]
	return &blockCall{b.render, b.family, definitions, b.family.variables()}, definitions != nil
}
