package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/gorilla/mux"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

type operation struct {
	Roles []string `yaml:"x-roles"`
}

// documented returns the operations of openapi.yaml by "METHOD path".
func documented(t *testing.T) map[string]operation {
	t.Helper()
	var document struct {
		Paths map[string]map[string]operation
	}
	must(t, yaml.Unmarshal(openAPI, &document))
	all := map[string]operation{}
	for path, methods := range document.Paths {
		for method, o := range methods {
			all[strings.ToUpper(method)+" "+path] = o
		}
	}
	return all
}

func TestTheOpenAPIDocumentHasExactlyTheRoutes(t *testing.T) {
	var routed []string
	router := newRouter(&server{p: &pipeline.Pipeline{Metrics: &pipeline.Metrics{Registry: prometheus.NewRegistry()}}})
	must(t, router.Walk(func(r *mux.Route, _ *mux.Router, _ []*mux.Route) error {
		path, err := r.GetPathTemplate()
		methods, _ := r.GetMethods()
		routed = append(routed, methods[0]+" "+strings.ReplaceAll(path, ":.+", ""))
		return err
	}))
	if slices.Sort(routed); !slices.Equal(routed, slices.Sorted(maps.Keys(documented(t)))) {
		t.Errorf("the router has %q", routed)
	}
}

func TestAnswersFitTheOpenAPIDocument(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Push(files{"states/web.sls": brokenWeb})
	h.sync()
	h.act(freeze, api.Action{}, http.StatusOK)
	h.noteRun("web1", failing(h.env("base").ServedRelease, "web test.nop"))
	// Closing each object makes a field that the document lacks a failure.
	var document any
	must(t, yaml.Unmarshal(bytes.ReplaceAll(openAPI, []byte("      type: object\n"), []byte("      type: object\n      additionalProperties: false\n")), &document))
	schemas := jsonschema.NewCompiler()
	must(t, schemas.AddResource("mem:openapi", document))
	for target, name := range map[string]string{
		"/v1/envs": "Status", "/v1/report": "Report", "/v1/diff": "Diff", "/v1/manifest": "Manifest", "/v1/plans/web1": "Plan", "/v1/minions/web1": "Minion",
		"/v1/minions/web1/explain?state=web": "Explanations", "/v1/minions/web1/graph": "Graph", "/v1/who?kind=sls&subject=web": "Reach", "/v1/history": "History",
		"/v1/commits": "Commits", "/v1/minions/web1/runs": "Runs", "/v1/failures": "Failures", "/v1/drift": "Drift", "/nowhere": "Problem",
	} {
		schema, err := schemas.Compile("mem:openapi#/components/schemas/" + name)
		must(t, err)
		var body any
		must(t, json.Unmarshal([]byte(h.get(target).body), &body))
		must(t, schema.Validate(body))
	}
}

func TestEveryRouteAgainstEveryRole(t *testing.T) {
	h := serve(t, smallSite, "")
	revoked := h.token(api.RoleAdmin, "")
	must(t, h.RevokeToken(t.Context(), "admin-"))
	callers := []struct {
		token string
		roles []string
	}{
		{"", nil}, {"wrong", nil}, {revoked, nil},
		{h.token(api.RoleReadOnly, ""), []string{"read-only"}},
		{h.operator("base"), []string{"operator"}},
		{h.token(api.RoleFileserver, ""), []string{"fileserver"}},
		{h.token(api.RoleMaster, ""), []string{"master"}},
		{h.granted(api.Token{Name: "pillar", Role: api.RoleFileserver, ReadsPillar: true}), []string{"fileserver", "reads_pillar"}},
		{h.granted(api.Token{Name: "enrols", Role: api.RoleMaster, Enrols: true}), []string{"master", "enrols"}},
		{h.token(api.RoleJoin, "new1"), []string{"join"}},
		{h.token(api.RoleMinion, "db1"), []string{"minion"}},
		{h.token(api.RoleMinion, "web1"), []string{"minion", "own"}},
		{adminToken, []string{"admin"}},
	}
	fill := strings.NewReplacer("{minion}", "web1", "{path}", "motd.txt", "{sha256}", sumOf("one\n"), "{name}", "absent")
	operations := documented(t)
	// In reverse, the DELETE of web1 comes last.
	for _, key := range slices.Backward(slices.Sorted(maps.Keys(operations))) {
		method, path, _ := strings.Cut(fill.Replace(key), " ")
		for _, caller := range callers {
			roles, want := operations[key].Roles, 0
			if len(roles) > 0 && caller.roles == nil {
				want = http.StatusUnauthorized
			} else if len(roles) > 0 && !slices.ContainsFunc(caller.roles, func(role string) bool { return slices.Contains(roles, role) }) {
				want = http.StatusForbidden
			}
			got := h.do(caller.token, method, path, "")
			refused := got.status == http.StatusUnauthorized || got.status == http.StatusForbidden
			if (want != 0 && got.status != want) || (want == 0 && refused) || got.status >= http.StatusInternalServerError {
				t.Errorf("%s as %v gives %d, want %d", key, caller.roles, got.status, want)
			}
			if mayRead := slices.Contains(caller.roles, "own") || caller.token == adminToken; !mayRead && strings.Contains(got.body, "secret-of") {
				t.Errorf("%s shows pillar to %v", key, caller.roles)
			}
		}
	}
}

