package config

import (
	"path"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
)

// site reads the settings that say what lies outside the trees.
func (r *reader) site(m mapping) compiler.Site {
	external := r.mapping(m.get("external"), "external")
	r.only(external, "under external", []string{"sls", "files", "pillar"})
	paths := func(node *yaml.Node) (all []string) {
		for _, name := range r.texts(node) {
			all = append(all, path.Clean(strings.TrimPrefix(name, "salt://")))
		}
		return all
	}
	s := compiler.Site{
		ExternalSLS: r.texts(external.get("sls")), ExternalPillar: r.texts(external.get("pillar")), ExternalFiles: paths(external.get("files")),
		Skip: paths(m.get("skip")),
	}
	for _, entry := range r.list(m.get("assume")) {
		s.Assumptions = append(s.Assumptions, r.assumption(entry))
	}
	mounts := r.mapping(m.get("absolute_paths"), "absolute_paths")
	for i, key := range mounts.keys {
		if !path.IsAbs(key.Value) || path.Clean(key.Value) == "/" {
			r.fail(key, "%s must be the absolute path of a folder, such as /srv/pillar", key.Value)
		}
		s.Mounts = append(s.Mounts, compiler.Mount{Path: path.Clean(key.Value), Pillar: r.choice(mounts.values[i], "states", "pillar") == "pillar"})
	}
	return s
}

func (r *reader) assumption(entry *yaml.Node) compiler.Assumption {
	m := r.mapping(entry, "each entry of assume")
	r.only(m, "in an entry of assume", []string{"function", "args", "target", "value", "stand_in"})
	a := compiler.Assumption{Function: r.text(m.get("function")), Target: r.text(m.get("target")), Value: r.json(m.get("value"))}
	if r.list(m.get("args")) != nil {
		a.Args = r.json(m.get("args"))
	}
	if !strings.Contains(a.Function, ".") {
		r.fail(entry, "an entry of assume needs a function, such as file.find or vault.*")
	}
	if r.flag(m.get("stand_in"), false) == (m.get("value") != nil) {
		r.fail(entry, "the entry for %s needs either a value or `stand_in: true`", a.Function)
	}
	return a
}

// places lists where each text within a setting stands.
func (r *reader) places(node *yaml.Node) (all []diag.Place) {
	if node == nil || r.file == "" {
		return nil
	} else if node.Kind == yaml.ScalarNode {
		return []diag.Place{{File: r.file, Line: node.Line, Column: node.Column, Label: node.Value}}
	}
	for _, inner := range node.Content {
		all = append(all, r.places(inner)...)
	}
	return all
}

// json reads a value with Salt's typing. It is "" for an absent one.
func (r *reader) json(node *yaml.Node) string {
	if node == nil {
		return ""
	}
	budget := maxFile
	text, err := yaml.Marshal(expand(node, &budget, 0))
	converted := ""
	if err == nil {
		converted, err = compiler.YAMLToJSON(string(text))
	}
	if err != nil || budget < 0 {
		r.must(node, "plain data")
	}
	return converted
}

// siteWithRoots adds the roots' own folders, which Python on a master may name.
func (c *Config) siteWithRoots() compiler.Site {
	s := c.Site
	if c.Python == "" {
		return s
	}
	s.Dir, s.Mounts = c.Dir, slices.Clip(s.Mounts)
	for i, all := range [][]Roots{c.PillarRoots, c.FileRoots} {
		for _, roots := range all {
			for _, dir := range roots.Dirs {
				s.Mounts = append(s.Mounts, compiler.Mount{Path: path.Clean(dir), Pillar: i == 0, Env: strings.TrimPrefix(roots.Env, FromSaltenv), Implied: true})
			}
		}
	}
	return s
}

// program makes a path absolute, and leaves a bare name to be found on the PATH.
func (r *reader) program(node *yaml.Node) string {
	if name := r.text(node); !strings.Contains(name, "/") {
		return name
	}
	return r.path(node)
}
