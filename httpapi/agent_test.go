package httpapi

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/agent"
)

// node is an agent whose Salt is a stand-in that speaks the protocol, and notes what it is asked.
type node struct {
	*agent.Agent
	h      *harness
	id     string
	grains object
	jobs   []string
	// answer gives a call's value. By default it is the first argument and a number that never repeats.
	answer func(plan.Call) object
	// result may change or drop a state's result.
	result func(tag string, results object)
	out    lockedBuffer

	mu                      sync.Mutex
	starts, rounds, answers int
	applied                 []string
}

func (h *harness) node(id string) *node {
	n := &node{h: h, id: id, grains: object{"os": "Debian"}, result: func(string, object) {}}
	n.answer = func(call plan.Call) object {
		var args []any
		_ = json.Unmarshal(call.Args, &args)
		return object{"value": fmt.Sprint(args[0], "-", n.answers)}
	}
	n.Agent = &agent.Agent{Dir: h.t.TempDir(), Server: h.URL, Out: &n.out, Warn: func(text string) { _, _ = fmt.Fprintln(&n.out, text) }}
	n.StartSalt = func() (io.ReadWriteCloser, error) {
		ours, theirs := net.Pipe()
		go n.serve(ours)
		return theirs, nil
	}
	return n
}

func (h *harness) joinToken(minion string) string {
	token, err := h.CreateToken(h.t.Context(), api.Token{Name: fmt.Sprint("join-", time.Now().UnixNano()), Role: api.RoleJoin, Minion: minion})
	must(h.t, err)
	return token.Secret
}

func (h *harness) enrolled(id string) *node {
	n := h.node(id)
	n.JoinToken = h.joinToken(id)
	return n
}

type step struct {
	Step string
	With struct {
		Calls  []plan.Call
		States []json.RawMessage
	}
}

func (n *node) serve(channel net.Conn) {
	_, _ = io.WriteString(channel, "noise from a module\nsaltern-channel 1\n")
	lines, reply := json.NewDecoder(bufio.NewReader(channel)), json.NewEncoder(channel)
	var request step
	n.mu.Lock()
	n.starts++
	n.mu.Unlock()
	for result := any(object{"id": n.id}); reply.Encode(object{"result": result}) == nil && lines.Decode(&request) == nil; request = (step{}) {
		result = n.take(request)
	}
}

func (n *node) take(request step) any {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch request.Step {
	case "claim":
		return n.jobs
	case "load":
		return n.grains
	case "answer":
		var answers []object
		n.rounds++
		for _, call := range request.With.Calls {
			n.answers++
			answers = append(answers, n.answer(call))
		}
		return answers
	case "apply":
		results, succeeded, text := object{}, true, ""
		for _, raw := range request.With.States {
			var s object
			_ = json.Unmarshal(raw, &s)
			tag := fmt.Sprint(s["state"], "_|-", s["__id__"], "_|-", s["name"], "_|-", s["fun"])
			results[tag], text = object{"result": true, "__sls__": s["__sls__"]}, text+string(raw)
			n.result(tag, results)
			succeeded = succeeded && (results[tag] == nil || results[tag].(object)["result"] == true)
		}
		n.applied = append(n.applied, text)
		return object{"results": results, "succeeded": succeeded, "text": "applied"}
	}
	return nil
}

func (n *node) runs() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return len(n.applied)
}

// applies runs the agent, and returns the states that Salt was given.
func (n *node) applies(request agent.Request) string {
	n.h.t.Helper()
	must(n.h.t, n.Run(n.h.t.Context(), request))
	return n.applied[len(n.applied)-1]
}

// refuses checks that a run gives an error with a text, and applies nothing. It reports whether the tree is at fault.
func (n *node) refuses(request agent.Request, want string) bool {
	n.h.t.Helper()
	before := n.runs()
	err := n.Run(n.h.t.Context(), request)
	if err == nil || !strings.Contains(err.Error(), want) || n.runs() != before {
		n.h.t.Fatalf("the run gives %v and applies %d plans, want %q and none", err, n.runs()-before, want)
	}
	return errors.Is(err, agent.ErrFailed)
}

