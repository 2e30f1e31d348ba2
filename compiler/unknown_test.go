package compiler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

// asks makes k, on the first line, a value that only the node knows.
const asks = "{% set k = salt['cmd.run']('x') %}\n"

// mistakes writes each error and warning as "code:line", with "?" before a possible error.
func mistakes(report *diag.Report) string {
	var found []string
	for _, d := range report.Diagnostics {
		if d.Severity != diag.Note && !strings.HasPrefix(string(d.Code), "needs-") {
			found = append(found, fmt.Sprintf("%s%s:%d", map[bool]string{true: "?"}[d.Possible], d.Code, d.Line))
		}
	}
	return strings.Join(found, " ")
}

func checked(t *testing.T, files testsite.Files, settings string, minions ...compiler.Minion) *compiler.Build {
	t.Helper()
	var builds []*compiler.Build
	for _, noCache := range []bool{false, true} {
		b, err := new(compiler.Compiler).Build(t.Context(), files.Release(settings), minions, compiler.Options{WholeTree: true, KeepPlans: true, NoCache: noCache}, nil)
		testsite.Must(t, err)
		builds = append(builds, b)
	}
	sameBuilds(t, builds[0], builds[1])
	return builds[0]
}

func TestWhatIsFoundPastAnUnknown(t *testing.T) {
	for name, c := range map[string]struct{ sls, want string }{
		"a key of a known map":            {"{% set m = {'port': k} %}a: {test.nop: [v: {{ m.prot }}]}", "jinja-undefined:2"},
		"a filter within a branch":        {"{% if k %}a: {test.nop: [v: {{ k | uppr }}]}{% endif %}", "?jinja-syntax:2"},
		"two mistakes in one branch":      {"{% if k %}\na: {test.nop: [v: {{ [][0] }}]}\nb: pkg.instaled\n{% endif %}", "?jinja-undefined:3 ?unknown-function:4"},
		"the last of many branches":       {"{% if k == 1 %}\n{% elif k == 2 %}\n{% elif k == 3 %}\n{% else %}\na: pkg.instaled\n{% endif %}", "?unknown-function:6"},
		"an inline if's side":             {"a: {test.nop: [v: {{ 1 if k else [][0] }}]}", "?jinja-undefined:2"},
		"after a continue":                {"{% for n in [1] %}{% if k %}{% continue %}{% endif %}\na: pkg.instaled\n{% endfor %}", "?unknown-function:3"},
		"a later turn of a loop":          {"{% set ns = namespace(n=0) %}{% for x in k %}{% if ns.n %}\na: pkg.instaled\n{% endif %}{% set ns.n = 1 %}{% endfor %}", "?unknown-function:3"},
		"in a macro's branch":             {"{% macro m() %}{% if k %}\na: pkg.instaled\n{% endif %}{% endmacro %}{{ m() }}", "?unknown-function:3"},
		"a state that varies":             {"a:\n  pkg.instaled:\n    - name: a\n{% if k %}\n    - version: '1'\n{% endif %}", "unknown-function:3"},
		"an ID in a branch and outside":   {"a: test.nop\n{% if k %}\na: test.nop\n{% endif %}", "?duplicate-key:4"},
		"YAML within a branch":            {"a: test.nop\n{% if k %}\nb: c: d\n{% endif %}", "?yaml-syntax:4"},
		"a requisite that nothing fits":   {"a-{{ k }}: test.nop\nb: {test.nop: [require: [test: c-{{ k }}]]}", "requisite-missing:3"},
		"a slip where an ID is unknown":   {"{{ k }}: pkg.installed\nnginx: pkg.installed\nb:\n  test.nop:\n    - require:\n      - pkg: ngnix", "?requisite-missing:7"},
		"a source that nothing fits":      {"/a: {file.managed: [source: 'salt://absent/{{ k }}.conf']}", "source-missing:2"},
		"an include that nothing fits":    {"include: [absent.{{ k }}]", "sls-missing:2"},
		"a context that is written out":   {"/a: {file.managed: [source: 'salt://t', template: jinja, context: {{ {'prot': k} | json }}]}", "jinja-undefined:1"},
		"a slip in a key of an unknown":   {"{% set m = {'package': 1} if k else {'package': 2} %}a: {test.nop: [v: {{ m.pakcage }}]}", "?jinja-undefined:2"},
		"a function that a module lacks":  {"a: {test.nop: [v: {{ salt['paint.color'](k) }}]}", "unknown-call:2"},
		"a near miss of a module":         {"{% if k %}{{ salt['piant.colour']() }}{% endif %}", "?unknown-call:2"},
		"loaded text with a known part":   {"{% load_yaml as m %}\nport: {{ k }}\n{% endload %}a: {test.nop: [v: {{ m.host }}]}", "jinja-undefined:4"},
		"a key beside an unknown line":    {"a:\n  pkg.instaled:\n    - name: a\n    {{ k | indent(4) }}\n    - version: '1'", "unknown-function:3"},
		"after text that may not be YAML": {"a:\n  test.nop:\n    - v: [{{ k }} {{ k | json }}: x: y]\nb: pkg.instaled", "unknown-function:5"},

		"a variable that one side sets":         {"{% if k %}{% set v = 1 %}{% endif %}{% if k %}a: {test.nop: [v: {{ v }}]}{% endif %}", ""},
		"one side's write, in the other":        {"{% set l = [1] %}{% if k %}{% do l.clear() %}{% else %}{{ l[0] }}x: test.nop{% endif %}", ""},
		"a write through an alias":              {"{% set a = {} %}{% set b = a %}{% if k %}{% do b.update(x=1) %}{% endif %}a: {test.nop: [v: {{ a.x }}]}", ""},
		"a write through an unknown key":        {"{% set d = {'a': []} %}{% do d[k].append(1) %}a: {test.nop: [v: {{ d.a[0] }}]}", ""},
		"a merge from an unknown":               {"{% set d = {'n': 0} %}{% do salt['defaults.merge'](d, k) %}a: {test.nop: [v: {{ 1 / d.n }}{{ d.x }}]}", ""},
		"a condition that is surely false":      {"{% if k and nothing is defined %}{{ nothing }}{% endif %}", ""},
		"a guard":                               {"{% if not k %}{{ raise('no') }}{{ NO_TOKEN }}{% endif %}", ""},
		"recursion over an unknown":             {"{% macro r(d) %}{% for v in d %}{{ r(v) }}{{ r(v) }}{% endfor %}{% endmacro %}{% do r(k) %}", ""},
		"conditions that exclude each other":    {"/a:\n  file.managed:\n{% if k %}\n    - source: salt://t\n{% endif %}\n{% if not k %}\n    - contents: x\n{% endif %}", ""},
		"one of two functions":                  {"a:\n{% if k %}\n  pkg.installed\n{% endif %}\n{% if not k %}\n  pkg.removed\n{% endif %}", ""},
		"an argument that one side gives":       {"/a:\n  file.symlink:\n    - force: true\n{% if k %}\n    - target: /b\n{% endif %}", ""},
		"a list that may be empty":              {"a:\n  test.nop:\n    - require:\n{% for x in k %}\n      - test: a{{ x }}\n{% endfor %}", ""},
		"unknown arguments":                     {"/a:\n  file.symlink:\n    {{ k | yaml(False) | indent(4) }}\n/b:\n  file.symlink: {{ k }}", ""},
		"states from an unknown":                {"{{ k }}\na: {test.nop: [require: [pkg: elsewhere]]}", ""},
		"an unknown name":                       {"a: {pkg.installed: [name: {{ k }}]}\nb: {test.nop: [require: [pkg: vim], require_in: [pkg: vim]]}", ""},
		"an unknown context":                    {"/a: {file.managed: [source: 'salt://t', template: jinja, context: {{ k | json }}]}", ""},
		"unknown values of every kind":          {"{{ k }}: {file.managed: [mode: {{ k }}, order: {{ k }}, source: {{ k }}, template: {{ k }}, watch: {{ k }}, names: {{ k }}]}", ""},
		"an unknown within a block":             {"/a:\n  file.managed:\n    - contents: |\n{{ k | indent(8, true) }}\n        end\n    - mode: '0644'", ""},
		"commas between unknown items":          {`a: {test.nop: [v: [{% for x in k %}"{{ x }}"{% if not loop.last %},{% endif %}{% endfor %}]]}`, ""},
		"a file for each minion that needs one": {"{% if k %}/a: {file.managed: [source: 'salt://{{ grains.id }}']}{% endif %}", ""},
		"a known turn beside unknown ones":      {"{% for x in [1] + k %}\na: test.nop\n{% endfor %}", ""},
		"a module that Salt has":                {"a: {test.nop: [v: {{ salt['pkg.version']('x') }}{{ salt['paint.colour']() }}]}", ""},
	} {
		t.Run(name, func(t *testing.T) {
			files := oneSLS(asks+c.sls+"\n", "{}")
			files["states/t"], files["states/_modules/paint.py"] = "{{ port }}", "def colour(n=0):\n    pass\n"
			report := checked(t, files, "", web1).Report()
			if got := mistakes(report); got != c.want || report.Verdict == diag.Passed {
				t.Errorf("%s with %q, want %q:\n%s", report.Verdict, got, c.want, encode(report.Diagnostics))
			}
		})
	}
}

