package compiler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
)

// generator writes small trees that ask the node, with now and then a mistake. Each $ is replaced by a fresh number.
type generator struct {
	*rand.Rand
	fresh int
}

func (g *generator) pick(from ...string) string {
	g.fresh++
	return strings.ReplaceAll(from[g.IntN(len(from))], "$", fmt.Sprint(g.fresh))
}

const lawPrelude = `{% set flag = salt['x.flag']() %}{% set word = salt['x.word']() %}{% set many = salt['x.many']() %}{% set map = salt['x.map']() %}` +
	"{% set l = [] %}{% set d = {'a': 1, 'in': {}} %}{% set alias = d.in %}{% set ns = namespace(n=0) %}{% set v = 1 %}\n"

func (g *generator) condition() string {
	return g.pick("flag", "not flag", "word == 'a'", "many", "l", "'b' in d", "ns.n", "v == 1", "flag and v == 2", "flag or d.a", "map.get('a')",
		"l | length > 1", "alias", "w is defined", "d.a == 1", "word in l", "pillar.get('on')", "true", "false")
}

func (g *generator) effect() string {
	return g.pick("{% do l.append(word) %}", "{% do l.append(1) %}", "{% do l.extend(many) %}", "{% do d.update(b=2) %}", "{% do d.update(map) %}",
		"{% do alias.update(x=1) %}", "{% do d.setdefault(word, 3) %}", "{% set ns.n = ns.n + 1 %}", "{% set v = 2 %}", "{% set w = 1 %}",
		"{% do salt['slsutil.update'](d, map) %}", "{% do d.pop('a', 0) %}", "{% do (alias if flag else d).update(x=2) %}", "{% do l.clear() %}") + "\n"
}

func (g *generator) expression() string {
	if g.IntN(8) == 0 {
		return g.pick("l[0]", "d.b", "d.in.x", "w", "1 // ns.n", "1 // (v - 1)", "nothing", "d.a + 1", "alias.x")
	}
	return g.pick("word", "v", "l | length", "many | join('-')", "word ~ 'x'", "d | json", "'%s' % word", "1 if flag else 2", "map | json", "l | json")
}

func (g *generator) state() string {
	id := g.pick("s$", "s$", "s$", "s$-{{ word }}", "s$", "shared", "a")
	text := id + ":\n  " + g.pick("test.nop", "test.nop", "test.nop", "test.nop", "pkg.installed", "pkg.installed", "pkg.instaled", "file.symlink") + ":\n    - v: {{ " + g.expression() + " }}\n"
	for range g.IntN(3) {
		argument := g.pick("    - target: /t\n", "    - name: /{{ word }}$\n", "    - name: a\n", "    - k$: 1\n", "    - k$: 1\n", "    - require:\n      - "+g.pick("test: shared", "pkg: a", "test: {{ word }}", "sls: other")+"\n",
			"    - require_in:\n      - test: shared\n", "    - k$: {{ "+g.expression()+" }}\n")
		if g.IntN(2) == 0 {
			argument = "{% if " + g.condition() + " %}\n" + argument + "{% endif %}\n"
		}
		text += argument
	}
	return text
}

func (g *generator) block(depth int, inLoop bool) (text string) {
	for range 1 + g.IntN(3) {
		switch n := g.IntN(10); {
		case n < 3:
			text += g.effect()
		case n < 5 && depth < 2:
			text += "{% if " + g.condition() + " %}\n" + g.block(depth+1, inLoop) + g.pick("", "{% else %}\n"+g.block(depth+1, inLoop)) + "{% endif %}\n"
		case n < 6 && depth < 2:
			text += "{% for x in " + g.pick("many", "l | list", "[1]", "map", "[1] if flag") + " %}\n" + g.block(depth+1, true) + "{% endfor %}\n"
		case n < 7 && inLoop:
			text += "{% if " + g.condition() + " %}{% " + g.pick("break", "continue") + " %}{% endif %}\n"
		default:
			text += g.state()
		}
	}
	return text
}

func (g *generator) facts() string {
	answers := map[string]string{
		"flag": g.pick("true", "false"), "word": g.pick(`"a"`, `"b"`, `"s"`), "many": g.pick("[]", `["a"]`, `["a","b"]`),
		"map": g.pick("{}", `{"a":0}`, `{"b":1,"in":{"x":1}}`),
	}
	var facts []string
	for _, name := range []string{"flag", "word", "many", "map"} {
		// Some calls may stay without an answer.
		if g.IntN(8) > 0 {
			facts = append(facts, fmt.Sprintf(`{"function":"x.%s","value":%s}`, name, answers[name]))
		}
	}
	return "[" + strings.Join(facts, ",") + "]"
}

// Give any answers, and each error that was reported without them is still one, or the compile fails earlier.
func TestASureErrorHoldsForAnyAnswers(t *testing.T) {
	var compared int
	for seed := range uint64(600) {
		g := generator{Rand: rand.New(rand.NewPCG(seed, 1))}
		include := g.pick("", "include: [other]\n", "{% if flag %}\ninclude: [other]\n{% endif %}\n")
		files := oneSLS(lawPrelude+include+g.block(0, false), "on: true")
		files["states/other.sls"] = lawPrelude + g.block(1, false)
		before := planOf(t, files.Release(""), web1, compiler.Options{})
		if i := slices.IndexFunc(before.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == diag.Internal }); i >= 0 || before.Status == plan.OK {
			t.Fatalf("seed %d gives %s", seed, encode(before))
		}
		for range 6 {
			told := web1
			told.Facts = g.facts()
			after := planOf(t, files.Release(""), told, compiler.Options{})
			for _, d := range before.Diagnostics {
				if d.Severity != diag.Error {
					continue
				}
				if compared++; !slices.ContainsFunc(after.Diagnostics, func(other diag.Diagnostic) bool { return stillFails(d, other) }) {
					t.Fatalf("seed %d: with %s, this is gone: %s\n%s\n--- other\n%s\n%s", seed, told.Facts, encode(d), files["states/app.sls"], files["states/other.sls"], encode(after.Diagnostics))
				}
			}
		}
	}
	if compared < 500 {
		t.Errorf("only %d errors were compared", compared)
	}
}

// stillFails reports whether a diagnostic is the same error, or one that ends a file or a stage before that is found.
func stillFails(sure, other diag.Diagnostic) bool {
	earlier := []diag.Code{diag.JinjaUndefined, diag.JinjaError, diag.YAMLSyntax, diag.DuplicateKey, diag.DuplicateID}
	isSame := other.Code == sure.Code && (other.Place == sure.Place || other.Code == diag.RequisiteMissing || other.Code == diag.RequisiteCycle)
	return other.Severity == diag.Error && (isSame || slices.Contains(earlier, other.Code))
}
