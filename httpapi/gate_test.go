package httpapi

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

var promote, rollback, freeze, unfreeze = (*api.Client).Promote, (*api.Client).Rollback, (*api.Client).Freeze, (*api.Client).Unfreeze

func with(site, more files) files {
	site = maps.Clone(site)
	maps.Copy(site, more)
	return site
}

func TestABadPushIsHeld(t *testing.T) {
	h := serve(t, smallSite, "")
	good := h.env("base").Served
	for reason, pushes := range map[string][]files{
		"errors":  {{"states/web.sls": brokenWeb}, {"states/top.sls": "base: {{ oops"}, {"pillar/own.sls": "other: 1"}, {"states/motd.sls": "/a: {file.managed: [source: 'salt://no']}"}},
		"emptied": {{"states/top.sls": "base: {'web*': [motd, web]}"}},
	} {
		for _, push := range pushes {
			head := h.Push(with(with(smallSite, files{"states/motd.txt": "bad\n"}), push))
			if h.expect("base", good, reason); h.env("base").Head != head {
				t.Error("the head is not the push")
			}
			h.holds("/v1/files/motd.txt", "one")
			h.holds("/v1/plans/web1", `"status":"ok"`)
			h.refuses("/v1/files/motd.txt?release="+h.env("base").HeadRelease, http.StatusNotFound)
		}
	}
	h.Push(with(smallSite, files{"states/web.sls": brokenWeb}))
	h.expect("base", good, "errors")
	h.holds("/v1/report", `"file":"states/web.sls","line":3`)
	h.holds("/metrics", `saltern_held{saltenv="base"} 1`)
	h.start()
	h.expect("base", good, "errors")
	// A plan that newly waits for a fact warns, and does not block.
	h.expect("base", h.Push(files{"states/web.sls": "web: {{ salt['cmd.run']('x') }}"}), "")
}

func TestOldErrorsNeverBlock(t *testing.T) {
	h := serve(t, with(smallSite, files{"states/web.sls": brokenWeb}), "")
	h.holds("/v1/plans/web1", `"status":"failed"`)
	moved := h.Push(files{"states/web.sls": "# the error moves down\n" + brokenWeb, "states/motd.txt": "two\n"})
	h.expect("base", moved, "")
	h.Push(files{"states/top.sls": "base: {'*': [motd, web]}"})
	h.expect("base", moved, "errors")
}

func TestAnEmptyInventoryIsUnverifiedAndStillGated(t *testing.T) {
	h := serve(t, smallSite, "")
	must(t, h.RemoveMinion(t.Context(), "web1"))
	must(t, h.RemoveMinion(t.Context(), "db1"))
	h.holds("/v1/report", `"verdict":"unverified"`)
	good := h.env("base").Served
	h.Push(files{"states/web.sls": "{% if %}"})
	h.expect("base", good, "errors")
}

func TestOperatorsDecideWithoutGit(t *testing.T) {
	h := serve(t, smallSite, "")
	first := h.env("base").Served
	h.act(rollback, api.Action{}, http.StatusConflict)
	second := h.Push(files{"states/motd.txt": "two\n"})
	h.sync()
	bad := h.Push(files{"states/web.sls": brokenWeb})
	h.expect("base", second, "errors")

	must(t, os.Rename(h.Bare, h.Bare+".away"))
	h.act(promote, api.Action{}, http.StatusConflict)
	h.act(promote, api.Action{Force: true, Release: first}, http.StatusConflict)
	h.act(promote, api.Action{Force: true, Release: bad[:8], Why: "needed\nnow"}, http.StatusOK)
	h.holds("/v1/plans/web1", `"status":"failed"`)
	h.act(rollback, api.Action{}, http.StatusOK)
	h.holds("/v1/files/motd.txt", "two")
	h.act(rollback, api.Action{}, http.StatusOK)
	h.holds("/v1/files/motd.txt", "one")
	must(t, os.Rename(h.Bare+".away", h.Bare))

	fixed := h.Push(files{"states/web.sls": smallSite["states/web.sls"]})
	h.expect("base", first, "frozen")
	h.act(promote, api.Action{}, http.StatusOK)
	h.expect("base", fixed, "")

	h.act(freeze, api.Action{Why: "holiday"}, http.StatusOK)
	later := h.Push(files{"states/motd.txt": "three\n"})
	h.expect("base", fixed, "frozen")
	h.act(promote, api.Action{}, http.StatusConflict)
	h.act(unfreeze, api.Action{}, http.StatusOK)
	h.expect("base", later, "")

	h.holds("/v1/history", `"action":"force","by":"admin","why":"needed\nnow"`)
	h.holds("/v1/audit", `"by":"admin","action":"freeze","subject":"base","why":"holiday"`)
	if strings.Contains(h.log.String(), "\nnow") {
		t.Error("a reason started a line of the log")
	}
}

