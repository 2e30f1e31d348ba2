package httpapi

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/agent"
	"github.com/saltern/saltern/internal/notify"
)

func (h *harness) operator(saltenvs string) string {
	token, err := h.CreateToken(h.t.Context(), api.Token{Name: "operator-" + saltenvs, Role: api.RoleOperator, Saltenvs: saltenvs})
	must(h.t, err)
	return token.Secret
}

// receiver is a webhook that checks signatures.
type receiver struct {
	// setting is its entry under notify.
	setting string

	mu     sync.Mutex
	isDown bool
	events []notify.Event
}

func newReceiver(t *testing.T, filters string) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		signature := hmac.New(sha256.New, []byte("shared"))
		signature.Write(body)
		var e notify.Event
		if err := json.Unmarshal(body, &e); err != nil || request.Header.Get("X-Saltern-Signature-256") != fmt.Sprintf("sha256=%x", signature.Sum(nil)) {
			t.Errorf("%s is not signed JSON", body)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.isDown {
			w.WriteHeader(http.StatusBadGateway)
		} else if !slices.ContainsFunc(r.events, func(old notify.Event) bool { return old.ID == e.ID }) {
			r.events = append(r.events, e)
		}
	}))
	t.Cleanup(server.Close)
	r.setting = fmt.Sprintf("notify: [{url: '%s/hidden-path', secret: shared, %s}]", server.URL, filters)
	return r
}

func (r *receiver) setDown(isDown bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.isDown = isDown
}

// hears waits for all the kinds of event so far, and returns the last event.
func (r *receiver) hears(t *testing.T, want ...string) notify.Event {
	t.Helper()
	var events []notify.Event
	eventually(t, fmt.Sprint("the hook hears ", want), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		events = slices.Clone(r.events)
		return len(events) >= len(want)
	})
	if !slices.EqualFunc(events, want, func(e notify.Event, kind string) bool { return e.Kind == kind }) {
		t.Fatalf("the hook hears %+v, want %q", events, want)
	}
	return events[len(events)-1]
}

// staged is a server whose minions are all enrolled, and report as a test says.
type staged struct {
	*harness
	tokens map[string]string
}

var stagedMinions = []string{"db1", "web-0", "web-1", "web-2", "web1"}

func serveStaged(t *testing.T, rollout, more string) staged {
	t.Helper()
	return stage(serve(t, smallSite, "saltenvs: {base: {rollout: {"+rollout+"}}}, "+more))
}

func stage(h *harness) staged {
	s := staged{h, map[string]string{}}
	h.importMinions("web", 3)
	for _, id := range stagedMinions {
		s.tokens[id] = h.token(api.RoleMinion, id)
	}
	return s
}

func webWith(version string) files {
	return files{"states/web.sls": "web:\n  test.nop:\n    - version: " + version + "\n"}
}

// releaseOf checks that a minion's plan and files are of one release.
func (s staged) releaseOf(id string) string {
	s.t.Helper()
	release := s.do(s.tokens[id], http.MethodGet, "/v1/plans/"+id, "").header.Get("Saltern-Release")
	for _, target := range []string{"/v1/manifest", "/v1/files/web.sls"} {
		if got := s.do(s.tokens[id], http.MethodGet, target, "").header.Get("Saltern-Release"); got != release {
			s.t.Fatalf("%s has the plan of %s, and %s of %s", id, release, target, got)
		}
	}
	return release
}

// runs reports a highstate of each minion on the release that it has.
func (s staged) runs(minions string, failed ...string) {
	s.t.Helper()
	for id := range strings.FieldsSeq(minions) {
		s.noteRun(id, failing(s.releaseOf(id), failed...))
	}
}

