package value

import "slices"

// Unknown is a value that rests on something saltern has not been told, such as a node's answer.
// It is never changed, so frozen and live containers may both hold it.
//
// An operation that was not written with unknowns in mind raises UnknownError when it meets
// one. None takes it for true, empty or equal.
type Unknown struct {
	// Text is the printed form with a Placeholder for each unknown part, or "" if no part is known.
	Text string
	// Truthy and Falsy say that the truth is known though the value is not, as in `unknown and false`.
	Truthy, Falsy bool
}

// Rest stands for any number of further items: in a list as an item, and in a dict or set as a key.
// A container that holds it, or a dict with any unknown key, is open.
var Rest = &Unknown{}

// UnknownError is the Kind of the error that says that an operation needs what is unknown.
const UnknownError Kind = "Unknown"

// ErrUnknown is what such an operation raises.
func ErrUnknown() *Error { return &Error{Kind: UnknownError, Message: "the value is not known"} }

// IsUnknown reports whether v itself is unknown.
func IsUnknown(v Value) bool {
	_, ok := v.(*Unknown)
	return ok
}

// Known raises if v itself is unknown.
func Known(v Value) Value {
	if IsUnknown(v) {
		panic(ErrUnknown())
	}
	return v
}

func isRest(v Value) bool { return v == Value(Rest) }

// IsOpen reports whether a container may have items that are not known to be there.
func IsOpen(v Value) bool {
	switch v := v.(type) {
	case *Dict:
		v.Entries()
		return v.open
	case *List:
		return slices.ContainsFunc(v.Items, isRest)
	case *Set:
		return v.Members.open
	case *View:
		return IsOpen(v.Dict)
	}
	return false
}

// HoldsUnknown reports whether v is unknown, or holds an unknown at any depth.
func HoldsUnknown(v Value) bool {
	budget := MaxItems
	return holdsUnknown(v, 0, &budget, true)
}

// Past a limit the search gives up, and the operation that asked reports the limit.
func holdsUnknown(v Value, depth int, budget *int, orHidden bool) bool {
	if *budget--; depth > MaxDepth || *budget < 0 {
		*budget = -1
		return false
	}
	switch v := v.(type) {
	case *Unknown:
		return orHidden || !IsHidden(v)
	case *List:
		for i := 0; i < len(v.Items) && *budget >= 0; i++ {
			if holdsUnknown(v.Items[i], depth+1, budget, orHidden) {
				return true
			}
		}
	case *Dict:
		for i := 0; i < v.Len() && *budget >= 0; i++ {
			if (orHidden && (v.open || (i == 0 && v.hidesKeys()))) || (v.open && holdsUnknown(v.entries[i].Key, depth+1, budget, orHidden)) ||
				holdsUnknown(v.entries[i].Val, depth+1, budget, orHidden) {
				return true
			}
		}
		return orHidden && v.open
	case *View:
		return holdsUnknown(v.Dict, depth+1, budget, orHidden)
	}
	return IsOpen(v)
}

// Decide is Truth for a value whose truth may be unknown.
func Decide(v Value) (truth, known bool) {
	switch v := v.(type) {
	case *Unknown:
		return v.Truthy, v.Truthy || v.Falsy
	case *List:
		truth = slices.ContainsFunc(v.Items, func(item Value) bool { return !isRest(item) })
		return truth, truth || len(v.Items) == 0
	case *Dict:
		return v.Len() > 1 || (v.Len() == 1 && !isRest(v.entries[0].Key)), v.Len() != 1 || !isRest(v.entries[0].Key)
	case *Set:
		return Decide(&v.Members)
	case *View:
		return Decide(v.Dict)
	}
	return Truth(v), true
}

// Lookup is Get for a template. A key that may be there gives an unknown.
func (d *Dict) Lookup(key Value) (Value, bool) {
	if v, ok := d.ByHiddenKey(key); ok {
		return v, true
	} else if IsUnknown(key) {
		return &Unknown{}, true
	}
	if v, ok := d.Get(key); ok || !d.MayHaveMore() {
		return v, ok
	}
	return &Unknown{}, true
}

// MayHaveMore is IsOpen for a caller that has just missed a key. It leaves a lazy dict lazy.
func (d *Dict) MayHaveMore() bool { return d.open || (d.lazy != nil && d.lazy.IsOpen()) }

// Open notes that the dict may have any other key.
func (d *Dict) Open() { d.Set(Rest, &Unknown{}) }

// Blur is an update from an unknown dict: the keys stay, but any may have another value, and there may be more.
func (d *Dict) Blur() {
	for _, e := range d.Entries() {
		if !IsUnknown(e.Val) {
			d.Set(e.Key, &Unknown{})
		}
	}
	d.Open()
}

// Opened returns a copy of frozen data in which every dict, other than those in lists, may have more keys.
func Opened(d *Dict) *Dict { return opened(d, map[*Dict]*Dict{}) }

func opened(d *Dict, done map[*Dict]*Dict) *Dict {
	if made := done[d]; made != nil {
		return made
	}
	made := d.Copy(1)
	if made.Shared = d.Shared; d.Shared {
		done[d] = made
	}
	for i, e := range made.entries {
		if inner, ok := e.Val.(*Dict); ok {
			made.entries[i].Val = opened(inner, done)
		}
	}
	made.Open()
	return made
}

// Common returns what is true of both frozen values.
func Common(a, b Value) Value {
	x, isDict := a.(*Dict)
	y, bothDicts := b.(*Dict)
	switch {
	case Fingerprint(a) == Fingerprint(b):
		return a
	case isDict && bothDicts:
		return joinDicts(x, y, Common)
	}
	if x, ok := AsList(a); ok {
		if y, ok := AsList(b); ok {
			return NewList(joinItems(x.Items, y.Items, func(p, q Value) bool { return Fingerprint(p) == Fingerprint(q) }))
		}
	}
	return &Unknown{}
}

// joinDicts keeps the keys that both have, and is open unless those are all.
func joinDicts(a, b *Dict, join func(a, b Value) Value) *Dict {
	both := NewDict(a.Len())
	both.Ordered = a.Ordered
	for _, e := range a.entries {
		if other, ok := b.Get(e.Key); ok {
			both.Set(e.Key, join(e.Val, other))
		}
	}
	if both.Len() < max(a.Len(), b.Len()) {
		both.Open()
	}
	return both
}

// joinItems keeps the items that both start with, and is open unless those are all.
func joinItems(a, b []Value, same func(a, b Value) bool) []Value {
	n := 0
	for n < min(len(a), len(b)) && same(a[n], b[n]) {
		n++
	}
	items := slices.Clone(a[:n])
	if n < max(len(a), len(b)) && (n == 0 || !isRest(a[n-1])) {
		items = append(items, Rest)
	}
	return items
}
