package compiler

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/data"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// readsOf lists what a state's SLS and templates looked up, and the keys that its arguments name.
func (t *Trace) readsOf(c *highstate.Chunk) []plan.Read {
	reads, seen := []plan.Read{}, map[[3]string]bool{}
	add := func(read render.TracedRead, by string) {
		if key := [3]string{read.From, read.Path, by}; !seen[key] {
			seen[key], reads = true, append(reads, t.describe(read, by))
		}
	}
	for _, traced := range t.renders {
		isOwn := traced.Kind == render.SLS && traced.Env == tree.Env{Name: c.Env} && traced.SLS == c.SLS
		for i := 0; (isOwn || (traced.Kind == render.Managed && deploys(c, traced.File.Path))) && i < len(traced.Reads); i++ {
			add(traced.Reads[i], traced.File.Name)
		}
	}
	for _, arg := range c.Args {
		_, from, _ := strings.Cut(arg.Key, "_")
		if path, isText := arg.Val.(string); isText && slices.Contains([]string{"contents_pillar", "contents_grains", "dataset_pillar"}, arg.Key) {
			add(render.TracedRead{From: from, Path: path}, t.placeOf(c.At, "").File)
		}
	}
	return reads
}

// deploys reports whether a state names a file of the tree, or its folder.
func deploys(c *highstate.Chunk, path string) bool {
	candidates := []value.Value{c.Name}
	if arg := c.Arg("source"); arg != nil {
		if candidates = append(candidates, arg.Val); !value.IsScalar(arg.Val) && !value.IsUnknown(arg.Val) && value.Iterable(arg.Val) {
			candidates = value.Items(arg.Val)
		}
	}
	return slices.ContainsFunc(candidates, func(v value.Value) bool {
		url, _ := v.(string)
		url, _, _ = strings.Cut(url, "?")
		named, inTree := strings.CutPrefix(url, "salt://")
		return inTree && strings.HasPrefix(path+"/", tree.Clean(strings.Trim(named, "/"))+"/")
	})
}

func (t *Trace) describe(read render.TracedRead, by string) plan.Read {
	described, root := plan.Read{From: read.From, Key: read.Path, By: by}, t.record.grains
	if read.From == "pillar" {
		root, described.SetBy = t.pillar, t.setters(read.Path)
	}
	if read.Path == "*" {
		described.Value = "{…}"
	} else if v, found := data.Traverse(root, read.Path, ":"); found {
		described.Value = t.brief(read.Path, v)
	}
	return described
}

// setters finds the files that a value of pillar comes from: for a mapping, all that add to it; else the one that won.
func (t *Trace) setters(path string) (places []diag.Place) {
	final, found := data.Traverse(t.compiled, path, ":")
	if !found {
		return nil
	}
	_, isMerged := final.(*value.Dict)
	var contributors, winner []diag.Place
	note := func(own value.Value, place diag.Place) {
		if contributors = append(contributors, place); !value.HoldsUnknown(value.NewTuple(own, final)) && value.Equal(own, final) {
			winner = []diag.Place{place}
		}
	}
	for _, s := range t.sources {
		if own, _ := data.Traverse(s.Data, path, ":"); data.SurelyHas(s.Data, path) {
			note(own, t.placeOf(s.Locate(path), ""))
		}
	}
	for _, supplied := range []*value.Dict{t.record.pillar, t.record.fills} {
		// What is equal to the tree's value is only a copy of it.
		if supplied != nil && (isMerged || winner == nil) {
			if own, has := data.Traverse(supplied, path, ":"); has {
				note(own, diag.Place{Label: "pillar from outside the tree"})
			}
		}
	}
	if isMerged || winner == nil {
		return slices.Compact(contributors)
	}
	return winner
}
