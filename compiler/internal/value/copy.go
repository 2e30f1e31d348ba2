package value

import (
	"slices"
	"sync"
)

// Copier deep-copies live values, keeping what aliases within and between them.
type Copier struct {
	from, to []Value
	// Rewatch, if set, chooses the watch of each copy from that of its original.
	Rewatch func(*Watch) *Watch
	// Aliased is set once a container has been reached twice.
	Aliased bool
	// Impure is set once something other than plain data has been met.
	Impure bool
	// Values counts what was copied.
	Values int
}

// DeepCopy is Python's copy.deepcopy, for a live value.
func DeepCopy(v Value) Value {
	c := copiers.Get().(*Copier)
	made := c.Copy(v)
	c.release()
	return made
}

var copiers = sync.Pool{New: func() any { return new(Copier) }}

func (c *Copier) release() {
	clear(c.from)
	clear(c.to)
	*c = Copier{from: c.from[:0], to: c.to[:0]}
	copiers.Put(c)
}

// HasAliases reports whether a live value reaches some container twice.
func HasAliases(v Value) bool {
	c := copiers.Get().(*Copier)
	found := c.reachesTwice(v, 0)
	c.release()
	return found
}

func (c *Copier) reachesTwice(v Value, depth int) bool {
	h := headerOf(v)
	if h == nil {
		return false
	}
	if i := int(h.visit); i < len(c.from) && c.from[i] == v {
		return true
	}
	CheckDepth(depth)
	h.visit, c.from = uint32(len(c.from)), append(c.from, v)
	if l, ok := v.(*List); ok {
		return slices.ContainsFunc(l.Items, func(item Value) bool { return c.reachesTwice(item, depth+1) })
	}
	return slices.ContainsFunc(v.(*Dict).Entries(), func(e Entry) bool { return c.reachesTwice(e.Val, depth+1) })
}

// Copy returns the copy of v. It can be frozen as it is.
func (c *Copier) Copy(v Value) Value { return c.copy(v, 0) }

func (c *Copier) copy(v Value, depth int) Value {
	h := headerOf(v)
	if h == nil {
		if set, ok := v.(*Set); ok {
			v = NewSet(set.Members.Keys())
		}
		c.Impure = c.Impure || (!IsScalar(v) && !IsUnknown(v))
		return v
	}
	// A container remembers its place in from, which saves a map.
	if i := int(h.visit); i < len(c.from) && c.from[i] == v {
		headerOf(c.to[i]).Shared, c.Aliased = true, true
		return c.to[i]
	}
	CheckDepth(depth)
	made := shallow(v)
	c.Values += Len(made) + 1
	h.visit = uint32(len(c.from))
	c.from, c.to = append(c.from, v), append(c.to, made)
	if c.Rewatch != nil {
		headerOf(made).watch = c.Rewatch(h.watch)
	}
	replaceChildren(made, func(child Value) Value { return c.copy(child, depth+1) })
	return made
}

// Thawer makes live copies of frozen values, keeping what aliases between them.
type Thawer struct {
	shared map[Value]Value
	// Watch is given to every copy, unless Rewatch is set.
	Watch   *Watch
	Rewatch func(*Watch) *Watch
	// Aliases counts the shared containers met.
	Aliases int
}

// Thaw returns a live copy of a frozen value.
func Thaw(v Value) Value {
	var t Thawer
	return t.Thaw(v)
}

// Thaw returns a live copy of v.
func (t *Thawer) Thaw(v Value) Value {
	h := headerOf(v)
	if h == nil {
		if set, ok := v.(*Set); ok {
			return NewSet(set.Members.Keys())
		}
		return v
	}
	if h.Shared {
		t.Aliases++
		if made, ok := t.shared[v]; ok {
			return made
		}
	}
	made := shallow(v)
	if h.Shared {
		if t.shared == nil {
			t.shared = map[Value]Value{}
		}
		t.shared[v] = made
	}
	if t.Rewatch != nil {
		headerOf(made).watch = t.Rewatch(h.watch)
	} else {
		headerOf(made).watch = t.Watch
	}
	replaceChildren(made, t.Thaw)
	return made
}

// MarkShared notes that a container being built is reachable by two routes.
func MarkShared(v Value) bool {
	h := headerOf(v)
	if h != nil {
		h.Shared = true
	}
	return h != nil
}

func headerOf(v Value) *header {
	switch v := v.(type) {
	case *Dict:
		return &v.header
	case *List:
		return &v.header
	}
	return nil
}

func shallow(v Value) Value {
	if l, ok := v.(*List); ok {
		made := ListWithRoom(len(l.Items))
		made.Items, made.Tuple = append(made.Items, l.Items...), l.Tuple
		return made
	}
	return v.(*Dict).Copy(0)
}

func replaceChildren(container Value, replace func(Value) Value) {
	if l, ok := container.(*List); ok {
		for i, item := range l.Items {
			if _, text := item.(string); !text {
				l.Items[i] = replace(item)
			}
		}
		return
	}
	entries := container.(*Dict).entries
	for i := range entries {
		if _, text := entries[i].Val.(string); !text {
			entries[i].Val = replace(entries[i].Val)
		}
	}
}

// Revision is a shallow copy of a parsed container, with its marks, whose values may be replaced through ChildAt.
func Revision(container Value) Value {
	made := shallow(container)
	if l, ok := container.(*List); ok {
		made.(*List).Marks = l.Marks
	} else {
		made.(*Dict).extra = container.(*Dict).extra
	}
	return made
}

// ChildAt points at a container's i-th value.
func ChildAt(container Value, i int) *Value {
	if l, ok := container.(*List); ok {
		return &l.Items[i]
	}
	return &container.(*Dict).entries[i].Val
}
