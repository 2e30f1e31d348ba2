package lsp

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/protocol"
)

func TestDefinition(t *testing.T) {
	bare := shop()
	bare["saltern.yaml"] = "file_roots: {base: [states]}\npillar_roots: {base: [pillar]}\n"
	with, without := edit(t, shop()), edit(t, bare)
	with.settle(webConfig)
	for _, c := range []struct{ file, at, want, withoutMinions string }{
		{"states/top.sls", "- w‸eb\n", "states/web/init.sls", ""},
		{"pillar/top.sls", "[si‸te]", "pillar/site.sls", ""},
		{"pillar/site.sls", "- tun‸ing", "pillar/tuning.sls", ""},
		{"states/db.sls", "web.ins‸tall", webInstall, ""},
		{"states/web/init.sls", ".ins‸tall", webInstall, ""},
		{"states/web/init.sls", "{{ sls_‸config", webConfig, ""},
		{webConfig, "pkg: web-pa‸ckage", webInstall + ":2 web-package", ""},
		{webConfig, "sls: web.in‸stall", webInstall, ""},
		{webConfig, "{file: web-c‸onfig}", webConfig + ":4 web-config", ""},
		{"states/db.sls", "pkg: ng‸inx", webInstall + ":2 web-package", ""},
		{"states/db.sls", "file: /var/l‸ib/db", "states/macros.jinja:2 {{ path }}", ""},
		{webConfig, "/fil‸es/", "states/web/files/Debian.conf, states/web/files/Fedora.conf", ""},
		{webInstall, "'/map.‸jinja'", "states/web/map.jinja", ""},
		{webConfig, "'./ma‸p.jinja'", "states/web/map.jinja", ""},
		{webConfig, "macros.fol‸der", "states/macros.jinja:1 folder", ""},
		{"states/db.sls", "{{ ma‸ke(", "states/macros.jinja:1 folder", ""},
		{webInstall, "{{ w‸eb.package", "states/web/map.jinja:1 web", ""},
		{"states/web/map.jinja", "web:po‸rt", "pillar/site.sls:6 port", ""},
		{"states/db.sls", "db:pass‸word", "pillar/site.sls:9 password", ""},
		{"states/web/files/Debian.conf", "['po‸rt']", "pillar/site.sls:6 port", ""},
		// Only a compile knows the key that a file is included under.
		{"states/web/files/Debian.conf", "web.wor‸kers", "pillar/tuning.sls:1 workers", "none"},
		{webConfig, "template: ji‸nja", "", ""},
	} {
		if got := with.definition(c.file, c.at); got != c.want {
			t.Errorf("%s leads to %q, not %q", c.at, got, c.want)
		}
		if c.withoutMinions == "none" {
			c.want = ""
		}
		if got := without.definition(c.file, c.at); got != c.want {
			t.Errorf("without an inventory, %s leads to %q, not %q", c.at, got, c.want)
		}
	}
}

func TestReferences(t *testing.T) {
	e := edit(t, shop())
	e.settle(webConfig)
	for _, c := range [][3]string{
		{"states/web/init.sls", ".ins‸tall", "states/db.sls:3 web.install, " + webConfig + ":11 web.install, states/web/init.sls:3 .install"},
		{"states/web/init.sls", "‸include", "states/top.sls:3 web"},
		{"states/top.sls", "- d‸b\n", "states/top.sls:5 db"},
		{webInstall, "web-pa‸ckage", "states/db.sls:10 nginx, " + webConfig + ":10 web-package"},
		{webConfig, "{file: web-c‸onfig}", webConfig + ":17 web-config"},
		{"states/macros.jinja", "{{ path }}‸:", "states/db.sls:11 /var/lib/db"},
		{"states/web/files/Fedora.conf", "‸listen", webConfig + ":7 salt://{{ tpldir }}/files/{{ grains.os }}.conf"},
		{webConfig, "'./ma‸p.jinja'", webConfig + ":1 ./map.jinja, " + webInstall + ":1 tpldir ~ '/map.jinja'"},
		{"states/macros.jinja", "fol‸der", "states/db.sls:1 folder, states/db.sls:1 make, states/db.sls:4 make, " + webConfig + ":3 folder"},
		{"pillar/site.sls", "po‸rt:", "states/web/files/Debian.conf:1 port, states/web/map.jinja:1 port"},
		{"pillar/tuning.sls", "wor‸kers", "states/web/files/Debian.conf:1 workers"},
	} {
		if got := e.references(c[0], c[1]); got != c[2] {
			t.Errorf("%s is named at %q, not %q", c[1], got, c[2])
		}
	}
}

