package outline

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

var kindNames = strings.Fields("sls source import id name requisite function argument read key binding use")

var cases = []struct {
	role       Role
	text, want string
}{
	{States, "\ufeffinclude:\r\n- a.b # c\r\n{% if x %}\r\n- prod: '.d'\r\n{% endif %}\r\n#- e\r\n", "use x; sls a.b; sls prod/.d"},
	{States, "exclude:\n  - id: a\n  - sls: b\nextend:\n  c:\n    pkg: [latest]\n", "requisite id/a; requisite sls/b; requisite c; function pkg; function pkg/latest"},
	{States, "'a: b':\n  cmd.run:\n  - names: [x, 'y, z']\n  - watch_in:\n    - file: /{{ p }}.conf\n    - bare\n",
		"use p; id a: b; function cmd.run; argument cmd.run/names; name cmd/x; name cmd/y, z; argument cmd.run/watch_in; requisite file//*.conf; requisite bare"},
	{States, "a:\n  file.managed:\n    - contents: |\n        b:\n          - require:\n            - c\n    - source: 'salt://d e'\n",
		"source salt://d e; id a; function file.managed; argument file.managed/contents; argument file.managed/source"},
	{States, "a: test.nop\n{{ m() }}\n{# b: test.nop #}", "use m; id a; function test.nop"},
	{Top, "base:\n  'os:A':\n    - match: grain\n    - a\n    - dev: b\n  '*': c\n", "sls base/a; sls dev/b; sls base/c"},
	{Pillar, "include:\n  - a:\n      key: b\nc:\n  {{ d }}: {e: 1}\n  f:\n    - g: 1\n", "use d; sls a; key c; key c:*; key c:*:e; key c:f"},
	{Template, "{% raw %}{{ a }}{% endraw %}{{ {'b': {'c': '}}'}} }}{{ d }}", "use d"},
	{Template, "{{ a\n{% include 'b' ignore missing %}{{ 'c }}\n{{ e }}", "use a; import b; use e"},
	{Template, "{% from d ~ '/m' import a as b, c with context %}{{ b(k=1) | f is t }}", "import *; use a; use c; use d; use a; use a"},
	{Template, "{{ salt.pillar.get('a:b', {}).get('c')[d].items() }}", "use salt; read a; read a:b; read a:b:c; read a:b:c:*; use d"},
	{Template, "{% macro m(a, b=[1, 2]) %}{% for k, v in ('salt://' ~ a, 1) %}", "binding m; binding a; binding b; binding k; binding v; source *; use a"},
}

func TestScan(t *testing.T) {
	for _, c := range cases {
		var found []string
		for _, m := range Scan(c.text, c.role).Mentions {
			found = append(found, kindNames[m.Kind]+" "+strings.Replace(m.Of+"/", "/", map[bool]string{true: "/"}[m.Of != ""], 1)+m.Pattern())
		}
		if got := strings.Join(found, "; "); got != c.want {
			t.Errorf("%q\n has %s\n not %s", c.text, got, c.want)
		}
	}
}

func TestExpressionAt(t *testing.T) {
	for text, want := range map[string]string{
		"{{ a.‸b.c }}":                      "a.b",
		"{{ 1 + a.‸get('x').y }}":           "a.get('x')",
		"{{ a['‸x']['y'] }}":                "a['x']",
		"{{ ‸salt['f.g'](1) | int }}":       "salt['f.g'](1)",
		"{{ x ~ a | ‸join(',') | upper }}":  "a | join(',')",
		"{{ f(‸a, k=b) }}":                  "a",
		"{{ f(a, ‸k=b) }}":                  "f(a, k=b)",
		"{{ a is ‸defined }}":               "a is defined",
		"{%- set ‸x = [1, 2] -%}":           "[1, 2]",
		"{% for ‸x in y.z if x %}":          "y.z",
		"{% for x in y if ‸x %}":            "x",
		"{% if not (‸a) %}":                 "a",
		"{% ‸if (a) and b %}":               "(a) and b",
		"{% ‸endif %} {% macro m(a) %}":     "",
		"{% from 'a' import ‸b %}":          "'a'",
		"{% set x | upper ‸%}{% endset %} ": "",
	} {
		o := Scan(strings.Replace(text, "‸", "", 1), Template)
		if at, _ := o.ExpressionAt(strings.Index(text, "‸")); o.typed(at) != want {
			t.Errorf("%s gives %q", text, o.typed(at))
		}
	}
}

func TestWords(t *testing.T) {
	o := Scan("{% import_yaml 'f' as d %}{% set a = d.password %}{% set z = 9 %}{% for key in a %}{{ key ~ 'x' }}", Template)
	at, _ := o.ExpressionAt(strings.Index(o.Text, "{{"))
	if shallow, deep := o.Words(at, false), o.Words(at, true); !slices.Equal(shallow, []string{"x"}) || !slices.Contains(deep, "password") || slices.Contains(deep, "9") {
		t.Error(shallow, deep)
	}
}

func FuzzScan(f *testing.F) {
	for _, c := range cases {
		f.Add(c.text, uint8(c.role))
	}
	// A bracket that closes nothing must not be taken for its own mate.
	f.Add("{{)", uint8(Template))
	f.Add("a: {{ }}", uint8(States))
	f.Fuzz(func(t *testing.T, text string, role uint8) {
		o, expressions := Scan(text, Role(role%4)), map[Span]int{}
		for _, m := range o.Mentions {
			if m.Start < 0 || m.Start > m.End || m.End > len(text) || len(m.Parts) == 0 || !slices.Contains(o.At(m.Start), m) {
				t.Fatalf("%+v", m)
			}
			for _, p := range m.Parts {
				if p.IsComputed() {
					expressions[p.Expression] = 0
				}
			}
		}
		if wrapped := o.Wrap("f", expressions); len(wrapped) != len(text)+len(expressions)*len(" f(0, ())") {
			t.Fatalf("it is wrapped as %q", wrapped)
		}
		for offset := range min(len(text), 300) + 1 {
			if at, ok := o.ExpressionAt(offset); ok && (o.typed(at) == "" || o.tagAt(at.Start) != o.tagAt(offset)) {
				t.Fatalf("at %d is %v", offset, at)
			} else if ok {
				o.Words(at, true)
			}
		}
	})
}

// BenchmarkScan has texts that a careless scanner would go over again and again.
func BenchmarkScan(b *testing.B) {
	for _, unit := range []string{cases[2].text, "{{ ", "{# ", "{{ '", "{{ pillar[", "salt://'", "- [", "{% raw %}{"} {
		for _, size := range []int{100_000, 1_000_000} {
			b.Run(fmt.Sprintf("%.10q/%d", unit, size), func(b *testing.B) {
				text := strings.Repeat(unit, size/len(unit))
				for b.Loop() {
					Scan(text, States)
				}
			})
		}
	}
}
