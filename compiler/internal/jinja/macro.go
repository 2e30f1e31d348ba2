package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

type macroExpr struct {
	name     string
	template *Template
	scope    *scope
	params   []*variable
	defaults []expression
	// Each of these is nil unless the body mentions it.
	caller, varargs, kwargs *variable
	body                    []statement
}

func (e *macroExpr) eval(f *frame) Value { return &macro{e, f} }

// macro is a macro with the frame that defined it.
type macro struct {
	*macroExpr
	home *frame
}

func (m *macro) TypeName() string { return "Macro" }

func (m *macro) Repr() string {
	if m.name == "" {
		return "<Macro anonymous>"
	}
	return "<Macro " + value.Repr(m.name) + ">"
}

func (m *macro) paramNames() []string {
	names := make([]string, len(m.params))
	for i, p := range m.params {
		names[i] = p.name
	}
	return names
}

func (m *macro) Attr(name string) (Value, bool) {
	switch name {
	case "name":
		return m.name, true
	case "arguments":
		return value.NewTuple(value.Strings(m.paramNames()).Items...), true
	case "catch_kwargs":
		return m.kwargs != nil, true
	case "catch_varargs":
		return m.varargs != nil, true
	case "caller":
		return m.caller != nil, true
	}
	return nil, false
}

func (m *macro) Call(_ any, args []Value, keywords []value.Keyword) Value {
	return m.call(args, keywords, nil)
}

func (m *macro) call(args []Value, keywords []value.Keyword, h *handover) Value {
	r := m.home.Render
	f := r.newFrame(m.scope.fn, m.home, m.home.run)
	f.handover = h
	f.enter(m.scope)
	m.bind(f, args, keywords)
	return r.captureValue(func() {
		r.within(m.template.File, func() {
			for i, p := range m.params {
				switch {
				case f.slots[p.slot] != unset:
				case m.defaults[i] != nil:
					f.slots[p.slot] = m.defaults[i].eval(f)
				default:
					f.slots[p.slot] = m.notGiven(p.name)
				}
			}
			f.exec(m.body)
		})
	})
}

// notGiven is the value of an omitted argument. The mistake is at the call.
func (m *macro) notGiven(name string) Value {
	r := m.home.Render
	u := &value.Undefined{Reason: "the macro " + m.name + " was not given its argument '" + name + "'", Lenient: r.Lenient}
	if len(r.stack) > 0 {
		u.Origin = r.stack[len(r.stack)-1]
	}
	return u
}

func (m *macro) bind(f *frame, args []Value, keywords []value.Keyword) {
	given := min(len(args), len(m.params))
	for i, arg := range args[:given] {
		f.slots[m.params[i].slot] = arg
	}
	if m.varargs != nil {
		f.slots[m.varargs.slot] = value.NewTuple(slices.Clone(args[given:])...)
	} else if len(args) > given {
		panic(value.Errorf(value.TypeError, "the macro %s takes at most %d arguments, and was given %d", m.name, given, len(args)))
	}
	var others *value.Dict
	if m.kwargs != nil {
		others = value.NewDict(0)
		f.slots[m.kwargs.slot] = others
	}
	if m.caller != nil {
		f.slots[m.caller.slot] = f.Undefined(value.Undefined{Reason: "the macro " + m.name + " uses caller, so it needs a call block"})
	}
	for _, k := range keywords {
		switch i := slices.IndexFunc(m.params, func(p *variable) bool { return p.name == k.Name }); {
		case i >= given:
			f.slots[m.params[i].slot] = k.Val
		case k.Name == "caller" && m.caller != nil:
			f.slots[m.caller.slot] = k.Val
		case others != nil:
			others.Set(k.Name, k.Val)
		default:
			panic(value.Errorf(value.TypeError, "the macro %s takes no further argument '%s'", m.name, k.Name).
				WithHint(spell.Hint(k.Name, m.paramNames())))
		}
	}
}
