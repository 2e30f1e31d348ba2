package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

func TestLossesAreHeld(t *testing.T) {
	const names = "conf:\n  file.managed:\n    - names:\n      - /a: [source: 'salt://absent']\n      - /b: [source: 'salt://%s']\n"
	for name, test := range map[string]struct {
		before, after files
		reason        string
	}{
		"all pillar":                   {files{"states/web.sls": "web: test.nop"}, files{"pillar/top.sls": "base: {}"}, "emptied"},
		"all states of a failing plan": {files{"states/web.sls": "{{ absent }}"}, files{"states/top.sls": "base: {}"}, "emptied"},
		"a second source under names":  {files{"states/web.sls": fmt.Sprintf(names, "top.sls")}, files{"states/web.sls": fmt.Sprintf(names, "gone")}, "errors"},
	} {
		t.Run(name, func(t *testing.T) {
			h := serve(t, with(smallSite, test.before), "")
			good := h.env("base").Served
			h.Push(test.after)
			h.expect("base", good, test.reason)
		})
	}
}

func TestAFixIsServedThoughItUncoversAnOlderError(t *testing.T) {
	const old = "/a:\n  file.managed:\n    - source: salt://absent\n"
	h := serve(t, with(smallSite, files{"states/web.sls": "{{ undefined }}\n" + old}), "")
	broken := h.env("base").Served
	h.Push(files{"states/web.sls": old + "/b:\n  file.managed:\n    - source: salt://new\n"})
	h.expect("base", broken, "errors")
	h.expect("base", h.Push(files{"states/web.sls": old}), "")
}

func TestAHoldOutlastsAPartialInventory(t *testing.T) {
	h := serve(t, smallSite, "")
	good := h.env("base").Served
	h.Push(files{"states/web.sls": "web: {test.nop: [a: {{ pillar.absent }}]}"})
	h.expect("base", good, "errors")
	files{"inventory.json": `{"db1": {"id": "db1"}}`}.WriteTo(t, h.dir)
	h.sync()
	h.expect("base", good, "errors")
}

func TestAHeldBranchStaysHeldForItsFirstMinion(t *testing.T) {
	h := serve(t, smallSite, "")
	good := h.PushBranch("dev", files{"states/note": "one"})
	h.expect("dev", good, "")
	h.PushBranch("dev", files{"states/web.sls": "web: {test.nop: [a: {{ pillar.absent }}]}"})
	h.expect("dev", good, "errors")
	h.assign("db1", "dev")
	h.holds("/v1/report?saltenv=dev", `"minions":1,`)
	h.expect("dev", good, "errors")
}
func TestBaseNeverJumpsToAnotherBranch(t *testing.T) {
	h := serve(t, smallSite, "")
	good := h.env("base").Served
	h.PushBranch("master", files{"states/web.sls": "stale: test.nop"})
	h.Git("-C", h.Bare, "update-ref", "-d", "refs/heads/main")
	for range 2 {
		h.do(adminToken, http.MethodPost, "/v1/sync", "")
		eventually(t, "the hold", func() bool { return h.env("base").Hold != nil })
		if e := h.env("base"); e.Served != good || e.Hold.Reason != "deleted" {
			t.Errorf("%+v", e)
		}
		h.start()
	}
}

func TestOnlyStatesAreASaltenv(t *testing.T) {
	h := prepare(t, files{"top.sls": "base: {}"}, "gitfs_remotes: [REPO]\next_pillar: [git: [secrets REPO: [env: base]]]\n", "")
	secret := h.PushBranch("secrets", files{"db.sls": "password: hidden"})
	h.Git("push", "-q", h.Bare, secret+":refs/heads/rotate", secret+":refs/tags/v1")
	pull := h.PushBranch("pull", files{"db.sls": "hidden: test.nop"})
	h.Git("push", "-q", h.Bare, pull+":refs/pull/1/head")
	h.start()
	h.sync()
	h.DeleteBranch("pull")
	h.sync()
	token := h.token(api.RoleMinion, "web1")
	for _, saltenv := range []string{"secrets", "rotate", "v1", secret, pull} {
		if got := h.do(token, http.MethodGet, "/v1/files/db.sls?saltenv="+saltenv, ""); strings.Contains(got.body, "hidden") {
			t.Errorf("%s gives %s", saltenv, got.body)
		}
	}
	h.holds("/v1/files/top.sls?saltenv="+h.env("base").Served, "base")
}

func TestReleasesShareALongListOfSaltenvs(t *testing.T) {
	h := prepare(t, smallSite, usualSources, "keep_for: 1s, keep_releases: 1")
	push := []string{"push", "-q", h.Bare}
	for i := range 40 {
		push = append(push, fmt.Sprint("HEAD:refs/tags/v", i))
	}
	h.Git(push...)
	h.start()
	h.sync()
	h.expect("base", h.Push(files{"states/web.sls": "changed: test.nop"}), "")
	h.start()
	h.holds("/v1/files/web.sls", "changed")
	h.holds("/v1/files/top.sls?saltenv=v7&release="+h.env("base").ServedRelease, "base")
}
