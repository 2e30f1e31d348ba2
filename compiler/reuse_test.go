package compiler_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/testsite"
)

var serverOptions = compiler.Options{KeepPlans: true, WholeTree: true, Incremental: true}

// readsMuch makes a render costly enough to be kept for the minion's next build.
const readsMuch = "{% for i in range(15) %}{% include 'absent' ~ i ignore missing %}{% endfor %}"

// versions holds what each file may be. Most have traps for a cache: they change
// what other files read, alias data, or depend on what does not exist.
var versions = map[string][]string{
	"states/top.sls": {
		"base: {'*': [a, b], 'G@role:web': [c]}", "base: {'*': [b, a, c]}", "base: {'*': [a, 'extra.*'], 'I@flag:True': [b]}",
		"base: {'*': [a, roles.{{ grains.role }}]}", "base: {'m*[02468]': [c, a], '*': [b]}",
	},
	"pillar/top.sls": {"base: {'*': [p, q]}", "base: {'*': [q], 'G@role:db': [p]}", "base: {'*': [p]}"},
	"pillar/p.sls": {
		"app: {port: 80, hosts: [a]}", "app: {port: 80.0, hosts: [a]}", "app: {hosts: [a], port: 80}", "app: {port: {{ grains.num_cpus }}, hosts: [{{ grains.id }}]}",
		"app: &x {port: 1, hosts: []}\nother: *x", "app: {port: 1, hosts: []}\nother: {port: 1, hosts: []}", "include: [q]\nflag: true",
	},
	"pillar/q.sls": {"flag: {{ grains.role == 'web' }}", "app: {port: true}", "motd: hello {{ grains.site }}", "motd: [", "{% if salt['mine.get']('*', 'x') %}flag: true{% endif %}"},
	"states/map.jinja": {
		"{% set m = {'port': salt['pillar.get']('app:port', 0), 'l': []} %}",
		"{% import_yaml 'defaults.yaml' as m %}{% do m.update(salt['pillar.get']('app', {})) %}",
		"{% import_yaml 'defaults.yaml' as m %}{% load_yaml as own %}{% include 'ids/' ~ grains.id ignore missing %}{% endload %}{% do m.update(own or {}) %}",
		"{% set m = salt['pillar.get']('app', {}) %}{% do m.setdefault('l', []) %}{% do m.setdefault('port', 2) %}",
		"{% set m = {'port': tpldir, 'l': grains.get('tags', [])} %}",
		"{% set m = {'port': 1, 'l': []} %}{% do m.update(salt['cmd.run']('m') or {}) %}",
	},
	"states/defaults.yaml": {"port: 1\nl: []", "port: '1'\nl: [x]", "l: []"},
	"states/ids/m000003":   {"port: 3"},
	"states/ids/m000030":   {"port: 30"},
	"states/a.sls": {
		"{% from 'map.jinja' import m with context %}a: {test.nop: [v: {{ m | json }}]}",
		"{% from 'map.jinja' import m with context %}{% do m.l.append(sls) %}a: {test.nop: [v: {{ m.l | json }}, id: {{ grains.id }}]}" + readsMuch,
		"{% do pillar.get('app', {}).update(seen=grains.role) %}a: test.nop",
		"{% do grains.update(role='db') %}{% do salt['pillar.get']('app:hosts', []).append(1) %}a: {test.nop: [require: [b]]}",
		"include: [c]\na: {test.nop: [v: {{ salt['cmd.run']('x') }}]}",
		"{% from 'map.jinja' import m with context %}{% if salt['cmd.run']('x') %}{% do pillar.get('app', {}).update(port=0) %}\ninclude: [c]\n{% endif %}\na: {test.nop: [v: {{ m.prot }}]}" + readsMuch,
		"a: {file.recurse: [name: /a, source: 'salt://files', template: jinja, context: {port: 1}]}",
	},
	"states/b.sls": {
		"{% from 'map.jinja' import m with context %}b: {test.nop: [v: {{ m.port }}, id: {{ grains.id }}]}" + readsMuch,
		"b: {test.nop: [v: {{ pillar | json }}, w: {{ salt['pillar.get']('other') | json }}, r: {{ grains.role }}]}",
		"{% from 'map.jinja' import m with context %}\nb: {file.managed: [name: /b, source: ['salt://files/{{ grains.id }}', 'salt://files/conf'], template: jinja, context: {{ m | json }}]}" + readsMuch,
		"b: {file.managed: [name: /b, contents_pillar: motd]}", "b: {queue.present: [size: 1]}", "# {{ grains.id }}\nb: {pkg.instaled: []}" + readsMuch,
	},
	"states/c.sls":          {"c: {test.nop: [require_in: [test: a]]}", "extend: {a: {test: [more: {{ grains.site }}]}}", "exclude: [id: b]", "c: {test.nop: [v: {{ salt['cp.list_master']() | length }}]}"},
	"states/c/init.sls":     {"c: cmd.run"},
	"states/extra/one.sls":  {"one: test.nop", "one: {{ grains.nope }}"},
	"states/extra/two.sls":  {"one: test.nop", "two: {file.managed: [name: /two, source: 'salt://files/conf']}"},
	"states/roles/web.sls":  {"web: test.nop"},
	"states/files/conf":     {"{{ port }}", "{{ grains.id }} {{ pillar.app.hosts[0] }}" + readsMuch, "{% from 'map.jinja' import m with context %}{{ m.port }}", "{{ .Name }}"},
	"states/files/m000031":  {"own", "{{ nope }}"},
	"states/_states/mod.py": {"__virtualname__ = 'queue'\ndef present(name, size): pass", "__virtualname__ = 'queue'\ndef present(name): pass"},
}

