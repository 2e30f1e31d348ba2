package compiler

import (
	"encoding/binary"
	"maps"
	"path"
	"slices"
	"unique"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// inputs is the record of the files that a compile looked for.
type inputs struct {
	// found is the same for most minions of a role. It holds a sorted memo.Dep in each 8 bytes.
	found unique.Handle[string]
	// missed is sorted, and cut short: a collision costs a needless compile and nothing else.
	missed []uint32
	// saltenvs is what it asked about them.
	saltenvs tree.Questions
	// transient says that the outcome came of a time-out or a fault, and untrusted that Python was denied a file. Neither is reused.
	transient, untrusted bool
	// encrypted says that it depends on whether there is a gpg key.
	encrypted bool
	// mark is that of the build which made the compile.
	mark Mark
}

func (in *inputs) isReusable() bool { return !in.transient && !in.untrusted }

func (w *worker) inputs() inputs {
	deps := w.session.Door().Deps
	w.found, w.missed, w.scratch = w.found[:0], w.missed[:0], w.scratch[:0]
	for _, dep := range deps {
		if dep&memo.Missed == 0 {
			w.found = append(w.found, dep)
		} else {
			w.missed = append(w.missed, uint32(dep>>32))
		}
	}
	slices.Sort(w.found)
	slices.Sort(w.missed)
	for _, dep := range slices.Compact(w.found) {
		w.scratch = binary.BigEndian.AppendUint64(w.scratch, uint64(dep))
	}
	return inputs{
		found: unique.Make(string(w.scratch)), missed: slices.Clone(slices.Compact(w.missed)),
		saltenvs: w.session.Door().Layers[tree.States].Since(0), transient: w.unsure || w.session.TimedOut,
		untrusted: w.session.Door().MetUntrusted, encrypted: w.session.Door().MetEncrypted, mark: w.build.mark,
	}
}

func depAt(found string, i int) memo.Dep {
	return memo.Dep(binary.BigEndian.Uint64([]byte(found[8*i : 8*i+8])))
}

// changes is how a build's files differ from those of the one before. A nil one means everything.
type changes struct {
	previous *Build
	// altered holds the files that changed or went, and the listings that changed. added is sorted.
	altered map[memo.Dep]bool
	added   []uint32
	verdict map[unique.Handle[string]]bool
	// keyChanged says that only one of the two builds decrypts.
	keyChanged bool
	// states is the new build's, and repeated holds what reused outcomes have asked of it.
	states   *tree.Roots
	repeated map[tree.Questions]bool
}

func (b *Build) newChanges() *changes {
	return &changes{altered: map[memo.Dep]bool{}, verdict: map[unique.Handle[string]]bool{}, states: b.layers[tree.States], repeated: map[tree.Questions]bool{}}
}

func (b *Build) changesSince(previous *Build) (c *changes) {
	if previous == nil || previous.settings.Sum != b.settings.Sum || !b.options.canReuse(&previous.options) {
		return nil
	}
	if c = b.filesChangedSince(previous); c != nil {
		c.keyChanged = (b.options.Decrypt == nil) != (previous.options.Decrypt == nil)
	}
	return c
}

// filesChangedSince is changesSince without regard to settings and options.
func (b *Build) filesChangedSince(previous *Build) *changes {
	if b.options.NoCache || len(previous.layers) != len(b.layers) || previous.scopes.pin != b.scopes.pin || !maps.Equal(previous.scopes.others, b.scopes.others) {
		return nil
	}
	c := b.newChanges()
	c.previous = previous
	for layer, before := range previous.layers {
		asked := askedOf(before)
		if !asked.standsIn(b.layers[layer]) {
			return nil
		}
		asked.repeatInPillar(b.layers, layer)
		for _, name := range asked.names {
			c.compare(tree.Env{Name: name, Layer: tree.Layer(layer)}, before.Peek(name), b.layers[layer].Peek(name))
		}
	}
	slices.Sort(c.added)
	return c
}

// askedEnvs is what a build has asked about the environments of one layer.
type askedEnvs struct {
	// existing holds those of the names that exist, or if the build has listed them, all that do.
	names, existing []string
	listed          bool
}

func askedOf(roots *tree.Roots) (a askedEnvs) {
	a.names, a.listed = roots.Asked()
	a.existing = a.existingIn(roots)
	return a
}

func (a *askedEnvs) existingIn(roots *tree.Roots) []string {
	if a.listed {
		return roots.Names
	}
	return slices.DeleteFunc(slices.Clone(a.names), func(name string) bool { return !slices.Contains(roots.Names, name) })
}

// standsIn reports whether other roots give the same answers.
func (a *askedEnvs) standsIn(roots *tree.Roots) bool {
	return slices.Equal(a.existing, a.existingIn(roots))
}

// repeatInPillar asks a layer of pillar all the old questions, since nothing reports which pillarenvs an outcome read.
func (a *askedEnvs) repeatInPillar(layers []*tree.Roots, layer int) {
	if tree.Layer(layer) == tree.States {
		return
	}
	if a.listed {
		layers[layer].List()
	}
	for _, name := range a.names {
		layers[layer].Has(name)
	}
}

func (c *changes) add(env tree.Env, path string) {
	c.added = append(c.added, uint32(memo.FileDep(env, path)>>32))
}

func (c *changes) compare(env tree.Env, before, now *tree.Tree) {
	if before == now {
		return
	}
	relist := func(name string) {
		c.altered[memo.ListingDep(env, "")] = true
		for dir := name; dir != "."; dir = path.Dir(dir) {
			c.altered[memo.ListingDep(env, dir+"/")] = true
		}
	}
	for _, old := range before.Files {
		current := now.File(old.Path)
		if current != old && current.ID() != old.ID() {
			c.altered[memo.FileDep(env, old.Path)] = true
		}
		if current == nil {
			relist(path.Dir(old.Path))
		}
	}
	if before.Listing == now.Listing {
		return
	}
	for _, f := range now.Files {
		if before.File(f.Path) == nil {
			c.add(env, f.Path)
			relist(path.Dir(f.Path))
		}
	}
	for _, dir := range slices.Concat(before.Dirs, now.Dirs) {
		if before.HasDir(dir) != now.HasDir(dir) {
			relist(dir)
		}
	}
}

// reuse counts the saltenvs that an outcome asked for as asked by the new build. Those that only
// outcomes which are compiled again had asked for are thus forgotten.
func (c *changes) reuse(in *inputs) {
	if !c.repeated[in.saltenvs] {
		c.repeated[in.saltenvs] = true
		c.states.Repeat(in.saltenvs)
	}
}

func (c *changes) minions() []*outcome {
	if c == nil {
		return nil
	}
	return c.previous.minions
}

// carry offers the next compile what the same minion kept from its last. before may be nil.
func (w *worker) carry(before *outcome, c *changes) {
	if o := &w.build.options; o.NoCache || (!o.Incremental && (before == nil || before.kept == nil)) {
		w.session.Carry = nil
		return
	}
	if w.session.Carry = (&render.Carry{Stands: c.stands}); before != nil {
		w.session.Carry.Before = before.kept
	}
}

// stands reports whether a file or listing is as it was.
func (c *changes) stands(dep memo.Dep) bool {
	if dep&memo.Missed == 0 {
		return !c.altered[dep]
	}
	_, added := slices.BinarySearch(c.added, uint32(dep>>32))
	return !added
}

// affect reports whether a compile with these inputs could now go differently.
func (c *changes) affect(in *inputs) bool {
	affected, known := c.verdict[in.found]
	if !known {
		found := in.found.Value()
		for i := 0; i < len(found)/8 && !affected && len(c.altered) > 0; i++ {
			affected = c.altered[depAt(found, i)]
		}
		c.verdict[in.found] = affected
	}
	few, many := c.added, in.missed
	if len(few) > len(many) {
		few, many = many, few
	}
	return affected || !in.isReusable() || (in.encrypted && c.keyChanged) || slices.ContainsFunc(few, func(dep uint32) bool {
		_, found := slices.BinarySearch(many, dep)
		return found
	})
}
