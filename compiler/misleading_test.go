package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/testsite"
)

// example is a tree and all that is found in it.
type example struct {
	// tree is states/app.sls, and then any other files as in a txtar archive.
	tree string
	// want lists each error and warning as "code file:line". says is a part of the first one's message, hint or related places.
	want, says string
}

var exampleFleet = []compiler.Minion{
	{ID: "db1", Grains: `{"id":"db1","os":"Rocky","os_family":"RedHat","osmajorrelease":9,"osrelease":"9","roles":["db"],"tls":true}`},
	{ID: "web1", Grains: `{"id":"web1","os":"Debian","os_family":"Debian","osmajorrelease":12,"osrelease":"12","roles":["web"],"tls":true}`},
}

func (e example) files() testsite.Files {
	files, sls := testsite.Parse(e.tree)
	if files["states/app.sls"] = sls; files["states/top.sls"] == "" {
		files["states/top.sls"] = "base: {'*': [app]}"
	}
	if files["pillar/data.sls"] != "" && files["pillar/top.sls"] == "" {
		files["pillar/top.sls"] = "base: {'*': [data]}"
	}
	return files
}

func listed(diagnostics []diag.Diagnostic) (list, first string) {
	var all []string
	for _, d := range diagnostics {
		if d.Severity == diag.Note {
			continue
		}
		if all = append(all, fmt.Sprintf("%s %s:%d", d.Code, strings.TrimPrefix(d.File, "states/"), d.Line)); first == "" {
			first = fmt.Sprintf("%s %t %s; %s; %v", d.Severity, d.Possible, d.Message, d.Hint, d.Minions)
			for _, p := range d.Related {
				first += fmt.Sprintf(" %s:%d", p.File, p.Line)
			}
		}
	}
	return strings.Join(all, ", "), first
}

// tryExamples loads each tree as a command does, and holds a build without reuse to the same result.
func tryExamples(t *testing.T, examples map[string]example) {
	t.Helper()
	for name, e := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := e.load(t)
			b := in.build(t, func(*compiler.Options) {})
			if got, first := listed(b.Report().Diagnostics); got != e.want || !strings.Contains(first, e.says) {
				t.Errorf("got %q, the first of which is\n%s\nwant %q with %q", got, first, e.want, e.says)
			}
			sameBuilds(t, b, in.build(t, func(o *compiler.Options) { o.NoCache = true }))
		})
	}
}

func (e example) load(t *testing.T) inputs {
	t.Helper()
	files := e.files()
	files["saltern.yaml"] += "file_roots: {base: [states]}\npillar_roots: {base: [pillar]}\n"
	files["inventory.json"] = `{"web1": {"id": "web1"}}`
	in := loadFolder(t, files)
	in.minions = exampleFleet
	return in
}