func (n *node) record() *api.Minion {
	m, err := n.h.Minion(n.h.t.Context(), n.id)
	must(n.h.t, err)
	return m
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%.3000s\nlacks %q", text, want)
		}
	}
}

func TestEnrolment(t *testing.T) {
	h := serve(t, smallSite, "")
	n := h.node("web1")
	n.refuses(agent.Request{}, "not enrolled")
	for token, want := range map[string]string{h.joinToken("db1"): `is for "db1"`, h.joinToken("web*"): "exactly that name", "wrong": "wrong, used or expired"} {
		n.JoinToken = token
		n.refuses(agent.Request{}, want)
	}
	n.JoinToken = h.joinToken("web1")
	contains(t, n.applies(agent.Request{}), `"os":"Debian"`)
	if info, err := os.Stat(filepath.Join(n.Dir, "identity.json")); err != nil || (info.Mode().Perm() != 0o600 && runtime.GOOS != "windows") {
		t.Errorf("the token's file is %v, %v", info, err)
	}
	// The spent token may stay in the service's environment.
	n.applies(agent.Request{})
	thief := h.node("web1")
	thief.JoinToken = n.JoinToken
	thief.refuses(agent.Request{}, "wrong, used or expired")
	h.enrolled("web1").refuses(agent.Request{}, "has a token already")
	fresh := h.node("web7")
	fresh.JoinToken = h.joinToken("web*")
	fresh.applies(agent.Request{})

	n.JoinToken, n.Server, n.id = "", "", "db1"
	n.refuses(agent.Request{}, `enrolled as "web1"`)
	must(t, h.RevokeToken(t.Context(), "web1"))
	n.id, n.JoinToken = "web1", h.joinToken("web1")
	n.applies(agent.Request{})

	short, err := h.CreateToken(t.Context(), api.Token{Name: "short", Role: api.RoleJoin, Minion: "x", Expires: time.Now().Add(time.Second)})
	must(t, err)
	eventually(t, "the join token expired", func() bool { return h.do(short.Secret, "POST", "/v1/enrol", "").status == 401 })
}

func TestFactsAreAnsweredInBatchesAndAfresh(t *testing.T) {
	h := serve(t, files{
		"states/top.sls": "base:\n  '*': [a, b]\n", "pillar/top.sls": "", "states/map.jinja": "{% set key = salt['cmd.run']('key') %}",
		"states/a.sls": "{% from 'map.jinja' import key %}a:\n  test.nop: [key: {{ key }}, next: {{ salt['cmd.run'](key) }}]\n",
		"states/b.sls": "{% from 'map.jinja' import key %}b:\n  test.nop: [key: {{ key }}]\n",
	}, "")
	n := h.enrolled("web1")
	contains(t, n.applies(agent.Request{}), `"key":"key-1","next":"key-1-3"`, `"key":"key-2"`)
	if n.starts != 1 || n.rounds != 2 {
		t.Errorf("it took %d starts of Salt and %d rounds", n.starts, n.rounds)
	}
	contains(t, n.applies(agent.Request{}), `"key":"key-4"`)
	// The stored answers complete the report, and never a plan.
	h.holds("/v1/report", `"ok":1,`)
	h.holds("/v1/plans/web1", `"status":"incomplete"`)
	n.answer = func(plan.Call) object { return object{"error": "no such command"} }
	if !n.refuses(agent.Request{}, "cmd.run for a.sls failed: no such command") {
		t.Error("a failed call is not the tree's fault")
	}
}

func TestARunKeepsTheTypesThatJSONLacks(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Push(files{"states/web.sls": "web:\n  test.nop: [codes: {404: !!binary /w==}]\n", "states/typed.sls": "t:\n  test.nop: [got: {{ salt['x.y'](1)[7][0] }}]\n"})
	h.sync()
	n := h.enrolled("web1")
	contains(t, n.applies(agent.Request{}), `"codes":{"__saltern__":"dict","value":[[404,{"__saltern__":"bytes","value":"/w=="}]]}`)
	h.holds("/v1/plans/web1", `"codes":{"404":`)
	n.answer = func(plan.Call) object {
		return object{"value": json.RawMessage(`{"__saltern__":"dict","value":[[7,{"__saltern__":"tuple","value":["seven"]}]]}`)}
	}
	contains(t, n.applies(agent.Request{SLS: []string{"typed"}}), `"got":"seven"`)
}

