package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

func TestAMinionPinnedToBaseReadsNoOtherTopFile(t *testing.T) {
	t.Parallel()
	h := prepare(t, smallSite, usualSources+"top_file_merging_strategy: same\n", "")
	h.Push(files{"states/top.sls": "{{ saltenv }}:\n  '*': [motd]\n"})
	h.Git("push", "-q", h.Bare, "main:dev")
	h.start()
	h.sync()
	h.holds("/v1/plans/web1", "saltern minion pin")

	_, err := h.PatchMinion(t.Context(), "web1", api.MinionPatch{Pinned: new(true)})
	must(t, err)
	_, err = h.Import(t.Context(), "grains", strings.NewReader(`{"db2": {"id": "db2", "opts": {"saltenv": "base", "pillarenv": null}}}`))
	must(t, err)
	h.start()
	h.sync()
	h.holds("/v1/plans/web1", `"status":"ok"`)
	h.holds("/v1/plans/db2", `"status":"ok"`)
	h.holds("/v1/plans/db1", "duplicate-id")
	h.holds("/v1/plans/web1?saltenv=dev", `"__env__":"dev"`)

	h.assign("web1", "base")
	h.holds("/v1/plans/web1", "duplicate-id")
	_, err = h.Import(t.Context(), "grains", strings.NewReader(`{"db2": {"id": "db2"}}`))
	must(t, err)
	h.holds("/v1/plans/db2", "duplicate-id")
}

func TestAMinionsOwnPillarenvIsGatedWithItsSaltenv(t *testing.T) {
	h := serve(t, smallSite, "")
	first := h.env("base")
	h.Git("checkout", "-q", "-b", "prod")
	h.Push(files{"pillar/own.sls": "port: 443\n"})
	h.sync()
	_, err := h.PatchMinion(t.Context(), "web1", api.MinionPatch{Pillarenv: new("prod")})
	must(t, err)
	h.expect("base", first.Served, "")
	h.holds("/v1/plans/web1", `"port":443`)
	h.holds("/v1/plans/db1", `"port":80`)
	h.holds("/v1/plans/web1?release="+first.ServedRelease, "this release lacks the minion's pillarenv 'prod'")

	h.Push(files{"pillar/own.sls": "renamed: 443\n"})
	h.expect("base", first.Served, "errors")
	h.holds("/v1/plans/web1", `"port":443`)
	h.Push(files{"pillar/own.sls": "port: 8443\n"})
	h.expect("base", first.Served, "")
	h.holds("/v1/plans/web1", `"port":8443`)

	// An agent cannot choose a pillarenv through its grains.
	if got := h.do(h.token(api.RoleMinion, "db1"), http.MethodPatch, "/v1/minions/db1", `{"grains": {"opts": {"pillarenv": "prod"}}}`); got.status != http.StatusOK {
		t.Fatal(got.body)
	}
	h.holds("/v1/plans/db1", `"port":80,`)
}
