package compiler

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"unique"

	"github.com/saltern/saltern/compiler/internal/archive"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// This file saves a build's results, and restores them in another process.

// Mark is a moment in the life of a process. Each result that it holds was compiled at one.
type Mark uint64

// Restored is the mark of the results that were taken from a saved build. The zero Mark lies before it.
const Restored Mark = 1

var marks atomic.Uint64

func newMark() Mark { return Restored + Mark(marks.Add(1)) }

// Mark returns the moment of the build. None of its results was compiled later.
func (b *Build) Mark() Mark { return b.mark }

// CountSince counts the results that Save would write.
func (b *Build) CountSince(since Mark) (count int) {
	b.eachToSave(since, func(*outcome) { count++ }, func(*outcome) { count++ }, func(*loneFile) { count++ })
	return count
}

// eachToSave visits the results that were compiled after a mark, and that another compile would give again.
func (b *Build) eachToSave(since Mark, highstate, applied func(*outcome), lone func(*loneFile)) {
	isWanted := func(in *inputs) bool { return in.mark > since && in.isReusable() }
	for _, o := range b.minions {
		if isWanted(&o.inputs) {
			highstate(o)
		}
		if o.applied != nil && isWanted(&o.applied.inputs) {
			applied(o)
		}
	}
	for _, f := range b.lone {
		// Steps hold values of every kind. The few files that have any are checked again.
		if isWanted(&f.inputs) && f.steps == nil {
			lone(f)
		}
	}
}

// Save writes the results that were compiled after a mark, for Earlier.Saved. It needs Options.Program.
// Each is encrypted with a hash of all that it was compiled from. A build that keeps texts is saved without them and its plans.
func (b *Build) Save(to io.Writer, since Mark) (err error) {
	defer catchFault(&err)
	if b.options.Program == "" || b.options.OneRun {
		return errors.New("only a build that has a Program, and is not for one run, can be saved")
	}
	w, listed := archive.NewWriter(to), b.listFiles()
	keys := b.newResultKeys(listed)
	w.Add(listingEntry, "", b.optionsKey(), listed.code)
	add := func(e entry) {
		if !e.isUnsure {
			found := e.inputs.found.Value()
			w.Add(e.name, found, keys.key(found, e.given), e.code)
		}
	}
	b.eachToSave(since,
		func(o *outcome) { add(b.highstateEntry(o)) },
		func(o *outcome) { add(keys.appliedEntry(o, o.applied)) },
		func(f *loneFile) { add(loneEntry(f)) })
	return w.Close()
}

// savedBuild is what one Save wrote, as a new build sees it.
type savedBuild struct {
	*archive.Reader
	keys *resultKeys
	// changes knows which files have been added since. mu guards it.
	mu      sync.Mutex
	changes *changes
}

// savedBuilds are tried in order.
type savedBuilds []*savedBuild

// openSaved leaves out those that are damaged, or were saved under other options or for other environments.
func (b *Build) openSaved(all [][]byte) (opened savedBuilds) {
	if b.options.Program == "" || b.options.NoCache {
		return nil
	}
	for _, data := range all {
		s, listed := &savedBuild{Reader: archive.NewReader(data)}, listing{}
		if !s.Open(listingEntry, b.optionsKey(), listed.code) {
			continue
		}
		if s.changes = b.addedSince(listed); s.changes != nil {
			s.keys, opened = b.newResultKeys(listed), append(opened, s)
		}
	}
	return opened
}

// restore fills in an entry's result, and reports whether that is what a compile would give now.
func (s *savedBuild) restore(e entry) bool {
	found, has := s.Label(e.name)
	// A file that cannot be read now may be one that the compile no longer comes to.
	defer tree.IgnoreFault()
	if !has || e.isUnsure || !s.Open(e.name, s.keys.key(found, e.given), e.code) {
		return false
	}
	e.inputs.found, e.inputs.mark = unique.Make(found), Restored
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changes.affect(e.inputs) {
		return false
	}
	s.changes.reuse(e.inputs)
	return true
}

// restoreFirst returns the first result that can be restored into a copy of blank, or nil.
func restoreFirst[T any](all savedBuilds, blank T, entryOf func(*savedBuild, *T) entry) (result *T) {
	if !slices.ContainsFunc(all, func(s *savedBuild) bool { result = new(blank); return s.restore(entryOf(s, result)) }) {
		return nil
	}
	return result
}

// restore gives the minions whose outcomes do not stand their saved ones, where those do.
func (b *Build) restore(ctx context.Context, saved savedBuilds, minions []Minion, stands []bool) error {
	if saved == nil {
		return nil
	}
	return b.inParallel(ctx, nil, len(minions), func(_ *worker, i int) error {
		if stands[i] {
			return nil
		}
		blank := outcome{minion: minions[i], isBrief: b.options.KeepTexts}
		if o := restoreFirst(saved, blank, func(_ *savedBuild, o *outcome) entry { return b.highstateEntry(o) }); o != nil {
			b.minions[i], stands[i] = o, true
		}
		return nil
	})
}

func (all savedBuilds) applied(o *outcome, blank applied) *applied {
	return restoreFirst(all, blank, func(s *savedBuild, a *applied) entry { return s.keys.appliedEntry(o, a) })
}

func (all savedBuilds) lone(blank loneFile) *loneFile {
	return restoreFirst(all, blank, func(_ *savedBuild, f *loneFile) entry { return loneEntry(f) })
}
