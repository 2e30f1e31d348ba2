//go:build integration && unix

package httpapi

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

// rolloutSite is a server process, and three minions with a real Salt each.
type rolloutSite struct {
	*saltSite
	server *exec.Cmd
}

var rolloutMinions = []string{"db1", "web1", "web2"}

// appState writes a version into a folder of the minion's own, once a command has succeeded.
func (s *rolloutSite) appState(version, command string) files {
	return files{"states/app.sls": fmt.Sprintf(`# The application.
migrate:
  cmd.run:
    - name: %s
version:
  file.managed:
    - name: %s/{{ grains.id }}
    - contents: %s
    - require: [cmd: migrate]
`, command, s.out, version)}
}

func (s *rolloutSite) startServer() {
	s.server = daemon(s.t, []string{"SALTERN_ADMIN_TOKEN=" + adminToken}, s.saltern, "serve", "--config", filepath.Join(s.dir, "saltern.yaml"))
	eventually(s.t, "the server is ready", func() bool { return s.Ready(s.t.Context()) == nil })
	s.sync()
}

// apply runs some minions' agents at once, and checks how they exit.
func (s *rolloutSite) apply(code int, minions ...string) {
	s.t.Helper()
	var running sync.WaitGroup
	results := make([]ended, len(minions))
	for i, id := range minions {
		running.Go(func() {
			results[i] = s.command(nil, s.saltern, "agent", "--server", s.URL, "--join-token-file", s.root+"/"+id+"/join",
				"--state-dir", s.root+"/"+id+"/agent", "--salt-call", s.bin+"/salt-call", "--salt-config-dir", s.root+"/"+id)
		})
	}
	running.Wait()
	for _, result := range results {
		s.ends(result, code, "Summary for local")
	}
}

func (s *rolloutSite) hasVersions(want ...string) {
	s.t.Helper()
	var got []string
	for _, id := range rolloutMinions {
		text, _ := os.ReadFile(filepath.Join(s.out, id))
		got = append(got, strings.TrimSpace(string(text)))
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the minions have the versions %q, want %q", got, want)
	}
}

// shows waits until a command prints a text, and checks how it exits.
func (s *rolloutSite) shows(code int, text string, args ...string) string {
	s.t.Helper()
	var got ended
	eventually(s.t, "it prints "+text, func() bool {
		got = s.command([]string{"SALTERN_SERVER=" + s.URL, "SALTERN_TOKEN=" + adminToken}, s.saltern, args...)
		return strings.Contains(got.out, text)
	})
	return s.ends(got, code, text).out
}

func TestRollout(t *testing.T) {
	root, port, hook := t.TempDir(), freePort(t), newReceiver(t, "")
	s := &rolloutSite{saltSite: &saltSite{bin: findSalt(t), saltern: build(t, salternPackage, "saltern"), root: root, out: filepath.Join(root, "out")}}
	site := s.appState("one", "/bin/true")
	site["states/top.sls"], site["pillar/top.sls"] = "base:\n  '*': [app]\n", ""
	s.harness = prepare(t, site, "", "")
	s.Client = &api.Client{URL: fmt.Sprint("http://127.0.0.1:", port), Token: adminToken, HTTP: &http.Client{}}
	files{"saltern.yaml": strings.ReplaceAll(usualSources, "REPO", s.Bare) + fmt.Sprintf(
		"saltern: {listen: '127.0.0.1:%d', salt_version: grains, %s, saltenvs: {base: {rollout: {on_failure: rollback, stages: [canaries: 1, count: 2]}}}}\n", port, hook.setting)}.WriteTo(t, s.dir)
	s.clearOut()
	s.startServer()
	for _, id := range rolloutMinions {
		files{id + "/join": s.joinToken(id), id + "/minion": fmt.Sprintf("id: %s\nroot_dir: %s/%[1]s/root\nenable_fqdns_grains: false\nuser: %[3]s\n", id, root, userName(t))}.WriteTo(t, root)
	}
	s.apply(0, rolloutMinions...)
	s.hasVersions("one", "one", "one")
	good := s.env("base").Served

	t.Log("a push that passes every check fails on the canary, after the server was killed")
	s.Push(s.appState("two", "/bin/true"))
	bad := s.Push(s.appState("two", "/bin/false"))
	s.Push(files{"README": "a later commit of the same push"})
	s.sync()
	s.shows(0, "stage 1 of 2 waits for runs", "rollout", "status")
	kill(s.server)
	s.startServer()
	s.shows(0, "db1\n", "rollout", "waiting")
	s.apply(0, "web1", "web2")
	s.apply(1, "db1")
	cause := "this release changed its name, at states/app.sls:4, in commit " + bad[:10] + " by test"
	contains(t, s.shows(1, "is rolled back", "rollout", "status"), "migrate (cmd.run) at states/app.sls:2 failed on 1 minion: db1", `Command "/bin/false" run`, cause)
	s.shows(1, cause, "runs")
	s.shows(0, "held, 1 failing", "status")
	s.expect("base", good, "rollout")
	contains(t, hook.hears(t, "promotion", "rollout-halt").Detail, cause)
	s.apply(0, "db1")
	s.hasVersions("one", "one", "one")

	t.Log("its fix reaches everyone, stage by stage")
	fixed := s.Push(s.appState("three", "/bin/true"))
	s.sync()
	s.shows(0, "stage 1 of 2 waits for runs", "rollout", "status")
	s.apply(0, "db1")
	s.shows(0, "stage 2 of 2 waits for runs", "rollout", "status")
	kill(s.server)
	s.startServer()
	s.hasVersions("three", "one", "one")
	s.apply(0, "web1")
	s.shows(0, "is completed", "rollout", "status")
	s.apply(0, "web2")
	s.hasVersions("three", "three", "three")
	s.expect("base", fixed, "")
	hook.hears(t, "promotion", "rollout-halt", "rollout-end")
	s.shows(0, "migrate (cmd.run) at states/app.sls:2 on 2 minions: web1, web2", "drift")
}
