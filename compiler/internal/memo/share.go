package memo

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// A render that reads more than this is not worth remembering.
const maxReads = 5000

// A render that reads less than this is as quick to repeat as to unpack.
const costlyReads = 12

// Outcome is what a computation tells the door about its result.
type Outcome struct {
	Result any
	// Bytes estimates the memory that the result holds.
	Bytes int
	// Transient results, such as a time-out or a replay, are not remembered.
	Transient bool
	// Abandoned says that the computation will be started again, so its changes do not count.
	Abandoned bool
}

// Share returns the result of compute, or an earlier one under the same key
// whose reads all have the same answers now. table may be nil.
func (d *Door) Share(table *Table, compute func() Outcome) (result any, reused bool) {
	if d.WorthKeeping, d.Wrote = false, false; d.live || table == nil {
		return compute().Result, false
	}
	if e := table.find(d, nil); e != nil {
		d.reuse(e)
		d.apply(e.writes)
		return e.result, true
	}
	firstDep := len(d.Deps)
	d.reads, d.recording, d.nested = d.reads[:0], true, nil
	outcome := compute()
	d.recording, d.nested = false, nil
	var writes []write
	if !outcome.Abandoned {
		var replayable bool
		if writes, replayable = d.collectWrites(); !replayable {
			d.live = true
			table.refuse("a change to grains, pillar or opts that cannot be replayed")
			return outcome.Result, false
		}
	}
	for id := range d.views {
		d.views[id].dropCopies()
	}
	d.apply(writes)
	if !outcome.Transient && !outcome.Abandoned && len(d.reads) <= maxReads {
		// An import that has failed leaves its reads of the render's own variables behind.
		d.reads = slices.DeleteFunc(d.reads, func(o observation) bool { return o.kind == readVariable })
		shared := table.insert(d.reads, outcome.Bytes, func() *Entry {
			e := d.newEntry(outcome.Result, d.reads, firstDep)
			e.writes = writes
			return e
		})
		d.WorthKeeping = !shared && writes == nil && len(d.reads) >= costlyReads &&
			!slices.ContainsFunc(d.reads, func(o observation) bool { return o.isOfBuild() })
	}
	return outcome.Result, false
}

// newEntry makes an entry whose dependencies are those from firstDep on.
func (d *Door) newEntry(result any, reads []observation, firstDep int) *Entry {
	e := &Entry{result: result, minion: d.id, deps: slices.Clone(d.Deps[firstDep:])}
	for _, o := range reads {
		if o.isOfBuild() {
			e.facts = append(e.facts, o.Read)
		} else if env := (tree.Env{Name: o.within, Layer: o.layer}); (o.kind == readFile || o.kind == readListing) && !slices.Contains(e.envs, env) {
			e.envs = append(e.envs, env)
		}
	}
	return e
}

// reuse makes the minion depend on what an entry does.
func (d *Door) reuse(e *Entry) {
	d.Deps = append(d.Deps, e.deps...)
	for _, fact := range e.facts {
		d.depend(fact)
	}
	for _, env := range e.envs {
		d.Layers[env.Layer].Has(env.Name)
	}
}

func (d *Door) findImport(table *Table, variable func(name string) value.Sum) *Entry {
	differs := func(o observation) bool {
		if o.kind == readVariable {
			return variable(o.name) != o.answer
		}
		return d.answer(o.Read) != o.answer
	}
	for _, e := range d.own[table.key] {
		if !slices.ContainsFunc(e.reads, differs) {
			return e
		}
	}
	return table.find(d, variable)
}

// nestedRecording follows an import within a render.
type nestedRecording struct {
	firstRead int
	spoiled   bool
}

func (d *Door) spoilNested() {
	if d.nested != nil {
		d.nested.spoiled = true
	}
}

// Import is a computation within a render whose result is live values.
type Import struct {
	// Variable fingerprints a variable of the importing template, or is false if it cannot.
	Variable func(name string) (value.Sum, bool)
	// Run computes the values, and tells note of each variable that it reads.
	// The effects are whatever else must be replayed, or nil to forbid sharing.
	Run func(note func(name string)) (values []Value, effects any)
	// Replay applies earlier effects, or declines.
	Replay func(effects any) bool
}

// frozenImport is an import's values together with the copies of the minion's
// data that it made, since the values may alias those.
type frozenImport struct {
	values  []Value
	cells   []*frozenCell
	effects any
}

type frozenCell struct {
	cell
	view View
}

