package compiler

import (
	"context"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/encode"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/match"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/outside"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/policy"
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
	resolver    requisite.Resolver
	encoder     encode.Encoder
	recorder    ledger.Recorder
	ruleChecker policy.Checker
	grainsRead  value.JSONSeries

	content     encode.Content
	targets     []*top.Target
	lastTargets *[]*top.Target
	saltenvs    []string
	// waits says that pillar is not known in full, and unsure that saltern itself has failed.
	waits, unsure bool
	// lacks says that pillar waits for a call or for one of the foreign sources of ext_pillar.
	lacks     bool
	foreign   []string
	gitPillar pillarGiven
	// sources lists the minion's pillar files.
	sources []pillar.Source
	grains  *value.Dict
	secrets
	replacer *replacer
	// steps lists those of the orchestration or reactor at hand, and allSteps also those that it includes.
	steps, allSteps []*orchestrate.Step
	mayLackSteps    bool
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
	w.session.Python, w.session.Door().Trusted = b.options.Python, b.options.Trusted
	w.session.StateFunctions = func() value.Value { return validate.StateFunctions(w.session.Version()) }
	w.session.EachCall, w.encoder.Tagged = b.options.OneRun, b.options.OneRun
	if decrypt := b.options.Decrypt; decrypt != nil {
		w.session.Door().CanDecrypt = true
		w.session.Decrypt = func(block string) (string, error) {
			plain, err := decrypt(block)
			w.session.Cache.AddPlaintext(plain)
			return plain, err
		}
	}
	if !b.options.NoCache {
		w.session.Runaways = &b.runaways
	}
	if b.options.HideSecrets {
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
	w.session.Use(w.build.settings, w.build.scopes.usual)
	w.session.Start(id, facts, version, !w.build.options.NoCache)
	w.session.Door().Blind, w.Blind = blind, blind
	w.job = render.Job{Session: w.session, Findings: w.job.Findings[:0]}
	w.job.Unsure = w.replacer.hidesOpts
	w.content, w.targets, w.waits, w.unsure = encode.Content{Pillar: value.NewDict(0)}, w.targets[:0], false, false
	w.steps, w.allSteps, w.mayLackSteps = nil, nil, true
	w.secrets, w.saltenvs, w.lacks, w.sources, w.grains = secrets{}, nil, false, w.sources[:0], nil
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
			if raised.Kind == value.UnknownError {
				w.job.LoseUnknown()
				w.job.Findings.Add(nil, finding.New(diag.NotChecked, at, "checking stops in or after this file, since it needs a value that is not known"))
				return
			}
			w.unsure = w.unsure || raised.IsTimeout()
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
	r, err := readNextRecord(m, &w.build.options, &w.grainsRead)
	if err != nil {
		return nil, err
	}
	w.hideInputs(r)
	w.startMinion(m.ID, r, r.facts)
	w.guard(func() { w.run(r) })
	o := &outcome{minion: m, status: w.settle(), unseen: w.job.Partial, pillar: w.gitPillar}
	if o.states = len(w.content.States); w.build.options.KeepPlans {
		for _, key := range slices.Sorted(slices.Values(w.session.Door().FactsUsed)) {
			w.content.Facts = append(w.content.Facts, r.factTexts[key])
		}
		if w.guard(func() { o.parts = w.encoder.Encode(w.session, &w.content) }); o.parts == nil {
			o.status, o.states = plan.Failed, 0
			o.parts = w.encoder.Encode(w.session, &encode.Content{Pillar: value.NewDict(0)})
		}
	}
	if w.build.options.WholeTree && (w.lastTargets == nil || !slices.Equal(w.targets, *w.lastTargets)) {
		w.lastTargets = new(slices.Clone(w.targets))
	}
	if o.status != plan.Failed && len(w.content.States) > 0 {
		o.deployed = slices.Clone(w.Deployed)
	}
	if w.build.options.WholeTree {
		w.guard(func() { o.scheduled = w.scheduled() })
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
	w.checkCalls()
	for _, call := range w.job.Pending {
		if call.Text != "" {
			f := finding.New(diag.NeedsFact, call.At, "the plan waits for %s, %s", call, call.Reason("node")).
				WithHint("supply the answer with --facts, or under saltern.assume; until then, what rests on it is not checked")
			f.Stack = call.Stack
			w.job.Findings.Add(call.Via, f)
		}
	}
	w.job.Settle()
	w.nameCauses()
	switch {
	case w.job.Findings.Failed():
		w.content = encode.Content{Pillar: value.NewDict(0), Pending: w.job.Pending}
		return plan.Failed
	case !w.waits && !w.job.Incomplete && len(w.job.Pending) == 0:
		if w.assumes() {
			return plan.Assumed
		}
		return plan.OK
	case len(w.job.Pending) == 0 && !w.lacks && w.assumes() && !w.lacksStates():
		// All that is not known is a stand-in.
		w.content.Partial = true
		return plan.Assumed
	case w.lacksOnlyHidden():
		w.content.Partial = true
		return plan.OK
	case w.build.options.OneRun:
		w.content = encode.Content{Pillar: w.content.Pillar}
	}
	if w.content.Pending, w.content.Partial = w.job.Pending, true; w.build.options.OneRun && w.waits {
		w.content.Pillar = value.NewDict(0)
	}
	return plan.Incomplete
}

func (w *worker) assumes() bool {
	return slices.ContainsFunc(w.job.Findings, func(met finding.Met) bool { return met.Code == diag.AssumedAnswer })
}

// lacksStates reports whether something was not checked that is more than one state's file.
func (w *worker) lacksStates() bool {
	return slices.ContainsFunc(w.job.Findings, func(met finding.Met) bool { return met.Code == diag.NotChecked && !met.Gap && met.State == "" })
}

// checkCalls looks for the functions of the calls without an answer in the tree's own modules. In a run, the node says what it has.
func (w *worker) checkCalls() {
	for i := 0; i < len(w.job.Pending) && !w.build.options.OneRun; i++ {
		call := w.job.Pending[i]
		if f := w.CheckCall(&w.job, call.Saltenv, call.Call); f != nil {
			w.job.Findings.Add(call.Via, f)
		}
	}
}

func (w *worker) run(r *record) {
	options, job, minion := w.session.Settings(), &w.job, w.subject(r)
	w.secrets, w.grains = secrets{outside: r.pillar, fills: r.fills}, r.grains
	w.compiled = w.pillar(minion, r)
	minion.Pillar = w.hidePillar(w.compiled)
	if r.grains.Has(MadeUpGrain) {
		job.Findings.Add(nil, finding.New(diag.AssumedAnswer, source.Pos{}, "the minion and its grains are made up").WithHint("pass --inventory FILE, as `salt '*' grains.items --out=json --static` prints it"))
	}
	if (w.waits && w.build.options.OneRun) || job.Findings.Failed() {
		return
	}
	w.checkSchemas(&minion)
	job.Hides = w.hides(r, minion.Pillar)
	w.content.Hides = job.Hides
	w.content.Pillar, job.Partial, job.Incomplete, job.Unsure = minion.Pillar, false, false, w.waits || w.content.Hides
	job.Door().SetData(r.grains, w.received(minion.Pillar), options.Opts)
	matches := w.matches(&minion)
	envs := make([]string, len(matches))
	for i, m := range matches {
		envs[i] = m.Env
	}
	inPillar := len(job.Findings)
	w.saltenvs, w.content.States = envs, w.Compile(job, matches)
	if w.build.options.Deployable && !w.build.options.OneRun {
		isEncrypted := func(met finding.Met) bool { return met.Code == diag.Encrypted }
		job.Incomplete = job.Incomplete || slices.ContainsFunc(job.Findings[inPillar:], isEncrypted) ||
			(slices.ContainsFunc(job.Findings, isEncrypted) && outside.IsGap(minion.Pillar))
	}
	w.checkStates(&minion, envs, w.content.States)
	w.CheckPillar(w.compiled, func(keys []string) (source.Loc, bool) { return pillar.Setter(w.sources, w.compiled, keys) })
	w.content.Files = w.Sources
}

// checkStates puts a minion's lowstate into its run order, and validates it.
func (w *worker) checkStates(minion *match.Minion, envs []string, chunks []*highstate.Chunk) {
	w.Validator.Start(&w.job, envs)
	w.content.RunOrder = w.resolver.Order(&w.job, &w.stages, chunks)
	w.Check(chunks)
	w.CheckRun(w.content.RunOrder)
	w.checkRules(minion, chunks)
}

func (w *worker) matches(minion *match.Minion) []top.Match {
	if names := w.build.options.SLS; names != nil {
		chosen := top.Match{Env: w.job.Saltenv()}
		for _, name := range names {
			chosen.Entries = append(chosen.Entries, top.Entry{SLS: name, Link: &finding.Link{}})
		}
		return []top.Match{chosen}
	}
	merged := top.Load(&w.job, tree.States, w.session.Settings().Saltenv)
	w.targets = append(w.targets, merged.Targets...)
	return merged.Match(&w.job, minion)
}
