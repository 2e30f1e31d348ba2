package compiler_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

var web1 = compiler.Minion{ID: "web1", Grains: `{"id":"web1","os":"Debian"}`}

// oneSLS is a tree that gives every minion one file, and pillar if there is any.
func oneSLS(sls, pillar string) testsite.Files {
	files := testsite.Files{"states/top.sls": "base: {'*': [app]}", "states/app.sls": sls}
	if pillar != "" {
		files["pillar/top.sls"], files["pillar/data.sls"] = "base: {'*': [data]}", pillar
	}
	return files
}

func planOf(t testing.TB, release *compiler.Release, minion compiler.Minion, options compiler.Options) *plan.Plan {
	t.Helper()
	options.KeepPlans = true
	b, err := new(compiler.Compiler).Build(t.Context(), release, []compiler.Minion{minion}, options, nil)
	testsite.Must(t, err)
	p, err := b.Plan(minion.ID).Decode()
	testsite.Must(t, err)
	return p
}

func codesOf(diagnostics []diag.Diagnostic) (codes []diag.Code) {
	for _, d := range diagnostics {
		codes = append(codes, d.Code)
	}
	return codes
}

func TestLimitsFailThePlanAndNothingElse(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := '1'; i <= '9'; i++ {
		bomb += "a" + string(i) + ": &a" + string(i) + " [" + strings.Repeat("*a"+string(i-1)+", ", 9) + "]\n"
	}
	for name, sls := range map[string]string{
		"endless macro":   "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
		"endless include": "{% include 'app.sls' %}",
		"endless loop":    "{% set l = [1] %}{% for x in l %}{% do l.append(x) %}{% endfor %}",
		"long loops":      "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}",
		"huge text":       "{{ 'a' * 10**10 }}",
		"huge list":       "{{ [0] * 10**10 }}",
		"huge number":     "{{ 9 ** (9 ** 9) }}",
		"huge padding":    "{{ '%9999999999s' % 'a' }}",
		"doubling text":   "{% set n = namespace(s='a') %}{% for i in range(99) %}{% set n.s = n.s ~ n.s %}{% endfor %}",
		"doubling list":   "{% set n = namespace(l=[]) %}{% for i in range(99) %}{% set n.l = [n.l, n.l] %}{% endfor %}{{ n.l | json }}",
		"huge output":     "{% for a in range(99999) %}{{ 'a' * 9999 }}{% endfor %}",
		"Jinja brackets":  "{{ " + strings.Repeat("(", 1e6) + "1" + strings.Repeat(")", 1e6) + " }}",
		"Jinja blocks":    strings.Repeat("{% if 1 %}", 1e5),
		"YAML brackets":   "a: " + strings.Repeat("[", 1e6) + strings.Repeat("]", 1e6),
		"JSON brackets":   "#!json\n" + strings.Repeat("[", 1e6),
		"alias bomb":      bomb,
		"backtracking":    "{{ ('a' * 60 ~ '!') | regex_match('(a+)+$') }}",
		"huge file":       strings.Repeat("# padding\n", 2e6),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := planOf(t, oneSLS(sls, "").Release(""), web1, compiler.Options{})
			if p.Status != plan.Failed || len(p.Diagnostics) != 1 || p.Diagnostics[0].Code == diag.Internal || p.Diagnostics[0].File != "states/app.sls" {
				t.Errorf("got %s with %.500s", p.Status, encode(p.Diagnostics))
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const sls = "{% set v = 1 %}\napp:\n  file.managed:\n    - name: /a\n    - contents: |\n        x {{ v }}\n    - mode: 0644\n"
	want := planOf(t, oneSLS(sls, "").Release(""), web1, compiler.Options{})
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(sls, "\n", "\r\n"), "BOM": "\ufeff" + sls, "no final newline": strings.TrimSuffix(sls, "\n"),
	} {
		if got := planOf(t, oneSLS(text, "").Release(""), web1, compiler.Options{}); got.Digest != want.Digest || got.Status != plan.OK {
			t.Errorf("%s gives %s, want %s", name, encode(got), encode(want))
		}
	}
}

func TestFactsAreAskedForTogetherAndNeverGuessed(t *testing.T) {
	files := oneSLS("include: [other]\napp: {test.nop: [v: {{ salt['cmd.run']('a', cwd='/') }}]}", "")
	files["states/top.sls"], files["states/other.sls"] = "base: {'*': [app, other]}", "#!py\ndef run(): pass"
	p := planOf(t, files.Release(""), web1, compiler.Options{})
	want := `[{"function":"cmd.run","args":["a"],"kwargs":{"cwd":"/"}},{"function":"saltern.render","args":["other.sls","base","other"],"kwargs":{}}]`
	if p.Status != plan.Incomplete || len(p.States) > 0 || encode(p.Pending) != want || p.Diagnostics[0].Line != 2 {
		t.Fatalf("got %s", encode(p))
	}
	p.Pending[0].Value, p.Pending[1].Value = []byte(`"out"`), []byte(`{"other": {"test.nop": []}}`)
	answered := web1
	answered.Facts = encode(p.Pending)
	if p = planOf(t, files.Release(""), answered, compiler.Options{}); p.Status != plan.OK || len(p.States) != 2 || len(p.Facts) != 2 {
		t.Errorf("got %s", encode(p))
	}
}

func TestOutsidePillar(t *testing.T) {
	const own, foreign, asking = "a: {x: 1, l: [1]}", "ext_pillar: [vault: path=x]", "a: {{ salt['vault.read_secret']('x') }}"
	const outside = `{"a":{"y":2,"l":[2]}}`
	for _, c := range []struct {
		name, pillar, settings, outside string
		replace                         bool
		want                            string
	}{
		{"git owns what it gives", own, "", outside, false, `ok {"a":{"x":1,"l":[1],"y":2}}`},
		{"replacing", own, "", outside, true, "ok " + outside},
		{"a foreign source waits", own, foreign, "", false, `incomplete {"a":{"x":1,"l":[1]}}`},
		{"a foreign source is supplied", own, foreign, `{}`, false, `ok {"a":{"x":1,"l":[1]}}`},
		{"a master's call waits", asking, "", "", false, `incomplete {"a":"(known only on the node)"}`},
		{"a master's call is supplied", asking, "", outside, false, "ok " + outside},
	} {
		minion := web1
		minion.Pillar = c.outside
		p := planOf(t, oneSLS("app: test.nop", c.pillar).Release(c.settings), minion, compiler.Options{ReplacePillar: c.replace})
		if got := string(p.Status) + " " + string(p.Pillar); got != c.want || len(p.Pending) > 0 {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestTheSaltVersionDecidesTheRunOrder(t *testing.T) {
	const sls = "a: {test.nop: [require: [e, d]]}\nb: test.nop\nc: {test.nop: [require: [f]]}\nd: {test.nop: [require: [g]]}\ne: test.nop\nf: test.nop\ng: test.nop"
	for _, c := range []struct {
		options     compiler.Options
		grain, want string
	}{
		{compiler.Options{}, "3008.1", "egdabfc"},
		{compiler.Options{SaltVersion: 3008}, "3006.9", "ebfcgda"},
		{compiler.Options{VersionFromGrains: true}, "3008.1", "ebfcgda"},
		{compiler.Options{VersionFromGrains: true}, "3007.1", "egdabfc"},
	} {
		got := ""
		for _, tag := range planOf(t, oneSLS(sls, "").Release(""), compiler.Minion{ID: "m", Grains: `{"saltversion":"` + c.grain + `"}`}, c.options).RunOrder {
			got += strings.Split(tag, "_|-")[1]
		}
		if got != c.want {
			t.Errorf("%+v with %s runs %s, want %s", c.options, c.grain, got, c.want)
		}
	}
}

func TestOneMistakeIsOneDiagnosticAndHidesNoOther(t *testing.T) {
	files := testsite.Site()
	files["states/time/files/unit"] = "{{ prot }}"
	files["states/web/service.sls"] = "web-service: {{ oops"
	files["states/db/install.sls"] += "db-more: {pkg.instaled: []}"
	b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), testsite.Fleet(70), compiler.Options{WholeTree: true}, nil)
	testsite.Must(t, err)
	var got []any
	for _, d := range b.Report().Diagnostics {
		got = append(got, d.Code, d.File, len(d.Minions), d.Chain[0].File)
	}
	want := `["unknown-function","states/db/install.sls",10,"states/top.sls","jinja-undefined","states/time/files/unit",70,"states/top.sls","jinja-syntax","states/web/service.sls",10,"states/top.sls"]`
	if encode(got) != want {
		t.Errorf("got %s", encode(got))
	}
}

func TestChecksThatNeedNoMinion(t *testing.T) {
	for sls, want := range map[string][]diag.Code{
		"a: {pkg.instaled: []}": {diag.UnknownFunction},
		"{% for n in [1, 2] %}\na{{ n }}: {file.managed: [name: /a, source: 'salt://no']}\n{% endfor %}":                                                          {diag.SourceMissing},
		"{% if grains.os %}\ninclude:\n  - absent\na:\n  pkg.instaled:\n    - name: a\nb:\n  file.managed:\n    - name: /b\n    - source: salt://no\n{% endif %}": {diag.SLSMissing, diag.UnknownFunction, diag.SourceMissing},
		"{{ grains.os }}:\n  file.managed:\n    - contents: |\n        pkg.instaled:\n{#\n  pkg.instaled:\n#}":                                                    nil,
		"{% from 'absent.jinja' import x %}{{ pillar.a }}":                                                                                                        {diag.ImportMissing},
		"{{ pilar.a }}": {diag.JinjaUndefined},
		"reactor: {local.state.apply: [tgt: {{ data.id }}]}":                                          nil,
		"just: {data: [1, 2]}":                                                                        nil,
		"a: {file.symlink: [name: /a, require: [pkg: elsewhere]]}":                                    nil,
		"a: {test.nop: [require: [b]]}\nb: {test.nop: [require: [c]]}\nc: {test.nop: [require: [a]]}": {diag.RequisiteCycle},
	} {
		b, err := new(compiler.Compiler).Build(t.Context(), oneSLS(sls, "").Release(""), nil, compiler.Options{WholeTree: true}, nil)
		testsite.Must(t, err)
		report := b.Report()
		if got := codesOf(report.Diagnostics); got[0] != diag.NotChecked || !slices.Equal(got[1:], want) || report.Verdict == diag.Passed {
			t.Errorf("%q is %s with %s, want %v", sls, report.Verdict, encode(report.Diagnostics), want)
		}
	}
}

func TestSecretsStayOutOfDiagnostics(t *testing.T) {
	const block = "-----BEGIN PGP MESSAGE-----\n  sealed\n  -----END PGP MESSAGE-----"
	files := oneSLS("{{ pillar.db.password }}-{{ pillar.plain }}-{{ pillar.vault.api_token }}: {file.symlink: []}",
		"#!yaml|gpg\ndb: {password: hunter2, mac: 12:34:56}\nplain: |\n  "+block+"\n")
	minion := web1
	minion.Pillar = `{"vault":{"api_token":"from-vault"}}`
	p := planOf(t, files.Release(""), minion, compiler.Options{HideSecrets: true, Decrypt: func(string) (string, error) { return "opened\n", nil }})
	if !strings.Contains(string(p.Pillar), `"plain":"opened"`) || len(p.Diagnostics) < 2 {
		t.Fatalf("got %s", encode(p))
	}
	for _, secret := range []string{"hunter2", "opened", "from-vault"} {
		if shown := encode(p.Diagnostics); strings.Contains(shown, secret) {
			t.Errorf("%s is in %s", secret, shown)
		}
	}
	p = planOf(t, files.Release(""), minion, compiler.Options{Decrypt: func(string) (string, error) { return "", errors.New("wrong key") }})
	if p.Status != plan.Failed || p.Diagnostics[0].Line != 3 {
		t.Errorf("a block that cannot be opened gives %s", encode(p))
	}
}

func TestAFailingDiskIsAnErrorAndIsNotRemembered(t *testing.T) {
	failure := errors.New("input/output error")
	broken := true
	snapshot := compiler.NewSnapshot([]*compiler.File{compiler.NewFile(compiler.FileInfo{
		Path: "top.sls", Name: "top.sls", Size: func() (int64, error) { return 2, nil },
		Copy: func(to io.Writer) (err error) {
			if err = failure; !broken {
				_, err = io.WriteString(to, "{}")
			}
			return err
		},
	})}, nil)
	release := &compiler.Release{States: compiler.Roots{Names: []string{"base"}, Open: func(string) (*compiler.Snapshot, error) { return snapshot, nil }}}
	var c compiler.Compiler
	if _, err := c.Build(t.Context(), release, []compiler.Minion{web1}, compiler.Options{}, nil); !errors.Is(err, failure) {
		t.Fatalf("got %v", err)
	}
	broken = false
	_, err := c.Build(t.Context(), release, []compiler.Minion{web1}, compiler.Options{}, nil)
	testsite.Must(t, err)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Build(ended, release, []compiler.Minion{web1}, compiler.Options{}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("a build with an ended context gives %v", err)
	}
}

// FuzzTree takes a text through every parser at once, as an SLS, a template, pillar, a top file and a custom module.
func FuzzTree(f *testing.F) {
	for _, texts := range versions {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		managed := oneSLS("/a: {file.managed: [source: 'salt://t', template: jinja]}\nb: m.f", "")
		managed["states/t"], managed["states/_states/m.py"], managed["states/lone.sls"] = text, text, text
		for _, files := range []testsite.Files{oneSLS(text, ""), oneSLS("", text), {"states/top.sls": text}, managed} {
			for _, version := range []int{3006, 3008} {
				b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), []compiler.Minion{web1}, compiler.Options{SaltVersion: version, KeepPlans: true, WholeTree: true}, nil)
				testsite.Must(t, err)
				_, err = b.Plan("web1").Decode()
				testsite.Must(t, err)
				if report := b.Report(); slices.Contains(codesOf(report.Diagnostics), diag.Internal) {
					t.Fatal(encode(report))
				}
			}
		}
	})
}
