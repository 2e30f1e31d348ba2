package compiler

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/plan"
)

// Report merges what all minions met, so that each mistake is one diagnostic.
func (b *Build) Report() *diag.Report {
	report, merger := &diag.Report{}, ledger.Merger{Reader: b.reader}
	counts := map[plan.Status]int{}
	for _, o := range b.minions {
		counts[o.status]++
		merger.Add(o.minion.ID, o.notes)
	}
	merger.Add("", b.general)
	for _, f := range b.lone {
		merger.Add("", f.notes)
	}
	report.Summary = diag.Summary{Minions: len(b.minions), OK: counts[plan.OK], Failed: counts[plan.Failed], Incomplete: counts[plan.Incomplete], Assumed: counts[plan.Assumed]}
	report.Diagnostics, report.Unchecked = merger.Diagnostics(), b.unchecked(nil)
	report.Tally()
	return report
}

// CountErrors counts the places that have an error, at a fraction of a report's cost.
func (b *Build) CountErrors() int {
	seen, mistakes := map[*ledger.Note]bool{}, map[ledger.Mistake]bool{}
	add := func(notes []*ledger.Note) {
		for _, n := range notes {
			if !seen[n] && b.reader.Severity(n) == diag.Error && !b.reader.IsPossible(n) {
				seen[n], mistakes[b.reader.Mistake(n)] = true, true
			}
		}
	}
	for _, o := range b.minions {
		add(o.notes)
	}
	add(b.minionless())
	return len(mistakes)
}

// Minions yields each minion with its plan's status, in order.
func (b *Build) Minions() iter.Seq2[Minion, plan.Status] {
	return func(yield func(Minion, plan.Status) bool) {
		for _, o := range b.minions {
			if !yield(o.minion, o.status) {
				return
			}
		}
	}
}

// Holds reports whether the build has a plan for exactly this record.
func (b *Build) Holds(m Minion) bool {
	o := b.find(m.ID)
	return o != nil && o.parts != nil && o.minion == m
}

// Plan returns a minion's plan, or nil. The build must have kept its plans.
func (b *Build) Plan(id string) *plan.Encoded {
	o := b.find(id)
	if o == nil || o.parts == nil {
		return nil
	}
	merger := ledger.Merger{Reader: b.reader}
	merger.Add("", o.planNotes())
	return &plan.Encoded{Status: o.status, Parts: o.parts, Diagnostics: merger.Diagnostics()}
}

// IsTransient reports whether a minion's outcome came of a time-out, of being stopped early as a runaway,
// or of a fault in saltern. Another compile may give another plan, so this one must not be stored.
func (b *Build) IsTransient(minionID string) bool {
	o := b.find(minionID)
	return o != nil && o.inputs.transient
}

// Matched lists the saltenvs that the top file gives a minion, from which Salt would load custom modules. It needs OneRun.
func (b *Build) Matched(id string) []string {
	if o := b.find(id); o != nil {
		return o.saltenvs
	}
	return nil
}

// FileOfSLS names the file of an SLS as diagnostics show it, or is "".
func (b *Build) FileOfSLS(saltenv, sls string) string {
	defer tree.IgnoreFault()
	files, base := b.layers[tree.States].Tree(saltenv), strings.ReplaceAll(sls, ".", "/")
	if file := cmp.Or(files.File(base+".sls"), files.File(base+"/init.sls")); file != nil {
		return file.Name
	}
	return ""
}

// Recompiled lists the minions whose outcomes were not taken over from an earlier build, which may be nil.
func (b *Build) Recompiled(since *Build) (ids []string) {
	for o, old := range b.beside(since) {
		if o != old {
			ids = append(ids, o.minion.ID)
		}
	}
	return ids
}

// beside yields each outcome with the same minion's in another build, or nil.
func (b *Build) beside(other *Build) iter.Seq2[*outcome, *outcome] {
	return func(yield func(_, _ *outcome) bool) {
		var others []*outcome
		if other != nil {
			others = other.minions
		}
		for _, o := range b.minions {
			for len(others) > 0 && others[0] != o && others[0].minion.ID < o.minion.ID {
				others = others[1:]
			}
			var old *outcome
			if len(others) > 0 && others[0].minion.ID == o.minion.ID {
				old = others[0]
			}
			if !yield(o, old) {
				return
			}
		}
	}
}

// Saltenvs lists those that the build asked for, whether or not they exist.
// all says that it also depends on which others there are.
func (b *Build) Saltenvs() (names []string, all bool) { return b.layers[tree.States].Asked() }

// FileCost says what rendering one file cost, with the files that it imports.
type FileCost struct {
	File             string
	Time             time.Duration
	Rendered, Reused int
	// Obstacle names the read that keeps minions from sharing the result, or is "".
	Obstacle string
}

// Profile lists the files, slowest first, if the options asked for it.
func (b *Build) Profile() (costs []FileCost) {
	for name, f := range b.profile {
		costs = append(costs, FileCost{name, f.Time, f.Rendered, f.Reused, f.Obstacle})
	}
	slices.SortFunc(costs, func(a, b FileCost) int { return cmp.Or(cmp.Compare(b.Time, a.Time), strings.Compare(a.File, b.File)) })
	return costs
}