func TestPromoteAlways(t *testing.T) {
	h := serve(t, smallSite, "promote: always")
	h.expect("base", h.Push(files{"states/web.sls": brokenWeb}), "")
}

func TestPromoteManual(t *testing.T) {
	h := serve(t, smallSite, "promote: manual")
	first, second := h.env("base").Served, h.Push(files{"states/motd.txt": "two\n"})
	h.expect("base", first, "manual")
	h.act(promote, api.Action{}, http.StatusOK)
	h.Push(files{"states/web.sls": brokenWeb})
	h.expect("base", second, "errors")
}

func TestBranchesCannotReachBase(t *testing.T) {
	h := serve(t, smallSite, "")
	base, before := h.env("base"), h.get("/v1/plans/web1").body
	h.PushBranch("broken", files{"states/top.sls": "{{ oops"})
	first := h.PushBranch("joiner", files{"states/top.sls": "{{ saltenv }}: {'*': [web]}"})
	h.expect("base", base.Served, "")
	if h.holds("/v1/plans/web1", before); h.env("base").ServedRelease != base.ServedRelease {
		t.Error("a push to a branch gave base a new release")
	}
	h.PushBranch("joiner", files{"states/web.sls": brokenWeb})
	h.expect("joiner", first, "errors")

	// Its top file says base, so under its own name it would match nobody and pass.
	first = h.PushBranch("feature", nil)
	h.sync()
	h.PushBranch("feature", files{"pillar/own.sls": "other: 1"})
	h.PushBranch("feature", files{"states/motd.txt": "feature"})
	h.expect("feature", first, "errors")
	h.holds("/v1/report?saltenv=feature", `"minions":["web1"]`)
}

func TestIdleBranchesFollowPillarOnlyOnDemand(t *testing.T) {
	t.Parallel()
	h := prepare(t, smallSite, "gitfs_remotes: [REPO: [root: states]]\next_pillar: [git: [main REPO: [root: pillar]]]\n", "")
	for i := range 5 {
		h.PushBranch(fmt.Sprint("idle", i), files{"states/top.sls": "{{ saltenv }}: {'*': [web]}"})
	}
	h.start()
	h.sync()
	idle := h.env("idle1").HeadRelease
	h.expect("base", h.Push(files{"pillar/own.sls": "port: 81"}), "")
	if h.env("idle1").HeadRelease != idle || strings.Contains(h.log.String(), "msg=built saltenv=idle") {
		t.Error("a pillar push rebuilt an idle branch")
	}
	h.holds("/v1/plans/web1?saltenv=idle1", `"port":81`)
}

func TestDeletingAnAssignedBranchHolds(t *testing.T) {
	h := serve(t, smallSite, "")
	commit := h.PushBranch("prod", files{"states/top.sls": "prod: {'*': [motd]}", "states/motd.txt": "prod"})
	h.sync()
	h.assign("db1", "prod")
	h.DeleteBranch("prod")
	h.expect("prod", commit, "deleted")
	h.holds("/v1/plans/db1", `"__env__":"prod"`)
	if got := h.do(h.token(api.RoleMinion, "db1"), http.MethodGet, "/v1/files/motd.txt", ""); got.body != "prod" {
		t.Errorf("a minion's own saltenv gives %q", got.body)
	}
	h.assign("db1", "base")
	eventually(t, "the saltenv goes", func() bool { return h.env("prod").Name == "" })
}

func TestTheSaltenvsOfOneHighstatePromoteTogether(t *testing.T) {
	h := serve(t, smallSite, "")
	lib := h.PushBranch("lib", files{"states/shared.sls": "shared: {test.nop: [v: 1]}"})
	base := h.Push(files{"states/web.sls": "include: [lib: shared]\nweb: {test.nop: [require: [shared]]}"})
	h.expect("base", base, "")

	h.PushBranch("lib", files{"states/shared.sls": "renamed: {test.nop: [v: 2]}"})
	h.expect("lib", lib, "group")
	h.expect("base", base, "errors")
	h.holds("/v1/files/shared.sls?saltenv=lib", "v: 1")

	mended := h.Push(files{"states/web.sls": "include: [lib: shared]\nweb: {test.nop: [require: [renamed]]}"})
	h.expect("base", mended, "")
	h.holds("/v1/files/shared.sls?saltenv=lib", "v: 2")
	h.holds("/v1/plans/web1", `"v":2`)

	h.act(rollback, api.Action{}, http.StatusOK)
	h.expect("lib", lib, "frozen")
	h.holds("/v1/plans/web1", `"v":1`)
	h.act(unfreeze, api.Action{}, http.StatusOK)
	h.expect("base", mended, "")
	h.holds("/v1/files/shared.sls?saltenv=lib", "v: 2")
}