// reaches waits for the rollout's state, or for "N STATE" of a stage. It then checks which minions do not have the served release.
func (s staged) reaches(state, canaries string) (r *api.Rollout) {
	s.t.Helper()
	eventually(s.t, "the rollout is "+state, func() bool {
		r, _ = s.Rollout(s.t.Context(), "")
		for i := 0; r != nil && i < len(r.Stages); i++ {
			if fmt.Sprint(i+1, " ", r.Stages[i].State) == state {
				return true
			}
		}
		return r != nil && r.State == state
	})
	served := s.env("base").ServedRelease
	if got := slices.DeleteFunc(slices.Clone(stagedMinions), func(id string) bool { return s.releaseOf(id) == served }); strings.Join(got, " ") != canaries {
		s.t.Fatalf("%q have the new release, want %q: %+v", got, canaries, r)
	}
	return r
}

func (s staged) steer(how string, want int) {
	s.t.Helper()
	if _, err := s.SteerRollout(s.t.Context(), how, api.Action{}); statusOf(err) != want {
		s.t.Fatalf("%s gives %v, want %d", how, err, want)
	}
}

func (s staged) pushes(change files) string {
	commit := s.Push(change)
	s.sync()
	return commit
}

func TestStagesPassOnGoodRunsAndApproval(t *testing.T) {
	hook := newReceiver(t, "events: [rollout-wait, promotion]")
	s := serveStaged(t, "stages: [{canaries: 1, soak: 50ms}, {target: 'web1 or db1', approval: true}, {percent: 75}]", hook.setting)
	old := s.env("base").Served
	s.runs("web-0 web-1 web-2", "old test.nop")
	commit := s.pushes(files{"states/web.sls": smallSite["states/web.sls"] + "    - version: 2\n"})
	if r := s.reaches("1 waiting", "web-0"); r.Changed != 4 || s.env("base").State != api.RollingOut {
		t.Fatalf("%+v", r)
	}
	// Neither a test, nor a run that a master has given the served release, says anything.
	test := failing(s.releaseOf("web-0"))
	test.Test = true
	s.noteRun("web-0", test)
	s.noteRun("web-0", failing(s.env("base").ServedRelease, "old test.nop"))
	s.start()
	s.reaches("1 waiting", "web-0")
	s.runs("web-0", "old test.nop")
	s.reaches("2 waiting", "web-0 web1")
	s.runs("web1")
	s.reaches("2 approval", "web-0 web1")
	s.steer("advance", http.StatusOK)
	if _, err := s.SteerRollout(t.Context(), "advance", api.Action{Stage: 2}); statusOf(err) != http.StatusConflict {
		t.Fatalf("a second approval of one stage gives %v", err)
	}
	s.reaches("3 waiting", "web-0 web-1 web1")
	if s.env("base").Served != old {
		t.Fatal("a master has the release before the last stage has passed")
	}
	s.runs("web-1")
	s.reaches("completed", "")
	s.expect("base", commit, "")
	hook.hears(t, "promotion", "rollout-wait", "rollout-end")
	s.holds("/v1/audit", `"by":"admin","action":"rollout advance"`)
	// With no plan changed, there is nobody to wait for.
	commit = s.pushes(files{"README": "words"})
	eventually(t, "the README is served", func() bool { return s.env("base").Served == commit })
}

func TestANewFailureRollsBackAndItsFixGoesToTheSameCanary(t *testing.T) {
	hook := newReceiver(t, "")
	s := serveStaged(t, "on_failure: rollback, stages: [count: 1, count: 2]", hook.setting)
	good := s.env("base").Served
	bad := s.pushes(files{"states/web.sls": strings.Replace(smallSite["states/web.sls"], "os: {{ grains.os }}", "os: none", 1)})
	s.reaches("1 waiting", "web-0")
	s.runs("web-0")
	s.reaches("2 waiting", "web-0 web1")
	s.runs("web1", "web test.nop")
	if r := s.reaches("rolled-back", ""); len(r.Failures) != 1 || !slices.Equal(r.Stages[1].Failed, []string{"web1"}) {
		t.Fatalf("%+v", r)
	}
	s.expect("base", good, "rollout")
	if e := hook.hears(t, "promotion", "rollout-halt"); !strings.Contains(e.Detail, "states/web.sls:4, in commit "+bad[:10]) || e.Commit != bad {
		t.Errorf("%+v", e)
	}
	s.act(promote, api.Action{}, http.StatusConflict)
	s.steer("resume", http.StatusOK)
	s.reaches("1 waiting", "web-0")
	s.runs("web-0", "web test.nop")
	s.reaches("rolled-back", "")
	s.pushes(webWith("3"))
	s.reaches("1 waiting", "web-0")
}