func TestTheAgentAppliesOnlyAWholePlan(t *testing.T) {
	h := serve(t, smallSite, "promote: always")
	n := h.enrolled("web1")
	for want, change := range map[string]files{
		"cannot be compiled": {"states/web.sls": brokenWeb},
		"incomplete":         {"pillar/own.sls": "port: {{ salt['vault.read_secret']('x') }}"},
		"cannot decrypt":     {"pillar/own.sls": "#!yaml|gpg\nport: 1\nkey: |\n  -----BEGIN PGP MESSAGE-----\n  x\n  -----END PGP MESSAGE-----\n"},
	} {
		smallSite.WriteTo(t, h.Work)
		h.Push(change)
		h.sync()
		n.refuses(agent.Request{}, want)
		if run := n.record().LastRun; run.Outcome != api.RunRefused || !strings.Contains(run.Reason, want) {
			t.Errorf("the server heard %+v", run)
		}
	}
	contains(t, n.out.String(), "states/web.sls:3")
	h.Push(smallSite)
	h.sync()
	n.jobs = []string{"state.apply is running"}
	n.refuses(agent.Request{}, "state.apply is running")
	n.jobs, n.grains["state_runs_disabled"] = nil, []string{"highstate", "web.*"}
	n.refuses(agent.Request{}, "state.enable highstate")
	n.refuses(agent.Request{SLS: []string{"motd", "web.tls"}}, "state.enable web.*")
	if n.applies(agent.Request{SLS: []string{"motd"}}); n.record().Applied != "" {
		t.Error("one SLS counts as the release")
	}
}

func TestEveryPlannedStateNeedsAResult(t *testing.T) {
	h := serve(t, smallSite, "")
	n := h.enrolled("web1")
	for want, result := range map[string]func(string, object){
		"no result for 2 planned states": func(tag string, results object) { delete(results, tag) },
		"2 states failed":                func(tag string, results object) { results[tag].(object)["result"] = false },
	} {
		n.result = result
		if err := n.Run(t.Context(), agent.Request{}); !errors.Is(err, agent.ErrFailed) || !strings.Contains(err.Error(), want) {
			t.Errorf("it gives %v, want %q", err, want)
		}
		if m := n.record(); m.LastRun.Outcome != api.RunFailed || m.Applied != "" {
			t.Errorf("the server heard %+v", m.LastRun)
		}
	}
}

func TestTheAgentInAnOutage(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Push(files{"states/web.sls": "web:\n  test.nop: [kernel: {{ salt['cmd.run']('uname') }}]\n"})
	h.sync()
	n, reuse := h.enrolled("web1"), agent.Request{ReuseLast: true}
	kernel := "6.1"
	n.answer = func(plan.Call) object { return object{"value": kernel} }
	n.applies(agent.Request{})
	blob := filepath.Join(n.Dir, "files", "blobs", sumOf("one\n"))
	must(t, os.WriteFile(blob, []byte("two\n"), 0o600))
	first := n.applies(agent.Request{})
	if text, _ := os.ReadFile(blob); string(text) != "one\n" {
		t.Errorf("the changed file is still %q", text)
	}
	h.Push(files{"states/motd.txt": "only tested\n"})
	h.sync()
	n.applies(agent.Request{Test: new(true)})
	h.stop()
	n.refuses(agent.Request{}, "nothing was changed")
	n.refuses(agent.Request{ReuseLast: true, SLS: []string{"motd"}}, "nothing was changed")
	if again := n.applies(reuse); again != first {
		t.Errorf("it applies %s after %s", again, first)
	}
	kernel = "6.2"
	n.refuses(reuse, "another answer")
	must(t, os.WriteFile(blob, nil, 0o600))
	n.refuses(reuse, "salt://motd.txt")
}

