package value

import (
	"slices"
	"unicode/utf8"
)

// Set is Python's set.
type Set struct{ Members Dict }

// NewSet makes a set of the items.
func NewSet(items []Value) *Set {
	s := &Set{}
	for _, item := range items {
		s.Members.Set(item, nil)
	}
	return s
}

// TypeName implements Object.
func (s *Set) TypeName() string { return "set" }

// ordered lists the members. Python orders small integers by their slot in its
// table, and strings differently in each process, so those stay as they came.
func (s *Set) ordered() []Value {
	items := s.Members.Keys()
	if slices.ContainsFunc(items, func(v Value) bool { _, ok := v.(int); return !ok }) {
		return items
	}
	size := 8
	for len(items)*5 >= (size-1)*3 {
		size *= 4
	}
	slices.SortStableFunc(items, func(a, b Value) int { return a.(int)&(size-1) - b.(int)&(size-1) })
	return items
}

// ViewKind says which part of a dict a View shows.
type ViewKind string

// The three views.
const (
	KeysView   ViewKind = "keys"
	ValuesView ViewKind = "values"
	ItemsView  ViewKind = "items"
)

// View is the result of keys(), values() or items().
type View struct {
	Dict *Dict
	Kind ViewKind
}

// TypeName implements Object.
func (v *View) TypeName() string {
	if v.Dict.Ordered {
		return "odict_" + string(v.Kind)
	}
	return "dict_" + string(v.Kind)
}

// Of returns what the view shows of one entry.
func (v *View) Of(e Entry) Value {
	if v.Dict.open && isRest(e.Key) {
		return Rest
	}
	switch v.Kind {
	case KeysView:
		return listed(e.Key)
	case ValuesView:
		return e.Val
	}
	return NewTuple(listed(e.Key), e.Val)
}

// Range is Python's range.
type Range struct{ Start, Stop, Step int }

// TypeName implements Object.
func (r *Range) TypeName() string { return "range" }

// Len is the number of steps.
func (r *Range) Len() int {
	switch {
	case r.Step > 0 && r.Start < r.Stop:
		return int(min((uint(r.Stop-r.Start)-1)/uint(r.Step), 1<<62) + 1)
	case r.Step < 0 && r.Start > r.Stop:
		return int(min((uint(r.Start-r.Stop)-1)/uint(-r.Step), 1<<62) + 1)
	}
	return 0
}

// Next yields an iteration's next item, or false at its end.
type Next func() (Value, bool)

// Generator is a one-shot iterator. It is always true and has no length.
type Generator struct{ Next Next }

// TypeName implements Object.
func (g *Generator) TypeName() string { return "generator" }

// Generate makes a generator whose items are computed at its first use.
func Generate(compute func() []Value) *Generator {
	var next Next
	return &Generator{func() (Value, bool) {
		if next == nil {
			next = Iterate(NewList(compute()))
		}
		return next()
	}}
}

// Iterable reports whether v can be looped over.
func Iterable(v Value) bool {
	switch v := v.(type) {
	case string, Markup, Bytes, *List, *Dict, *Set, *View, *Range, *Generator:
		return true
	case *Undefined:
		v.Use()
		return true
	case *Unknown:
		panic(ErrUnknown())
	}
	return false
}

// Iterate starts a loop over v that sees changes made meanwhile, as Python's does.
func Iterate(v Value) Next {
	i := 0
	switch v := v.(type) {
	case *Generator:
		return v.Next
	case *List:
		return func() (Value, bool) {
			if i >= len(v.Items) {
				return nil, false
			}
			i++
			return v.Items[i-1], true
		}
	case *Dict:
		return Iterate(&View{v, KeysView})
	case *View:
		size := v.Dict.Len()
		return func() (Value, bool) {
			// An OrderedDict notices only if it has more to yield.
			if v.Dict.open {
				// Whether its size has changed is not known.
				size = len(v.Dict.entries)
			} else if len(v.Dict.entries) != size && (i < size || !v.Dict.Ordered) {
				panic(Errorf(RuntimeError, "the dictionary changed size during a loop over it").
					WithHint("loop over a copy, such as mapping.items() | list"))
			}
			if i >= size {
				return nil, false
			}
			i++
			return v.Of(v.Dict.entries[i-1]), true
		}
	}
	return Iterate(NewList(Items(v)))
}

// Items returns all that a loop over v yields. The caller must not change the slice.
func Items(v Value) []Value {
	var items []Value
	switch v := v.(type) {
	case *List:
		return v.Items
	case *Dict:
		if v.Entries(); v.hidesKeys() {
			return Items(&View{v, KeysView})
		}
		return v.Keys()
	case *Set:
		return v.ordered()
	case *View:
		items = make([]Value, v.Dict.Len())
		for i, e := range v.Dict.entries {
			items[i] = v.Of(e)
		}
	case *Range:
		items = make([]Value, v.Len())
		for i := range items {
			items[i] = v.Start + i*v.Step
		}
	case Markup:
		return Items(string(v))
	case string:
		CheckLength(len(v))
		for _, r := range v {
			items = append(items, string(r))
		}
	case Bytes:
		CheckLength(len(v))
		for i := range len(v) {
			items = append(items, int(v[i]))
		}
	case *Generator:
		for item, ok := v.Next(); ok; item, ok = v.Next() {
			items = append(items, item)
			CheckLength(len(items))
		}
	case *Undefined:
		v.Use()
	case nil:
		panic(Errorf(TypeError, "cannot loop over None").
			WithHint("a YAML key with nothing after it is None; add `or []`"))
	default:
		panic(Errorf(TypeError, "cannot loop over a value of type %s", TypeName(v)))
	}
	return items
}

// Length is len(v), or false if v has none.
func Length(v Value) (int, bool) {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v), true
	case Markup:
		return utf8.RuneCountInString(string(v)), true
	case Bytes:
		return len(v), true
	case *List:
		return len(v.Items), true
	case *Dict:
		return v.Len(), true
	case *Set:
		return v.Members.Len(), true
	case *View:
		return v.Dict.Len(), true
	case *Range:
		return v.Len(), true
	case *Undefined:
		v.Use()
		return 0, true
	}
	return 0, false
}

// Len is len(v).
func Len(v Value) int {
	n, ok := Length(v)
	if !ok {
		e := Errorf(TypeError, "a value of type %s has no length", TypeName(v))
		if _, lazy := v.(*Generator); lazy {
			e.Hint = "put | list before it"
		}
		panic(e)
	}
	return n
}

// Distinct collects values that differ from one another, in near-constant time
// for those that can be hashed.
type Distinct struct {
	hashed Dict
	others []Value
}

// Has reports whether an equal value was added.
func (d *Distinct) Has(v Value) bool {
	if IsScalar(v) {
		return d.hashed.Has(v)
	}
	return slices.ContainsFunc(d.others, func(other Value) bool { return Equal(other, v) })
}

// Add reports whether v is new.
func (d *Distinct) Add(v Value) bool {
	if IsScalar(v) {
		return d.hashed.Set(v, nil)
	}
	if d.Has(v) {
		return false
	}
	d.others = append(d.others, v)
	CheckLength(Product(len(d.others), len(d.others)) / 64)
	return true
}

// DistinctOf collects items.
func DistinctOf(items []Value) *Distinct {
	d := &Distinct{}
	for _, item := range items {
		d.Add(item)
	}
	return d
}