func TestSilenceHaltsAStageBeyondItsTolerance(t *testing.T) {
	s := serveStaged(t, "on_failure: rollback, stages: [{count: 3, silent: 1, deadline: 300ms}]", "")
	commit := s.pushes(webWith("2"))
	s.reaches("halted", "web-0 web-1 web1")
	s.runs("web-0")
	s.steer("resume", http.StatusOK)
	if r := s.reaches("halted", "web-0 web-1 web1"); !strings.Contains(r.Summary, "only 1 of the 3") {
		t.Fatalf("%+v", r)
	}
	s.runs("web1")
	s.steer("resume", http.StatusOK)
	s.reaches("completed", "")
	s.expect("base", commit, "")
}

func TestWhatOperatorsAndPushesDoToARollout(t *testing.T) {
	s := serveStaged(t, "stages: [target: web1, count: 2]", "")
	served := s.env("base").Served
	first := s.pushes(webWith("2"))
	s.reaches("1 waiting", "web1")

	t.Log("a pause and a freeze keep it at its stage")
	s.steer("pause", http.StatusOK)
	s.runs("web1")
	s.act(freeze, api.Action{}, http.StatusOK)
	s.steer("resume", http.StatusOK)
	s.steer("advance", http.StatusConflict)
	s.expect("base", served, "frozen")
	s.reaches("1 waiting", "web1")
	s.act(unfreeze, api.Action{}, http.StatusOK)
	s.reaches("2 waiting", "web-0 web1")

	t.Log("a newer push, bad or good, lets it finish")
	s.pushes(files{"states/web.sls": brokenWeb})
	s.expect("base", served, "errors")
	second := s.pushes(webWith("3"))
	s.expect("base", served, "queued")
	s.runs("web-0")
	if r := s.reaches("1 waiting", "web1"); r.Commit != second || s.env("base").Served != first {
		t.Fatalf("%+v", r)
	}

	t.Log("a failure halts it, and counts no more once it is advanced")
	s.runs("web1", "web test.nop")
	s.reaches("halted", "web1")
	s.expect("base", first, "rollout")
	s.steer("advance", http.StatusOK)
	s.runs("web1", "web test.nop")
	s.reaches("2 waiting", "web-0 web1")

	t.Log("a rollback takes it away from the canaries, and pins what is served")
	s.act(rollback, api.Action{}, http.StatusOK)
	s.reaches("aborted", "")
	s.pushes(webWith("4"))
	s.expect("base", first, "frozen")
	s.act(promote, api.Action{}, http.StatusOK)
	s.reaches("1 waiting", "web1")

	t.Log("a push that is taken back ends it, and force serves it")
	s.Git("reset", "--hard", first)
	s.Git("push", "--force", s.Bare, "HEAD")
	s.sync()
	s.reaches("replaced", "")
	last := s.pushes(webWith("5"))
	s.reaches("1 waiting", "web1")
	s.act(promote, api.Action{}, http.StatusConflict)
	s.act(promote, api.Action{Force: true}, http.StatusOK)
	s.reaches("completed", "")
	s.expect("base", last, "")
}

func TestChangesThatNoDiffShowsAreRolledOutToo(t *testing.T) {
	s := serveStaged(t, "stages: [canaries: 1]", "")
	for _, change := range []files{{"pillar/own.sls": "port: 80\npassword: another\n"}, {"states/_modules/own.py": "def f():\n    return 1\n"}} {
		s.pushes(change)
		s.reaches("1 waiting", "db1")
		s.runs("db1")
		s.reaches("completed", "")
	}
}

