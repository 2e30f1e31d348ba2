package compiler

import (
	"fmt"
	"slices"
	"unique"

	"github.com/saltern/saltern/compiler/internal/archive"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/part"
)

// entry says how one result is saved and restored. It is labelled with the files that the result found.
type entry struct {
	// name tells it from the build's other results.
	name string
	// given is all that it rests on, besides the options and its inputs. isUnsure says that some of that may come out otherwise next time.
	given    []string
	isUnsure bool
	inputs   *inputs
	code     func(*archive.Coder)
}

func (m *Minion) fields() []string {
	return []string{m.ID, m.Grains, m.Pillar, m.Facts, m.PillarFills, m.Saltenv, m.Pillarenv}
}

func (b *Build) highstateEntry(o *outcome) entry {
	return entry{name: "minion " + o.minion.ID, given: o.minion.fields(), inputs: &o.inputs, code: func(c *archive.Coder) {
		o.inputs.code(c)
		archive.String(c, &o.status)
		archive.Int(c, &o.states)
		archive.Int(c, &o.pillar)
		archive.Bool(c, &o.unseen)
		notes, hasSchedule := o.planNotes(), o.hasSchedule()
		ledger.CodeNotes(c, &notes)
		archive.Bool(c, &hasSchedule)
		if archive.Shared(c, &o.targets, codeTargets); !b.options.KeepTexts {
			archive.List(c, &o.parts, codePart)
		}
		if c.IsReading() {
			o.notes, o.scheduleIsLost = notes, hasSchedule
		}
	}}
}

func codeTargets(c *archive.Coder, targets *[]*top.Target) { archive.List(c, targets, top.CodeTarget) }

// codePart shares all but the parts that are kept as differences, which are mostly one minion's own.
func codePart(c *archive.Coder, pointer **part.Part) {
	code := func(c *archive.Coder, p *part.Part) {
		archive.Fixed(c, p.SHA256[:])
		archive.Bytes(c, &p.Data)
		base := (*basePart)(p.Base)
		if archive.Shared(c, &base, codeBase); c.IsReading() {
			p.Base = (*part.Part)(base)
		}
	}
	isOwn := *pointer != nil && (*pointer).Base != nil
	if archive.Bool(c, &isOwn); isOwn {
		archive.Optional(c, pointer, code)
	} else {
		archive.Shared(c, pointer, code)
	}
}

// basePart has a type of its own, since a base may also be a part of some plan, and is stored otherwise as that.
type basePart part.Part

func codeBase(c *archive.Coder, base *basePart) {
	if archive.Bytes(c, &base.Data); c.IsReading() {
		*base = basePart(*part.NewBase(base.Data))
	}
}

// appliedEntry is for what is applied to an outcome's minion. That rests on the build's steps, and on the schedule, which the highstate gave.
func (k *resultKeys) appliedEntry(o *outcome, a *applied) entry {
	codeStep := func(c *archive.Coder, step **orchestrate.Step) {
		i := slices.Index(a.steps, *step)
		if archive.Int(c, &i); c.IsReading() {
			*step = a.steps[i]
		}
	}
	steps, areSure := k.steps()
	e := entry{name: "applied " + o.minion.ID, given: append(o.minion.fields(), steps, k.identify(&o.inputs)), inputs: &a.inputs}
	e.isUnsure = !areSure || !o.inputs.isReusable()
	e.code = func(c *archive.Coder) {
		a.inputs.code(c)
		archive.List(c, &a.selected, codeStep)
		archive.List(c, &a.undecided, codeStep)
		ledger.CodeNotes(c, &a.notes)
		ids := new("")
		if !c.IsReading() {
			*ids = a.ids.Value()
		}
		if archive.Shared(c, &ids, archive.String); c.IsReading() {
			a.ids = unique.Make(*ids)
		}
	}
	return e
}

func loneEntry(f *loneFile) entry {
	return entry{name: f.loneKey.String(), given: []string{fmt.Sprint(f.role, f.isNamed)}, inputs: &f.inputs, code: func(c *archive.Coder) {
		f.inputs.code(c)
		ledger.CodeNotes(c, &f.notes)
	}}
}

func (k loneKey) String() string {
	return fmt.Sprintf("file %d %q %s", k.env.Layer, k.env.Name, k.path)
}

// code leaves out the files that were found, which are the entry's label.
func (in *inputs) code(c *archive.Coder) {
	archive.List(c, &in.missed, archive.Uint32)
	tree.CodeQuestions(c, &in.saltenvs)
	archive.Bool(c, &in.encrypted)
}
