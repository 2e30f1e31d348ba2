package web

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/pipeline"
)

// place is a release whose files a page links to. The zero place links to none.
type place struct {
	Saltenv, Release string
	sources          *pipeline.Sources
}

func (s *site) open(at place) place {
	if at.Release != "" && at.sources == nil {
		at.sources, _ = s.Sources(at.Saltenv, at.Release) // without them, there are only fewer links
	}
	return at
}

// MinionLink is the address of a minion's plan in the release. For the zero place, that is the plan that it is served.
func (at place) MinionLink(id string) string {
	return link("minion", "id", id, "saltenv", at.Saltenv, "release", at.Release)
}

// source is a position with the address of its line, if it can be shown. Pillar's cannot.
type source struct {
	diag.Place
	Link string
}

// Source links a position.
func (at place) Source(p diag.Place) source { return at.sourceIn("", p) }

// SourceFor links a position that bears on a state. Where several saltenvs have the same file, it is the state's own.
func (at place) SourceFor(state plan.State, p diag.Place) source {
	return at.sourceIn(state.Saltenv, p)
}

func (at place) sourceIn(likely string, p diag.Place) source {
	tree, path := at.sources.Find(p, likely)
	if tree == nil {
		return source{Place: p}
	}
	return source{p, fileLink(tree, "files", path, "line", p.Line) + "#line"}
}

// fileLink is the address of a path in a tree, which may be one that another saltenv's release reads.
func fileLink(tree *pipeline.Tree, page, path string, more ...any) string {
	if tree.Owner() != tree.Saltenv {
		more = append(more, "of", tree.Owner())
	}
	return link(page, append(more, "saltenv", tree.Saltenv, "release", tree.Release, "path", path)...)
}
