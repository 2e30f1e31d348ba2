package ledger

import (
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// placed is a place with the text that it lies in.
type placed struct {
	diag.Place
	origin source.Origin
}

// Locate names the environment of a place, if the build has read files of that name with different texts.
func (r *Reader) Locate(p diag.Place, origin source.Origin) diag.Place {
	key := placed{diag.Place{File: p.File}, origin}
	known, ok := r.envs.Load(key)
	if !ok {
		known = r.envOf(p.File, origin)
		r.envs.Store(key, known)
	}
	switch env := known.(*tree.Env); {
	case env == nil:
	case env.Layer == tree.States:
		p.Saltenv = env.Name
	default:
		p.Pillarenv = env.Name
	}
	return p
}

func (r *Reader) envOf(shown string, origin source.Origin) *tree.Env {
	defer tree.IgnoreFault()
	var own *tree.Env
	hasOthers := false
	for layer, roots := range r.Layers {
		names, _ := roots.Asked()
		for _, name := range names {
			switch file := roots.Peek(name).Named(shown, origin.Repository); {
			case file == nil:
			case file.Size() > tree.MaxText || file.Source().Origin != origin:
				hasOthers = true
			case own == nil:
				own = &tree.Env{Name: name, Layer: tree.Layer(layer)}
			}
		}
	}
	if !hasOthers {
		return nil
	}
	return own
}

// locateAll does that for each place of a diagnostic that was copied from a note.
func (r *Reader) locateAll(d *diag.Diagnostic, n *Note) {
	locate := func(p *diag.Place) {
		if i := slices.IndexFunc(n.places, func(known placed) bool { return known.Place == *p }); i >= 0 {
			*p = r.Locate(*p, n.places[i].origin)
		}
	}
	locate(&d.Place)
	for _, list := range []*[]diag.Place{&d.Related, &d.Chain} {
		*list = slices.Clone(*list)
		for i := range *list {
			locate(&(*list)[i])
		}
	}
}