func TestHover(t *testing.T) {
	e := edit(t, shop())
	e.settle(webConfig)
	for _, c := range [][]string{
		{webConfig, "file.man‸aged", "file.managed", "It needs:\n```text\nname\n", "source, source_hash"},
		{webConfig, "- r‸un", "cmd.run", "cwd"},
		{webConfig, "- temp‸late", "file.managed"},
		{webConfig, "web.po‸rt", "For 1 minion:\n```text\n8080\n# web1\n", "8081\n# web2"},
		{webConfig, "{{ w‸eb.port", "{'package': 'nginx', 'port': 8080}"},
		{webConfig, "{%- i‸f grains", "True\n# web2", "False\n# web1"},
		{"states/web/map.jinja", "'web:‸port'", "For 2 minions:\n```text\n8080\n# db1, web1"},
		{"states/macros.jinja", "{{ pa‸th }}", "'/etc/nginx'\n# web1, web2", "'/var/lib/db'\n# db1", "This state goes to 3 of 3"},
		{"states/web/files/Debian.conf", "pil‸lar.web.workers", "4\n# web1"},
		{webConfig, "web-sel‸inux", "This state goes to 1 of 2 minions that read the file:\n```text\nweb2\n"},
		{"states/db.sls", "pillar.d‸b |", "{'password': '(hidden "},
		{"states/top.sls", "- w‸eb\n", "It is read for 2 of 3 minions"},
	} {
		got := e.hover(c[0], c[1])
		for _, want := range c[2:] {
			if !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", c[1], want, got)
			}
		}
	}
	e.set("states/new.sls", "{% set a = [] %}{% do a.append(a) %}# {{ '```\\n[x](command:evil)' }} {{ [1] | map('string') | list }} {{ grains.os }} {{ a }}")
	for at, want := range map[string]string{"{{‸ '`": "````text\n'```\\n[x](command:evil)'\n````", "{{ ‸a }}": "(list)", "| m‸ap": "['1']", "grains.‸os": "Without a minion"} {
		if got := e.hover("states/new.sls", at); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", at, want, got)
		}
	}
}

func TestHoverGivesEachMinionItsOwnValue(t *testing.T) {
	files, inventory := shop(), map[string]any{}
	for i := range 60 {
		inventory[fmt.Sprintf("web%02d", i)] = map[string]string{"os": "Debian", "host": fmt.Sprintf("web%02d", i)}
	}
	text, err := json.Marshal(inventory)
	must(t, err)
	files["inventory.json"], files[webInstall] = string(text), files[webInstall]+"# {{ grains.host }}\n"
	e := edit(t, files)
	e.settle(webInstall)
	got := e.hover(webInstall, "grains.h‸ost")
	values := regexp.MustCompile("For 1 minion:\n```text\n'(.*)'\n# (.*)").FindAllStringSubmatch(got, -1)
	if len(values) != 8 || slices.ContainsFunc(values, func(v []string) bool { return v[1] != v[2] }) {
		t.Error(got)
	}
}

func (e *editor) render(arguments ...string) (string, error) {
	p := &protocol.ExecuteCommandParams{Command: renderCommand}
	for _, argument := range arguments {
		text, err := json.Marshal(argument)
		must(e.t, err)
		p.Arguments = append(p.Arguments, text)
	}
	answer, err := e.server.ExecuteCommand(e.t.Context(), p)
	var text string
	if err == nil {
		err = json.Unmarshal(answer, &text)
	}
	return text, err
}