func TestAMinionCannotRaiseItself(t *testing.T) {
	h := serve(t, smallSite, "")
	own := h.token(api.RoleMinion, "db1")
	for _, body := range []string{`{"saltenv": "base"}`, `{"pinned": true}`, `{"pillarenv": "prod"}`, `{"operator_grains": {}}`, `{"pillar": {}}`, `{"pillar": null}`} {
		if got := h.do(own, http.MethodPatch, "/v1/minions/db1", body); got.status != http.StatusForbidden {
			t.Errorf("%s gives %d", body, got.status)
		}
	}
	for _, target := range []string{"db1/../web1", "db1%2F..%2Fweb1", "web1?minion=db1", "%77eb1", "DB1", "db1%00", "web1/", "*"} {
		if got := h.do(own, http.MethodGet, "/v1/plans/"+target, ""); got.status < http.StatusBadRequest || strings.Contains(got.body, "secret-of") {
			t.Errorf("%s gives %d %s", target, got.status, got.body)
		}
	}
}

func TestNoSpellingReachesPillar(t *testing.T) {
	for name, sources := range map[string]string{
		"beside the states": usualSources,
		"within the states": "gitfs_remotes: ['file://REPO/']\next_pillar: [git: [main REPO: [root: pillar]]]\nstate_top: states/top.sls\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := prepare(t, smallSite, sources, "")
			h.link("states/link", "../pillar/own.sls")
			h.link("states/chain", "link")
			h.link("states/folder", "../pillar")
			commit := h.Push(files{"states/peek.sls": "x: {test.nop: [v: {{ salt['cp.get_file_str']('salt://pillar/own.sls') | json }}]}"})
			h.PushBranch("other", nil)
			h.start()
			h.sync()
			targets := []string{"/v1/blobs/" + sumOf(smallSite["pillar/own.sls"]), "/v1/blobs/", "/v1/blobs/..%2F..%2Fsecret.key"}
			for _, path := range strings.Fields(`pillar/own.sls own.sls ../pillar/own.sls ..%2Fpillar%2Fown.sls %2e%2e/pillar/own.sls /pillar/own.sls ./pillar//own.sls
				pillar%5Cown.sls link chain folder/own.sls states/link states/chain states/folder/own.sls states/../pillar/own.sls`) {
				targets = append(targets, "/v1/files/"+path)
			}
			for _, query := range []string{"", "?saltenv=other", "?saltenv=" + commit, "?saltenv=../pillar", "?release=" + h.env("base").ServedRelease} {
				for _, target := range targets {
					h.refuses(target+query, http.StatusNotFound)
				}
			}
			for path, text := range unpack(t, h.get("/v1/archive").body) {
				if strings.Contains(text, "secret-of") {
					t.Errorf("the archive has pillar in %s", path)
				}
			}
			if got := h.do(adminToken, http.MethodPost, "/v1/plans/db1", `{"sls": ["peek", "pillar.own"]}`); strings.Contains(got.body, "grains.id") {
				t.Errorf("a template read a pillar file: %s", got.body)
			}
		})
	}
}

func TestSecretsAreOpenedOnlyForServedPlansAndNeverStoredInTheClear(t *testing.T) {
	t.Parallel()
	entity, err := openpgp.NewEntity("saltern", "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	must(t, err)
	var key, block bytes.Buffer
	must(t, entity.SerializePrivate(&key, nil))
	armoured, err := armor.Encode(&block, "PGP MESSAGE", nil)
	must(t, err)
	sealed, err := openpgp.Encrypt(armoured, []*openpgp.Entity{entity}, nil, nil, nil)
	must(t, err)
	_, err = io.WriteString(sealed, "opened-text\n")
	must(t, errors.Join(err, sealed.Close(), armoured.Close()))
	site := with(smallSite, files{"pillar/own.sls": "#!yaml|gpg\nclear: in-git-text\nport: |\n  " + strings.ReplaceAll(block.String(), "\n", "\n  "), "states/web.sls": "web: test.nop"})
	h := prepare(t, site, usualSources, "gpg_key: key.gpg")
	files{"key.gpg": key.String()}.WriteTo(t, h.dir)
	h.start()
	h.sync()
	token := h.token(api.RoleMinion, "web1")
	_, err = h.Import(t.Context(), "pillar", strings.NewReader("web1: {api_token: outside-text}"))
	must(t, err)
	h.holds("/v1/plans/web1", `"port":"opened-text"`)

	h.Push(files{"states/web.sls": "{{ raise(pillar.port ~ pillar.api_token) }}"})
	h.PushBranch("peek", files{"states/web.sls": "{{ raise(pillar.port | upper) }}"})
	h.sync()
	shown := h.holds("/v1/report", "jinja-error").body + h.holds("/v1/report?saltenv=peek", "(hidden ").body + h.get("/v1/envs").body + h.get("/v1/audit").body +
		h.get("/v1/minions/web1").body + h.get("/metrics").body + h.get("/v1/backup").body
	h.waitForSavedBuild()
	h.stop()
	must(t, filepath.WalkDir(filepath.Join(h.dir, "data"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.Contains(path, "mirrors") {
			var text []byte
			text, err = os.ReadFile(path)
			shown += string(text)
		}
		return err
	}))
	for _, secret := range []string{"opened-text", "OPENED-TEXT", "outside-text", "in-git-text", token} {
		if strings.Contains(shown+h.log.String(), secret) {
			t.Errorf("%s is shown, logged or stored in the clear", secret)
		}
	}
}

func (h *harness) waitForSavedBuild() {
	eventually(h.t, "the build is saved", func() bool { return strings.Contains(h.log.String(), "saved a build") })
}
