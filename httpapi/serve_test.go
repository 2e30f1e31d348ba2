package httpapi

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

func TestFromAPushToAServedPlan(t *testing.T) {
	h := serve(t, smallSite, "")
	if got := h.do("", http.MethodGet, "/readyz", ""); got.status != http.StatusOK {
		t.Fatalf("readyz gives %d", got.status)
	}
	first := h.holds("/v1/plans/web1", `"port":80,"os":"Debian"`)
	h.holds("/v1/files/motd.txt", "one")

	commit := h.Push(files{"states/motd.txt": "two\n", "pillar/own.sls": "port: 81\n"})
	h.PushBranch("feature/x", files{"states/motd.txt": "three\n", "states/top.sls": "feature/x: {'*': [web]}", "pillar/own.sls": "port: 82\n"})
	h.expect("base", commit, "")
	if second := h.holds("/v1/plans/web1", `"port":81`); second.header.Get("Etag") == first.header.Get("Etag") {
		t.Error("the plan changed and its ETag did not")
	}
	h.holds("/v1/files/motd.txt", "two")
	h.holds("/v1/files/motd.txt?saltenv=feature/x", "three")
	h.holds("/v1/plans/db1?saltenv=feature/x", `"__env__":"feature/x","__id__":"web","port":82`)

	h.DeleteBranch("feature/x")
	h.expect("feature/x", "", "")
	h.refuses("/v1/files/motd.txt?saltenv=feature/x", http.StatusNotFound)

	before := h.holds("/v1/plans/web1", "")
	h.stop()
	must(t, os.RemoveAll(h.Bare))
	h.start()
	if after := h.holds("/v1/plans/web1", before.body); after.header.Get("Etag") != before.header.Get("Etag") {
		t.Error("a restart changed the ETag")
	}
	h.holds("/v1/files/motd.txt", "two")
	h.holds("/v1/report", `"verdict":"passed"`)
	if _, err := h.Sync(t.Context()); statusOf(err) != http.StatusBadGateway {
		t.Errorf("a sync with the remote gone gives %v", err)
	}
	h.holds("/v1/envs", `"fetch_error":"cannot fetch`)
}

func TestPollingAloneIsEnough(t *testing.T) {
	h := serve(t, smallSite, "poll_interval: 50ms")
	commit := h.Push(files{"states/motd.txt": "two\n"})
	eventually(t, "the push is served", func() bool { return h.env("base").Served == commit })
	files{"inventory.json": "web2: {os: Arch}\ndb1: Minion did not return. [No response]\n"}.WriteTo(t, h.dir)
	eventually(t, "the inventory is read again", func() bool { return h.get("/v1/plans/web2").status == http.StatusOK })
	h.refuses("/v1/plans/web1", http.StatusNotFound)
	h.holds("/v1/plans/db1", `"ok"`)
}

