package jinja

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Origin is a way by which an expression may get its value: from a variable of the context, through
// look-ups, calls and filters. It is read off the templates' text, and serves only to word a message.
type Origin struct {
	Variable string
	Steps    []Step
}

// StepKind says what a Step does.
type StepKind uint8

// The kinds. Each stands for one item of a loop.
const (
	Key StepKind = iota
	Call
	Filter
	Each
)

// AnyKey stands for a key, or a part of one, that is computed.
const AnyKey = "*"

// Step is one step of an Origin. Name is a key or a filter.
type Step struct {
	Kind StepKind
	Name string
	Args []Argument
	At   source.Pos
}

// Argument is an argument of a call. Name is "" for a positional one.
type Argument struct {
	Name string
	// Value is a literal, an empty container for a literal one, or a text with AnyKey for its computed parts.
	Value   Value
	Origins []Origin
}

// Arg returns an argument by its position or its name, or nil.
func (s Step) Arg(position int, name string) *Argument {
	for i := range s.Args {
		if arg := &s.Args[i]; arg.Name == name || (i == position && arg.Name == "") {
			return arg
		}
	}
	return nil
}

// Tracer finds origins.
type Tracer struct {
	// Imported holds the templates that the render has loaded.
	Imported []*Template
	steps    int
}

// maxTraceSteps bounds a search through variables that are set in many ways.
const maxTraceSteps = 400

// operands lists what the operation at an offset works on.
func (t *Template) operands(offset int32) (found []expression) {
	at := func(own int32, operands ...expression) {
		if own == offset {
			found = append(found, operands...)
		}
	}
	walkAll(t.body, func(node any) bool {
		switch n := node.(type) {
		case *printStmt:
			at(n.at, n.value)
		case *forStmt:
			at(n.at, n.items)
		case *attrExpr:
			at(n.at, n.owner)
		case *itemExpr:
			at(n.at, n.owner)
		case *sliceExpr:
			at(n.at, n.owner)
		case *unaryExpr:
			at(n.at, n.operand)
		case *binaryExpr:
			at(n.at, n.left, n.right)
		case *compareExpr:
			at(n.rest[0].at, n.first, n.rest[0].operand)
		case *concatExpr:
			at(n.at, n.parts...)
		case *filterExpr:
			at(n.at, n.input)
			at(n.at, n.positional...)
		case *callExpr:
			if at(n.at, n.positional...); is[*attrExpr](n.callee) {
				at(n.callee.(*attrExpr).at, n.positional...)
			}
		}
		return true
	})
	return found
}

// Operands returns the origins of what the operation at an offset works on.
func (tr *Tracer) Operands(t *Template, offset int32) (origins []Origin) {
	for _, e := range t.operands(offset) {
		origins = append(origins, tr.trace(t, e)...)
	}
	return origins
}

// Printed returns the origins of what is printed between two offsets.
func (tr *Tracer) Printed(t *Template, start, end int32) (origins []Origin) {
	walkAll(t.body, func(node any) bool {
		if s, ok := node.(*printStmt); ok && s.at >= start && s.at < end {
			origins = append(origins, tr.trace(t, s.value)...)
		}
		return true
	})
	return origins
}

// Calls lists the calls whose callee is spelt with a text, as salt['a.b'](c) is with "a.".
func (t *Template) Calls(text string) (origins []Origin) {
	walkAll(t.body, func(node any) bool {
		if call, ok := node.(*callExpr); ok && strings.Contains(spelling(call.callee), text) {
			origins = append(origins, new(Tracer).trace(t, call)...)
		}
		return true
	})
	return origins
}

// Binding is where a template gives a name a value of its own.
type Binding struct {
	Name     string
	At       source.Pos
	IsImport bool
}

// Owner returns the variable in which the look-up at an offset is made, or "".
func (t *Template) Owner(offset int32) string {
	for _, e := range t.operands(offset) {
		if name, ok := e.(*nameExpr); ok {
			return name.name
		}
	}
	return ""
}

// Binding returns the first statement that sets a name.
func (t *Template) Binding(name string) (b Binding, found bool) {
	walkAll(t.body, func(node any) bool {
		binds := func(target *target) bool { return !found && target.variable != nil && target.variable.name == name }
		switch n := node.(type) {
		case *setStmt:
			if filter, isFilter := n.value.(*filterExpr); binds(n.target) {
				b, found = Binding{name, t.pos(n.at), is[*moduleExpr](n.value) || (isFilter && is[*moduleExpr](filter.input))}, true
			}
		case *fromStmt:
			if slices.ContainsFunc(n.targets, binds) {
				b, found = Binding{name, t.pos(n.at), true}, true
			}
		}
		return !found
	})
	return b, found
}

