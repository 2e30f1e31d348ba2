package httpapi

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
)

const withVault = "gitfs_remotes: [REPO: [root: states]]\next_pillar: [git: [__env__ REPO: [root: pillar]], vault: path=x]\n"

func TestTheGateHoldsPastUnknowns(t *testing.T) {
	const asks = "{% set k = salt['cmd.run']('uname -r') %}\n"
	site := with(smallSite, files{"states/web.sls": asks + "include: [more]\n{% if k %}\nweb: pkg.installed\n{% endif %}\n", "states/more.sls": "more: test.nop"})
	h := prepare(t, site, withVault, "")
	h.start()
	h.sync()
	good := h.env("base").Served
	for reason, pushes := range map[string][]files{
		"errors": {
			{"states/web.sls": asks + "web-{{ k }}: pkg.instaled"},
			{"states/web.sls": asks + "{% if k %}\nweb: pkg.instaled\n{% endif %}"},
			{"states/more.sls": "{% if %}"},
			{"states/by-hand.sls": "a: {file.managed: [name: /{{ grains.id }}, source: 'salt://absent']}"},
		},
		"emptied": {{"states/top.sls": "base: {}"}},
	} {
		for _, push := range pushes {
			h.Push(with(with(site, files{"states/by-hand.sls": ""}), push))
			h.expect("base", good, reason)
		}
	}
	h.expect("base", h.Push(with(site, files{"states/by-hand.sls": "", "states/more.sls": "#!py\nnot python"})), "")
	h.holds("/v1/report", `"change":{"unchecked":[{"file":"states/more.sls","reason":"only Salt can run the py renderer"}]}`)
}

func TestAReportSaysWhenPlansBecomeIncomplete(t *testing.T) {
	h := serve(t, smallSite, "")
	h.expect("base", h.Push(files{"states/web.sls": "web: {test.nop: [port: {{ salt['cmd.run']('x') }}]}"}), "")
	h.holds("/v1/report", `"incomplete":["web1"]`)
	h.holds("/v1/plans/web1", `"port":"(known only on the node)"`)
}

func TestExportedPillarHidesNoPush(t *testing.T) {
	export := func(h *harness, pillar string, cached time.Time) {
		_, err := h.Export(t.Context(), api.Export{Minions: map[string]api.Exported{"web1": {Pillar: json.RawMessage(pillar), Cached: cached}}})
		must(t, err)
	}
	h := prepare(t, smallSite, withVault, "")
	h.start()
	h.sync()
	export(h, `{"port": 80, "licence": "x"}`, time.Time{})
	cached := time.Now()
	good := h.Push(files{"pillar/own.sls": "port: 81"})
	h.expect("base", good, "")
	h.holds("/v1/plans/web1", `"pillar":{"port":81,"licence":"x"}`)

	// The master's cache may be older than the last push.
	export(h, `{"port": 80, "licence": "y"}`, cached)
	h.holds("/v1/plans/web1", `"pillar":{"port":81,"licence":"y"}`)
	h.Push(files{"pillar/own.sls": "prot: 81"})
	h.expect("base", good, "errors")

	export(h, "null", time.Time{})
	h.holds("/v1/plans/web1", `"status":"incomplete"`)
}

// Pillar from the configuration's files is stored whole, as an earlier version stored every export, and is sifted later.
func TestStoredPillarHidesNoPush(t *testing.T) {
	h := prepare(t, smallSite, usualSources, "pillar: pillar.json")
	files{"pillar.json": `{"web1": {"port": 80, "licence": "x"}}`}.WriteTo(t, h.dir)
	h.start()
	h.sync()
	h.expect("base", h.Push(files{"pillar/own.sls": "port: 81"}), "")
	// The file is read again when any of it changes, and this minion's pillar is as old as before.
	files{"pillar.json": `{"web1": {"port": 80, "licence": "x"}, "db1": {}}`}.WriteTo(t, h.dir)
	h.start()
	h.sync()
	if plan := h.holds("/v1/plans/web1", `"pillar":{"port":81,"licence":"x"}`); strings.Contains(plan.body, "outside-pillar") {
		t.Error(plan.body)
	}
}

func TestANodeNeverGetsAnAssumedAnswer(t *testing.T) {
	site := with(smallSite, files{"states/web.sls": "web: {test.nop: [kernel: {{ salt['cmd.run']('uname -r') }}]}"})
	h := serve(t, site, "assume: [{function: cmd.run, value: guessed}]")
	h.holds("/v1/report", `"verdict":"assumed"`)
	if plan := h.holds("/v1/plans/web1", `"status":"incomplete"`); strings.Contains(plan.body, "guessed") {
		t.Error(plan.body)
	}
}