func TestUnknownPillar(t *testing.T) {
	const vault, asksMaster = "ext_pillar: [vault: x]", "{% set m = salt['mine.get']('*', 'x') %}\n"
	for name, c := range map[string]struct{ settings, pillar, top, sls, want string }{
		"a key that git lacks":        {vault, "db: {port: 1}", "", "a: {test.nop: [v: {{ pillar.db.password }}]}", ""},
		"a slip in a key":             {vault, "db: {socket: 1}", "", "a: {test.nop: [v: {{ pillar.db.sokcet }}]}", "?jinja-undefined:1"},
		"a value that git gives":      {vault, "db: {port: 1}", "", "a: {test.nop: [v: {{ pillar.db.port.x }}]}", "jinja-undefined:1"},
		"a default that may not hold": {vault, "{}", "", "{% if salt['pillar.get']('on', false) %}a: pkg.instaled{% endif %}", "?unknown-function:1"},
		"a target on unknown pillar":  {vault, "{}", "base: {'I@role:db and G@os:Debian': [app]}", "a: pkg.instaled", "unknown-function:1"},
		"beside a master's call":      {"", asksMaster + "db: {peers: {{ m }}}", "", "a: {test.nop: [v: {{ pillar.db.peers.x }}{{ pillar.db.port }}]}", "jinja-undefined:1"},
		"a key that one side sets":    {"", asksMaster + "{% if m %}\nport: 1\n{% endif %}", "", "a: {test.nop: [v: {{ pillar.port }}]}", ""},
		"a Python file":               {"", "#!py\ndef run(): return {}", "", "a: {pkg.instaled: [v: {{ pillar.port }}]}", "unknown-function:1"},
	} {
		t.Run(name, func(t *testing.T) {
			files := oneSLS(c.sls, c.pillar)
			if c.top != "" {
				files["states/top.sls"] = c.top
			}
			report := checked(t, files, c.settings, web1).Report()
			if got := mistakes(report); got != c.want || report.Summary.OK > 0 {
				t.Errorf("got %q, want %q:\n%s", got, c.want, encode(report))
			}
		})
	}
}

