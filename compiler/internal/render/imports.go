package render

import (
	"slices"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/jinja"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/value"
)

// restart is the Kind of the error that has a render run again without reusing imports.
const restart value.Kind = "Restart"

// importEffects is what an import does to its render, besides making values.
type importEffects struct {
	loads       []loaded
	current     *templatePath
	findings    []*finding.Finding
	pillarReads []PillarRead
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
	l := *h.lastLoaded
	if !h.shareImports || l.exportsCode.Load() || !h.door.CanImport() {
		return run(context)
	}
	key := h.key(Request{Kind: h.kind, Env: h.env, File: l.file, SLS: names}).Then(h.Cache.syntaxSum(h.syntax)).
		Then(value.SumText(h.current.dir + "\x00" + h.current.file + "\x00" + h.current.dotted))
	table := h.Cache.results.For(key)
	values, _ := h.door.ShareImport(table, memo.Import{
		Variable: func(name string) (value.Sum, bool) { return h.identify(context.Lookup(name)) },
		Replay:   h.replay,
		Run: func(note func(string)) ([]Value, any) {
			effects, findings, reads := &importEffects{}, len(h.findings), len(h.pillarReads)
			h.effects = effects
			values := run(watched{context, note})
			h.effects, effects.current = nil, h.current
			if slices.ContainsFunc(values, func(v Value) bool { _, code := v.(value.Callable); return code }) {
				l.exportsCode.Store(true)
			}
			if effects.findings, effects.pillarReads = slices.Clone(h.findings[findings:]), slices.Clone(h.pillarReads[reads:]); effects.spoiled {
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
	h.findings, h.pillarReads = append(h.findings, effects.findings...), append(h.pillarReads, effects.pillarReads...)
	return true
}
