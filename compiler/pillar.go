package compiler

import (
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/outside"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// treePillar compiles what git gives.
func (w *worker) treePillar(minion match.Minion) outside.Tree {
	result := pillar.Compile(&w.job, minion, func(s pillar.Source) { w.sources = append(w.sources, s) })
	compiled := result.Pillar
	w.targets, w.foreign = append(w.targets, result.Targets...), result.Foreign
	w.checkCalls()
	w.job.Settle()
	if w.gitPillar = unseenPillar; compiled.Len() > 0 {
		w.gitPillar = somePillar
	} else if !w.job.Partial {
		w.gitPillar = noPillar
	}
	if w.job.Partial {
		compiled = value.Opened(compiled)
	}
	options := w.build.settings
	return outside.Tree{
		Pillar: compiled, Foreign: w.foreign != nil,
		Overridable: w.job.Partial || (w.foreign != nil && !options.ExtPillarFirst),
	}
}

// pillar compiles the tree's pillar, and fills in what comes from outside.
func (w *worker) pillar(minion match.Minion, r *record) (compiled *value.Dict) {
	options, job := w.build.settings, &w.job
	tree := w.treePillar(minion)
	switch {
	case r.pillar != nil && w.build.options.ReplacePillar:
		compiled = r.pillar
		// The tree's mistakes are reported, but the plan does not rest on the tree's pillar.
		job.Findings = withoutPlan(job.Findings)
		job.Findings.Add(nil, tree.Replaced(r.pillar)...)
	case r.pillar != nil:
		var findings []*finding.Finding
		compiled, findings = tree.Fill(outside.Supplied{Own: r.pillar, Fills: r.fills, Trusted: w.build.options.OneRun})
		job.Findings.Add(nil, findings...)
		w.waits = job.Unsure && value.HoldsUnsure(compiled)
	case tree.Foreign:
		compiled, w.waits = w.opened(tree.Pillar), true
	default:
		compiled, w.waits = tree.Pillar, job.Incomplete
	}
	if w.waits {
		w.lacks = len(job.Pending) > 0 || (r.pillar == nil && tree.Foreign)
		w.askForPillar(r.pillar == nil && tree.Foreign)
	}
	if job.Pending = nil; r.override != nil {
		compiled = data.MergeFrozen(compiled, r.override, options.PillarStrategy, options.MergeLists, true)
	}
	if w.trace != nil {
		w.trace.compiled, w.trace.sources = compiled, w.sources
	}
	return compiled
}

var openedKey = value.SumText("opened")

// opened is value.Opened, done once for all the minions that have a top-level value.
func (w *worker) opened(pillar *value.Dict) *value.Dict {
	if value.AliasSum(pillar) != (value.Sum{}) {
		return value.Opened(pillar)
	}
	made, known := pillar.Copy(1), &w.session.Cache.Derived
	for _, e := range pillar.Entries() {
		if inner, isDict := e.Val.(*value.Dict); isDict {
			key := openedKey.Then(value.Fingerprint(inner))
			opened, ok := known.Find(key)
			if !ok {
				if opened = value.Opened(inner); known.Recurs(key, w.session.Door().Asker()) {
					w.session.Cache.Spend(4 << 10)
					opened = known.Put(key, opened)
				}
			}
			made.Set(e.Key, opened)
		}
	}
	made.Open()
	return made
}

func (w *worker) askForPillar(foreign bool) {
	const hint = "supply the master's pillar with --pillar FILE, as `salt '*' pillar.items --out=json --static` prints it"
	for _, call := range w.job.Pending {
		if call.Text != "" {
			w.job.Findings.Add(call.Via, finding.New(diag.NeedsPillar, call.At, "pillar waits for %s, %s", call, call.Reason("master")).WithHint(hint))
		}
	}
	if foreign {
		names := strings.Join(w.foreign, ", ")
		w.job.Findings.Add(nil, finding.New(diag.NeedsPillar, source.Pos{}, "pillar waits for the ext_pillar %s, which only the master can run", names).WithHint(hint))
	}
}