func (t *Template) pos(at int32) source.Pos { return source.Pos{File: t.File, Offset: at} }

func (tr *Tracer) trace(t *Template, e expression) []Origin {
	if tr.steps++; tr.steps > maxTraceSteps {
		return nil
	}
	switch e := e.(type) {
	case *nameExpr:
		if e.local == nil {
			return []Origin{{Variable: e.name}}
		}
		return tr.variable(t, e.local, e.at)
	case *attrExpr:
		return then(tr.trace(t, e.owner), Step{Kind: Key, Name: e.name, At: t.pos(e.at)})
	case *itemExpr:
		return then(tr.trace(t, e.owner), Step{Kind: Key, Name: value.Str(sketch(e.key)), At: t.pos(e.at)})
	case *callExpr:
		return then(tr.trace(t, e.callee), Step{Kind: Call, Args: tr.arguments(t, &e.arguments), At: t.pos(e.at)})
	case *filterExpr:
		return then(tr.trace(t, e.input), Step{Kind: Filter, Name: e.builtin.Name, At: t.pos(e.at)})
	case *conditionalExpr:
		return append(tr.trace(t, e.then), tr.trace(t, e.otherwise)...)
	case *logicalExpr:
		return append(tr.trace(t, e.right), tr.trace(t, e.left)...)
	}
	return nil
}

func then(origins []Origin, step Step) []Origin {
	for i := range origins {
		origins[i].Steps = append(slices.Clip(origins[i].Steps), step)
	}
	return origins
}

func (tr *Tracer) arguments(t *Template, a *arguments) (args []Argument) {
	for _, e := range a.positional {
		args = append(args, Argument{"", sketch(e), tr.trace(t, e)})
	}
	for i, e := range a.keywords {
		args = append(args, Argument{a.names[i], sketch(e), tr.trace(t, e)})
	}
	return args
}

// sketch is what can be told of a value without running anything.
func sketch(e expression) Value {
	switch e := e.(type) {
	case *constExpr:
		return e.value
	case *listExpr:
		return value.NewList(nil)
	case *dictExpr:
		return value.NewDict(0)
	case *concatExpr:
		var text strings.Builder
		for _, part := range e.parts {
			text.WriteString(value.Str(sketch(part)))
		}
		return text.String()
	}
	return AnyKey
}

// variable follows the statements that set a variable before an offset, the latest first.
func (tr *Tracer) variable(t *Template, v *variable, before int32) (origins []Origin) {
	var ways []func() []Origin
	walkAll(t.body, func(node any) bool {
		switch n := node.(type) {
		case *setStmt:
			if n.target.variable == v && n.at < before && !contains(n.value, before) {
				ways = append(ways, func() []Origin { return tr.trace(t, n.value) })
			}
		case *forStmt:
			if parts := n.target.parts; n.target.variable == v || (len(parts) == 2 && parts[1].variable == v) {
				ways = append(ways, func() []Origin { return then(tr.trace(t, n.items), Step{Kind: Each, At: t.pos(n.at)}) })
			}
		case *fromStmt:
			if i := slices.IndexFunc(n.targets, func(target *target) bool { return target.variable == v }); i >= 0 {
				ways = append(ways, func() []Origin { return tr.exported(t, n.names[i]) })
			}
		}
		return true
	})
	for _, way := range slices.Backward(ways) {
		origins = append(origins, way()...)
	}
	if v.outer != nil {
		origins = append(origins, tr.variable(t, v.outer, before)...)
	}
	return origins
}

// contains reports whether the name at an offset is part of an expression.
func contains(e expression, offset int32) (found bool) {
	walk(e, func(node any) bool {
		name, ok := node.(*nameExpr)
		found = found || (ok && name.at == offset)
		return !found
	})
	return found
}

// exported goes by the name alone, since the file that an import names is often computed.
func (tr *Tracer) exported(importer *Template, name string) (origins []Origin) {
	for _, t := range tr.Imported {
		if tr.steps++; t != importer && t.root.byName[name] != nil && tr.steps <= maxTraceSteps {
			origins = append(origins, tr.variable(t, t.root.byName[name], int32(len(t.File.Text)))...)
		}
	}
	return origins
}
