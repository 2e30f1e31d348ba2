package memo

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
)

// view is one dict of a minion's data, and the live copies that the current render holds of it.
type view struct {
	door    *Door
	id      View
	frozen  *value.Dict
	aliases *value.Sum

	root      *value.Dict
	rootWatch value.Watch
	cells     []*cell
	byKey     map[string]*cell
	thawer    value.Thawer
}

// cell is the live copy of one top-level key.
type cell struct {
	key   string
	live  Value
	watch value.Watch
	// during is the import that made the copy, if any.
	during *nestedRecording
}

var nothing = value.NewDict(0)

func (v *view) replace(d *Door, id View, frozen *value.Dict) {
	if frozen == nil {
		frozen = nothing
	}
	v.door, v.id, v.frozen, v.aliases = d, id, frozen, nil
	v.dropCopies()
	d.answers.forget(uint8(id))
}

func (v *view) dropCopies() {
	// A root that was never read as a whole holds nothing, and can serve again.
	if v.whole() {
		v.root = nil
	}
	if len(v.cells) > 0 {
		clear(v.cells)
		clear(v.byKey)
	}
	v.rootWatch, v.cells, v.thawer = value.Watch{}, v.cells[:0], value.Thawer{}
}

func (v *view) whole() bool { return v.root != nil && v.root.Lazy() == nil }

func (v *view) aliasSum() value.Sum {
	if v.aliases == nil {
		sum := value.AliasSum(v.frozen)
		v.aliases = &sum
	}
	return *v.aliases
}

func (v *view) dirty() bool {
	return v.rootWatch.Dirty || slices.ContainsFunc(v.cells, func(c *cell) bool { return c.watch.Dirty })
}

// unchanged reports whether the frozen data still tells the truth about a key.
func (v *view) unchanged(key string) bool {
	if len(v.cells) == 0 {
		return !v.rootWatch.Dirty
	}
	if v.thawer.Aliases > 0 {
		return !v.dirty()
	}
	c := v.byKey[key]
	return !v.rootWatch.Dirty && (c == nil || !c.watch.Dirty)
}

func (v *view) addCell(key string) *cell {
	c := &cell{key: key, during: v.door.nested}
	if v.byKey == nil {
		v.byKey = map[string]*cell{}
	}
	v.cells, v.byKey[key] = append(v.cells, c), c
	return c
}

func isMinionOption(key string) bool { return key == "id" || key == "grains" || key == "pillar" }

// Name implements value.Lazy.
func (v *view) Name() string { return v.id.String() }

// Get implements value.Lazy.
func (v *view) Get(key string) (Value, bool) {
	d := v.door
	switch {
	case v.id.isOpts() && key == "id":
		var id Value = &value.Unknown{}
		value.Try(func() { id = d.ID() }, value.UnknownError)
		return id, true
	case v.id.isOpts() && key == "grains":
		return d.Dict(v.id - Opts + Grains), true
	case v.id.isOpts() && key == "pillar":
		return d.Dict(v.id - Opts + Pillar), true
	case (v.id == Pillar || v.id == FunctionPillar) && d.OnPillarRead != nil:
		d.OnPillarRead(key)
	}
	d.tell(v.id, key)
	frozen, ok := v.frozen.GetString(key)
	if !ok && v.id < Opts && d.OnColonKey != nil && strings.Contains(key, ":") {
		d.OnColonKey(v.id, key)
	}
	// The settings are part of every result's key, so opts needs no record.
	if d.recording && !v.id.isOpts() {
		d.note(Read{kind: readKey, view: v.id, name: key}, v.sumOf(frozen, ok))
	}
	return v.thaw(key, frozen), ok
}

func (v *view) thaw(key string, frozen Value) Value {
	if value.IsScalar(frozen) || value.IsUnknown(frozen) {
		return frozen
	}
	d := v.door
	c := v.byKey[key]
	if c == nil {
		c = v.addCell(key)
		before := v.thawer.Aliases
		v.thawer.Watch = &c.watch
		if c.live = v.thawer.Thaw(frozen); v.thawer.Aliases > before {
			d.observe(Read{kind: readAliases, view: v.id})
			d.spoilNested()
		}
	}
	if c.during != d.nested {
		d.spoilNested()
	}
	return c.live
}

// Has implements value.Lazy.
func (v *view) Has(key string) bool {
	if v.door.tell(v.id, key); !v.id.isOpts() {
		v.door.observe(Read{kind: readHas, view: v.id, name: key})
	}
	return v.frozen.Has(key)
}

// IsOpen implements value.Lazy. The miss before it has recorded the answer.
func (v *view) IsOpen() bool { return v.frozen.MayHaveMore() }

// sumOf fingerprints the answer to a look-up of a key.
func (v *view) sumOf(found Value, ok bool) value.Sum {
	if !ok && v.IsOpen() {
		return mayBePresent
	}
	return sumOf(found, ok)
}

// Keys implements value.Lazy. It serves hints, which may be reused too.
func (v *view) Keys() []string {
	v.door.observe(Read{kind: readKeys, view: v.id})
	return v.frozen.StringKeys()
}

// All implements value.Lazy.
func (v *view) All() []value.Entry {
	v.door.observe(Read{kind: readAll, view: v.id})
	v.door.tell(v.id, "*")
	entries := slices.Clone(v.frozen.Entries())
	for i, e := range entries {
		key, isText := e.Key.(string)
		switch {
		case v.id.isOpts() && isMinionOption(key):
			entries[i].Val, _ = v.Get(key)
		case isText:
			entries[i].Val = v.thaw(key, e.Val)
		default:
			// A change under such a key counts as a change to the root.
			v.thawer.Watch = &v.rootWatch
			entries[i].Val = v.thawer.Thaw(e.Val)
			v.door.observe(Read{kind: readAliases, view: v.id})
		}
	}
	return entries
}

// write is a top-level key's frozen value after a render changed it.
type write struct {
	view  View
	key   string
	value Value
}

// collectWrites freezes what the render changed. ok is false if that cannot be
// told key by key, because a root changed or the changed keys alias others.
func (d *Door) collectWrites() (writes []write, ok bool) {
	var own *value.Watch
	foreign := false
	copier := value.Copier{Rewatch: func(w *value.Watch) *value.Watch {
		foreign = foreign || (w != nil && w != own)
		return nil
	}}
	for id := range d.views {
		v := &d.views[id]
		if v.id == Context || !v.dirty() {
			continue
		}
		if v.rootWatch.Dirty || v.thawer.Aliases > 0 || v.id.isOpts() {
			return nil, false
		}
		for _, c := range v.cells {
			if own = &c.watch; !own.Dirty {
				continue
			}
			if value.Catch(func() { writes = append(writes, write{v.id, c.key, copier.Copy(c.live)}) }) != nil {
				return nil, false
			}
		}
	}
	return writes, !foreign && !copier.Aliased && !copier.Impure
}

func (d *Door) apply(writes []write) {
	d.Wrote = len(writes) > 0
	for _, w := range writes {
		v := &d.views[w.view]
		v.frozen, v.aliases = v.frozen.Copy(0), nil
		v.frozen.Set(w.key, w.value)
		d.answers.forget(uint8(w.view))
	}
}