func TestBadSetUpsAreRefusedInOneSentence(t *testing.T) {
	for want, spoil := range map[string]func(*harness){
		"cannot fetch":             func(h *harness) { must(h.t, os.RemoveAll(h.Bare)) },
		"the repository is empty":  func(h *harness) { h.Bare = testsite.NewRepo(h.t).Bare; h.configure(usualSources, "") },
		"has no branch trunk":      func(h *harness) { h.configure(usualSources+"gitfs_base: trunk\n", "") },
		"invalid JSON on line 2":   func(h *harness) { files{"inventory.json": "{\"a\": {},\n}"}.WriteTo(h.t, h.dir) },
		"did you mean 'data_dir'?": func(h *harness) { h.configure(usualSources, "datadir: x") },
		"cannot use tls_cert":      func(h *harness) { h.configure(usualSources, "tls_cert: a, tls_key: b") },
		"cannot use the gpg_key":   func(h *harness) { h.configure(usualSources, "gpg_key: inventory.json") },
		"cannot read the secret key": func(h *harness) {
			h.start()
			h.stop()
			must(h.t, os.Remove(filepath.Join(h.dir, "data", "secret.key")))
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			h := prepare(t, smallSite, usualSources, "")
			spoil(h)
			if err := h.launch(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestPlansOnRequest(t *testing.T) {
	h := serve(t, smallSite, "compile_rate: 1")
	h.Push(files{"states/web.sls": "web: {test.nop: [v: {{ salt['cmd.run']('x') }}, port: {{ pillar.port }}]}"})
	const facts = `[{"function":"cmd.run","args":["x"],"kwargs":{},"value":"y"}]`
	_, err := h.PatchMinion(t.Context(), "web1", api.MinionPatch{Facts: json.RawMessage(facts)})
	must(t, err)
	h.sync()
	// Stored facts serve the report, and never a run.
	h.holds("/v1/report", `"verdict":"passed"`)
	h.holds("/v1/plans/web1", `"status":"incomplete"`)
	p, err := h.Compile(t.Context(), "web1", api.PlanRequest{SLS: []string{"web"}, Pillar: json.RawMessage(`{"port": 9}`), Facts: json.RawMessage(facts)})
	if must(t, err); len(p.States) != 1 || !strings.Contains(string(p.States[0]), `"v":"y","port":9`) || p.Release != h.env("base").ServedRelease {
		t.Errorf("got %+v", p)
	}
	for _, body := range []string{`{"pillar": [1]}`, `{"facts": [1]}`, `{"sl": []}`, `{} {}`, `{"pillar": ` + strings.Repeat(`{"a":`, 500) + "1" + strings.Repeat("}", 501)} {
		if got := h.do(adminToken, http.MethodPost, "/v1/plans/web1", body); got.status != http.StatusBadRequest {
			t.Errorf("%.40s gives %d %s", body, got.status, got.body)
		}
	}
	if got := h.do(adminToken, http.MethodPatch, "/v1/minions/web1", strings.Repeat(" ", maxBody+1)); got.status != http.StatusRequestEntityTooLarge {
		t.Errorf("a huge body gives %d", got.status)
	}
	eventually(t, "the rate is limited", func() bool {
		return h.do(adminToken, http.MethodPost, "/v1/plans/web1", "").status == http.StatusTooManyRequests
	})
	h.holds("/v1/plans/db1", `"ok"`)
}

func TestInventoryChangesReachPlansAtOnce(t *testing.T) {
	h := serve(t, smallSite, "")
	served := h.env("base").Served
	h.Push(files{"states/web.sls": brokenWeb})
	h.expect("base", served, "errors")

	counts, err := h.Import(t.Context(), "grains", strings.NewReader("\ufeff{\"web2\": {\"id\": \"web2\", \"os\": \"Arch\"}}\r\n{\"web3\": false}"))
	if must(t, err); counts.Added != 1 || len(counts.Warnings) != 1 {
		t.Fatalf("got %+v", counts)
	}
	h.holds("/v1/plans/web2", `"os":"Arch"`)
	_, err = h.Import(t.Context(), "pillar", strings.NewReader("web2: {port: 7}"))
	must(t, err)
	_, err = h.PatchMinion(t.Context(), "web2", api.MinionPatch{OperatorGrains: json.RawMessage(`{"os": "Set"}`)})
	must(t, err)
	own := h.token(api.RoleMinion, "web2")
	if got := h.do(own, http.MethodPatch, "/v1/minions/web2", `{"grains": {"os": "Claimed", "id": "db1"}}`); got.status != http.StatusOK {
		t.Fatal(got.body)
	}
	h.start()
	h.holds("/v1/plans/web2", `"port":7,"os":"Set"`)
	h.holds("/v1/plans/web2", "secret-of-web2")

	must(t, h.RemoveMinion(t.Context(), "web2"))
	h.refuses("/v1/plans/web2", http.StatusNotFound)
	if got := h.do(own, http.MethodPatch, "/v1/minions/web2", `{"grains": {}}`); got.status != http.StatusUnauthorized {
		t.Errorf("a removed minion's token gives %d", got.status)
	}
	// With the only minion that the push breaks gone, nothing holds it.
	must(t, h.RemoveMinion(t.Context(), "web1"))
	eventually(t, "the head is served", func() bool { return h.env("base").State == api.Current })
}

func TestWaitingAgentsLearnOfARelease(t *testing.T) {
	h := serve(t, smallSite, "")
	before, err := h.Plan(t.Context(), "web1", "", "", 0)
	must(t, err)
	if _, err := h.Plan(t.Context(), "web1", "", before.ETag, 10*time.Millisecond); !errors.Is(err, api.ErrUnchanged) {
		t.Fatalf("an unchanged plan gives %v", err)
	}
	const agents = 200
	results := make(chan error, agents)
	for range agents {
		go func() {
			p, err := h.Plan(t.Context(), "web1", "", before.ETag, time.Minute)
			if err == nil && !strings.Contains(string(p.Pillar), "8080") {
				err = fmt.Errorf("woken with %s", p.Pillar)
			}
			results <- err
		}()
	}
	h.Push(files{"states/README": "no plan reads this"})
	h.sync()
	if got := h.get("/v1/manifest?wait=60", "If-None-Match", `"`+before.Release+`"`); got.status != http.StatusOK {
		t.Errorf("the manifest gives %d", got.status)
	}
	h.Push(files{"pillar/own.sls": "port: 8080"})
	h.sync()
	for range agents {
		must(t, <-results)
	}
	h.refuses("/v1/plans/web1?wait=soon", http.StatusBadRequest)
}

func TestCertificatesAreReloaded(t *testing.T) {
	t.Parallel()
	h := prepare(t, smallSite, usualSources, "tls_cert: cert.pem, tls_key: key.pem")
	reach := func(certificate *testsite.Certificate) error {
		client := api.Client{URL: h.URL, Token: adminToken, HTTP: &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: certificate.Pool}}}}
		_, err := client.Status(t.Context())
		return err
	}
	first, second := testsite.NewCertificate(t), testsite.NewCertificate(t)
	files{"cert.pem": first.PEM, "key.pem": first.Key}.WriteTo(t, h.dir)
	h.start()
	must(t, reach(first))
	renew := func(name, text string, age time.Duration) {
		files{name: text}.WriteTo(t, h.dir)
		must(t, os.Chtimes(filepath.Join(h.dir, name), time.Time{}, time.Now().Add(age)))
	}
	renew("cert.pem", second.PEM, time.Minute)
	must(t, reach(first))
	renew("key.pem", second.Key, 2*time.Minute)
	if must(t, reach(second)); reach(first) == nil {
		t.Error("the old certificate is still in use")
	}
}
