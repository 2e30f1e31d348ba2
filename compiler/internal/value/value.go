// Package value models the Python values that Salt's templates and YAML handle.
//
// None is nil; bool, int, float64 and string stand for themselves, and *big.Int
// holds only what int cannot. Containers are pointers and alias as Python's do.
// A container is either live, and belongs to one goroutine, or frozen, and is
// never changed again. A live container never points at a frozen one.
//
// Operations raise as Python does, by panicking with *Error. Catch turns that
// back into an error at the edge of a render.
package value

import (
	"math/big"
	"sync/atomic"
)

// Value is any Python value.
type Value = any

// Markup is markupsafe's string, which escapes the plain strings joined to it.
type Markup string

// Bytes is Python's bytes.
type Bytes string

// Object is a value that another package defines, such as a macro.
type Object interface {
	TypeName() string
}

// HasAttrs is an Object with attributes.
type HasAttrs interface {
	Attr(name string) (Value, bool)
}

// HasItems is an Object that can be subscripted and searched.
type HasItems interface {
	Item(key Value) (Value, bool)
	Contains(key Value) bool
}

// Watch learns that one of the containers pointing at it has changed.
type Watch struct{ Dirty bool }

// Mark says where a container's entry stands in the text it was parsed from,
// as byte offsets. For a list item both are the same.
type Mark struct{ Key, Val int32 }

type header struct {
	watch *Watch
	sum   atomic.Pointer[Sum]
	visit uint32
	// Shared is set on a frozen container that is reachable by two routes.
	Shared bool
}

func (h *header) touch() {
	if h.watch != nil {
		h.watch.Dirty = true
	}
}

// List is a list or a tuple.
type List struct {
	header
	Tuple bool
	// Items may be read freely. Call Touch before changing it.
	Items []Value
	Marks []Mark
}

// NewList wraps items without copying them.
func NewList(items []Value) *List { return &List{Items: items} }

// ListWithRoom makes an empty list with room for size items. A small one takes one allocation.
func ListWithRoom(size int) *List {
	if size == 0 || size > 3 {
		return &List{Items: make([]Value, 0, size)}
	}
	both := &withRoom[List, [3]Value]{}
	both.container.Items = both.room[:0]
	return &both.container
}

// NewTuple wraps items without copying them.
func NewTuple(items ...Value) *List { return &List{Items: items, Tuple: true} }

// Strings makes a list of strings.
func Strings(texts []string) *List {
	items := make([]Value, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return NewList(items)
}

// Touch announces a change to the list.
func (l *List) Touch() { l.touch() }

// Append adds items at the end.
func (l *List) Append(items ...Value) {
	if len(items) > 0 {
		CheckLength(len(l.Items) + len(items))
		l.touch()
		l.Items = append(l.Items, items...)
	}
}

// AsList returns v if it is a list and not a tuple.
func AsList(v Value) (*List, bool) {
	l, ok := v.(*List)
	return l, ok && !l.Tuple
}

// AsString returns the text of a str or Markup.
func AsString(v Value) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case Markup:
		return string(v), true
	}
	return "", false
}

// AsInt returns an int, or a bool as one.
func AsInt(v Value) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// IsScalar reports whether v is plain data without identity.
func IsScalar(v Value) bool {
	switch v.(type) {
	case nil, string, int, bool, float64, Markup, Bytes, *big.Int, DateTime:
		return true
	}
	return false
}

// TypeName is the name of v's Python type.
func TypeName(v Value) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case int, *big.Int:
		return "int"
	case float64:
		return "float"
	case string:
		return "str"
	case Markup:
		return "Markup"
	case Bytes:
		return "bytes"
	case *List:
		if v.Tuple {
			return "tuple"
		}
		return "list"
	case *Dict:
		if v.Ordered {
			return "OrderedDict"
		}
		return "dict"
	case Object:
		return v.TypeName()
	case *Unknown:
		// Nearly every type error names a type, and none is certain of an unknown.
		panic(ErrUnknown())
	}
	return "object"
}

// Truth is Python's bool(v).
func Truth(v Value) bool {
	switch v := v.(type) {
	case bool:
		return v
	case nil:
		return false
	case string:
		return v != ""
	case int:
		return v != 0
	case float64:
		return v != 0
	case Markup, Bytes, *Range, *Undefined:
		return Len(v) > 0
	case *List, *Dict, *Set, *View, *Unknown:
		truth, known := Decide(v)
		if !known {
			panic(ErrUnknown())
		}
		return truth
	}
	return true
}