// changingSite is a tree and a fleet that change at random.
type changingSite struct {
	files    testsite.Files
	minions  []compiler.Minion
	versions map[string][]string
	random   *rand.Rand
}

func newChangingSite(seed uint64, versions map[string][]string) *changingSite {
	s := &changingSite{testsite.Files{}, testsite.Fleet(36), versions, rand.New(rand.NewPCG(seed, 0))}
	for name, texts := range versions {
		s.files[name] = texts[0]
	}
	return s
}

func (s *changingSite) pick(from ...string) string { return from[s.random.IntN(len(from))] }

func (s *changingSite) change() {
	for range 1 + s.random.IntN(3) {
		switch name, m := s.pick(slices.Sorted(maps.Keys(s.versions))...), &s.minions[s.random.IntN(len(s.minions))]; s.random.IntN(10) {
		case 0:
			m.Grains = strings.Replace(m.Grains, `"num_cpus"`, s.pick(`"tags":["t"],"num_cpus"`, `"role":"db","num_cpus"`), 1)
		case 1:
			m.Pillar = s.pick("", `{"app":{"port":9}}`, `{"flag":true}`)
			m.Facts = s.pick("", `[{"function":"cmd.run","args":["x"],"value":"y"}]`)
		case 2:
			if strings.Count(name, "/") > 1 {
				delete(s.files, name)
			}
		default:
			s.files[name] = s.pick("", "", "\n") + s.pick(s.versions[name]...)
		}
	}
}

func TestIncrementalBuildsEqualCleanOnes(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			s := newChangingSite(seed, versions)
			files, minions := s.files, s.minions
			var shared compiler.Compiler
			var previous *compiler.Build
			for range 25 {
				s.change()
				b, err := shared.Build(t.Context(), files.Release(""), minions, serverOptions, previous)
				testsite.Must(t, err)
				clean, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), minions, compiler.Options{KeepPlans: true, WholeTree: true, NoCache: true}, nil)
				testsite.Must(t, err)
				sameBuilds(t, b, clean)
				previous = b
			}
		})
	}
}

func TestOnlyWhatAChangeCanAffectIsRerun(t *testing.T) {
	files, minions := testsite.Site(), testsite.Fleet(210)
	var shared compiler.Compiler
	var b *compiler.Build
	step := func(what string, compiled, mostRendered int) {
		t.Helper()
		var err error
		b, err = shared.Build(t.Context(), files.Release(""), minions, serverOptions, b)
		testsite.Must(t, err)
		if report := b.Report(); len(report.Diagnostics) > 0 {
			t.Fatalf("%s: %s", what, encode(report))
		}
		if b.Compiled != compiled || b.Rendered > mostRendered {
			t.Errorf("%s compiled %d minions with %d renders, want %d with at most %d", what, b.Compiled, b.Rendered, compiled, mostRendered)
		}
	}
	// A minion has 98 files to render, of which about a dozen are its own.
	step("the first build", 210, 210*20)
	step("no change", 0, 0)
	files["states/README.md"] = "text"
	step("a file that no plan reads", 0, 0)
	files["states/db/service.sls"] += "db-extra: test.nop\n"
	step("one role's SLS", 30, 30*8)
	files["states/time/files/m000100/main.conf"] = "own"
	step("a source for one minion", 1, 10)
	minions[5].Grains = strings.Replace(minions[5].Grains, "site0", "site9", 1)
	step("one minion's grains", 1, 20)
	minions = append(minions, testsite.Fleet(211)[210])
	step("a new minion", 1, 20)
}

func TestADigestOutlastsUnrelatedChanges(t *testing.T) {
	files, minions := testsite.Site(), testsite.Fleet(1)
	digest := func() string {
		b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), minions, serverOptions, nil)
		testsite.Must(t, err)
		return b.Plan(minions[0].ID).Digest()
	}
	before := digest()
	files["states/web/service.sls"] = "# a comment\n" + files["states/web/service.sls"]
	files["states/db/files/unit"] += "more\n"
	if digest() != before {
		t.Error("a comment and another role's template changed the digest")
	}
	if files["states/web/files/unit"] += "more\n"; digest() == before {
		t.Error("a change to one of its templates left the digest as it was")
	}
}

func TestARenderThatFailsWithinAnImportIsReused(t *testing.T) {
	release := testsite.Files{
		"states/top.sls": "base: {'*': [a]}", "states/map.jinja": "{% set port = own.port.number %}",
		"states/a.sls": "{% set own = {} %}{% from 'map.jinja' import port with context %}",
	}.Release("")
	var c compiler.Compiler
	first, err := c.Build(t.Context(), release, []compiler.Minion{web1}, compiler.Options{KeepPlans: true}, nil)
	testsite.Must(t, err)
	second, err := c.Build(t.Context(), release, []compiler.Minion{web1}, compiler.Options{KeepPlans: true}, nil)
	testsite.Must(t, err)
	if sameBuilds(t, second, first); second.Rendered != 0 || first.Report().Summary.Failed != 1 {
		t.Errorf("%d renders, and %s", second.Rendered, encode(first.Report()))
	}
}