func TestAChangeThatNobodyCanTryIsNotServed(t *testing.T) {
	h := serve(t, smallSite, "saltenvs: {base: {rollout: {stages: [canaries: 1]}}}")
	served, commit := h.env("base").Served, h.Push(webWith("2"))
	h.sync()
	eventually(t, "it halts", func() bool { return h.env("base").State == api.Held })
	h.expect("base", served, "rollout")
	staged{harness: h}.steer("advance", http.StatusOK)
	eventually(t, "it is served", func() bool { return h.env("base").Served == commit })
}

func TestSaltenvsThatShareAHighstateRollOutTogether(t *testing.T) {
	s := serveStaged(t, "on_failure: rollback, stages: [target: web1]", "")
	shared := s.PushBranch("shared", files{"states/common.sls": "common:\n  test.nop: [v: 1]\n"})
	s.pushes(files{"states/top.sls": smallSite["states/top.sls"] + "shared:\n  'web*': [common]\n"})
	s.reaches("1 waiting", "web1")
	s.runs("web1")
	s.reaches("completed", "")
	s.PushBranch("shared", files{"states/common.sls": "common:\n  test.nop: [v: 2]\n"})
	s.sync()
	s.reaches("1 waiting", "web1")
	s.runs("web1", "common test.nop")
	s.reaches("rolled-back", "")
	s.expect("shared", shared, "rollout")
	if got := s.do(s.operator("shared"), http.MethodPost, "/v1/promote?saltenv=shared", `{"force": true}`); got.status != http.StatusForbidden {
		t.Fatalf("an operator of one of them gets %d", got.status)
	}
	shared = s.PushBranch("shared", files{"states/common.sls": "common:\n  test.nop: [v: 3]\n"})
	s.sync()
	s.reaches("1 waiting", "web1")
	s.runs("web1")
	s.reaches("completed", "")
	s.expect("shared", shared, "")
}

func TestProductionWaitsForItsOwnOperator(t *testing.T) {
	s := stage(serve(t, smallSite, "saltenvs: {base: {promote: manual, rollout: {stages: [target: web1]}}}"))
	top := files{"states/top.sls": strings.Replace(smallSite["states/top.sls"], "base", "{{ saltenv }}", 1)}
	s.PushBranch("staging", top)
	s.sync()
	if moved, err := s.Assign(t.Context(), api.Assignment{Target: "other-* or G@os:Rocky", Saltenv: "staging"}); err != nil || len(moved) != 1 || moved[0].Saltenv != "staging" {
		t.Fatalf("%+v, %v", moved, err)
	}
	if _, err := s.Assign(t.Context(), api.Assignment{Target: "wbe*", Saltenv: "staging"}); statusOf(err) != http.StatusNotFound {
		t.Errorf("a target that matches nobody gives %v", err)
	}
	served := s.env("base").Served
	s.expect("staging", s.PushBranch("staging", webWith("2")), "")
	s.Push(webWith("2"))
	s.expect("base", served, "manual")
	staging, production := s.operator("dev, stag*"), s.operator("base")
	for _, c := range []struct {
		token, target string
		want          int
	}{
		{staging, "/v1/promote", http.StatusForbidden}, {staging, "/v1/freeze?saltenv=staging", http.StatusOK}, {production, "/v1/unfreeze?saltenv=staging", http.StatusForbidden},
		{production, "/v1/tokens", http.StatusForbidden}, {production, "/v1/promote", http.StatusOK},
	} {
		if got := s.do(c.token, http.MethodPost, c.target, ""); got.status != c.want {
			t.Fatalf("%s gives %d %s", c.target, got.status, got.body)
		}
	}
	s.reaches("1 waiting", "db1 web1")
}

