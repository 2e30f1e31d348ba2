package compiler

import (
	"context"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
)

// Side is one of two releases that are to be compared.
type Side struct {
	Release *Release
	// Options need not say to keep plans and texts.
	Options Options
}

// BuildSides builds two releases for Diff, which needs plans and texts only of the minions that the change
// can affect. The others may therefore come from earlier.Saved and earlier.Checked, which have neither.
// The two builds serve for nothing but that Diff, for Save, and as the Earlier of another.
func (c *Compiler) BuildSides(ctx context.Context, before, after Side, minions []Minion, earlier Earlier) (old, now *Build, err error) {
	defer catchFault(&err)
	for _, o := range []*Options{&before.Options, &after.Options} {
		o.KeepPlans, o.KeepTexts = true, true
	}
	if old, err = newBuild(before.Release, before.Options); err != nil {
		return nil, nil, err
	}
	if now, err = newBuild(after.Release, after.Options); err != nil {
		return nil, nil, err
	}
	// What the change cannot affect is known once the outcomes that are taken over have named their saltenvs.
	spared := func() func(*inputs) bool {
		ahead := now.changesSince(old)
		return func(in *inputs) bool { return ahead != nil && !ahead.affect(in) }
	}
	if err = old.compile(ctx, c.currentCache(), minions, earlier, spared); err != nil {
		return nil, nil, err
	}
	all := func() func(*inputs) bool { return func(*inputs) bool { return true } }
	if err = now.compile(ctx, c.currentCache(), minions, Earlier{Build: old}, all); err != nil || now.isComparable(old) {
		return old, now, err
	}
	// A compile has come to a saltenv that only one side has, so that less carried over than it seemed.
	if old, err = c.Build(ctx, before.Release, minions, before.Options, old); err == nil {
		now, err = c.Build(ctx, after.Release, minions, after.Options, now)
	}
	return old, now, err
}

// isComparable reports whether each minion either has its plan and texts on both sides, or is unchanged.
func (b *Build) isComparable(before *Build) bool {
	for o, old := range b.beside(before) {
		if old != nil && (o.isBrief || old.isBrief) && (o.isBrief != old.isBrief || o.minion != old.minion || o.inputs.mark != old.inputs.mark) {
			return false
		}
	}
	return true
}

// borrow gives the minions whose outcomes do not stand those of a build in which nothing was hidden, which may be nil.
// It takes only outcomes of which a diff shows no more than the status.
func (b *Build) borrow(checked *Build, minions []Minion, stands []bool) {
	if checked == nil || !b.options.canBorrow(&checked.options) || b.plainSettings != checked.plainSettings {
		return
	}
	c := b.filesChangedSince(checked)
	mayBeShown := func(n *ledger.Note) bool { return n.HasDoubt() || b.reader.Severity(n) == diag.Error }
	for i := 0; c != nil && i < len(minions); i++ {
		o := checked.find(minions[i].ID)
		if stands[i] || o == nil || o.minion != minions[i] || !o.isWhole() || c.affect(&o.inputs) || slices.ContainsFunc(o.planNotes(), mayBeShown) {
			continue
		}
		c.reuse(&o.inputs)
		own := o.with(nil)
		own.parts, own.kept, own.isBrief = nil, nil, true
		// The jobs of its schedule may hold secrets.
		own.scheduled, own.scheduleIsLost = nil, o.hasSchedule()
		b.minions[i], stands[i] = own, true
	}
}