func TestFilesThatNoMinionReaches(t *testing.T) {
	for sls, want := range map[string]string{
		"{% set dirs = {} %}a: {test.nop: [v: {{ dris }}]}":                                  "jinja-undefined:1",
		"a: {test.nop: [v: {{ port }}]}":                                                     "?jinja-undefined:1",
		"include: [other]\na:\n  test.nop:\n    - require:\n      - pkg: ngnix":              "requisite-missing:5",
		"a:\n  test.nop:\n    - require:\n      - pkg: nginx":                                "",
		"a:\n  test.nop:\n    - require:\n      - sls: ohter":                                "requisite-missing:4",
		"include: [other]\nnginx: {service.running: [v: {{ grains.os }}]}":                   "duplicate-id:1",
		"/a: {file.managed: [source: 'salt://t', template: jinja, context: {n: {{ sls }}}]}": "jinja-undefined:1",
		"run: {local.cmd.run: [tgt: {{ data.id }}, arg: [ls]]}":                              "",
	} {
		files := oneSLS("app: test.nop", "port: 1")
		files["states/lone.sls"], files["states/other.sls"], files["states/t"] = sls, "nginx: pkg.installed", "{{ nowhere }}"
		if report := checked(t, files, "", web1).Report(); mistakes(report) != want {
			t.Errorf("%q gives %q, want %q:\n%s", sls, mistakes(report), want, encode(report.Diagnostics))
		}
	}
}