func TestASetThatIsLostInALoop(t *testing.T) {
	loop := func(before, body, after string) string {
		return before + "\n{% for x in [1, 2] %}\n" + body + "\n{% endfor %}\n" + after + "\n-- states/row.jinja --\nrow-{{ n }}: test.nop\n"
	}
	const lost = "lost-set app.sls:3"
	tryExamples(t, map[string]example{
		"a flag":                  {loop("{% set found = false %}", "{% if x == 2 %}{% set found = true %}{% endif %}", "{% if found %}a: test.nop{% endif %}"), lost, "states/app.sls:5"},
		"a sum":                   {loop("{% set n = 0 %}", "{% set n = n + x %}", "a{{ n }}: test.nop"), lost, "namespace(n="},
		"a list that is used":     {loop("{% set l = [] %}", "{% set l = l + [x] %}a{{ l[-1] }}: test.nop", "b{{ l | length }}: test.nop"), lost, ""},
		"a counter":               {loop("{% set n = 0 %}", "{% set n = n + 1 %}a{{ x }}{{ n }}: test.nop", ""), lost, ""},
		"for the next turn":       {loop("{% set first = true %}", "{% if first %}a{{ x }}: test.nop{% endif %}{% set first = false %}", ""), lost, ""},
		"never set before":        {loop("", "{% set n = x %}", "a{{ n | default(0) }}: test.nop"), lost, ""},
		"in a map":                {"{% from 'map.jinja' import n with context %}\n-- states/map.jinja --\n{% set n = 0 %}{% for x in [1] %}{% set n = x %}{% endfor %}", "lost-set map.jinja:1", ""},
		"a turn's own value":      {loop("{% set n = 'root' %}", "{% set n = x %}a{{ n }}: test.nop", "b{{ n }}: test.nop"), "", ""},
		"for an include":          {loop("{% set n = 9 %}", "{% set n = x %}{% include 'row.jinja' %}", "b{{ n }}: test.nop"), "", ""},
		"set again afterwards":    {loop("", "{% set n = x %}", "{% set n = 3 %}a{{ n }}: test.nop"), "", ""},
		"a namespace":             {loop("{% set ns = namespace(n=0) %}", "{% set ns.n = x %}", "a{{ ns.n }}: test.nop"), "", ""},
		"the loop's own variable": {loop("{% set x = 0 %}", "{% set x = x * 2 %}a{{ x }}: test.nop", "b{{ x }}: test.nop"), "", ""},
	})
}

func TestComparisonsThatNeverHold(t *testing.T) {
	when := func(test string) string {
		return "{% if " + test + " %}a: test.nop{% endif %}\n-- pillar/data.sls --\n{release: '12', mode: 'no', port: 80}"
	}
	const never = "never-equal app.sls:1"
	tryExamples(t, map[string]example{
		"a number with text":       {when("grains.osmajorrelease != '12'"), never, "grains.osmajorrelease is a number"},
		"text with a number":       {when("12 == salt['grains.get']('osrelease')"), never, "('osrelease') is text"},
		"in a list":                {when("grains['osmajorrelease'] in ['11', '12']"), never, ""},
		"a boolean with text":      {when("grains.tls == 'True'"), never, "a boolean"},
		"a list with its item":     {when("grains.roles == 'web'"), never, "ITEM in LIST"},
		"two values":               {when("grains.osmajorrelease == pillar.release"), never, "[web1]"},
		"a name with a glob":       {when("grains.id in ['web*']"), "misleading-target app.sls:1", "match.glob"},
		"a range in a call":        {when("salt['match.glob']('web[1-20]')"), "misleading-target app.sls:1", "[1-20]"},
		"both types are tried":     {when("pillar.port == '81' or pillar.port == 81"), "", ""},
		"both types are listed":    {when("pillar.port in ['81', 81]"), "", ""},
		"a word that is no number": {when("pillar.port == 'auto'"), "", ""},
		"a default that differs":   {when("pillar.mode == true"), "", ""},
		"converted":                {when("grains.osmajorrelease | string == '12'"), "", ""},
		"an unknown":               {when("salt['cmd.retcode']('x') == '0'"), "needs-fact app.sls:1", ""},
	})
}

