package render

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Formulas put the minion's name into paths and texts, so that no two minions have the same render. This file
// replays the render of one minion for its namesakes; see memo.Namesake and jinja.Follower.

// recording is a render's Jinja, with what it met.
type recording struct {
	*jinja.Recording
	findings    []*finding.Finding
	pillarReads []PillarRead
}

// What is spent on a file is earned back by its replays. With nothing left, it is rendered as any other.
const (
	trustedCredit = 48
	replayGain    = 1
	recordingCost = 1
	failureCost   = 8
)

// runShared is run for a file whose renders have proved to differ from minion to minion.
func (h *host) runShared(own *memo.Table) ([]byte, []source.Segment) {
	name, pattern, ok := h.door.Name()
	if !ok {
		return h.run()
	}
	table := h.Cache.results.For(h.sum.Then(pattern))
	var output []byte
	var segments []source.Segment
	before := h.renderState
	found, replayed := h.door.Replay(table, func(result any) (ok bool) {
		rec := result.(*recording)
		output, segments, ok = h.jinja.Replay(h.template, rec.Recording, name)
		ok = ok && len(h.findings) == len(before.findings) && h.calls == nil && !h.unsure
		if h.renderState = before; ok {
			h.findings, h.pillarReads, h.replayed = slices.Clone(rec.findings), rec.pillarReads, true
		}
		return ok
	})
	switch {
	case replayed:
		own.Credit.Add(replayGain)
		return output, segments
	case found || own.Credit.Load() < -trustedCredit || h.isNamedItself(name):
		return h.run()
	}
	return h.record(own, table, name)
}

// isNamedItself reports whether the name is in what a template gets without the door, and which is the same for all namesakes.
func (h *host) isNamedItself(name string) bool {
	renamer := value.Renamer{From: name}
	given := value.NewTuple(h.settings.Opts, settings.ModuleDefaults(), h.path, h.sls, h.env.Name)
	for _, variable := range globalNames {
		if h.kind != Managed {
			v, _ := h.slsVariable(variable)
			given.Append(v)
		}
	}
	return renamer.Rename(given) != Value(given) || renamer.Failed
}

func (h *host) record(own, table *memo.Table, name string) (output []byte, segments []source.Segment) {
	reads := h.door.Follow()
	follower := &jinja.Follower{Word: name, Inputs: reads}
	// An import that is reused would not be followed.
	h.jinja.Follower, h.shareImports = follower, false
	var result any
	size := 0
	defer func() {
		h.jinja.Follower = nil
		if reads.Keep(table, result, size) {
			own.Credit.Add(-recordingCost)
		} else {
			own.Credit.Add(-failureCost)
		}
	}()
	follower.Enter(h.template)
	output, segments = h.run()
	isNamed := func(f *finding.Finding) bool {
		return strings.Contains(f.Message+f.Hint, name) || f.Output.Text != nil || !f.At.File.Stored
	}
	if h.unsure || h.jinja.Forked || h.calls != nil || slices.ContainsFunc(h.findings, isNamed) ||
		slices.ContainsFunc(h.pillarReads, func(r PillarRead) bool { return strings.Contains(r.Path, name) }) {
		return output, segments
	}
	if rec := follower.Recording(output, segments); rec != nil {
		result, size = &recording{rec, slices.Clone(h.findings), slices.Clone(h.pillarReads)}, rec.Bytes()
	}
	return output, segments
}

// findFollowed is find for a render that may be followed. Looking for a file with the name in its path is a step.
func (h *host) findFollowed(name string) *tree.File {
	follower := h.jinja.Follower
	if follower == nil || !strings.Contains(name, follower.Word) {
		return h.find(name)
	}
	isAbsent := func(r *jinja.Render, args []Value) Value { return r.Host.(*host).find(args[0].(string)) == nil }
	if h.jinja.Step(isAbsent, name) == true {
		return nil
	}
	h.jinja.Lose()
	return h.find(name)
}
