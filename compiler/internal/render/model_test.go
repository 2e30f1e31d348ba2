package render

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

var modelFiles = map[string]string{
	"map.jinja":   "{% set m = {'os': grains.os, 'k': salt['cmd.run']('k')} %}{% if m.k %}{% do m.update(on=pillar.get('on')) %}{{ m.absent.x }}{% endif %}",
	"plain.jinja": "{% set m = {'port': salt['pillar.get']('app:port', 1)} %}",
	"a.sls":       "{% from 'map.jinja' import m with context %}a: {{ m | json }}",
	"b.sls":       "\n{% from 'map.jinja' import m with context %}{% if m.get('on') %}b: 1{% endif %}",
	"c.sls":       "{% from 'plain.jinja' import m with context %}c: {{ m.port }}{{ salt['cmd.run']('c') if grains.os == 'B' }}",
	"d.sls":       "{% if salt['cmd.run']('k') %}{% do pillar.app.update(port=2) %}{% endif %}",
	"e.sls":       "e: {{ pillar.app | json }}",
}

// describe writes all that later stages take from a result.
func describe(r *Result) string {
	var out strings.Builder
	fmt.Fprintln(&out, "unsure", r.Unsure)
	for _, call := range r.Calls {
		fmt.Fprintln(&out, call.Text, call.Possible, call.At.Offset, len(call.Stack))
		for _, at := range call.Stack {
			fmt.Fprintln(&out, at.File.Name, at.Offset)
		}
	}
	for _, f := range r.Findings {
		fmt.Fprintln(&out, f.Message, f.Possible, f.At.Offset, len(f.Stack))
	}
	if r.Document != nil {
		for version, in := range r.Document.Each() {
			fmt.Fprintf(&out, "%b %s\n", in, value.Compact.Append(nil, version.Value))
		}
	}
	return out.String()
}

// The model is a session that shares nothing. A result that is reused must bring its unknowns along, or it reads as complete.
func TestReuseChangesNoResult(t *testing.T) {
	var files []*tree.File
	for name, text := range modelFiles {
		file := tree.Inline(name, text)
		file.Path, files = name, append(files, file)
	}
	all := tree.New(files, nil)
	layers := []*tree.Roots{tree.NewRoots([]string{"base"}, func(string) (*tree.Tree, error) { return all, nil })}
	options, err := settings.Parse("", "")
	if err != nil {
		t.Fatal(err)
	}
	shared, random, unsure := NewSession(t.Context(), &Cache{}, options, layers), rand.New(rand.NewPCG(3, 4)), 0
	const minions = 300
	for minion := range minions {
		model := NewSession(t.Context(), &Cache{}, options, layers)
		grains, pillar := value.DictOf("os", string(rune('A'+random.IntN(2)))), value.DictOf("app", value.DictOf("port", 80))
		facts, isOpen := map[string]Value{}, random.IntN(3) == 0
		if isOpen {
			pillar = value.Opened(pillar)
		}
		if random.IntN(2) == 0 {
			facts[(&Call{Function: "cmd.run", Args: []Value{"k"}}).Key()] = ""
		}
		for _, s := range []*Session{shared, model} {
			s.Start(fmt.Sprint(minion), facts, settings.Salt3006, s == shared)
			s.Door().SetData(grains, pillar, options.Opts)
			s.Unsure = isOpen
		}
		for range 4 {
			name := string(rune('a' + random.IntN(5)))
			req := Request{Env: tree.Env{Name: "base"}, File: all.File(name + ".sls"), SLS: name}
			result := shared.Render(req)
			if got, want := describe(result), describe(model.Render(req)); got != want {
				t.Fatalf("minion %d gets from %s\n%swant\n%s", minion, name, got, want)
			}
			if result.Unsure {
				unsure++
			}
		}
	}
	if shared.Rendered > minions/2 || unsure < minions {
		t.Errorf("%d renders were not reused, and %d results rest on an unknown", shared.Rendered, unsure)
	}
}
