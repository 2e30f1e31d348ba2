package compiler_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/testsite"
)

// namesakes are enough for renders to be recorded, which starts after the first few dozen.
func namesakes() (minions []compiler.Minion) {
	for i := 100; i < 170; i++ {
		host := fmt.Sprint("web", i)
		grains := fmt.Sprintf(`{"id":"%s.example.com","host":"%[1]s","role":"web","fqdns":["%[1]s.example.com"]}`, host)
		minions = append(minions, compiler.Minion{ID: host + ".example.com", Grains: grains})
	}
	return minions
}

// nameSources are the ways by which the name comes into a template.
var nameSources = []string{
	"grains.id", "grains['host']", "opts.id", "salt['config.get']('host')", "salt['grains.get']('fqdns:0')", "pillar.own.motd", "grains.fqdns[0]",
	"salt['pillar.get']('own', {'a': 1}, merge=True).motd", "(pillar.own.values() | list)[0]", "grains | traverse('host')", "imported", "grains.get('host')",
	"(pillar.own.hosts | first)", "(grains | json)", "(salt['pillar.items']().own | string)", "salt['grains.item']('host').host",
	"salt['grains.filter_by']({'web12*': 'a', 'web15*': 'b', 'default': 'c'}, grain='host')", "(salt['match.glob']('web1?5*') | string)",
	"salt['slsutil.renderer'](string='{{ grains.host | upper }}', default_renderer='jinja')", "'{0[host]:.5}'.format(grains)",
}

// nameUses each make a text of the text X. Some only move it, and some look at it in ways that a replay must notice.
// The minions 124 to 127 are those whose renders may be recorded.
var nameUses = []string{
	"X", "'a ' ~ X", "X + '/b'", "X.strip('/')", "X | indent(2, true)", "X.split('.')[0]", "X.rpartition('.')[2]", "[X, '', 'b'] | select | join('/')",
	"X | upper", "X[:5]", "X[4:]", "X[5]", "X | reverse", "X | first", "X | last", "X | list | join", "X | length | string", "X | md5", "X | replace('3', '4')",
	"X | regex_replace('[0-4]$', '')", "X.strip('5')", "X | map('upper') | join", "X | select('ne', '4') | join", "[X] | map('first') | join", "[X] | map(attribute=5) | join",
	"(X < 'web150') | string", "(X == grains.host) | string", "('15' in X) | string", "(X in pillar.others) | string", "(X in pillar.by_host) | string",
	"pillar.by_host.get(X, 'none')", "pillar.by_host[X] | default('none')", "salt['pillar.get']('by_host:' ~ X, 'none')", "pillar.by_host | traverse(X, 'none')",
	"{X: 1}.get('web150', 0) | string", "dict([(X, 1)]).get('web150', 0) | string", "{}.fromkeys([X], 1).get('web150', 0) | string",
	"[X, 'web150'] | sort | first", "[X, 'web150'] | unique | list | length | string", "[X, 'web150'] | min", "{'k': X} | json", "{'k': [X]} | yaml", "[X] | string",
	"{'a': X, 'b': 'web150'} | dictsort(by='value') | first | first", "{'k': X} | traverse(['k', 5]) | string", "X | traverse(5) | string",
	"salt['slsutil.merge']({'l': ['web150']}, {'l': [X]}, merge_lists=True).l | length | string", "salt['slsutil.merge']({'k': 1}, {'k': X}).k",
	"salt['pillar.get']('others', [X], merge=True) | length | string", "salt['defaults.merge']({'l': [X]}, {'l': ['web150']}, true).l | length | string",
	"(dumped({'k': X}) | load_yaml).k", "wrapped(X)", "wrapped(X) | md5", "letters(X)", "spread(*X)", "extended(X)", "looked_for(X)", "namespace(v=X) | string | md5",
	"cycler(X).next()[5]", "X.upper | default(0) is defined | string", "(X.startswith)('web15') | string", "('%s' % X)[5]", "[{'k': X}] | selectattr('k', 'gt', 'web150') | list | length | string",
	"X ~ 'web124' ~ 'web125' ~ 'web126'", `X ~ '\x77eb124 \x77eb125 \x77eb126'`, "X ~ ('web' ~ 124) ~ ('web' ~ 125) ~ ('web' ~ 126)", "X ~ seam(124) ~ seam(125) ~ seam(126)",
	"X ~ 'WEB124 WEB125 WEB126' | lower", "X ~ opts.master", "X ~ pillar.first", "(X == ['web' ~ 150]) | string", "X ~ None",
}

const nameMacros = `
{%- from 'lib.jinja' import imported with context %}
{%- macro dumped(v) %}
{{ v | yaml }}
{%- endmacro %}
{%- macro wrapped(v) %}<{{ v }}>{% endmacro %}
{%- macro both(a, b) %}{{ a }}:{{ b }}{% endmacro %}
{%- macro seam(n) %}web{{ n }}{% endmacro %}
{%- macro letters(v) %}{% for c in v %}{{ c }}.{% endfor %}{% endmacro %}
{%- macro spread() %}{{ varargs[-1] }}{% endmacro %}
{%- macro extended(v) %}{% set l = [] %}{% do l.extend(v) %}{{ l[-1] }}{% endmacro %}
{%- macro looked_for(v) %}{% include 'hosts/' ~ v ignore missing %}{% endmacro %}
`

