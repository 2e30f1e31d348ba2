package compiler

import (
	"crypto/sha256"
	"maps"
	"math"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// Blame says what changed about a state since the same minion's trace of an earlier release: the state itself, else its files,
// else the nearest state that it requires. Both traces need KeepTexts. id may be masked, and the answer holds no secret.
func (t *Trace) Blame(before *Trace, id, function string) (cause plan.Cause, err error) {
	defer catchFault(&err)
	mask := t.worker.resultMasker(t.record).Replace
	var own []int
	for i, c := range t.chunks {
		if c.State+"."+c.Function == function && (c.ID == id || mask(c.ID) == id) {
			own = append(own, i)
		}
	}
	if own == nil || before.Graph.Status == plan.Failed {
		return plan.Cause{Kind: plan.CauseUnknown}, nil
	}
	b := &blamer{now: t, before: before, edits: t.editsSince(before), earlier: map[[2]string][]*highstate.Chunk{}}
	for _, c := range before.chunks {
		b.earlier[[2]string{c.ID, c.State}] = append(b.earlier[[2]string{c.ID, c.State}], c)
	}
	cause.Kind = plan.CauseUnknown
	// A value that is too deep to write leaves the cause unknown.
	_ = value.Catch(func() { cause = b.nearest(own) })
	cause.Subject = value.Show(mask(cause.Subject))
	return cause, nil
}

type blamer struct {
	now, before *Trace
	edits       edits
	// earlier holds the states of before, by ID and module.
	earlier map[[2]string][]*highstate.Chunk
}

// nearest searches the states at some positions, and then outwards along their requisites.
func (b *blamer) nearest(own []int) plan.Cause {
	required := map[int][]int{}
	for _, edge := range b.now.Graph.Edges {
		required[edge.To] = append(required[edge.To], edge.From)
	}
	queue, seen := slices.Clone(own), map[int]bool{}
	for i := 0; i < len(queue); i++ {
		if seen[queue[i]] {
			continue
		}
		seen[queue[i]] = true
		c := b.now.chunks[queue[i]]
		if cause := b.changeOf(c); cause.Kind != "" {
			if i >= len(own) {
				cause.Kind, cause.Subject = plan.CauseRequisite, c.ID
			}
			return cause
		}
		queue = append(queue, required[queue[i]]...)
	}
	// What rests on an unknown may have changed unseen.
	if b.now.Graph.Status == plan.Incomplete && len(b.edits) > 0 {
		return plan.Cause{Kind: plan.CauseUnknown}
	}
	return plan.Cause{Kind: plan.CauseNone}
}

// changeOf gives the zero Cause for a state that is as it was.
func (b *blamer) changeOf(c *highstate.Chunk) plan.Cause {
	place, earlier := lineOf(c.At), b.earlier[[2]string{c.ID, c.State}]
	if earlier == nil {
		suspects := []span{b.extent(place, false)}
		for link := c.Via(); link != nil; link = link.From {
			at := lineOf(link.At)
			suspects = append(suspects, span{at.File, at.Line, at.Line})
		}
		return b.locate(plan.Cause{Kind: plan.CauseAdded}, c, suspects, c.ID)
	}
	old := earlier[max(slices.IndexFunc(earlier, func(old *highstate.Chunk) bool { return old.Tag() == c.Tag() }), 0)]
	now, was := settingsOf(c), settingsOf(old)
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(was))) {
		if own := now[key]; own.text != was[key].text {
			return b.locate(plan.Cause{Kind: plan.CauseChanged, Subject: key}, c, []span{b.extent(own.place, true), b.extent(place, false)}, own.plain)
		}
	}
	oldFiles, suspects := b.before.deployedBy(c.ID), []span(nil)
	newFiles := b.now.deployedBy(c.ID)
	if maps.EqualFunc(oldFiles, newFiles, func(a, b deployedFile) bool { return a.sum == b.sum }) {
		return plan.Cause{}
	}
	for _, destination := range slices.Sorted(maps.Keys(newFiles)) {
		if file := newFiles[destination]; file.sum != oldFiles[destination].sum {
			suspects = append(suspects, span{file.source, 1, math.MaxInt})
		}
	}
	return b.locate(plan.Cause{Kind: plan.CauseFile}, c, suspects, "")
}

// locate finds the edit behind a change: in the suspects, else where pillar that the state reads is set, else by the new text.
func (b *blamer) locate(cause plan.Cause, c *highstate.Chunk, suspects []span, text string) plan.Cause {
	var inPillar []span
	for _, read := range b.now.readsOf(c) {
		now, _ := data.Traverse(b.now.compiled, read.Key, ":")
		was, _ := data.Traverse(b.before.compiled, read.Key, ":")
		for i := 0; i < len(read.SetBy) && read.From == "pillar" && jsonOf(now) != jsonOf(was); i++ {
			inPillar = append(inPillar, span{read.SetBy[i].File, read.SetBy[i].Line, math.MaxInt})
		}
	}
	if e := b.edits.likeliest(suspects, inPillar, text, lineOf(c.At).File); e != nil {
		cause.Place, cause.Removed, cause.SHA256 = diag.Place{File: e.file, Line: e.line, Column: 1}, e.removed, e.sum
	}
	return cause
}

// extent is the lines from a place up to the next state in its file, or with toArgument to the next argument.
func (b *blamer) extent(from diag.Place, toArgument bool) span {
	s := span{from.File, from.Line, math.MaxInt}
	limit := func(next diag.Place) {
		if next.File == from.File && next.Line > from.Line {
			s.last = min(s.last, next.Line-1)
		}
	}
	for _, c := range b.now.chunks {
		at := lineOf(c.At)
		if limit(at); toArgument && at.File == from.File {
			for _, arg := range slices.Concat(c.Args, c.Requisites) {
				limit(lineOf(arg.At))
			}
		}
	}
	return s
}

// setting is a part of a state. plain is its value as a file would have it, if that is a scalar.
type setting struct {
	text, plain string
	place       diag.Place
}

func settingsOf(c *highstate.Chunk) map[string]setting {
	all := map[string]setting{}
	note := func(key string, v value.Value, place diag.Place) {
		own := setting{text: jsonOf(v), place: place}
		if value.IsScalar(v) {
			own.plain = value.Str(v)
		}
		all[key] = own
	}
	for _, arg := range slices.Concat(c.Args, c.Requisites) {
		note(arg.Key, argumentValue(arg), lineOf(arg.At))
	}
	note("function", c.Function, lineOf(c.At))
	note("name", c.Name, lineOf(c.NameAt))
	return all
}

func jsonOf(v value.Value) string { return string(value.Compact.Append(nil, v)) }

type deployedFile struct {
	sum    [sha256.Size]byte
	source string
}

// deployedBy gives the files that the states of an ID write, by destination.
func (t *Trace) deployedBy(id string) map[string]deployedFile {
	files := map[string]deployedFile{}
	for _, d := range t.worker.Deployed {
		if d.ID != id {
			continue
		}
		var own deployedFile
		if d.File != nil {
			own = deployedFile{d.File.SHA256(), d.File.Name}
		}
		if d.Text != nil {
			own.sum = d.Text.SHA256
		}
		files[d.Destination] = own
	}
	return files
}