func TestANoneThatIsPrinted(t *testing.T) {
	const data = "\n-- pillar/data.sls --\nweb:\n  owner:\n"
	command := func(name string) string { return "a:\n  cmd.run:\n    - name: " + name + data }
	template := func(name string) string {
		return "/a:\n  file.managed: [source: 'salt://" + name + "', template: jinja]" + data + "-- states/" + name + " --\nowner = {{ pillar.web.owner }}\n"
	}
	tryExamples(t, map[string]example{
		"a null in pillar":   {command("id {{ pillar.web.owner }}"), "printed-none app.sls:3", "pillar/data.sls sets the pillar key 'web:owner' to null"},
		"an absent key":      {command("id {{ pillar.get('admin') }}"), "printed-none app.sls:3", "pillar has no key 'admin'"},
		"an absent grain":    {command("id {{ grains.get('admin') }}"), "printed-none app.sls:3", "no grain 'admin'"},
		"joined to text":     {"{% set home = '/home/' ~ pillar.web.owner %}\n" + command("ls {{ home }}"), "printed-none app.sls:1", "pillar/data.sls:2"},
		"in a managed file":  {template("a.conf"), "printed-none a.conf:1", ""},
		"in Python":          {template("a.py.j2"), "", ""},
		"after a line break": {"a: test.nop\n{{ '\\nb: {cmd.run: [name: ' ~ pillar.web.owner ~ ']}' }}" + data, "printed-none app.sls:2", ""},
		"joined and unused":  {"{% set home = '/home/' ~ pillar.web.owner %}\n" + command("id"), "", ""},
		"in a comment":       {"# {{ [].append(1) }}\n" + command("id"), "", ""},
		"in an ID":           {"a-{{ pillar.web.owner }}: test.nop" + data, "", ""},
		"in a context":       {"/a:\n  file.managed:\n    - context:\n        owner: {{ pillar.web.owner }}" + data, "", ""},
		"as a real null":     {command("id\n    - runas: {{ pillar.web.owner | yaml_encode }}"), "", ""},
	})
}

func TestEscapesInWindowsPaths(t *testing.T) {
	command := func(name string) string { return "a:\n  cmd.run:\n    - name: " + name + "\n" }
	const found = "path-escape app.sls:3"
	tryExamples(t, map[string]example{
		"a drive":          {command(`"D:\new"`), found, `\n`},
		"in a command":     {command(`"del C:\temp"`), found, `\t`},
		"partly doubled":   {command(`"C:\\apps\bin"`), found, `\b`},
		"a share":          {command(`"\\\\files\archive"`), found, `\a`},
		"in an ID":         {`"C:\temp": test.nop`, "path-escape app.sls:1", ""},
		"in Jinja":         {command(`{{ 'C:\apps' | json }}`), found, "Jinja"},
		"in imported YAML": {"{% import_yaml 'd.yaml' as d %}\n-- states/d.yaml --\ndir: \"C:\\temp\"", "path-escape d.yaml:1", ""},
		"doubled":          {command(`"C:\\temp\\new"`), "", ""},
		"in single quotes": {command(`'C:\temp'`), "", ""},
		"lines of text":    {command(`"cd C:\\temp\ndir"`), "", ""},
		"no path":          {command(`"echo plan B:\nnothing"`), "", ""},
	})
}

func TestTargetsThatMislead(t *testing.T) {
	top := func(target, matcher string) string {
		return "-- states/top.sls --\nbase:\n  '" + target + "': [match: " + matcher + ", app]\n" +
			"-- saltern.yaml --\nnodegroups: {globs: ['web*', db1], spaced: 'L@web1, db1', outer: 'N@inner', inner: 'L@web?', fine: [web1, db1]}\n"
	}
	const misleads, never = "misleading-target top.sls:2", "top-target top.sls:2"
	tryExamples(t, map[string]example{
		"a range":                  {top("web[01-12]", "glob"), misleads, "one character"},
		"a list of numbers":        {top("G@os:Debian and web[9,10]", "compound"), misleads, "[9,10]"},
		"a range in an expression": {top("E@web[1-40]", "compound"), misleads, ""},
		"a range in braces":        {top("web{1..4}", "glob"), misleads, "no braces"},
		"choices in braces":        {top("web{1,2}", "compound"), never, "'L@web1,web2'"},
		"globs with commas":        {top("web*,db*", "compound"), never, "'web* or db*'"},
		"a glob in a list":         {top("L@db1,web*", "compound"), misleads, "glob"},
		"a space in a list":        {top("web1 db1", "list"), misleads, "one name"},
		"globs in a nodegroup":     {top("globs", "nodegroup"), misleads, "glob"},
		"a space in a nodegroup":   {top("spaced", "nodegroup"), misleads, "db1"},
		"a nested nodegroup":       {top("N@outer", "compound"), misleads, "glob"},
		"capitals in a pattern":    {top(`P@os:\S+`, "compound"), misleads, `\s`},
		"alternatives in a grain":  {top("os:Debian|Rocky", "grain"), misleads, "P@"},
		"digits":                   {top("web[1-3][0-9] or db[135] or x[0-13-5] or y[1,2]", "compound"), "", ""},
		"a plain nodegroup":        {top("fine", "nodegroup"), "", ""},
		"capitals against a name":  {top(`E@\D+1`, "compound"), "", ""},
	})
}

