package compiler_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

var hideAll = compiler.Options{StandIns: compiler.StandIns{Encrypted: true, OutsidePillar: true, Facts: true, Keys: compiler.SecretKeys}}

const secretPillar = `credentials: 'ann:Xk29fj'
pin: 902109
db: {host: db1, password: Xk29fj, spare_token: ''}
secrets: {/etc/Xk29fj.key: {mode: '0600'}, /etc/b.key: {mode: '0640'}}
accounts: [{name: bob, password: Xk29fj}, {name: ann, password: Xk29fk}]
`

var withOutsidePillar = compiler.Minion{ID: "web1", Grains: `{"id":"web1"}`, Pillar: `{"users":["ann","bob"],"role":"web","home":"/home/Xk29fj"}`, PillarFills: `{}`}

var digests = regexp.MustCompile(`\(hidden [0-9a-f]{6}\)`)

// Each of these is sound with the real values. It is incomplete only if a hidden value keeps something from being checked.
func TestAHiddenValueRaisesNoFalseAlarm(t *testing.T) {
	for _, c := range []struct {
		sls    string
		status plan.Status
		shows  string
	}{
		{"{% for u in pillar.users %}\nuser-{{ u }}: user.present\n{% endfor %}", plan.OK, `"__id__":"user-(hidden)"`},
		{"a: {test.nop: [x: {{ pillar.credentials.split(':')[1] }}]}", plan.OK, `"x":"(hidden)"`},
		{"{% set user, word = pillar.credentials.split(':') %}\na: {test.nop: [x: '{{ user }}/{{ word | sha256 }}']}", plan.OK, `"x":"(hidden)/(hidden)"`},
		{"a: {test.nop: [x: {{ pillar.pin }}, y: {{ pillar.pin + 1 }}]}", plan.OK, `"x":"(hidden)","y":"(hidden)"`},
		{"{{ pillar.home }}: file.directory", plan.OK, `"name":"(hidden)"`},
		{"{% for path in pillar.secrets %}\n{{ path }}: {file.managed: [x: {{ pillar.secrets[path].mode }}]}\n{% endfor %}", plan.OK, `"x":"(hidden)"`},
		{"{% if pillar.db.password and pillar.db.password is string and pillar.pin is number and pillar.pin is not sameas true and pillar.pin != '' and not pillar.db.spare_token %}a: test.nop{% endif %}", plan.OK, `"__id__":"a"`},
		{"{% for key, v in pillar.db | dictsort if v is not mapping %}\n{{ key }}: test.nop\n{% endfor %}", plan.OK, `"__id__":"password"`},
		{"{% for a in pillar.accounts | selectattr('name', 'eq', 'ann') | sort(attribute='name') %}\n{{ a.name }}: test.nop\n{% endfor %}", plan.OK, `"__id__":"ann"`},
		{"{% load_yaml as m %}{{ pillar.db | yaml }}{% endload %}\n{% if m.password %}{{ m.host }}: {test.nop: [x: {{ m | json }}]}{% endif %}", plan.OK, `"password":"(hidden)"`},
		{"{% set m = pillar.secrets | json | load_json %}{% if 'mode' in m['/etc/b.key'] and 'user' not in m %}a: test.nop{% endif %}", plan.OK, `"__id__":"a"`},
		{"/etc/a:\n  file.managed:\n    - contents: |\n        {{ pillar.db.password | indent(8) }}\n", plan.OK, `"contents":"(hidden)\n"`},
		{"{% for u in pillar.users %}\n{{ u }}: user.present\nb-{{ u }}: {test.nop: [require: [user: {{ u }}]]}\n{% endfor %}", plan.OK, `{"user":"(hidden)"}`},
		{"{% for u in pillar.users %}\nuser-{{ u }}: user.present\n{% endfor %}\nb: {test.nop: [require: [user: user-ann]]}", plan.Incomplete, `"__id__":"b"`},
		{"{% if pillar.role == 'web' %}\nnginx: pkg.installed\n{% endif %}", plan.OK, `"__possible__":true`},
		{"a: test.nop\n{{ pillar.role[:0] }}", plan.Incomplete, `"role":"(hidden)"`},
	} {
		release := oneSLS(c.sls, secretPillar).Release("")
		if open := planOf(t, release, withOutsidePillar, compiler.Options{}); open.Status != plan.OK {
			t.Fatalf("%q is not sound: %s", c.sls, encode(open))
		}
		p := planOf(t, release, withOutsidePillar, hideAll)
		shown := digests.ReplaceAllString(encode(p), "(hidden)")
		if p.Status != c.status || !strings.Contains(shown, c.shows) || strings.Contains(shown, "Xk29f") || strings.Contains(shown, "9021") || strings.Contains(shown, plan.Unknown) ||
			len((&diag.Report{Diagnostics: p.Diagnostics}).NewErrors(nil)) > 0 {
			t.Errorf("%q gives %s", c.sls, shown)
		}
	}
}

