package value

import (
	"hash/maphash"
	"math"
	"math/big"
	"math/bits"
	"slices"
)

// Entry is one item of a Dict.
type Entry struct{ Key, Val Value }

// Lazy supplies a Dict's items on demand, so that a reader of one key does not
// come to depend on all of them.
type Lazy interface {
	Name() string
	Get(key string) (Value, bool)
	Has(key string) bool
	Keys() []string
	All() []Entry
	// IsOpen reports whether a key that was just missed may be there after all.
	IsOpen() bool
}

// Dict is a dict that keeps insertion order.
type Dict struct {
	header
	// Ordered marks an OrderedDict, which prints and compares differently.
	Ordered bool
	// open says that some key is unknown.
	open    bool
	entries []Entry
	extra   *dictExtra
	lazy    Lazy
}

// dictExtra holds what most dicts do without.
type dictExtra struct {
	index []int32 // open addressing; an entry's position plus one
	marks []Mark
	// name is what a dict that was lazy is called in messages.
	name string
}

// Up to this size a scan beats hashing.
const scanLimit = 12

var keySeed = maphash.MakeSeed()

// NewDict makes an empty dict with room for size entries.
func NewDict(size int) *Dict {
	// A small dict and its entries take one allocation.
	switch {
	case size == 0:
		return &Dict{}
	case size == 1:
		both := &withRoom[Dict, [1]Entry]{}
		both.container.entries = both.room[:0]
		return &both.container
	case size <= 3:
		both := &withRoom[Dict, [3]Entry]{}
		both.container.entries = both.room[:0]
		return &both.container
	case size <= 6:
		both := &withRoom[Dict, [6]Entry]{}
		both.container.entries = both.room[:0]
		return &both.container
	}
	return &Dict{entries: make([]Entry, 0, size)}
}

type withRoom[C, R any] struct {
	container C
	room      R
}

// DictOf makes a dict of alternating keys and values.
func DictOf(pairs ...Value) *Dict {
	d := NewDict(len(pairs) / 2)
	for i := 0; i < len(pairs); i += 2 {
		d.Set(pairs[i], pairs[i+1])
	}
	return d
}

// BuildDict makes a dict of a copy of another's entries, whose values and order revise may change.
func BuildDict(entries []Entry, revise func([]Entry)) *Dict {
	d := NewDict(len(entries))
	d.entries = append(d.entries, entries...)
	revise(d.entries)
	d.reindex()
	return d
}

// NewLazyDict makes a dict that asks source for its items, and tells watch of changes.
func NewLazyDict(source Lazy, watch *Watch) *Dict {
	return &Dict{lazy: source, header: header{watch: watch}}
}

// Lazy returns the source of a dict that has not been read as a whole yet.
func (d *Dict) Lazy() Lazy { return d.lazy }

// Entries returns the items in order. The caller must not change them.
func (d *Dict) Entries() []Entry {
	if d.lazy != nil {
		source := d.lazy
		d.entries, d.open, d.lazy = source.All(), source.IsOpen(), nil
		d.extra = &dictExtra{name: source.Name()}
		d.reindex()
	}
	return d.entries
}

// Len is the number of items.
func (d *Dict) Len() int { return len(d.Entries()) }

// Keys returns a new slice of the keys.
func (d *Dict) Keys() []Value {
	keys := make([]Value, d.Len())
	for i, e := range d.entries {
		keys[i] = e.Key
	}
	return keys
}