// CanImport reports whether ShareImport could do any good now.
func (d *Door) CanImport() bool {
	return d.recording && d.nested == nil && !slices.ContainsFunc(d.views[:], func(v view) bool { return v.whole() })
}

var unknowable = value.Sum{2}

// ShareImport is Share for an import. The values are live, and the caller's own.
func (d *Door) ShareImport(table *Table, imp Import) (values []Value, reused bool) {
	variable := func(name string) value.Sum {
		if sum, ok := imp.Variable(name); ok {
			return sum
		}
		return unknowable
	}
	// While the data differs from its frozen form, answers about it cannot be trusted.
	if slices.ContainsFunc(d.views[:], func(v view) bool { return v.dirty() }) {
		values, _ = imp.Run(func(string) {})
		return values, false
	}
	if e := d.findImport(table, variable); e != nil {
		frozen := e.result.(*frozenImport)
		copied := func(c *frozenCell) bool { return d.views[c.view].byKey[c.key] != nil }
		if !slices.ContainsFunc(frozen.cells, copied) && imp.Replay(frozen.effects) {
			for _, o := range e.reads {
				if o.kind != readVariable {
					d.depend(o.Read)
					d.note(o.Read, o.answer)
				}
			}
			return d.thawImport(frozen), true
		}
	}
	return d.recordImport(table, imp), false
}

func (d *Door) recordImport(table *Table, imp Import) []Value {
	recording := &nestedRecording{firstRead: len(d.reads)}
	d.nested = recording
	values, effects := imp.Run(func(name string) {
		if d.nested == recording {
			sum, ok := imp.Variable(name)
			recording.spoiled = recording.spoiled || !ok
			d.note(Read{kind: readVariable, name: name}, sum)
		}
	})
	d.nested = nil
	reads := slices.Clone(d.reads[recording.firstRead:])
	complete := len(d.reads) <= maxReads
	// To the importing render, its own variables are no input.
	d.reads = d.reads[:recording.firstRead]
	for _, o := range reads {
		if o.kind != readVariable {
			d.note(o.Read, o.answer)
		}
	}
	for !complete && len(d.reads) <= maxReads {
		d.reads = append(d.reads, observation{})
	}
	if recording.spoiled || effects == nil || !complete {
		return values
	}
	frozen, size := d.freezeImport(values, recording)
	if frozen == nil || !d.CanImport() {
		return values
	}
	frozen.effects = effects
	e := &Entry{result: frozen, reads: reads, minion: d.id}
	if !table.insert(reads, size, func() *Entry { return e }) {
		if d.own == nil {
			d.own = map[value.Sum][]*Entry{}
		}
		d.own[table.key] = append(d.own[table.key], e)
	}
	return values
}

func (d *Door) freezeImport(values []Value, recording *nestedRecording) (frozen *frozenImport, size int) {
	frozen = &frozenImport{values: make([]Value, len(values))}
	var originals []*cell
	for id := range d.views {
		for _, c := range d.views[id].cells {
			if c.during == recording {
				originals, frozen.cells = append(originals, c), append(frozen.cells, &frozenCell{cell{key: c.key, watch: c.watch}, View(id)})
			}
		}
	}
	foreign := false
	copier := value.Copier{Rewatch: func(w *value.Watch) *value.Watch {
		size += 400
		for i, c := range originals {
			if w == &c.watch {
				return &frozen.cells[i].watch
			}
		}
		foreign = foreign || w != nil
		return nil
	}}
	tooDeep := value.Catch(func() {
		for i, v := range values {
			frozen.values[i] = copier.Copy(v)
		}
		for i := 0; i < len(originals) && !copier.Impure; i++ {
			frozen.cells[i].live = copier.Copy(originals[i].live)
		}
	})
	if tooDeep != nil || foreign || copier.Impure {
		return nil, 0
	}
	return frozen, size
}

func (d *Door) thawImport(frozen *frozenImport) []Value {
	cells := make([]*cell, len(frozen.cells))
	for i, c := range frozen.cells {
		cells[i] = d.views[c.view].addCell(c.key)
		cells[i].watch = c.watch
	}
	thawer := value.Thawer{Rewatch: func(w *value.Watch) *value.Watch {
		for i := 0; w != nil && i < len(cells); i++ {
			if w == &frozen.cells[i].watch {
				return &cells[i].watch
			}
		}
		return nil
	}}
	for i, c := range frozen.cells {
		cells[i].live = thawer.Thaw(c.live)
	}
	values := make([]Value, len(frozen.values))
	for i, v := range frozen.values {
		values[i] = thawer.Thaw(v)
	}
	return values
}