func TestSecretsStayHidden(t *testing.T) {
	files := shop()
	// The checkout's own settings cannot show more.
	files["saltern.yaml"] = strings.Replace(files["saltern.yaml"], "inventory.json", "inventory.json, previews: {secret_keys: nothing}", 1)
	files["pillar/site.sls"] += "{% set coded = copy | base64_encode %}# {{ coded | length }}\n"
	files["states/db.sls"] += "{% set all = pillar.db %}{% for k, v in all.items() %}# {{ v | string | upper }} {{ all | json | base64_encode }} {{ pillar }}\n{% endfor %}"
	e := edit(t, files)
	e.settle(webConfig)
	isLeak := func(text string) bool {
		return slices.ContainsFunc([]string{"horse", "y29ycmvjdc1ob3jzzq", "tok-3f9a"}, func(secret string) bool { return strings.Contains(strings.ToLower(text), secret) })
	}
	hidden := 0
	for _, name := range []string{"states/db.sls", "pillar/site.sls"} {
		for i := range files[name] {
			text := e.hover(name, files[name][:i]+"‸")
			if hidden += strings.Count(text, "hidden"); isLeak(text) {
				t.Fatalf("after %q:\n%s", files[name][:i], text)
			}
		}
		if text, err := e.render("db1", string(e.uri(name))); err != nil || isLeak(text) || !strings.Contains(text, "db://app:") {
			t.Errorf("%s is rendered as %s, %v", name, text, err)
		}
	}
	if e.replace("states/db.sls", "db:password", "db:tokens:"); hidden == 0 || e.complete("states/db.sls", "db:tokens:‸") != nil {
		t.Errorf("%d hovers were hidden, or a token is offered", hidden)
	}
}

func TestRender(t *testing.T) {
	e := edit(t, shop())
	e.settle(webConfig)
	e.replace(webConfig, "setsebool", "unsaved")
	actions := e.actions(webConfig, protocol.CodeActionKindSource)
	if len(actions) != 2 || actions[1].Title != "Show as rendered for web2" {
		t.Fatalf("%+v", actions)
	}
	_, err := e.server.ExecuteCommand(t.Context(), &protocol.ExecuteCommandParams{Command: actions[1].Command.Command, Arguments: actions[1].Command.Arguments})
	must(t, err)
	if _, err := os.Stat(e.shownPath); err == nil || !strings.Contains(e.shownText, "/etc/nginx/8081.conf") || !strings.Contains(e.shownText, "unsaved httpd") {
		t.Errorf("%s is still there, or is wrong:\n%s", e.shownPath, e.shownText)
	}
	// The editor picks the last of the minions that it is offered.
	if text, err := e.render(); err != nil || !strings.Contains(text, "8081") {
		t.Error(text, err)
	}
	if _, err := e.render("web11"); err == nil || !strings.Contains(err.Error(), "did you mean 'web1'?") {
		t.Error(err)
	}
	e.replace(webConfig, "web.port", "web.prot")
	if text, err := e.render("web1"); err != nil || !strings.Contains(text, "[jinja-undefined]") {
		t.Error(text, err)
	}
}

// complete returns the line as each offer would leave it, up to the cursor.
func (e *editor) complete(name, excerpt string) (lines []string) {
	found, err := e.server.Completion(e.t.Context(), &protocol.CompletionParams{TextDocumentPositionParams: e.at(name, excerpt)})
	must(e.t, err)
	for _, item := range found.(*protocol.CompletionList).Items {
		change := item.TextEdit.(*protocol.TextEdit)
		before, _, _ := e.cut(name, change.Range)
		lines = append(lines, strings.TrimLeft(before[strings.LastIndexByte(before, '\n')+1:], " ")+change.NewText)
	}
	return lines
}

