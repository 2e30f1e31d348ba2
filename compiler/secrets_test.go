package compiler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

func reportOf(t *testing.T, files testsite.Files, minions []compiler.Minion, hide bool) *diag.Report {
	t.Helper()
	b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), minions, compiler.Options{HideSecrets: hide, WholeTree: true}, nil)
	testsite.Must(t, err)
	return b.Report()
}

func TestNoMistakeQuotesASecret(t *testing.T) {
	const prints = "a:\n  test.nop:\n    - name: {{ pillar.password }}\n"
	for _, c := range []struct{ sls, pillar, secret string }{
		{"", "db:\n  password: *Xk29fj\n", "Xk29fj"},
		{"", "db:\n  password: !Xk29fj\n", "Xk29fj"},
		{"", "password: !Xk%32%39fj\n", "Xk29fj"},
		{"", "password: *Zq\n", "Zq"},
		{"", "password: ab{{Xk29fj}}\n", "Xk29fj"},
		{"", "password: ab{% Xk29fj %}\n", "Xk29fj"},
		{"", "password: ab{{ .Xk29fj }}\n", "Xk29fj"},
		{"", "password: ab{{a§b}}\n", "§"},
		{"", "rootpw: 12:34:56\n", "45296"},
		{"", "db: {user: a, bindpw: 12:34:56}\n", "12:34:56"},
		{"", "tokens:\n- a\n{% if true %}\n- *Xk29fj\n{% endif %}\n", "Xk29fj"},
		{"", "tokens:\n  Xk29fj: a\n  Xk29fj: b\n", "Xk29fj"},
		{"", "private_key: |\n  a\n\n  b{{Xk29fj}}\n", "Xk29fj"},
		{"", "a: &p !Xk29fj\npassword: *p\n", "Xk29fj"},
		{"", "{% set p = '*Xk29fj' %}\nurl: {{ p }}\npassword: {{ p }}\n", "Xk29fj"},
		{"", "password: Xkfjqz\nother: {{ Xkfjqy }}\n", "Xkfjqz"},
		{"", "{% load_yaml as secrets %}\n a: *Xk29fj\n{% endload %}\n", "Xk29fj"},
		{"", "{% for k in ['password'] %}\n{{ k }}: *Xk29fj\n{% endfor %}\n", "Xk29fj"},
		{"", "{% import_yaml 'values.yaml' as passwords %}\n", "Xk29fj"},
		{"", "include: [secrets: {key: secrets}]\n", "Xk29fj"},
		{prints, "password: '*Xk29fj'\n", "Xk29fj"},
		{prints, "password: '*Zq and more'\n", "Zq"},
		{prints, "password: '!Xk%32%39fj b'\n", "Xk29fj"},
		{"/a:\n  file.managed:\n    - template: jinja\n    - contents: {{ pillar.password | json }}\n", "password: {% raw %}ab{{Xk29fj}}{% endraw %}\n", "Xk29fj"},
		{"{% for k in pillar.tokens %}{{ k }}: file.symlink{% endfor %}", "tokens: {Xk29fj: alice}\n", "Xk29fj"},
	} {
		files, fleet := oneSLS(c.sls, c.pillar), []compiler.Minion{web1}
		for _, name := range []string{"values.yaml", "secrets.sls"} {
			if strings.Contains(c.pillar, strings.TrimSuffix(name, ".sls")) {
				files["pillar/"+name] = "a: *Xk29fj\n"
			}
		}
		open, hidden := reportOf(t, files, fleet, false), reportOf(t, files, fleet, true)
		if !strings.Contains(encode(open), c.secret) {
			t.Errorf("%q does not quote its secret even in the open: %s", c.pillar, encode(open))
		}
		if shown := encode(hidden) + encode(reportOf(t, files, nil, true)); strings.Contains(shown, c.secret) {
			t.Errorf("%q gives %s", c.pillar, shown)
		}
		if !slices.EqualFunc(open.Diagnostics, hidden.Diagnostics, func(a, b diag.Diagnostic) bool { return a.Code == b.Code && a.Place == b.Place }) {
			t.Errorf("%q gives %s, but in the open %s", c.pillar, encode(hidden), encode(open))
		}
	}
}

func TestMistakesBesideASecretKeepTheirMessages(t *testing.T) {
	for pillar, want := range map[string]string{
		"db:\n  password: hunter2\n  host: *nowhere\n":           "nowhere",
		"users:\n- password: hunter2\n- mac: 12:34:56\n":         "12:34:56",
		"password: hunter2\n{% set a = nothing.b %}\nb: {{ a }}": "nothing",
		"password: hunter2\npassword: other\n":                   "'password' is given twice",
	} {
		if shown := encode(reportOf(t, oneSLS("", pillar), []compiler.Minion{web1}, true)); !strings.Contains(shown, want) {
			t.Errorf("%q gives %s", pillar, shown)
		}
	}
}

func TestAValueDecryptedForAnotherBuildIsMasked(t *testing.T) {
	files := oneSLS("{{ pillar.plain }}: file.symlink", "#!yaml|gpg\nplain: -----BEGIN PGP MESSAGE----- x -----END PGP MESSAGE-----\n")
	var shared compiler.Compiler
	for _, hide := range []bool{false, true} {
		options := compiler.Options{HideSecrets: hide, Decrypt: func(string) (string, error) { return "opened", nil }}
		b, err := shared.Build(t.Context(), files.Release(""), []compiler.Minion{web1}, options, nil)
		testsite.Must(t, err)
		if shown := encode(b.Report()); strings.Contains(shown, "opened") == hide {
			t.Errorf("with HideSecrets %v: %s", hide, shown)
		}
	}
}

func TestStandInsReachEveryCopyOfASecret(t *testing.T) {
	const sls = "a: {test.nop: [all: {{ pillar | json }}, one: {{ pillar.secrets.db }}, two: {{ salt['pillar.get']('secrets:db', 'missed') }}]}"
	for _, pillar := range []string{
		"tokens: {Xk29fj: alice}", "tokens: [{a: {Xk29fj: alice}}]", "pins_secret: {902109: alice}",
		"a: &p Xk29fj\npassword: *p", "a: &p [Xk29fj]\npassword: *p", "pin: &p 902109\nb: {c: *p}",
		"{% set p = 'Xk29fj' %}\nurl: db://me:{{ p }}@host\ndb: {password: {{ p }}}",
		"rootpw: Xk29fj", "bindpw: Xk29fj", "pwd: Xk29fj", "pass_hash: Xk29fj", "accessKey: Xk29fj",
	} {
		files := oneSLS(sls, pillar+"\nsecrets: {web: a, db: b}\nshown: plainly\n")
		p := planOf(t, files.Release(""), web1, compiler.Options{StandIns: compiler.StandIns{Keys: compiler.SecretKeys}})
		shown := encode(p)
		if p.Status != plan.OK || !strings.Contains(shown, "plainly") || slices.ContainsFunc([]string{"Xk29fj", "902109", "missed"}, func(s string) bool { return strings.Contains(shown, s) }) {
			t.Errorf("%q gives %s", pillar, shown)
		}
	}
}