// StringKeys returns the keys that are strings.
func (d *Dict) StringKeys() []string {
	var keys []string
	for _, e := range d.Entries() {
		if key, ok := e.Key.(string); ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// SetMarks records where each entry was written.
func (d *Dict) SetMarks(marks []Mark) {
	if d.extra == nil {
		d.extra = &dictExtra{}
	}
	d.extra.marks = marks
}

// Mark is where the i-th entry was written; both offsets are -1 if unknown.
func (d *Dict) Mark(i int) Mark {
	if d.extra == nil || i >= len(d.extra.marks) {
		return Mark{-1, -1}
	}
	return d.extra.marks[i]
}

// Mark is where the i-th item was written; both offsets are -1 if unknown.
func (l *List) Mark(i int) Mark {
	if i >= len(l.Marks) {
		return Mark{-1, -1}
	}
	return l.Marks[i]
}

// Get looks a key up.
func (d *Dict) Get(key Value) (Value, bool) {
	if text, ok := key.(string); ok {
		return d.GetString(text)
	}
	if i := d.Find(key); i >= 0 {
		return d.entries[i].Val, true
	}
	return nil, false
}

// GetString looks a string key up.
func (d *Dict) GetString(key string) (Value, bool) {
	if d.lazy != nil {
		return d.lazy.Get(key)
	}
	i := d.findString(key)
	if i < 0 && d.hidesKeys() {
		i = d.findString(HiddenKey(key))
	}
	if i >= 0 {
		return d.entries[i].Val, true
	}
	return nil, false
}

// At returns the value of a string key, or None.
func (d *Dict) At(key string) Value {
	v, _ := d.GetString(key)
	return v
}

// Has reports whether the key is present.
func (d *Dict) Has(key Value) bool {
	if text, ok := key.(string); ok && d.lazy != nil {
		return d.lazy.Has(text)
	}
	return d.Find(key) >= 0
}

// Find returns the position of a key, or -1.
func (d *Dict) Find(key Value) int {
	i := d.find(key)
	if i < 0 && d.hidesKeys() && IsScalar(key) && !IsUnknown(key) {
		return d.findString(HiddenKey(Str(key)))
	}
	return i
}

func (d *Dict) find(key Value) int {
	entries := d.Entries()
	if text, ok := AsString(key); ok {
		return d.findString(text)
	}
	// Salt hashes its OrderedDicts by identity, so looking for one is no error.
	if other, ok := key.(*Dict); ok && other.Ordered {
		return -1
	}
	hash := hashKey(key, 0)
	if d.extra == nil || d.extra.index == nil {
		return slices.IndexFunc(entries, func(e Entry) bool { return sameKey(e.Key, key) })
	}
	index := d.extra.index
	for mask := uint64(len(index) - 1); index[hash&mask] != 0; hash++ {
		if i := index[hash&mask] - 1; sameKey(entries[i].Key, key) {
			return int(i)
		}
	}
	return -1
}

// sameKey tells unknown keys apart by their identity.
func sameKey(a, b Value) bool {
	if IsUnknown(a) || IsUnknown(b) {
		return a == b
	}
	return Equal(a, b)
}
func (d *Dict) findString(key string) int {
	if d.extra == nil || d.extra.index == nil {
		for i := range d.entries {
			if text, ok := d.entries[i].Key.(string); ok {
				if text == key {
					return i
				}
			} else if d.entries[i].Key == Markup(key) {
				return i
			}
		}
		return -1
	}
	index := d.extra.index
	mask := uint64(len(index) - 1)
	for hash := maphash.String(keySeed, key); index[hash&mask] != 0; hash++ {
		i := index[hash&mask] - 1
		if text, ok := AsString(d.entries[i].Key); ok && text == key {
			return int(i)
		}
	}
	return -1
}

// Set stores a value and reports whether the key is new.
func (d *Dict) Set(key, val Value) bool {
	if i := d.Find(key); i >= 0 {
		if d.watch != nil && !Identical(d.entries[i].Val, val) {
			d.watch.Dirty = true
		}
		d.entries[i].Val = val
		return false
	}
	switch key.(type) {
	case *Dict:
		hashKey(key, 0) // raises
	case *Unknown:
		d.open = true
	}
	d.touch()
	d.entries = append(d.entries, Entry{key, val})
	if n := len(d.entries); n > scanLimit {
		if d.extra == nil || len(d.extra.index) < 2*n {
			CheckLength(n)
			d.reindex()
		} else {
			d.enter(n - 1)
		}
	}
	return true
}

// Delete removes a key and returns its value.
func (d *Dict) Delete(key Value) (Value, bool) {
	i := d.Find(key)
	if i < 0 {
		return nil, false
	}
	val := d.entries[i].Val
	d.touch()
	d.entries = slices.Delete(d.entries, i, i+1)
	d.extra = nil
	d.reindex()
	return val, true
}

// Clear removes every item.
func (d *Dict) Clear() {
	if d.Len() > 0 {
		d.touch()
		d.entries, d.extra, d.open = nil, nil, false
	}
}

// Update stores each of other's items.
func (d *Dict) Update(other *Dict) {
	if IsOpen(other) {
		d.Blur()
	}
	for _, e := range other.Entries() {
		d.Set(e.Key, e.Val)
	}
}

// Copy is a shallow copy with room for more entries.
func (d *Dict) Copy(room int) *Dict {
	entries := d.Entries()
	c := NewDict(len(entries) + room)
	c.Ordered, c.open, c.entries = d.Ordered, d.open, append(c.entries, entries...)
	if d.extra != nil && d.extra.index != nil {
		c.extra = &dictExtra{index: slices.Clone(d.extra.index)}
	}
	return c
}

func (d *Dict) reindex() {
	if len(d.entries) <= scanLimit {
		return
	}
	if d.extra == nil {
		d.extra = &dictExtra{}
	}
	d.extra.index = make([]int32, 1<<bits.Len(uint(2*cap(d.entries)-1)))
	for i := range d.entries {
		d.enter(i)
	}
}

func (d *Dict) enter(i int) {
	index := d.extra.index
	mask := uint64(len(index) - 1)
	hash := hashKey(d.entries[i].Key, 0)
	for index[hash&mask] != 0 {
		hash++
	}
	index[hash&mask] = int32(i + 1)
}

// hashKey hashes alike the keys that Python finds equal, such as 1, 1.0 and True.
func hashKey(key Value, depth int) uint64 {
	switch k := key.(type) {
	case string:
		return maphash.String(keySeed, k)
	case Markup:
		return maphash.String(keySeed, string(k))
	case Bytes:
		return maphash.String(keySeed, string(k))
	case int, bool, float64, *big.Int:
		f, _ := asFloat(k)
		return maphash.Comparable(keySeed, math.Float64bits(f+0))
	case *Undefined:
		k.Use()
	case *Unknown:
		return maphash.Comparable(keySeed, k)
	case *List:
		if k.Tuple {
			hash := uint64(len(k.Items))
			// Deeper levels are left to Equal, so a tuple of shared tuples hashes quickly.
			for i := 0; i < len(k.Items) && depth < 3; i++ {
				hash = hash*1000003 ^ hashKey(k.Items[i], depth+1)
			}
			return hash
		}
	}
	if !Hashable(key) {
		panic(Errorf(TypeError, "a %s cannot be a dictionary key", TypeName(key)))
	}
	return 0
}

// Hashable is isinstance(v, Hashable), which does not look inside a tuple.
func Hashable(v Value) bool {
	switch v := v.(type) {
	case *List:
		return v.Tuple
	case *View:
		return v.Kind == ValuesView
	case *Dict, *Set:
		return false
	}
	return true
}

// Identical reports whether replacing a with b would change nothing.
func Identical(a, b Value) bool {
	if x, ok := a.(float64); ok {
		y, ok := b.(float64)
		return ok && math.Float64bits(x) == math.Float64bits(y)
	}
	return a == b
}