func TestATargetOnHiddenPillarMayMatch(t *testing.T) {
	release := testsite.Files{"states/top.sls": "base: {'I@role:web': [web]}", "states/web.sls": "nginx: pkg.installed"}.Release("")
	if p := planOf(t, release, withOutsidePillar, hideAll); p.Status != plan.OK || !strings.Contains(encode(p), `"__id__":"nginx","__possible__":true`) {
		t.Errorf("it gives %s", encode(p))
	}
}

func TestAHiddenValueHidesNoMistake(t *testing.T) {
	for sls, want := range map[string]diag.Code{
		"a: {test.nop: [x: {{ pillar.db.password }}, require: [pkg: absent]]}": diag.RequisiteMissing,
		"a: {test.nop: [x: {{ pillar.db.password.first }}]}":                   diag.JinjaUndefined,
		"a: {test.nop: [x: {{ pillar.secrets.absent }}]}":                      diag.JinjaUndefined,
		"{% if pillar.role == 'db' %}a: pkg.instaled{% endif %}":               diag.UnknownFunction,
		"a: {pkg.instaled: [name: {{ pillar.role }}]}":                         diag.UnknownFunction,
		"a:\n  test.nop:\n    - x: {{ pillar.pin }}\n   - y: 1\n":              diag.YAMLSyntax,
	} {
		if p := planOf(t, oneSLS(sls, secretPillar).Release(""), withOutsidePillar, hideAll); !strings.Contains(encode(p.Diagnostics), string(want)) {
			t.Errorf("%q gives %s", sls, encode(p))
		}
	}
}

func TestADiffShowsAChangeBehindAHiddenValue(t *testing.T) {
	const sls = "a: {test.nop: [x: {{ pillar.db.password | base64_encode }}, y: {{ pillar.pin }}]}\n/etc/a: {file.managed: [source: salt://a.j2, template: jinja]}"
	before := oneSLS(sls, secretPillar)
	before["states/a.j2"] = "word {{ pillar.credentials.split(':')[1] }}\n"
	for want, changes := range map[string]testsite.Files{
		`{x "(hidden)" "(hidden)"}`:      {"pillar/data.sls": strings.Replace(secretPillar, "db1, password: Xk29fj", "db1, password: Zk29fj", 1)},
		`{y "(hidden)" "(hidden)"}`:      {"pillar/data.sls": strings.Replace(secretPillar, "902109", "902108", 1)},
		"-word (hidden)|+word (hidden)|": {"states/a.j2": strings.Replace(before["states/a.j2"], "[1]", "[0]", 1)},
	} {
		if d := diffOf(t, before, changes); !strings.Contains(digests.ReplaceAllString(outline(d.Groups), "(hidden)"), want) || d.Verdict() != diag.Passed {
			t.Errorf("%v is %s, with %s", changes, d.Verdict(), outline(d.Groups))
		}
	}
}

func TestAGPGBlockWithoutItsKeyCanBeTakenApart(t *testing.T) {
	const pillar = "#!yaml|gpg\nlogin: |\n  -----BEGIN PGP MESSAGE-----\n\n  aGVsbG8=\n  -----END PGP MESSAGE-----\n"
	p := planOf(t, oneSLS("a: {test.nop: [x: {{ pillar.login.split(':')[1] }}]}", pillar).Release(""), web1, compiler.Options{})
	if p.Status != plan.OK || !strings.Contains(encode(p), `"x":"(hidden `) {
		t.Errorf("it gives %s", encode(p))
	}
}