func TestCompletion(t *testing.T) {
	e := edit(t, shop())
	e.settle(webConfig)
	const state = "new:\n  file.managed:\n    - name: /é😀\n    - "
	for _, c := range []struct{ typed, first, also, never string }{
		{"new:\n  file.man‸", "file.managed", "", "pkg.installed"},
		{"new:\n  pkg:\n    - inst‸", "- installed", "", ""},
		{state + "‸", "- source: ", "- require: ", "- name: "},
		{state + "make‸: true", "- makedirs", "", ""},
		{state + "require:\n      - pkg: ‸", "- pkg: web-package", "", "- pkg: web-config"},
		{state + "watch_in:\n      - ‸", "- cmd: web-selinux", "- file: /etc/nginx", "- file: db-login"},
		{state + "require:\n      - sls: web.‸", "- sls: web.install", "", "- sls: web.config"},
		{"include:\n  - ‸", "- db", "- web.install", "- top"},
		{"include:\n  - .i‸", "- .install", "", ""},
		{state + "source: ‸", "- source: salt://web/files/Debian.conf", "- source: salt://macros.jinja", "- source: salt://db.sls"},
		{state + "source: salt://{{ tpldir }}/files/F‸", "- source: salt://{{ tpldir }}/files/Fedora.conf", "", ""},
		{"{% from 'mac‸", "{% from 'macros.jinja", "", ""},
		{"{{ salt['pillar.get']('‸", "{{ salt['pillar.get']('db", "{{ salt['pillar.get']('web", ""},
		{"{{ salt['pillar.get']('web:‸') }}", "{{ salt['pillar.get']('web:dsn", "{{ salt['pillar.get']('web:workers", ""},
		{"# 😀 {{ pillar.web.p‸ }}", "# 😀 {{ pillar.web.port", "", ""},
		{"{{ pillar.get('web', {})['w‸", "{{ pillar.get('web', {})['workers", "", ""},
		{state + "contents_pillar: db:p‸", "- contents_pillar: db:password", "", ""},
	} {
		e.set(webConfig, shop()[webConfig]+strings.Replace(c.typed, "‸", "", 1)+"\n")
		got := e.complete(webConfig, "endif %}\n"+c.typed)
		if len(got) == 0 || got[0] != c.first || (c.also != "" && !slices.Contains(got, c.also)) || slices.Contains(got, c.never) {
			t.Errorf("%q offers %q", c.typed, got)
		}
	}
}

func TestQuickFixes(t *testing.T) {
	files := shop()
	files["states/extra.sls"] = "include: [web.install]\nextend:\n  web-package:\n    pkg.installed: [refresh: true]\n" +
		"s:\n  service.running:\n    - enable: true\nm:\n  module.run:\n    - test.ping: []\nc:\n  cmd.run:\n    - runas: app\n"
	files["states/top.sls"] += "    - extra\n  'os:Debian':\n    - match: grain\n    - web.install\n"
	e := edit(t, files)
	for _, c := range [][3]string{
		{webConfig, "file.managed", "file.managd"},
		{webConfig, "file.managed", "file.present"},
		{webConfig, "file.managed", "flie.managed"},
		{webConfig, "- run", "- rnu"},
		{webConfig, "- template", "- tempalte"},
		{webConfig, "- require", "- requier"},
		{webConfig, "template: jinja", "template: jinaj"},
		{webConfig, "pkg: web-package", "pkg: web-pakage"},
		{webConfig, "sls: web.install", "sls: web.instal"},
		{webConfig, "}}/files/", "}}/fiels/"},
		{webConfig, "{%- import", "{%- improt"},
		{webConfig, "web.port", "web.prot"},
		{webConfig, "{{ grains.os", "{{ grians.os"},
		{webConfig, "'macros.jinja'", "'marcos.jinja'"},
		{"states/web/init.sls", ".install", ".instal"},
		{"states/web/init.sls", "include:", "inclde:"},
		{"states/web/map.jinja", "pillar.get", "pilar.get"},
		{"states/web/map.jinja", "pillar.get", "pillar.gte"},
		{"states/db.sls", "web.install", "web.install.sls"},
		{"states/db.sls", "db:password", "db:pasword"},
		{"states/db.sls", "| length", "| lenght"},
		{"states/db.sls", "import folder", "import fodler"},
		{"states/extra.sls", "  web-package", "  web-packge"},
		{"states/extra.sls", "service.running", "service.start"},
		{"states/extra.sls", "enable:", "enabled:"},
		{"states/extra.sls", "runas:", "user:"},
		{"states/extra.sls", "test.ping", "test.pnig"},
		{"states/top.sls", "- extra", "- extar"},
		{"states/top.sls", "match: grain", "match: grian"},
		{"states/top.sls", "base:", "bsae:"},
	} {
		name := c[0]
		e.replace(name, c[1], c[2])
		e.settle(name)
		var fixed []string
		for _, action := range e.actions(name, protocol.CodeActionKindQuickFix) {
			change := action.Edit.Changes[e.uri(name)][0]
			before, _, after := e.cut(name, change.Range)
			fixed = append(fixed, before+change.NewText+after)
		}
		if len(fixed) == 0 || fixed[0] != files[name] {
			_ = e.record(func() { t.Errorf("%s is mended to %q, with:\n%s", c[2], fixed, e.marks()) })
		}
		e.set(name, files[name])
		e.settle(name)
	}
}
