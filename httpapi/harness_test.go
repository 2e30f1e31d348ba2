package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

type files = testsite.Files

var must = testsite.Must

const adminToken = "admin-secret"

var smallSite = files{
	"states/top.sls":  "base:\n  '*': [motd]\n  'web*': [web]\n",
	"states/motd.sls": "/etc/motd:\n  file.managed:\n    - source: salt://motd.txt\n",
	"states/motd.txt": "one\n",
	"states/web.sls":  "web:\n  test.nop:\n    - port: {{ pillar.port }}\n    - os: {{ grains.os }}\n",
	"pillar/top.sls":  "{{ saltenv }}:\n  '*': [own]\n",
	"pillar/own.sls":  "port: 80\npassword: secret-of-{{ grains.id }}\n",
}

const brokenWeb = "web:\n  test.nop:\n    - require: [pkg: absent]\n"

// harness is a real server on loopback, with a real repository.
type harness struct {
	*api.Client
	*testsite.Repo
	t    *testing.T
	dir  string
	log  lockedBuffer
	stop func()
}

type lockedBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

const usualSources = "gitfs_remotes: [REPO: [root: states]]\next_pillar: [git: [__env__ REPO: [root: pillar]]]\n"

// prepare makes the repository and the configuration. own is added under saltern, as flow YAML.
func prepare(t *testing.T, site files, sources, own string) *harness {
	t.Helper()
	h := &harness{Repo: testsite.NewRepo(t), t: t, dir: t.TempDir(), stop: func() {}}
	h.Push(site)
	h.configure(sources, own)
	files{"inventory.json": `{"web1": {"id": "web1", "os": "Debian"}, "db1": {"id": "db1", "os": "Rocky"}}`}.WriteTo(t, h.dir)
	t.Cleanup(func() { h.stop() })
	return h
}

func (h *harness) configure(sources, own string) {
	if !strings.Contains(own, "poll_interval") {
		own = "poll_interval: 1h, " + own
	}
	files{"saltern.yaml": strings.ReplaceAll(sources, "REPO", h.Bare) + "saltern: {listen: '127.0.0.1:0', inventory: inventory.json, log_level: debug, " + own + "}\n"}.WriteTo(h.t, h.dir)
}

func serve(t *testing.T, site files, own string) *harness {
	t.Helper()
	t.Parallel()
	h := prepare(t, site, usualSources, own)
	h.start()
	h.sync()
	return h
}

func (h *harness) launch() error {
	ctx, cancel := context.WithCancel(context.Background())
	listening, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- Serve(ctx, Options{Config: filepath.Join(h.dir, "saltern.yaml"), AdminToken: adminToken, Log: &h.log, OnListen: func(url string) { listening <- url }})
	}()
	select {
	case url := <-listening:
		h.Client = &api.Client{URL: url, Token: adminToken, HTTP: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}}
		h.stop = sync.OnceFunc(func() {
			cancel()
			h.HTTP.CloseIdleConnections()
			if err := <-ended; err != nil {
				h.t.Error(err)
			}
		})
		return nil
	case err := <-ended:
		cancel()
		return err
	}
}

func (h *harness) start() {
	h.t.Helper()
	h.stop()
	must(h.t, h.launch())
}

func (h *harness) sync() {
	h.t.Helper()
	_, err := h.Sync(h.t.Context())
	must(h.t, err)
}

// importMinions adds prefix-0, prefix-1 and so on, in one request.
func (h *harness) importMinions(prefix string, count int) {
	h.t.Helper()
	var grains strings.Builder
	for i := range count {
		fmt.Fprintf(&grains, `{"%[1]s-%[2]d": {"id": "%[1]s-%[2]d", "os": "x"}}`, prefix, i)
	}
	_, err := h.Import(h.t.Context(), "grains", strings.NewReader(grains.String()))
	must(h.t, err)
}

// env returns a saltenv's status, which is empty if there is no such saltenv.
func (h *harness) env(name string) api.Env {
	h.t.Helper()
	status, err := h.Status(h.t.Context())
	must(h.t, err)
	if i := slices.IndexFunc(status.Envs, func(e api.Env) bool { return e.Name == name }); i >= 0 {
		return status.Envs[i]
	}
	return api.Env{}
}

// expect syncs, and checks a saltenv's served commit and the reason for which its head is held, if any.
func (h *harness) expect(name, served, reason string) {
	h.t.Helper()
	h.sync()
	e, got := h.env(name), ""
	if e.Hold != nil {
		got = e.Hold.Reason
	}
	if e.Served != served || got != reason || e.State == api.Checking {
		h.t.Fatalf("%s is %s at %.8s with %+v, want %.8s and the reason %q", name, e.State, e.Served, e.Hold, served, reason)
	}
}

// answer is a response that has been read.
type answer struct {
	status int
	header http.Header
	body   string
}

// do sends a request exactly as it is written. headers holds names and values in turn.
func (h *harness) do(token, method, target, body string, headers ...string) answer {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.t.Context(), method, h.URL+target, strings.NewReader(body))
	must(h.t, err)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := h.HTTP.Do(request)
	must(h.t, err)
	text, err := io.ReadAll(response.Body)
	must(h.t, errors.Join(err, response.Body.Close()))
	return answer{response.StatusCode, response.Header, string(text)}
}

func (h *harness) get(target string, headers ...string) answer {
	h.t.Helper()
	return h.do(adminToken, http.MethodGet, target, "", headers...)
}

// holds checks that a GET succeeds with a text in its body.
func (h *harness) holds(target, want string) answer {
	h.t.Helper()
	got := h.get(target)
	if got.status != http.StatusOK || !strings.Contains(got.body, want) {
		h.t.Fatalf("%s gives %d %.1500s, want %q", target, got.status, got.body, want)
	}
	return got
}

func (h *harness) refuses(target string, status int) {
	h.t.Helper()
	if got := h.get(target); got.status != status || got.header.Get("Content-Type") != "application/problem+json" {
		h.t.Fatalf("%s gives %d %.500s, want a problem with %d", target, got.status, got.body, status)
	}
}

func (h *harness) token(role api.Role, minion string) string {
	h.t.Helper()
	token, err := h.CreateToken(h.t.Context(), api.Token{Name: fmt.Sprint(role, "-", minion), Role: role, Minion: minion})
	must(h.t, err)
	return token.Secret
}

func (h *harness) act(do func(*api.Client, context.Context, api.Action) (*api.Env, error), action api.Action, wantStatus int) {
	h.t.Helper()
	if _, err := do(h.Client, h.t.Context(), action); statusOf(err) != wantStatus {
		h.t.Fatalf("%+v gives %v, want %d", action, err, wantStatus)
	}
}

func statusOf(err error) int {
	if problem, ok := errors.AsType[*api.Problem](err); ok {
		return problem.Status
	}
	if err != nil {
		return 0
	}
	return http.StatusOK
}

func (h *harness) assign(minion, saltenv string) {
	h.t.Helper()
	_, err := h.PatchMinion(h.t.Context(), minion, api.MinionPatch{Saltenv: &saltenv})
	must(h.t, err)
}

// eventually waits for what a background loop does. The bound is only there to end a failing test.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never came about that " + what)
		}
	}
}
