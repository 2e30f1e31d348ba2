package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/agent"
)

// failing is a run in which some states, each "ID function", have failed.
func failing(release string, states ...string) api.Run {
	run := api.Run{Release: release, Outcome: api.RunSucceeded, Succeeded: 1, Failed: len(states)}
	for _, state := range states {
		id, function, _ := strings.Cut(state, " ")
		run.Outcome, run.States = api.RunFailed, append(run.States, api.StateResult{ID: id, Function: function, Failed: true})
	}
	return run
}

func (h *harness) noteRun(minion string, run api.Run) {
	h.t.Helper()
	must(h.t, h.NoteRun(h.t.Context(), minion, run))
}

func TestARunShowsItsStatesAndNoSecret(t *testing.T) {
	h := serve(t, smallSite, "")
	n := h.enrolled("web1")
	n.result = func(tag string, results object) {
		if strings.HasPrefix(tag, "test_") {
			results[tag] = object{"result": false, "__sls__": "web", "comment": []string{"cannot log in with secret-of-web1", "try later"}}
		}
	}
	if n.Run(t.Context(), agent.Request{}) == nil {
		t.Fatal("the run succeeded")
	}
	n.result = func(string, object) {}
	n.applies(agent.Request{Test: new(true)})
	n.applies(agent.Request{SLS: []string{"motd"}})
	runs, err := h.Runs(t.Context(), "web1")
	must(t, err)
	want := api.StateResult{ID: "web", Function: "test.nop", SLS: "web", Comment: "cannot log in with ***\ntry later", Failed: true, File: "states/web.sls", Line: 1}
	if len(runs) != 3 || !runs[0].Partial || !runs[1].Test || !slices.Equal(runs[2].States, []api.StateResult{want}) {
		t.Fatalf("%+v", runs)
	}
	if m := n.record(); m.LastHighstate.Outcome != api.RunFailed || h.env("base").Failing != 1 {
		t.Errorf("later runs hide the failure: %+v", m)
	}
	h.holds("/metrics", `saltern_failing_minions{saltenv="base"} 1`)
	h.holds("/metrics", `saltern_runs_total{kind="test",outcome="succeeded"} 1`)
	h.start()
	if strings.Contains(h.holds("/v1/failures", "cannot log in").body, "secret-of") {
		t.Error("the failures show a secret")
	}
}

func TestImpossibleRunsAreRefused(t *testing.T) {
	h := serve(t, smallSite, "")
	good := `"release": "` + h.env("base").ServedRelease + `", `
	for body, want := range map[string]int{
		good + `"outcome": "failed", "failed": 1, "failures": ["test.nop in web"]`:    http.StatusNoContent,
		`"release": "abc", "outcome": "succeeded"`:                                    http.StatusNotFound,
		good + `"outcome": "fine"`:                                                    http.StatusBadRequest,
		good + `"outcome": "failed", "failed": -1`:                                    http.StatusBadRequest,
		good + `"outcome": "succeeded", "seconds": -1`:                                http.StatusBadRequest,
		good + `"outcome": "succeeded", "failed": 2`:                                  http.StatusBadRequest,
		good + `"outcome": "succeeded", "changed": 2`:                                 http.StatusBadRequest,
		good + `"outcome": "refused", "succeeded": 2`:                                 http.StatusBadRequest,
		good + `"outcome": "failed", "states": [{"function": "a.b", "failed": true}]`: http.StatusBadRequest,
	} {
		if got := h.do(adminToken, http.MethodPost, "/v1/minions/web1/runs", "{"+body+"}"); got.status != want {
			t.Errorf("%s gives %d %s", body, got.status, got.body)
		}
	}
	h.holds("/v1/failures", `"id":"test.nop in web"`)
}

func TestAMastersCommentsAreKeptOnlyIfTheyCanBeMasked(t *testing.T) {
	t.Parallel()
	h := prepare(t, smallSite, strings.Replace(usualSources, "ext_pillar: [", "ext_pillar: [vault: path, ", 1), "")
	h.start()
	h.sync()
	_, err := h.PatchMinion(t.Context(), "web1", api.MinionPatch{Pillar: json.RawMessage(`{"db": {"main": "from-the-vault"}}`)})
	must(t, err)
	run := failing("", "/etc/motd file.managed")
	run.States[0].Comment = "from-the-vault is wrong"
	noted, err := h.NoteMasterRuns(t.Context(), api.MasterRuns{Runs: []api.MasterRun{{Minion: "web1", Run: run}, {Minion: "absent", Run: run}, {Minion: "db1", Run: run}}})
	if err != nil || noted.Noted != 2 || len(noted.Refused) != 1 {
		t.Fatalf("%+v, %v", noted, err)
	}
	h.holds("/v1/minions/web1/runs", `"comment":"*** is wrong"`)
	h.holds("/v1/minions/db1/runs", `"comment":"(not kept`)
}