func TestMessagesNameTheCause(t *testing.T) {
	const data = "\n-- pillar/data.sls --\nweb:\n  port: 80\n  users: [ann]\n  sites:\n    a: {name: a}\n    b: hunter2\n"
	undefined := func(line int) string { return fmt.Sprintf("jinja-undefined app.sls:%d", line) }
	const imports = "{% from tpldir ~ '/map.jinja' import web with context %}\n"
	tryExamples(t, map[string]example{
		"filter_by in a map": {imports + "{{ web.pkg }}: test.nop\n-- states/map.jinja --\n{% set web = salt['grains.filter_by']({'Debian': {'pkg': 'a'}}, grain='os') %}",
			undefined(2), "no entry for the minion's os; add an entry for it, or one named 'default'; [db1] states/map.jinja:1"},
		"merged by a map": {imports + "{{ web.users.items() }}" + data + "-- states/map.jinja --\n{% set web = salt['grains.filter_by']({'default': {}}, merge=salt['pillar.get']('web')) %}",
			undefined(2), "pillar/data.sls sets the pillar key 'web:users' to a list"},
		"an absent key":          {"{% set db = pillar.get('db') %}\n{{ db.host }}" + data, undefined(2), "pillar has no key 'db'"},
		"an empty default":       {"{{ salt['pillar.get']('db:main').host }}" + data, undefined(1), "pillar has no key 'db:main'"},
		"a loop over None":       {"{% for u in pillar.web.get('admins') %}{% endfor %}" + data, "jinja-error app.sls:1", "no key 'web:admins'"},
		"an operand":             {"{{ 'port' + pillar['web']['port'] }}" + data, "jinja-error app.sls:1", "pillar/data.sls:2"},
		"one item of a loop":     {"{% for k, site in pillar.web.sites.items() %}\n{{ site.name }}: test.nop\n{% endfor %}" + data, undefined(2), "pillar/data.sls:6"},
		"an argument":            {"a:\n  pkg.installed:\n    - names: {{ pillar.web.port }}" + data, "sls-structure app.sls:3", "pillar/data.sls sets the pillar key 'web:port' to a number"},
		"the file that wins":     {"{{ pillar.web.port.x }}" + data + "-- pillar/top.sls --\nbase: {'*': [data, late]}\n-- pillar/late.sls --\n\nweb: {port: 81}", undefined(1), "pillar/late.sls:2"},
		"under an include's key": {"{{ pillar.a.port.x }}\n-- pillar/data.sls --\ninclude: [b: {key: a}]\n-- pillar/b.sls --\nx: 1\nport: 81", undefined(1), "pillar/b.sls:2"},
		"an import hides salt":   {"{% import_yaml 'd.yaml' as salt %}\n{{ salt.pillar.get('a') }}\n-- states/d.yaml --\nb: 1", undefined(2), "an import hides Salt's own variable salt"},
		"hidden for a map":       {"{% set grains = {} %}" + imports + "-- states/map.jinja --\n{% set web = grains.os | lower %}", "jinja-undefined map.jinja:1", "a set hides"},
		"a comment in a tag":     {"{% set a = 1 # one\n%}", "jinja-syntax app.sls:1", "{# comment #}"},
		"an include that climbs": {"-- pillar/top.sls --\nbase: {'*': [a.b.c]}\n-- pillar/a/b/c.sls --\ninclude: [..d]\n-- pillar/a/d.sls --\nx: 1", "sls-missing pillar/a/b/c.sls:1", "cannot climb"},
	})
}
