package compiler

import (
	"context"
	"reflect"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/render"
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
// A diff quotes their errors, and masking cannot follow a secret through an encoding. So one minion is compiled for
// each error, and the error counts as public only if it reads the same without the secrets.
func (b *Build) borrow(ctx context.Context, cache *render.Cache, checked *Build, minions []Minion, stands []bool, sincePrevious *changes) error {
	if checked == nil || !b.options.canBorrow(&checked.options) || b.plainSettings != checked.plainSettings {
		return nil
	}
	c, offered := b.filesChangedSince(checked), make([]*outcome, len(minions))
	var samples []int
	isPublic := map[*ledger.Note]bool{}
	for i := 0; c != nil && i < len(minions); i++ {
		o := checked.find(minions[i].ID)
		if stands[i] || o == nil || o.minion != minions[i] || !o.isWhole() || c.affect(&o.inputs) {
			continue
		}
		offered[i] = o
		known := len(isPublic)
		for _, n := range o.planNotes() {
			if _, seen := isPublic[n]; !seen && (n.HasDoubt() || b.reader.Severity(n) == diag.Error) {
				isPublic[n] = false
			}
		}
		if len(isPublic) > known {
			samples = append(samples, i)
		}
	}
	if err := b.compileMinions(ctx, cache, minions, samples, sincePrevious); err != nil {
		return err
	}
	for _, i := range samples {
		for _, n := range offered[i].planNotes() {
			if slices.ContainsFunc(b.minions[i].notes, func(own *ledger.Note) bool { return own.Message == n.Message && reflect.DeepEqual(own, n) }) {
				isPublic[n] = true
			}
		}
		offered[i], stands[i] = nil, true
	}
	isPrivate := func(n *ledger.Note) bool { public, isQuoted := isPublic[n]; return isQuoted && !public }
	for i, o := range offered {
		if o != nil && !slices.ContainsFunc(o.planNotes(), isPrivate) {
			c.reuse(&o.inputs)
			b.minions[i], stands[i] = o.brief(), true
		}
	}
	return nil
}

// brief returns the outcome without what may hold a secret, but for its notes.
func (o *outcome) brief() *outcome {
	own := o.with(nil)
	own.parts, own.kept, own.isBrief = nil, nil, true
	own.scheduled, own.scheduleIsLost = nil, o.hasSchedule()
	return own
}