func TestTheServiceRunsAtEachChange(t *testing.T) {
	h := serve(t, smallSite, "")
	n := h.enrolled("web1")
	n.Server = "http://127.0.0.1:1," + h.URL
	ctx, cancel := context.WithCancel(t.Context())
	over := make(chan error, 1)
	go func() { over <- n.Serve(ctx, agent.Request{}, agent.Schedule{Interval: time.Hour}) }()
	for count, change := range []func(){
		func() {},
		// No digest covers a custom module.
		func() { h.Push(files{"states/_modules/own.py": "pass\n"}); h.sync() },
		func() { h.do(adminToken, "PATCH", "/v1/minions/web1", `{"operator_grains": {"os": "SUSE"}}`) },
	} {
		change()
		eventually(t, "the service ran", func() bool { return n.runs() > count })
	}
	cancel()
	must(t, <-over)
	if _, err := os.Stat(filepath.Join(n.Dir, "custom", "_modules", "own.py")); err != nil || n.runs() != 3 {
		t.Errorf("it ran %d times: %v", n.runs(), err)
	}
	contains(t, n.applied[2], "SUSE")
}

func TestTheMine(t *testing.T) {
	t.Parallel()
	h := prepare(t, smallSite, usualSources+"mine_get: {'web|db': [ip, key], db1: [keys]}\n", "")
	h.start()
	h.sync()
	master := &api.Client{URL: h.URL, Token: h.token(api.RoleMaster, "")}
	old := time.Now().Add(-time.Hour).UTC().Truncate(time.Second)
	_, err := master.Export(t.Context(), api.Export{Minions: map[string]api.Exported{
		"web1": {Mine: []byte(`{"ip": "10.0.0.1", "other": 1, "key": {"__saltmine_acl__": 1, "__data__": "k", "allow_tgt": "os:Rocky", "allow_tgt_type": "grain"}}`)},
		"db1":  {Mine: []byte(`{"ip": "10.0.0.2"}`), Cached: old},
	}})
	must(t, err)
	ask := func(asker, query, want string) {
		t.Helper()
		if got := h.do(adminToken, "POST", "/v1/minions/"+asker+"/mine", `{"functions": ["ip", "key", "other"], `+query+"}"); strings.TrimSpace(got.body) != cmp.Or(want, "{}") {
			t.Errorf("%s gets %s for %s, want %s", asker, got.body, query, want)
		}
	}
	ask("web1", `"target": "*"`, `{"ip":{"db1":"10.0.0.2","web1":"10.0.0.1"}}`)
	ask("db1", `"target": ["web1"], "matcher": "list"`, `{"ip":{"web1":"10.0.0.1"},"key":{"web1":"k"}}`)
	ask("web1", `"target": "G@os:Rocky and I@port:80", "matcher": "compound"`, `{"ip":{"db1":"10.0.0.2"}}`)
	ask("web1", `"target": "password:secret-of-d*", "matcher": "pillar"`, "")
	ask("web1", `"target": "( and", "matcher": "compound"`, "")
	h.do(adminToken, "PATCH", "/v1/minions/db1", `{"grains": {"os": "SUSE"}}`)
	ask("web1", `"target": "G@os:Rocky and I@port:80", "matcher": "compound"`, "")
	h.start()
	if status, err := h.Status(t.Context()); err != nil || status.Export.Minions != 2 || !status.Export.Oldest.Equal(old) {
		t.Errorf("the export's age is %+v, %v", status.Export, err)
	}
}

func TestCustomModulesComeOnlyFromTheSaltenvsThatMatch(t *testing.T) {
	h := serve(t, smallSite, "")
	for _, name := range []string{"extra", "other"} {
		h.PushBranch(name, files{"states/_modules/" + name + ".py": "", "states/asks.sls": "{{ salt['extra.f']('x') }}: test.nop\n"})
	}
	h.Push(files{"states/top.sls": "base:\n  '*': [motd]\nextra:\n  'web*': [asks]\nother:\n  'db*': [asks]\n"})
	h.sync()
	n := h.enrolled("web1")
	contains(t, n.applies(agent.Request{}), `"__env__":"extra"`)
	if loaded, _ := filepath.Glob(filepath.Join(n.Dir, "custom", "_modules", "*")); len(loaded) != 1 || filepath.Base(loaded[0]) != "extra.py" {
		t.Errorf("it loads %q", loaded)
	}
}
