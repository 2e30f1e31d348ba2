package compiler

import (
	"context"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/encode"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/requisite"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/validate"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// worker compiles one minion at a time, and reuses its memory between them.
type worker struct {
	build   *Build
	session *render.Session
	job     render.Job
	stages
	resolver requisite.Resolver
	encoder  encode.Encoder
	recorder ledger.Recorder

	content              encode.Content
	targets, lastTargets []*top.Target
	saltenvs             []string
	waits, unsure        bool
	secrets
	replacer *replacer
	// trace is nil, except in a Trace.
	trace *Trace

	found   []memo.Dep
	missed  []uint32
	scratch []byte
}

// stages is the requisite.Context.
type stages struct {
	highstate.Builder
	validate.Validator
}

func (b *Build) newWorker(ctx context.Context, cache *render.Cache) *worker {
	w := &worker{build: b, session: render.NewSession(ctx, cache, b.settings, b.layers)}
	w.replacer, w.session.KeepTexts = b.newReplacer(), b.options.KeepTexts
	w.session.EachCall, w.encoder.Tagged = b.options.OneRun, b.options.OneRun
	w.session.Decrypt, w.session.Door().CanDecrypt = b.options.Decrypt, b.options.Decrypt != nil
	if b.options.HideSecrets {
		if b.options.Decrypt != nil {
			w.session.Decrypt = b.plaintexts.watch(b.options.Decrypt)
		}
		w.recorder.Redact = w.redact
	}
	if b.options.Profile {
		w.session.Profile = render.Profile{}
	}
	return w
}

// start begins a compile. A blind one has no minion.
func (w *worker) start(id string, facts map[string]value.Value, version settings.Version, blind bool) {
	if w.build.options.NoCache {
		w.session.Cache = &render.Cache{}
	}
	w.session.Start(id, facts, version, !w.build.options.NoCache && !blind)
	w.session.Door().Blind, w.Blind = blind, blind
	w.job = render.Job{Session: w.session, Findings: w.job.Findings[:0]}
	w.content, w.targets, w.waits, w.unsure = encode.Content{Pillar: value.NewDict(0)}, w.targets[:0], false, false
	w.secrets, w.saltenvs = secrets{}, nil
}

// guard runs a stage. A limit that it passes, or a fault of ours, fails this compile and no other.
func (w *worker) guard(stage func()) {
	defer func() {
		raised := recover()
		at := w.session.LastFile()
		switch raised := raised.(type) {
		case nil:
		case tree.Fault:
			panic(raised)
		case *value.Error:
			code := diag.SLSStructure
			if raised.Kind == value.LimitError {
				code = diag.Limit
			}
			w.job.Lose(nil, finding.Fatal(code, at, "the minion's states cannot be compiled: %s", raised.Message))
		default:
			w.unsure = true
			w.job.Lose(nil, finding.Fatal(diag.Internal, at, "saltern failed in or after this file: %v", raised).WithHint("please report this, with the file"))
		}
	}()
	stage()
}

func (w *worker) compile(m Minion) (*outcome, error) {
	r, err := readRecord(m, &w.build.options)
	if err != nil {
		return nil, err
	}
	w.hideInputs(r)
	w.start(m.ID, r.facts, r.version, false)
	w.guard(func() { w.run(r) })
	o := &outcome{minion: m, status: w.settle()}
	if o.states = len(w.content.States); w.build.options.KeepPlans {
		for _, key := range slices.Sorted(slices.Values(w.session.Door().FactsUsed)) {
			w.content.Facts = append(w.content.Facts, r.factTexts[key])
		}
		if w.guard(func() { o.parts = w.encoder.Encode(w.session.Cache, &w.content) }); o.parts == nil {
			o.status, o.states = plan.Failed, 0
			o.parts = w.encoder.Encode(w.session.Cache, &encode.Content{Pillar: value.NewDict(0)})
		}
	}
	if !slices.Equal(w.targets, w.lastTargets) && w.build.options.WholeTree {
		w.lastTargets = slices.Clone(w.targets)
	}
	if o.status == plan.OK && len(w.content.States) > 0 {
		o.deployed = slices.Clone(w.Deployed)
	}
	if w.build.options.OneRun {
		o.saltenvs = w.saltenvs
	}
	if carry := w.session.Carry; carry != nil {
		o.kept = slices.Clone(carry.After)
	}
	o.targets, o.notes, o.inputs = w.lastTargets, w.recorder.Record(w.job.Findings), w.inputs()
	return o, nil
}

// settle decides the status, and drops what a plan of that status must not hold.
func (w *worker) settle() plan.Status {
	status := plan.OK
	for _, call := range w.job.Pending {
		f := finding.New(diag.NeedsFact, call.At, "the plan waits for %s, which only the node can answer", call).
			WithHint("supply the answer with --facts; the rest of this file is not checked until then")
		f.Stack = call.Stack
		w.job.Findings.Add(call.Via, f)
	}
	switch {
	case w.job.Findings.Failed():
		status, w.content = plan.Failed, encode.Content{Pillar: value.NewDict(0)}
	case w.waits || len(w.job.Pending) > 0:
		status, w.content = plan.Incomplete, encode.Content{Pillar: w.content.Pillar, Pending: w.job.Pending}
	}
	return status
}

func (w *worker) run(r *record) {
	options, job, minion := w.build.settings, &w.job, w.subject(r)
	minion.Pillar = w.hidePillar(w.pillar(minion, r))
	if w.secrets = (secrets{compiled: minion.Pillar, outside: r.pillar}); w.waits || job.Findings.Failed() {
		return
	}
	w.content.Pillar, job.Partial = minion.Pillar, false
	job.Door().SetData(r.grains, minion.Pillar, options.Opts)
	matches := w.matches(&minion)
	envs := make([]string, len(matches))
	for i, m := range matches {
		envs[i] = m.Env
	}
	w.saltenvs, w.content.States = envs, w.Compile(job, matches)
	w.Validator.Start(job, envs)
	w.content.RunOrder = w.resolver.Order(job, &w.stages, w.content.States)
	w.Check(w.content.States)
	w.content.Files = w.Sources
}

func (w *worker) matches(minion *match.Minion) []top.Match {
	if names := w.build.options.SLS; names != nil {
		chosen := top.Match{Env: w.job.Saltenv()}
		for _, name := range names {
			chosen.Entries = append(chosen.Entries, top.Entry{SLS: name, Link: &finding.Link{}})
		}
		return []top.Match{chosen}
	}
	merged := top.Load(&w.job, tree.States, w.build.settings.Saltenv)
	w.targets = append(w.targets, merged.Targets...)
	return merged.Match(&w.job, minion)
}

// pillar compiles the tree's pillar, and lays what comes from outside over it.
func (w *worker) pillar(minion match.Minion, r *record) (compiled *value.Dict) {
	options, job := w.build.settings, &w.job
	if compiled = r.pillar; r.pillar == nil || !w.build.options.ReplacePillar {
		var targets []*top.Target
		var onSource func(pillar.Source)
		if w.trace != nil {
			onSource = func(s pillar.Source) { w.trace.sources = append(w.trace.sources, s) }
		}
		compiled, targets = pillar.Compile(job, minion, onSource)
		w.targets = append(w.targets, targets...)
	}
	const hint = "supply the master's pillar with --pillar FILE, as `salt '*' pillar.items --out=json --static` prints it"
	switch {
	case r.pillar == nil:
		w.waits = len(job.Pending) > 0 || options.ForeignPillar != nil
		for _, call := range job.Pending {
			job.Findings.Add(call.Via, finding.New(diag.NeedsPillar, call.At, "pillar waits for %s, which only the master can answer", call).WithHint(hint))
		}
		if options.ForeignPillar != nil {
			job.Findings.Add(nil, finding.New(diag.NeedsPillar, source.Pos{}, "pillar waits for the ext_pillar %s, which only the master can run", strings.Join(options.ForeignPillar, ", ")).WithHint(hint))
		}
	case !w.build.options.ReplacePillar:
		// The master's pillar holds the tree's lists already, so lists are replaced.
		compiled = data.MergeFrozen(compiled, r.pillar, "recurse", false, true)
	}
	if job.Pending = nil; r.override != nil {
		compiled = data.MergeFrozen(compiled, r.override, options.PillarStrategy, options.MergeLists, true)
	}
	if w.trace != nil {
		w.trace.compiled = compiled
	}
	return compiled
}