func TestAnIncompletePlanShowsWhatIsKnown(t *testing.T) {
	files := oneSLS(asks+"a-{{ k }}: {test.nop: [v: {{ k }}, w: 1]}\n{% if k %}\nb: {test.nop: [v: {{ salt['cmd.run']('y') }}]}\n{% endif %}\n{% do salt['cmd.run'](k) %}{% do salt['cmd.run']('z') %}", "{}")
	p := planOf(t, files.Release(""), web1, compiler.Options{})
	if p.Status != plan.Incomplete || len(p.States)+len(p.RunOrder) > 0 {
		t.Fatalf("the plan is %s with %d states that could be applied", p.Status, len(p.States))
	}
	if got := encode(p.Pending); got != `[{"function":"cmd.run","args":["x"],"kwargs":{}},{"function":"cmd.run","args":["z"],"kwargs":{}}]` {
		t.Errorf("pending is %s", got)
	}
	for i, want := range []string{`"__id__":"a-` + plan.Unknown + `","v":"` + plan.Unknown + `","w":1,"order"`, `"__possible__":true`} {
		if !strings.Contains(string(p.PartialStates[i]), want) {
			t.Errorf("%s lacks %s", p.PartialStates[i], want)
		}
	}
	if run := planOf(t, files.Release(""), web1, compiler.Options{OneRun: true}); len(run.Pending) != 1 || run.PartialStates != nil {
		t.Errorf("a run goes past its first call: %s", encode(run))
	}
	files["states/app.sls"] += "{{ nothing }}"
	if p := planOf(t, files.Release(""), web1, compiler.Options{}); p.Status != plan.Failed || len(p.Pending) != 2 {
		t.Errorf("a %s plan lists %d calls", p.Status, len(p.Pending))
	}
}

func TestWhatAChangeBringsPastAnUnknown(t *testing.T) {
	const dead = "{% if grains.id == 'other' %}\nold: pkg.instaled\n{% endif %}\n"
	before := oneSLS(dead+"a: {test.nop: [v: 1]}\n", "{}")
	before["states/_modules/m.py"], before["states/README"] = "", ""
	d := diffOf(t, before, testsite.Files{"states/app.sls": asks + dead + "a: {test.nop: [v: {{ k }}]}\n", "states/_modules/m.py": "x", "states/README": "x"})
	if got := outline(d.Groups); len(d.NewErrors) > 0 || got != `[db1 web1 web10] !a[{v 1 "`+plan.Unknown+`"}]` || len(d.Incomplete) != 3 {
		t.Errorf("adding a call gives %s", encode(d))
	}
	if got := fmt.Sprint(d.Unchecked); got != "[{states/_modules/m.py it is Python, which saltern does not run without the python setting} {states/app.sls checked except for what rests on salt['cmd.run']}]" {
		t.Errorf("unchecked: %s", got)
	}
	before["states/app.sls"] = asks + "{% if k %}\na: pkg.installed\n{% endif %}\n"
	d = diffOf(t, before, testsite.Files{"states/app.sls": asks + "{% if k %}\na: pkg.instaled\n{% endif %}\n"})
	if d.Verdict() != diag.Failed || len(d.NewErrors) != 1 || !d.NewErrors[0].Possible || len(d.NewWarnings) > 0 {
		t.Errorf("a possible error gives %s", encode(d))
	}
}

