package compiler

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"unique"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/secret"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/assist"
)

// Assist is for saltern's own language server. What it returns may change with any release. earlier may be nil.
func (c *Compiler) Assist(release *Release, options Options, earlier *Build) (assist.Compiler, error) {
	keys := SecretKeys
	if own := options.StandIns.Keys; own != "" && own != keys {
		keys = "(?:" + keys + ")|(?:" + own + ")"
	}
	options.StandIns = StandIns{Encrypted: true, OutsidePillar: true, Facts: true, Keys: keys}
	options.HideSecrets, options.WholeTree = true, false
	b, err := newBuild(release, options)
	return &assistant{c, b, release, earlier}, err
}

// assistant implements assist.Compiler. Its build has no outcomes.
type assistant struct {
	compiler *Compiler
	build    *Build
	release  *Release
	earlier  *Build
}

func (a *assistant) IsSecret(key string) bool { return a.build.isSecretKey(key) }

func (a *assistant) StateTop() string { return a.build.settings.StateTop }

func (a *assistant) Readers(file string) (groups [][]string) {
	if a.earlier == nil {
		return nil
	}
	defer tree.IgnoreFault()
	var deps []memo.Dep
	a.earlier.eachFile(func(env tree.Env, f *tree.File) {
		if f.Name == file {
			deps = append(deps, memo.FileDep(env, f.Path))
		}
	})
	// groupOf is -1 for the minions that do not read the file.
	groupOf := map[[2]unique.Handle[string]]int{}
	for _, o := range a.earlier.minions {
		read := [2]unique.Handle[string]{o.inputs.found}
		if o.applied != nil {
			read[1] = o.applied.inputs.found
		}
		group, known := groupOf[read]
		if !known {
			if group = -1; o.uses(deps) {
				group, groups = len(groups), append(groups, nil)
			}
			groupOf[read] = group
		}
		if group >= 0 {
			groups[group] = append(groups[group], o.minion.ID)
		}
	}
	return groups
}

func (a *assistant) Vocabulary(saltenv string) (v *assist.Vocabulary, err error) {
	defer catchFault(&err)
	w := a.build.newWorker(context.Background(), a.compiler.currentCache())
	w.startBlind()
	w.Validator.Start(&w.job, []string{saltenv})
	return w.Vocabulary(), nil
}

var errSurveyed = errors.New("the survey has seen enough")

func (a *assistant) Survey(ctx context.Context, subjects []assist.Subject, visit func(assist.Subject, assist.Outcome) bool) (err error) {
	defer catchFault(&err)
	// A build counts its renders, so surveys that run side by side cannot share one.
	b, err := newBuild(a.release, a.build.options)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var enough error
	err = b.inParallel(ctx, a.compiler.currentCache(), len(subjects), func(w *worker, i int) (err error) {
		// The caller cannot recover from a panic in this goroutine.
		defer func() {
			if raised := recover(); raised != nil {
				err = fmt.Errorf("saltern failed: %v", raised)
			}
		}()
		if err := w.survey(subjects[i]); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if enough == nil && ctx.Err() == nil && !visit(subjects[i], surveyed{w}) {
			enough = errSurveyed
		}
		return enough
	})
	if errors.Is(err, errSurveyed) {
		return nil
	}
	return err
}

// survey compiles a subject, and leaves the results in the worker.
func (w *worker) survey(s assist.Subject) error {
	w.session.Prober = w.describeProbed
	if s.File != "" {
		w.startBlind()
		if env, file := w.build.locate(s.File); file != nil {
			w.guard(func() { w.compileAlone(env, file) })
		}
		return nil
	}
	r, err := readRecord(Minion(s.Minion), &w.build.options)
	if err != nil {
		return err
	}
	w.hideInputs(r)
	w.startMinion(s.Minion.ID, r, r.facts)
	w.guard(func() { w.run(r) })
	return nil
}

func (w *worker) compileAlone(env tree.Env, file *tree.File) {
	req := render.Request{Env: env, File: file, SLS: tree.SLSName(file.Path)}
	doc := w.job.Document(req, nil)
	if w.Validator.Start(&w.job, []string{env.Name}); doc != nil && env.Layer == tree.States && w.HoldsStates(doc) {
		w.content.States = w.CompileAlone(&w.job, req, doc)
	}
}

func (a *assistant) Render(ctx context.Context, s assist.Subject, file string) (assist.Rendering, error) {
	r, err := Render(ctx, a.release, Minion(s.Minion), a.build.options, file)
	if err != nil {
		return assist.Rendering{}, err
	}
	// Stand-ins take the place of secrets only once pillar has been compiled.
	err = a.Survey(ctx, []assist.Subject{s}, func(_ assist.Subject, o assist.Outcome) bool {
		for i := 0; i < len(r.Texts) && a.build.pillarFiles()[file]; i++ {
			r.Texts[i] = o.(surveyed).mask(secret.Scan(r.Texts[i], a.IsSecret).Blank(r.Texts[i]))
		}
		return true
	})
	return assist.Rendering(*r), err
}