func TestBlameNamesTheCommitAndTheLine(t *testing.T) {
	const webSLS = "{%% from 'map.jinja' import package %%}\n" +
		"package:\n  pkg.installed:\n    - name: {{ package }}\n" +
		"config:\n  file.managed:\n    - name: /etc/web\n    - source: salt://web.conf\n    - template: jinja\n%s" +
		"service:\n  service.running:\n    - name: web\n    - require: [pkg: package]\n%s"
	site := files{
		"states/top.sls": "base:\n  '*': [web]\n", "states/web.sls": fmt.Sprintf(webSLS, "    - user: www\n", ""), "states/extra.sls": "extra:\n  test.nop\n",
		"states/map.jinja": "{# names #}\n{% set package = 'nginx' %}\n", "states/web.conf": "# web\nport {{ pillar.port }}\nworkers 2\n",
		"pillar/top.sls": smallSite["pillar/top.sls"], "pillar/own.sls": "name: a\nport: 80\n",
	}
	h := serve(t, site, "")
	for _, c := range []struct {
		state  string
		change files
		want   string
	}{
		{"config file.managed", files{"states/web.sls": "# new\n" + fmt.Sprintf(webSLS, "    - user: web\n", "")}, "changed states/web.sls:11"},
		{"config file.managed", files{"states/web.sls": fmt.Sprintf(webSLS, "", "")}, "changed states/web.sls:10"},
		{"config file.managed", files{"states/web.conf": "# web\nport {{ pillar.port }}\nworkers x\n"}, "file states/web.conf:3"},
		{"config file.managed", files{"pillar/own.sls": "name: b\nport: 81\n"}, "file pillar/own.sls:2"},
		{"service service.running", files{"states/map.jinja": "{# of packages #}\n{% set package = 'gone' %}\n"}, "requisite states/map.jinja:2"},
		{"extra test.nop", files{"states/top.sls": "base:\n  '*':\n    - web\n    - extra\n"}, "added states/top.sls:4"},
		{"last test.nop", files{"states/web.sls": fmt.Sprintf(webSLS, "    - user: www\n", "last:\n  test.nop\n")}, "added states/web.sls:15"},
		{"package pkg.installed", files{"states/web.conf": "other\n"}, "unchanged :0"},
	} {
		h.Push(site)
		h.sync()
		h.noteRun("web1", failing(h.env("base").ServedRelease))
		h.noteRun("db1", failing(h.env("base").ServedRelease, c.state))
		guilty := h.Push(c.change)
		h.Push(files{"README": guilty})
		h.sync()
		for _, minion := range []string{"web1", "db1"} {
			h.noteRun(minion, failing(h.env("base").ServedRelease, c.state))
		}
		failures, err := h.Failures(t.Context(), "base", "")
		if err != nil || len(failures) != 1 || len(failures[0].Causes) != 2 {
			t.Fatalf("%s: %+v, %v", c.want, failures, err)
		}
		old, cause := failures[0].Causes[0], failures[0].Causes[1]
		if got := fmt.Sprintf("%s %s:%d", cause.Kind, cause.File, cause.Line); got != c.want || (cause.File != "" && (cause.Commit != guilty || cause.Author == "")) {
			t.Errorf("want %s in %s, got %+v", c.want, guilty, cause)
		}
		if old.Kind != "failed-before" || !slices.Equal(old.Minions, []string{"db1"}) {
			t.Errorf("%s: db1 has %+v", c.want, old)
		}
	}
}

func TestDriftGroupsStates(t *testing.T) {
	h := serve(t, smallSite, "")
	changing := func(test bool, ids ...string) api.Run {
		run := api.Run{Release: h.env("base").ServedRelease, Outcome: api.RunSucceeded, Test: test, Succeeded: 2, Changed: len(ids)}
		for _, id := range ids {
			run.States = append(run.States, api.StateResult{ID: id, Function: "file.managed", Changed: true})
		}
		return run
	}
	expect := func(want string) {
		t.Helper()
		d, err := h.Drift(t.Context(), "")
		must(t, err)
		got := fmt.Sprint(d.Tested)
		for _, states := range [][]api.DriftedState{d.WouldChange, d.AlwaysChange} {
			got += " |"
			for _, s := range states {
				got += fmt.Sprint(" ", s.ID, s.Minions)
			}
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	h.noteRun("db1", changing(true, "own", "/etc/motd"))
	h.noteRun("web1", changing(true, "/etc/motd"))
	expect("2 | /etc/motd[db1 web1] own[db1] |")
	h.noteRun("db1", changing(false, "own"))
	h.noteRun("db1", changing(false, "own", "/etc/motd"))
	expect("1 | /etc/motd[web1] |")
	h.noteRun("db1", changing(false, "own", "/etc/motd"))
	expect("1 | /etc/motd[web1] | own[db1]")
}
