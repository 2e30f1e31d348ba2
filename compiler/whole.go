package compiler

import (
	"context"
	"path"
	"slices"
	"strings"
	"unique"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/orchestrate"
	"github.com/saltern/saltern/compiler/internal/pillar"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/top"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// checkWholeTree makes the checks that no minion's compile covers.
func (b *Build) checkWholeTree(ctx context.Context, cache *render.Cache, changes *changes, saved savedBuilds) error {
	earlier := map[loneKey]*loneFile{}
	for i := 0; changes != nil && i < len(changes.previous.lone); i++ {
		earlier[changes.previous.lone[i].loneKey] = changes.previous.lone[i]
	}
	// A plan that is not complete may have passed over any part of a file.
	reached := b.reached(func(o *outcome) bool { return o.status == plan.OK })
	w := b.newWorker(ctx, cache)
	w.startBlind()
	reactors := w.checkSettings()
	var stale []*loneFile
	for _, env := range b.checkedEnvs() {
		for _, file := range b.layers[env.Layer].Tree(env.Name).Files {
			extension, skip := path.Ext(file.Path), b.options.Site.Skip
			isReached, isNamed := reached[memo.FileDep(env, file.Path)], slices.Contains(reactors, orchestrate.Located{Env: env, Path: file.Path})
			role := render.Reactor
			if !isNamed {
				role = roleOf(env, file, isReached)
			}
			isTemplate := (extension == ".sls" || extension == ".jinja" || extension == ".j2") && !isReached
			if (!isTemplate && role == render.OnMinion && (b.options.Python == nil || !isPython(env, file))) || settings.Covers(skip, file.Name) || settings.Covers(skip, file.Path) {
				continue
			}
			f := earlier[loneKey{env, file.Path}]
			blank := loneFile{loneKey: loneKey{env, file.Path}, role: role, isNamed: isNamed}
			if f != nil && f.role == role && f.isNamed == isNamed && !changes.affect(&f.inputs) {
				changes.reuse(&f.inputs)
			} else if f = saved.lone(blank); f == nil {
				f, stale = &blank, append(stale, &blank)
			}
			b.lone = append(b.lone, f)
		}
	}
	if err := b.inParallel(ctx, cache, len(stale), func(w *worker, i int) error { w.inspect(stale[i]); return nil }); err != nil {
		return err
	}
	w.guard(w.checkTops)
	w.guard(w.checkLayout)
	if w.job.Settle(); len(b.minions) > 0 {
		// The minions' own compiles say how far the top files could be checked.
		w.job.Findings = slices.DeleteFunc(w.job.Findings, func(met finding.Met) bool { return met.Gap })
	}
	b.general = w.recorder.Record(withoutPlan(w.job.Findings))
	return context.Cause(ctx)
}

// isPython reports whether a file is part of one of the site's modules.
func isPython(env tree.Env, file *tree.File) bool {
	folder, _, _ := strings.Cut(file.Path, "/")
	return env.Layer == tree.States && path.Ext(file.Path) == ".py" && slices.Contains(moduleFolders, folder) && file.Size() <= tree.MaxText
}

var moduleFolders = strings.Fields(`_auth _beacons _cache _clouds _engines _executors _fileserver _grains _log_handlers _matchers _modules _output _pillar
	_proxy _queues _renderers _returners _roster _runners _sdb _serializers _states _thorium _tokens _tops _utils _wheel _wrapper`)

// unknownData is the grains and the pillar of a minion of which nothing is known.
var unknownData = value.Opened(value.NewDict(0))

func (w *worker) startBlind() {
	w.start("", nil, settings.Version(w.build.options.SaltVersion), true)
	w.session.Door().SetData(unknownData, unknownData, w.build.settings.Opts)
	w.session.Unsure = true
}

// withoutPlan makes fatal findings plain errors, since there is no plan for them to fail.
func withoutPlan(findings finding.List) finding.List {
	for i, met := range findings {
		if met.Fatal {
			plain := *met.Finding
			plain.Fatal, plain.Severity = false, diag.Error
			findings[i].Finding = &plain
		}
	}
	return findings
}

func (b *Build) checkedEnvs() (envs []tree.Env) {
	for layer, roots := range b.layers {
		for _, name := range roots.Names {
			if layer != int(tree.States) || b.options.Saltenvs == nil || slices.Contains(b.options.Saltenvs, name) {
				envs = append(envs, tree.Env{Name: name, Layer: tree.Layer(layer)})
			}
		}
	}
	return envs
}

// reached holds the files that were found by the compile of some minion that counts.
func (b *Build) reached(counts func(*outcome) bool) map[memo.Dep]bool {
	reached, seen := map[memo.Dep]bool{}, map[unique.Handle[string]]bool{}
	for _, o := range b.minions {
		if !seen[o.inputs.found] && counts(o) {
			seen[o.inputs.found] = true
			o.inputs.addTo(reached)
		}
	}
	return reached
}

// checkTops checks every target, as each minion rendered it and as it reads without one.
func (w *worker) checkTops() {
	seen, seenLists := map[*top.Target]bool{}, map[*[]*top.Target]bool{}
	check := func(targets []*top.Target) {
		for _, t := range targets {
			if !seen[t] {
				seen[t] = true
				t.Check(&w.job)
			}
		}
	}
	for _, o := range w.build.minions {
		if !seenLists[o.targets] {
			seenLists[o.targets] = true
			check(*o.targets)
		}
	}
	check(top.Load(&w.job, tree.States, w.build.settings.Saltenv).Targets)
	for layer := pillar.Roots; int(layer) < len(w.build.layers); layer++ {
		check(top.Load(&w.job, layer, pillar.Pillarenv(w.build.settings)).Targets)
	}
}

// checkLayout checks what follows from the files' names.
func (w *worker) checkLayout() {
	b := w.build
	var firstTop, firstFile *tree.File
	for _, env := range b.checkedEnvs() {
		files := b.layers[env.Layer].Tree(env.Name)
		if env.Layer == tree.States && firstTop == nil {
			firstTop = files.File(b.settings.StateTop)
		}
		for _, file := range files.Files {
			if env.Layer == tree.States && firstFile == nil {
				firstFile = file
			}
			if dir, isInit := strings.CutSuffix(file.Path, "/init.sls"); isInit && files.File(dir+".sls") != nil {
				w.job.Findings.Add(nil, finding.New(diag.SLSShadowed, file.Start(), "Salt never loads this file as '%s', because %s.sls comes first", tree.SLSName(file.Path), dir).
					WithHint("merge the two, or rename one").Also(files.File(dir+".sls").Start(), "this is loaded instead"))
			}
		}
	}
	at := source.Pos{File: &source.File{Name: b.settings.StateTop}}
	switch {
	case firstTop != nil:
		at.File.Name = firstTop.Name
	case firstFile != nil:
		at.File.Name = strings.TrimSuffix(firstFile.Name, firstFile.Path) + b.settings.StateTop
	}
	if firstTop == nil && len(b.minions) > 0 && b.options.SLS == nil && b.layers[tree.States].Tree(b.settings.TopSaltenv).File(b.settings.StateTop) == nil {
		w.job.Findings.Add(nil, finding.New(diag.TopMissing, at, "there is no top file %s, so no minion gets any state", b.settings.StateTop).WithHint("add one, or set state_top"))
	}
	if len(b.minions) == 0 {

		w.job.Findings.Add(nil, finding.New(diag.NotChecked, source.Pos{},
			"there are no minions, so each file is checked on its own, and what rests on grains, pillar or other files is not").
			WithHint("pass --inventory FILE, as `salt '*' grains.items --out=json --static` prints it"))
	}
}