func TestNotificationsOutlastAnOutageAndARestart(t *testing.T) {
	hook := newReceiver(t, "")
	h := serve(t, smallSite, hook.setting)
	hook.hears(t, "promotion")
	hook.setDown(true)
	h.PushBranch("idle", webWith("1"))
	h.Push(files{"pillar/own.sls": "port: 80\npassword: *secret-text\n"})
	h.sync()
	eventually(t, "the status shows the outage", func() bool { return strings.Contains(h.get("/v1/envs").body, "notification to json: it answers 502") })
	h.start()
	hook.setDown(false)
	if e := hook.hears(t, "promotion", "hold"); strings.Contains(e.Detail, "secret-text") || !strings.Contains(e.Detail, "own.sls:2") {
		t.Errorf("%+v", e)
	}
	h.act(promote, api.Action{Force: true}, http.StatusOK)
	h.act(rollback, api.Action{}, http.StatusOK)
	must(t, os.Rename(h.Bare, h.Bare+".gone"))
	for range 2 {
		if _, err := h.Sync(t.Context()); err == nil {
			t.Fatal("the fetch succeeds")
		}
	}
	must(t, os.Rename(h.Bare+".gone", h.Bare))
	h.act(promote, api.Action{Force: true}, http.StatusOK)
	hook.hears(t, "promotion", "hold", "promotion", "rollback", "fetch-failure", "promotion")
	if strings.Contains(h.log.String(), "hidden-path") {
		t.Error("the log shows the hook's URL")
	}
}

func TestAnAgentsServiceFollowsARolloutAndTestsForDrift(t *testing.T) {
	h := serve(t, smallSite, "saltenvs: {base: {rollout: {stages: [target: web1, {count: 1, approval: true}]}}}")
	ctx, stop := context.WithCancel(t.Context())
	var services sync.WaitGroup
	defer services.Wait()
	defer stop()
	canary, other := h.enrolled("web1"), h.enrolled("db1")
	for n, between := range map[*node]time.Duration{canary: 0, other: 50 * time.Millisecond} {
		n.applies(agent.Request{})
		services.Go(func() { _ = n.Serve(ctx, agent.Request{}, agent.Schedule{Interval: time.Hour, TestInterval: between}) })
	}
	eventually(t, "a test has run", func() bool { return other.record().LastRun.Test })
	s, served := staged{harness: h}, h.env("base").ServedRelease
	h.Push(files{"states/motd.txt": "two\n"})
	h.sync()
	eventually(t, "the canary has run", func() bool { return strings.Contains(h.env("base").Rollout, "approval") })
	if other.record().Applied != served {
		t.Fatal("the release has reached another minion")
	}
	s.steer("abort", http.StatusOK)
	eventually(t, "the canary has gone back", func() bool { return canary.record().Applied == served })
	h.act(promote, api.Action{Force: true}, http.StatusOK)
	eventually(t, "all have the release", func() bool { return other.record().Applied != served && canary.record().Applied != served })
}

func TestACommitsStatusFollowsItsRollout(t *testing.T) {
	r := prepareReviews(t, "github").begin(usualSources, byToken, "saltenvs: {base: {rollout: {on_failure: rollback, stages: [target: web1]}}}")
	s := stage(r.harness)
	first := s.pushes(webWith("2"))
	r.says(first, pushContext, "pending", "rolling out: stage 1 of 1")
	second := s.pushes(webWith("3"))
	r.says(second, pushContext, "pending", "not served yet")
	s.runs("web1")
	r.says(first, pushContext, "success", "served")
	r.says(second, pushContext, "pending", "rolling out: stage 1 of 1")
	s.runs("web1", "web test.nop")
	r.says(second, pushContext, "failure", "held: its rollout has stopped")
	third := s.pushes(webWith("4"))
	r.says(third, pushContext, "pending", "rolling out: stage 1 of 1")
	fourth := s.pushes(webWith("5"))
	r.says(fourth, pushContext, "pending", "not served yet")
	s.runs("web1", "web test.nop")
	r.says(third, pushContext, "failure", "not served: its rollout has stopped")
	r.says(fourth, pushContext, "pending", "rolling out: stage 1 of 1")
	s.runs("web1")
	r.says(fourth, pushContext, "success", "passed")
}
