package compiler

import (
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/plan"
)

// Regressions is how a build is worse than another of the same minions.
type Regressions struct {
	// Errors holds the sure and possible ones that a minion or the tree did not have before. An error is known by its code, file and state.
	Errors []diag.Diagnostic `json:"errors,omitempty"`
	// Emptied lists the minions that lose all their states or all of git's pillar, and Incomplete those that newly wait.
	Emptied    []string `json:"emptied,omitempty"`
	Incomplete []string `json:"incomplete,omitempty"`
}

// Regressions compares the build with an earlier one.
func (b *Build) Regressions(before *Build) (r Regressions) {
	lacksTop := func(b *Build) bool {
		return slices.ContainsFunc(b.general, func(n *ledger.Note) bool { return n.Code == diag.TopMissing })
	}
	losesTop := lacksTop(b) && !lacksTop(before)
	for o, old := range b.beside(before) {
		switch {
		case old == nil:
		case losesTop && old.status == plan.Failed, old.pillar == somePillar && o.pillar == noPillar:
			r.Emptied = append(r.Emptied, o.minion.ID)
		case old == o || o.status == plan.Failed:
		case o.states == 0 && !o.unseen && before.hadStates(old):
			r.Emptied = append(r.Emptied, o.minion.ID)
		case o.status == plan.Incomplete && old.isWhole():
			r.Incomplete = append(r.Incomplete, o.minion.ID)
		}
	}
	r.Errors = b.gained(diag.Error, before)
	return r
}

// pillarGiven says what git's pillar gives a minion.
type pillarGiven uint8

const (
	unseenPillar pillarGiven = iota
	noPillar
	somePillar
)

// hadStates reports whether a plan has states, or would have but for what it lacks.
func (b *Build) hadStates(o *outcome) bool {
	if o.status == plan.Failed {
		return slices.ContainsFunc(o.notes, func(n *ledger.Note) bool { return n.Fatal && n.File != "" && !b.pillarFiles()[n.File] })
	}
	return o.states > 0 || (o.status != plan.OK && o.unseen)
}

// added returns the notes that make more of one kind in one state than there were, such as a second missing source under names.
func (b *Build) added(severity diag.Severity, before, now []*ledger.Note) (notes []*ledger.Note) {
	distinct := func(notes []*ledger.Note) (counts map[diag.Identity]int, messages map[string]bool) {
		counts, messages = map[diag.Identity]int{}, map[string]bool{}
		for _, n := range notes {
			if !messages[n.Message] && !n.Gap {
				counts[n.Identity()]++
			}
			messages[n.Message] = true
		}
		return counts, messages
	}
	had, messages := distinct(before)
	has, _ := distinct(now)
	for _, n := range now {
		if id := n.Identity(); !messages[n.Message] && had[id] > 0 && has[id] > had[id] && b.reader.Severity(n) == severity {
			notes = append(notes, n)
		}
	}
	return notes
}

// withoutUncovered leaves out what an error of the old build only hid, where the change mends that error.
func (b *Build) withoutUncovered(old, o *outcome, notes []*ledger.Note, files func() map[string]*tree.File) (kept []*ledger.Note) {
	isMended := func(n *ledger.Note) bool {
		return n.Fatal && !slices.ContainsFunc(o.notes, func(other *ledger.Note) bool { return other.Identity() == n.Identity() })
	}
	if notes == nil || !slices.ContainsFunc(old.notes, isMended) {
		return notes
	}
	// If the old files cannot be read, all count as new.
	kept = notes
	defer tree.IgnoreFault()
	return slices.DeleteFunc(slices.Clone(notes), func(n *ledger.Note) bool {
		file := files()[n.File]
		return file != nil && n.Typed != "" && !b.reader.Has(n) && slices.Contains(strings.Split(strings.ReplaceAll(file.Start().File.Text, "\r", ""), "\n"), n.Typed)
	})
}

// gained returns the diagnostics of a severity that a minion or the tree has, and did not have before.
func (b *Build) gained(severity diag.Severity, before *Build) []diag.Diagnostic {
	merger, everywhere := ledger.Merger{Reader: b.reader}, before.known(severity, before.minionless())
	oldFiles := sync.OnceValue(func() map[string]*tree.File {
		files := map[string]*tree.File{}
		before.eachFile(func(_ tree.Env, file *tree.File) { files[file.Name] = file })
		return files
	})
	for o, old := range b.beside(before) {
		// An outcome that is reused still counts: the rest of the tree may bear out one of its doubts only now.
		if old == nil || len(o.notes)+len(old.notes) == 0 {
			continue
		}
		known := before.known(severity, old.notes)
		notes := b.notIn(known, severity, o.notes, o.status == plan.Failed && old.status != plan.Failed)
		if o != old && len(old.notes) > 0 {
			notes = before.withoutUncovered(old, o, append(notes, b.added(severity, old.notes, o.notes)...), oldFiles)
		}
		merger.Add(o.minion.ID, notes)
		// A file that no minion reaches any more brings its old errors along.
		for identity, sure := range known {
			everywhere[identity] = everywhere[identity] || sure
		}
	}
	merger.Add("", b.notIn(everywhere, severity, b.general, false))
	inspected := make(map[loneKey]bool, len(before.lone))
	for _, f := range before.lone {
		inspected[f.loneKey] = true
	}
	for _, f := range b.lone {
		notes := b.notIn(everywhere, severity, f.notes, false)
		if !inspected[f.loneKey] && notes != nil {
			notes = before.onNewLines(f.loneKey, notes)
		}
		merger.Add("", notes)
	}
	return merger.Diagnostics()
}

// onNewLines is for a file that this build checked only for its minions. What a check without
// them finds there was not looked for, and so is new only if its line is.
func (b *Build) onNewLines(key loneKey, notes []*ledger.Note) (kept []*ledger.Note) {
	// If the old file cannot be read, all count as new.
	kept = notes
	defer tree.IgnoreFault()
	roots := b.layers[min(int(key.env.Layer), len(b.layers)-1)]
	old := roots.Tree(key.env.Name).File(key.path)
	if old == nil {
		return notes
	}
	return slices.DeleteFunc(notes, func(n *ledger.Note) bool {
		return n.File != old.Name || strings.Contains(old.Start().File.Text, n.Typed)
	})
}

// known holds the identities of the notes of a severity. The value says whether one of them is sure.
func (b *Build) known(severity diag.Severity, notes []*ledger.Note) map[diag.Identity]bool {
	known := map[diag.Identity]bool{}
	for _, n := range notes {
		if b.reader.Severity(n) == severity {
			known[n.Identity()] = known[n.Identity()] || !b.reader.IsPossible(n)
		}
	}
	return known
}

// notIn returns the notes of a severity that are not known, or only as possible though they are sure. With newlyFailed, each fatal one is new.
func (b *Build) notIn(known map[diag.Identity]bool, severity diag.Severity, notes []*ledger.Note, newlyFailed bool) (others []*ledger.Note) {
	for _, n := range notes {
		if b.reader.Severity(n) != severity {
			continue
		}
		if wasSure, was := known[n.Identity()]; !was || (newlyFailed && n.Fatal) || (!wasSure && severity == diag.Error && !b.reader.IsPossible(n)) {
			others = append(others, n)
		}
	}
	return others
}

func (b *Build) minionless() []*ledger.Note {
	notes := slices.Clone(b.general)
	for _, f := range b.lone {
		notes = append(notes, f.notes...)
	}
	return notes
}
