package compiler

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// OtherPillar replaces a Release's Pillar and GitPillar for some minions: those with the Pillarenv, or if that
// is "", those with the Saltenv and no pillarenv. It is needed where a minion's own options choose other branches or folders.
type OtherPillar struct {
	Saltenv, Pillarenv string
	Pillar             Roots
	GitPillar          []Roots
}

// environments is a minion's own saltenv and pillarenv. Either may be "".
type environments struct{ saltenv, pillarenv string }

// pillarLayout says which of a build's layers give each minion its pillar.
type pillarLayout struct {
	usual  render.Layers
	others map[environments]render.Layers
}

// layers lists the states, the usual sources of pillar, and then those of each OtherPillar.
func (r *Release) layers() (layers []*tree.Roots, layout pillarLayout) {
	add := func(all ...Roots) render.Layers {
		first := tree.Layer(len(layers))
		for _, roots := range all {
			layers = append(layers, roots.open())
		}
		return render.Layers{First: first, End: tree.Layer(len(layers))}
	}
	add(r.States)
	layout = pillarLayout{add(append([]Roots{r.Pillar}, r.GitPillar...)...), map[environments]render.Layers{}}
	for _, other := range r.OtherPillar {
		// The minions of a pillarenv that is left out get an error.
		if len(layers)+len(other.GitPillar) < math.MaxUint8 {
			layout.others[pillarKey(other.Saltenv, other.Pillarenv)] = add(append([]Roots{other.Pillar}, other.GitPillar...)...)
		}
	}
	return layers, layout
}

func pillarKey(saltenv, pillarenv string) environments {
	if pillarenv != "" {
		return environments{pillarenv: pillarenv}
	}
	return environments{saltenv: saltenv}
}

// scope is what a minion is compiled with.
type scope struct {
	settings *settings.Settings
	pillar   render.Layers
	// lacksPillarenv says that the release was made without regard to the minion's pillarenv.
	lacksPillarenv bool
}

// scopes makes each scope of a build once.
type scopes struct {
	pillarLayout
	// pin is the release's saltenv, which wins over a minion's own as state.apply's argument does.
	pin  string
	made sync.Map
}

func (b *Build) scopeOf(own environments) *scope {
	if b.scopes.pin != "" {
		own.saltenv = ""
	}
	if known, ok := b.scopes.made.Load(own); ok {
		return known.(*scope)
	}
	s := &scope{settings: b.settings, pillar: b.scopes.usual}
	if own != (environments{}) {
		if layers, ok := b.scopes.others[pillarKey(own.saltenv, own.pillarenv)]; ok {
			s.pillar = layers
		} else if own.pillarenv != "" {
			s.lacksPillarenv = !slices.ContainsFunc(b.layers[s.pillar.First:s.pillar.End], func(roots *tree.Roots) bool { return slices.Contains(roots.Names, own.pillarenv) })
		}
		changed := *b.settings
		changed.Saltenv, changed.Pillarenv = cmp.Or(own.saltenv, changed.Saltenv), cmp.Or(own.pillarenv, changed.Pillarenv)
		changed.Opts = changed.Opts.Copy(1)
		for _, option := range [][2]string{{"saltenv", own.saltenv}, {"pillarenv", own.pillarenv}} {
			if option[1] != "" {
				changed.Opts.Set(option[0], option[1])
			}
		}
		changed.Sum, s.settings = value.SumText(fmt.Sprintf("%q %v", own, s.pillar)).Then(changed.Sum), &changed
	}
	known, _ := b.scopes.made.LoadOrStore(own, s)
	return known.(*scope)
}

// startMinion is start, with the minion's own saltenv and pillarenv.
func (w *worker) startMinion(id string, r *record, facts map[string]value.Value) {
	w.start(id, facts, r.version, false)
	s := w.build.scopeOf(r.environments)
	if w.session.Use(s.settings, s.pillar); s.lacksPillarenv {
		w.job.Findings.Add(nil, finding.Fatal(diag.UnknownSaltenv, source.Pos{}, "this release lacks the minion's pillarenv '%s'", r.pillarenv).
			WithHint("a release holds the pillarenvs that its minions had when it was made; serve a newer one"))
	}
}