func namesakeSite(expression string) testsite.Files {
	return testsite.Files{
		"states/top.sls": "base: {'*': [a]}", "states/a.sls": nameMacros + "{% set v = " + expression + " %}\nsame: test.nop\nown:\n  test.nop:\n    - id: {{ grains.id }}\n    - v: {{ v | json }}\n",
		"states/lib.jinja": "{% set imported = grains.host %}", "states/hosts/web150": "its own",
		"pillar/top.sls": "base: {'*': [p]}",
		"pillar/p.sls":   "own:\n  motd: Hello {{ grains.host }}!\n  hosts: [{{ grains.host }}]\nothers: [web150]\nby_host: {web150: listed}\nfirst: web124 web125 web126\ndb: {password: hunter22}\n",
	}
}

func buildNamesakes(t *testing.T, expression string, hidden compiler.StandIns) *compiler.Build {
	t.Helper()
	release := namesakeSite(expression).Release("master: web125")
	if !strings.Contains(expression, "opts.master") {
		release = namesakeSite(expression).Release("")
	}
	shared, err := new(compiler.Compiler).Build(t.Context(), release, namesakes(), compiler.Options{KeepPlans: true, StandIns: hidden}, nil)
	testsite.Must(t, err)
	clean, err := new(compiler.Compiler).Build(t.Context(), release, namesakes(), compiler.Options{KeepPlans: true, StandIns: hidden, NoCache: true}, nil)
	testsite.Must(t, err)
	t.Run(expression, func(t *testing.T) { sameBuilds(t, shared, clean) })
	return shared
}

func TestAReplayEqualsARender(t *testing.T) {
	t.Parallel()
	use := func(use, x string) string { return strings.ReplaceAll(use, "X", "("+x+")") }
	var expressions []string
	for _, u := range nameUses {
		expressions = append(expressions, use(u, "grains.host"))
	}
	for _, source := range nameSources {
		expressions = append(expressions, source, use("X[4:]", source))
	}
	for _, expression := range expressions {
		if summary := buildNamesakes(t, expression, compiler.StandIns{}).Report().Summary; summary.OK != summary.Minions && !strings.Contains(expression, "[4:]") {
			t.Errorf("%s does not compile, and so tests nothing", expression)
		}
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range 30 {
		expression := nameSources[random.IntN(len(nameSources))]
		for range 3 {
			expression = use(nameUses[random.IntN(len(nameUses))], expression)
		}
		buildNamesakes(t, expression, compiler.StandIns{})
	}
}

// A value that is computed from a hidden one shows a digest of all its operands, which a replay cannot rename.
func TestAReplayEqualsARenderBesideAHiddenValue(t *testing.T) {
	t.Parallel()
	for _, use := range []string{
		"X ~ S", "S + X", "'%s %s' % (X, S)", "S == X", "X in S", "S in [X]", "S in {'k': X}", "X in {'web150': S}", "[X, S] | join", "S | replace('a', X)", "S.get(X)", "S[X]",
		"S | default(X)", "{'k': X}[S]", "[X, S] | sort | first", "{'a': X, 'b': S} | dictsort(by='value')", "[S, X] | select | list", "{'a': X, 'b': S} | yaml", "[X, S] | reverse | first",
		"S | traverse('k', X)", "{'a': X, 'b': S} | traverse('a')", "salt['slsutil.merge']({'a': X}, {'b': S}).a[5]", "wrapped([X, S])", "wrapped(X) ~ S ~ 'web' ~ 124 ~ 'web' ~ 125 ~ 'web' ~ 126",
		"S ~ 'web' ~ 124 ~ 'web' ~ 125 ~ 'web' ~ 126", "[S] + [X]", "X if S == 'a' else 'b'", "X[:S]", "[X][S:]", "(S | md5) ~ X[5]", "both(X, S)", "both(X, S) | md5",
	} {
		buildNamesakes(t, strings.NewReplacer("X", "grains.host", "S", "pillar.db.password").Replace(use), compiler.StandIns{Keys: compiler.SecretKeys})
	}
	passedOn := "(dumped({'own': pillar.own, 'db': pillar.db}) | load_yaml).own.motd"
	if b := buildNamesakes(t, passedOn, compiler.StandIns{Keys: compiler.SecretKeys}); b.Rendered > len(namesakes()) {
		t.Errorf("%d renders for %d minions", b.Rendered, len(namesakes()))
	}
}

func TestANameThatIsOnlyPassedOnIsNotRenderedForEachMinion(t *testing.T) {
	expression := "[looked_for(grains.id), (dumped(pillar.own) | load_yaml).motd.strip('/')] | select | join('/')"
	// Two files hold the name. Each is rendered for the first few dozen minions.
	if b := buildNamesakes(t, expression, compiler.StandIns{}); b.Rendered > len(namesakes()) {
		t.Errorf("%d renders for %d minions", b.Rendered, len(namesakes()))
	}
}
