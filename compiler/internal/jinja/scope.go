package jinja

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/value"
)

// function is code with a frame of its own: a template, macro, block or recursive loop.
type function struct {
	depth, slots int
}

// scope is a region in which assignments are local. An if does not open one.
type scope struct {
	parent *scope
	fn     *function
	// seen says, for each name used here, whether it was read before it was surely set.
	seen     map[string]bool
	declared []*variable
	byName   map[string]*variable
	// branches counts the open ifs, and loops says that break is allowed.
	branches int
	loops    bool
}

type variable struct {
	name  string
	fn    *function
	slot  int
	param bool
	// outer gives the variable its first value on entering its scope.
	outer *variable
	// fallback says that, while unset, the name is looked up in the context.
	fallback bool
}

type unsetSlot struct{}

var unset Value = unsetSlot{}

func newScope(parent *scope, ownFrame bool) *scope {
	s := &scope{parent: parent, seen: map[string]bool{}, byName: map[string]*variable{}}
	switch {
	case parent == nil:
		s.fn = &function{}
	case ownFrame:
		s.fn = &function{depth: parent.fn.depth + 1}
	default:
		s.fn, s.loops = parent.fn, parent.loops
	}
	return s
}

func (s *scope) read(name string) {
	if _, ok := s.seen[name]; !ok {
		s.seen[name] = true
	}
}

func (s *scope) store(name string) *variable {
	if _, ok := s.seen[name]; !ok {
		s.seen[name] = s.branches > 0
	}
	v := s.byName[name]
	if v == nil {
		v = &variable{name: name, fn: s.fn, slot: s.fn.slots}
		s.fn.slots++
		s.declared, s.byName[name] = append(s.declared, v), v
	}
	return v
}

func (s *scope) parameter(name string) *variable {
	v := s.store(name)
	v.param = true
	return v
}

// find returns the variable that a name means here, and whether any scope on the way reads the name.
func (s *scope) find(name string) (v *variable, read bool) {
	for ; s != nil; s = s.parent {
		if v := s.byName[name]; v != nil {
			return v, read
		}
		read = read || s.seen[name]
	}
	return nil, read
}

// link settles where each variable starts from. The enclosing scopes must be complete and linked.
func (s *scope) link() {
	for _, v := range s.declared {
		if v.param {
			continue
		}
		var read bool
		if v.outer, read = s.parent.find(v.name); v.outer != nil {
			v.fallback = v.outer.fallback
		} else {
			v.fallback = read || s.seen[v.name]
		}
	}
}

// visible lists the variables that an include sees, innermost first.
func (s *scope) visible() []*variable {
	var all []*variable
	for ; s != nil; s = s.parent {
		all = append(all, s.declared...)
	}
	return all
}

// frame holds the variables of one run of a function.
type frame struct {
	*Render
	slots  []Value
	parent *frame
	depth  int
	run    *templateRun
	// muted is set after extends, when only the parent's text is wanted.
	muted    bool
	handover *handover
}

func (r *Render) newFrame(fn *function, parent *frame, run *templateRun) *frame {
	r.charge(fn.slots)
	f := &frame{Render: r, slots: make([]Value, fn.slots), parent: parent, depth: fn.depth, run: run}
	for i := range f.slots {
		f.slots[i] = unset
	}
	return f
}

func (f *frame) load(v *variable) Value {
	for f.depth > v.fn.depth {
		f = f.parent
	}
	return f.slots[v.slot]
}

func (f *frame) enter(s *scope) {
	for _, v := range s.declared {
		if v.outer != nil {
			f.slots[v.slot] = f.load(v.outer)
		} else if !v.param {
			f.slots[v.slot] = unset
		}
	}
}

// snapshot is the context that an include or import receives.
type snapshot struct {
	locals []value.Keyword
	outer  Variables
}

func (s *snapshot) Lookup(name string) (Value, bool) {
	if i := slices.IndexFunc(s.locals, func(k value.Keyword) bool { return k.Name == name }); i >= 0 {
		return s.locals[i].Val, true
	}
	return s.outer.Lookup(name)
}

func (f *frame) snapshot(variables []*variable, outer Variables) Variables {
	f.charge(len(variables))
	s := &snapshot{make([]value.Keyword, 0, len(variables)), outer}
	for _, v := range variables {
		if val := f.load(v); val != unset {
			s.locals = append(s.locals, value.Keyword{Name: v.name, Val: val})
		}
	}
	return s
}
