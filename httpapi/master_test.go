package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

func (h *harness) granted(wanted api.Token) string {
	h.t.Helper()
	token, err := h.CreateToken(h.t.Context(), wanted)
	must(h.t, err)
	return token.Secret
}

// answers sends a request, and checks its status and that its body has a text.
func (h *harness) answers(token, method, target, body string, status int, want string) string {
	h.t.Helper()
	got := h.do(token, method, target, body)
	if got.status != status || !strings.Contains(got.body, want) {
		h.t.Fatalf("%s %s gives %d %.1500s, want %d and %q", method, target, got.status, got.body, status, want)
	}
	return got.body
}

func TestAMasterReadsOnlyPillarThatHasBeenServed(t *testing.T) {
	h := serve(t, smallSite, "")
	master := h.granted(api.Token{Name: "master", Role: api.RoleMaster, ReadsPillar: true})
	snapshotOf := func(query string) string {
		var pillar api.Pillar
		must(t, json.Unmarshal([]byte(h.answers(master, "GET", "/v1/pillar"+query, "", http.StatusOK, "layers")), &pillar))
		return pillar.Layers[1][0].Snapshot
	}
	first, tree := h.env("base"), "/v1/pillar/"+snapshotOf("")
	h.answers(master, "GET", tree, "", http.StatusOK, `"path":"own.sls"`)
	own := sumOf(smallSite["pillar/own.sls"])
	h.answers(master, "GET", tree+"/"+own, "", http.StatusOK, "secret-of-")
	h.answers(master, "GET", tree+"/"+sumOf("one\n"), "", http.StatusNotFound, "no file")
	h.answers(master, "GET", "/v1/blobs/"+own, "", http.StatusNotFound, "no file")
	h.answers(h.token(api.RoleMaster, ""), "GET", tree+"/"+own, "", http.StatusForbidden, "--pillar")

	h.Push(files{"pillar/own.sls": "renamed: 80\n"})
	h.expect("base", first.Served, "errors")
	h.answers(master, "GET", "/v1/pillar?release="+h.env("base").HeadRelease, "", http.StatusNotFound, "has not been served")
	h.answers(master, "GET", "/v1/pillar?saltenv="+first.Served, "", http.StatusNotFound, "that are listed")
	h.answers(master, "GET", tree+"/"+sumOf("renamed: 80\n"), "", http.StatusNotFound, "no file")

	h.expect("base", h.Push(files{"pillar/own.sls": "port: 81\n"}), "")
	h.answers(master, "GET", tree, "", http.StatusNotFound, "no pillar with the snapshot")
	h.answers(master, "GET", tree+"/"+own+"?release="+first.ServedRelease, "", http.StatusOK, "secret-of-")

	for _, wrong := range []api.Token{{Name: "a", Role: api.RoleReadOnly, ReadsPillar: true}, {Name: "b", Role: api.RoleFileserver, Enrols: true}} {
		if _, err := h.CreateToken(t.Context(), wrong); statusOf(err) != http.StatusBadRequest {
			t.Errorf("%+v gives %v", wrong, err)
		}
	}
}

func TestStatusWarnsOfAMasterWithoutPillar(t *testing.T) {
	h := serve(t, smallSite, "")
	master := h.granted(api.Token{Name: "salt", Role: api.RoleMaster, ReadsPillar: true})
	warnsOf := func(want ...string) {
		t.Helper()
		status, err := h.Status(t.Context())
		if must(t, err); !slices.EqualFunc(status.Warnings, want, strings.Contains) {
			t.Fatalf("it warns %q, want of %q", status.Warnings, want)
		}
	}
	h.do(master, "GET", "/v1/envs", "")
	warnsOf()
	h.do(master, "GET", "/v1/envs", "", "User-Agent", "Python-urllib/3.10")
	warnsOf("The master with the token salt takes its files")
	h.do(master, "GET", "/v1/envs?master=one&pillar=false", "")
	h.do(master, "GET", "/v1/envs?master=two&pillar=true", "")
	h.start()
	warnsOf("The master one (token salt)")
	h.do(master, "GET", "/v1/envs?master=one&pillar=true", "")
	warnsOf()
	h.do(h.token(api.RoleFileserver, ""), "GET", "/v1/envs?master=three&pillar=true", "")
	warnsOf("three")
	must(t, h.RevokeToken(t.Context(), "fileserver-"))
	warnsOf()
}