func TestGPGWithoutTheKey(t *testing.T) {
	const block = "|\n  -----BEGIN PGP MESSAGE-----\n\n  eA==\n  -----END PGP MESSAGE-----\n"
	for pillar, use := range map[string]string{"#!yaml|gpg\npw: " + block: "{{ pillar.pw }} {{ pillar.pw | base64_decode }}", "#!gpg|yaml\npw: !!binary " + block: "{{ pillar.pw.decode() }}"} {
		release := oneSLS("a:\n  test.nop:\n    - v: pw="+use, pillar).Release("")
		p := planOf(t, release, web1, compiler.Options{})
		if p.Status != plan.OK || !strings.Contains(string(p.States[0]), `"v":"pw=(hidden `) || !slices.Equal(codesOf(p.Diagnostics), []diag.Code{diag.Encrypted}) {
			t.Errorf("%q gives %s", pillar, encode(p))
		}
		if p := planOf(t, release, web1, compiler.Options{Deployable: true}); p.Status != plan.Incomplete {
			t.Errorf("%q gives a plan with a stand-in that is %s", pillar, p.Status)
		}
	}
}

func TestSiftedPillarHidesNoChange(t *testing.T) {
	const vault, secret = "ext_pillar: [vault: x]", "{{ salt['vault.read_secret']('x') }}"
	for name, c := range map[string]struct{ settings, then, exported, now, want string }{
		"a changed value":          {vault, "a: {port: 80}", `{"a":{"port":80,"pw":"x"}}`, "a: {port: 81}", `{"a":{"port":81,"pw":"x"}}`},
		"a renamed key":            {vault, "port: 80", `{"port":80}`, "prot: 80", `{"prot":80}`},
		"a key that is no text":    {vault, "m: {80: a}", `{"m":{"80":"a"}}`, "m: {}", `{"m":{}}`},
		"the master's own value":   {vault, "pw: default", `{"pw":"real"}`, "pw: other", `{"pw":"real"}`},
		"a master's call":          {"", "pw: " + secret, `{"pw":"real"}`, "n: 1\npw: " + secret, `{"n":1,"pw":"real"}`},
		"a call that has gone":     {"", "pw: " + secret, `{"pw":"real"}`, "pw: plain", `{"pw":"plain"}`},
		"a call under another key": {"", "pw: " + secret, `{"pw":"real"}`, "key: " + secret, `{"key":"` + plan.Unknown + `"}`},
		"a Python file that went":  {"", "#!py\n", `{"made":1}`, "n: 1", `{"n":1}`},
		"an older copy":            {"", "port: 80", `{"port":79}`, "port: 81", `{"port":81}`},
	} {
		release := func(pillar string) *compiler.Release { return oneSLS("app: test.nop", pillar).Release(c.settings) }
		minion := web1
		minion.Pillar = c.exported
		sifted, err := new(compiler.Compiler).SiftPillar(t.Context(), release(c.then), []compiler.Minion{minion}, compiler.Options{}, release("port: 79"))
		testsite.Must(t, err)
		if p := planOf(t, release(c.now), sifted[0], compiler.Options{}); string(p.Pillar) != c.want {
			t.Errorf("%s: got %s, want %s", name, p.Pillar, c.want)
		}
	}
}
