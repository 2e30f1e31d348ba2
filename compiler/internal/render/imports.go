package render

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// errRestart has a render run again without reusing imports.
var errRestart = value.Errorf(jinja.Aborted, "an import that was reused has to run after all")

// importEffects is what an import does to its render, besides making values.
type importEffects struct {
	loads       []loaded
	current     *templatePath
	findings    []*finding.Finding
	pillarReads []PillarRead
	calls       []*Call
	// depth is the height of the importer's stack, with which the stacks of the findings and calls start.
	depth, firstFinding int
	// forked and unsure say that it met an unknown condition, and that it left some unknown in its wake.
	forked, unsure bool
	// spoiled says that it used something that the importer had set up before.
	spoiled bool
}

func (e *importEffects) noteLoad(l loaded, known bool) {
	if e == nil {
		return
	}
	switch i := slices.IndexFunc(e.loads, func(other loaded) bool { return other.name == l.name }); {
	case i >= 0:
		e.loads[i] = l
	case known || len(e.loads) > 500:
		e.spoiled = true
	default:
		e.loads = append(e.loads, l)
	}
}

// watched reports each variable that an import takes from its importer.
type watched struct {
	jinja.Variables
	note func(name string)
}

func (w watched) Lookup(name string) (Value, bool) {
	w.note(name)
	return w.Variables.Lookup(name)
}

// Import implements jinja.Host. A map.jinja is the costliest part of most
// formulas, and every file of the formula imports it.
func (h *host) Import(_ *jinja.Template, names string, context jinja.Variables, run func(jinja.Variables) []Value) []Value {
	// An import that is reused does not run, so what it makes of a None must not count when it does.
	defer func(before int) { h.nones = h.nones[:before] }(len(h.nones))
	l := *h.lastLoaded
	if !h.shareImports || l.exportsCode.Load() || !h.door.CanImport() || h.jinja.InBranch() {
		return run(context)
	}
	key := h.key(Request{Kind: h.kind, Env: h.env, File: l.file, SLS: names}).Then(h.Cache.syntaxSum(h.syntax)).
		Then(value.SumText(h.current.dir + "\x00" + h.current.file + "\x00" + h.current.dotted))
	table := h.Cache.results.For(key)
	values, _ := h.door.ShareImport(table, memo.Import{
		Variable: func(name string) (value.Sum, bool) { return h.identify(context.Lookup(name)) },
		Replay:   h.replay,
		Run: func(note func(string)) ([]Value, any) {
			effects, reads, calls := &importEffects{depth: h.jinja.Depth() + 1, firstFinding: len(h.findings)}, len(h.pillarReads), len(h.calls)
			forked, unsure := h.jinja.Forked, h.unsure
			h.effects, h.jinja.Forked, h.unsure = effects, false, false
			defer func() { h.effects, h.jinja.Forked, h.unsure = nil, h.jinja.Forked || forked, h.unsure || unsure }()
			values := run(watched{context, note})
			effects.calls, effects.forked, effects.unsure = slices.Clone(h.calls[calls:]), h.jinja.Forked, h.unsure
			effects.current = h.current
			if slices.ContainsFunc(values, func(v Value) bool { _, code := v.(value.Callable); return code }) {
				l.exportsCode.Store(true)
			}
			if effects.findings, effects.pillarReads = slices.Clone(h.findings[effects.firstFinding:]), slices.Clone(h.pillarReads[reads:]); effects.spoiled {
				return values, nil
			}
			return values, effects
		},
	})
	return values
}

// identify fingerprints a variable whose value the import cannot change unnoticed.
func (h *host) identify(v Value, found bool) (value.Sum, bool) {
	switch v := v.(type) {
	case saltlib.Loaded:
		return value.Sum{0, 1}, true
	case *value.Dict:
		for view := memo.Grains; view < memo.Context; view++ {
			if v == h.door.Dict(view) {
				return value.Sum{1, 1 + uint64(view)}, true
			}
		}
	}
	switch {
	case !found:
		return value.Sum{}, true
	case value.IsScalar(v):
		return value.Fingerprint(v), true
	}
	return value.Sum{}, false
}

func (h *host) replay(recorded any) bool {
	effects := recorded.(*importEffects)
	if slices.ContainsFunc(effects.loads, func(l loaded) bool { _, known := h.loaded[l.name]; return known }) {
		return false
	}
	for _, l := range effects.loads {
		l.elided = l.asModule && !l.template.IsStatic()
		h.loaded[l.name] = l
	}
	h.current = effects.current
	h.pillarReads = append(h.pillarReads, effects.pillarReads...)
	restack := func(stack []source.Pos) []source.Pos {
		if len(stack) < effects.depth {
			return stack
		}
		return slices.Concat(h.jinja.Stack(), []source.Pos{h.jinja.Pos()}, stack[effects.depth:])
	}
	for _, f := range effects.findings {
		own := *f
		own.Stack, h.findings = restack(f.Stack), append(h.findings, &own)
	}
	for _, call := range effects.calls {
		own := *call
		own.Stack, h.calls = restack(call.Stack), append(h.calls, &own)
	}
	h.jinja.Forked, h.unsure = h.jinja.Forked || effects.forked, h.unsure || effects.unsure
	h.jinja.Unsure = h.jinja.Unsure || effects.unsure || len(effects.calls) > 0
	return true
}