func TestABranchWithoutMinionsFollowsPillarForAMaster(t *testing.T) {
	t.Parallel()
	h := prepare(t, smallSite, "gitfs_remotes: [REPO: [root: states]]\next_pillar: [git: [main REPO: [root: pillar]]]\n", "")
	h.Git("push", "-q", h.Bare, "main:dev")
	h.start()
	h.sync()
	before := h.env("dev").ServedRelease
	h.Push(files{"pillar/own.sls": "port: 81\n"})
	if h.sync(); h.env("dev").HeadRelease != before {
		t.Fatal("the branch followed pillar with no master to take it")
	}
	master := h.granted(api.Token{Name: "master", Role: api.RoleMaster, ReadsPillar: true})
	h.do(master, "GET", "/v1/envs?master=one&pillar=true", "")
	h.sync()
	layersOf := func(saltenv string) string {
		_, layers, _ := strings.Cut(h.answers(master, "GET", "/v1/pillar?saltenv="+saltenv, "", http.StatusOK, "layers"), "layers")
		return layers
	}
	if layersOf("dev") != layersOf("base") {
		t.Errorf("dev has the pillar %s, and base %s", layersOf("dev"), layersOf("base"))
	}
}

func TestAnExportKeepsTheInventory(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Git("push", "-q", h.Bare, "main:dev")
	h.sync()
	master := h.token(api.RoleMaster, "")
	export := func(body, want string) {
		t.Helper()
		h.answers(master, "POST", "/v1/export", body, http.StatusOK, want)
	}
	export(`{"master": "one", "minions": {"web1": {}, "gone": {}, "agent": {}, "assigned": {}, "kept": {"environments": {"saltenv": "base", "pillarenv": "dev"}}}}`, `"added":4`)
	export(`{"master": "two", "minions": {"other": {"environments": {"saltenv": "absent"}}}}`, `does not have its saltenv`)
	h.holds("/v1/minions/kept", `"pinned":true,"pillarenv":"dev"`)
	h.assign("assigned", "dev")
	export(`{"master": "one", "minions": {"assigned": {"environments": {}}, "kept": {"environments": {"saltenv": "dev"}}}}`, `"changed":1`)
	h.holds("/v1/minions/assigned", `"saltenv":"dev"`)
	h.holds("/v1/minions/kept", `"saltenv":"dev"`)
	export(`{"master": "one", "minions": {"kept": {"environments": {"saltenv": "a\nb"}}}}`, "not the name of a saltenv")
	export(`{"master": "one", "minions": {"kept": {"environments": {}}}}`, `"changed":1`)
	h.holds("/v1/minions/kept", `"saltenv":"base"`)

	h.token(api.RoleMinion, "agent")
	export(`{"master": "one", "accepted": ["kept"]}`, `"removed":1,"warnings":["assigned: its key is gone`)
	h.refuses("/v1/minions/gone", http.StatusNotFound)
	h.holds("/v1/envs", `"export":{"minions":3`)
	export(`{"master": "one", "accepted": []}`, `"removed":1`)
	minions, err := h.Minions(t.Context())
	must(t, err)
	var left []string
	for _, m := range minions {
		left = append(left, m.ID)
	}
	if fmt.Sprint(left) != "[agent assigned db1 other web1]" {
		t.Errorf("the inventory has %v", left)
	}
}

func TestAMasterEnrolsAnyMinionOnce(t *testing.T) {
	h := serve(t, smallSite, "")
	master := h.granted(api.Token{Name: "web1", Role: api.RoleMaster, Enrols: true})
	enrol := func(minion, secret string, status int) {
		t.Helper()
		h.answers(master, "POST", "/v1/enrol", fmt.Sprintf(`{"minion": %q, "secret_sha256": %q}`, minion, sumOf(secret)), status, "")
	}
	enrol("web1", "first", http.StatusOK)
	enrol("db1", "second", http.StatusOK)
	enrol("web1", "third", http.StatusConflict)
	h.answers("first", "GET", "/v1/plans/web1", "", http.StatusOK, "secret-of-web1")
	h.answers("second", "GET", "/v1/plans/web1", "", http.StatusForbidden, "")
	h.answers(master, "GET", "/v1/plans/web1", "", http.StatusForbidden, "")
}
