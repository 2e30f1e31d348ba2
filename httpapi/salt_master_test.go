//go:build integration && unix

package httpapi

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
)

// saltFleet is a site with a real master, and the minion node1.
type saltFleet struct {
	*saltSite
	master, minion *exec.Cmd
}

// withMaster starts both daemons. The master has the settings that install-modules prints for some arguments, after edit.
func (s *saltSite) withMaster(token api.Token, edit func(printed string) string, minionSettings string, installArgs ...string) *saltFleet {
	modules, publish, ret := filepath.Join(s.root, "modules"), freePort(s.t), freePort(s.t)
	printed := s.ends(s.command(nil, s.saltern, append([]string{"install-modules", modules}, installArgs...)...), 0, "fileserver_backend").out
	printed = strings.NewReplacer("/etc/salt/saltern.token", s.root+"/token", "interval: 5", "interval: 1").Replace(printed)
	files{"token": s.granted(token) + "\r\n"}.WriteTo(s.t, s.root)
	s.configureSalt("master", "master", fmt.Sprintf("%s%sinterface: 127.0.0.1\npublish_port: %d\nret_port: %d\nauto_accept: true\nworker_threads: 1\ntimeout: 300\nsaltern_quiet_seconds: 1\n",
		edit(printed), saltSettings, publish, ret))
	s.configureSalt("node", "minion", fmt.Sprintf("master: 127.0.0.1\nmaster_port: %d\nacceptance_wait_time: 1\nauth_timeout: 300\nrandom_reauth_delay: 1\nrecon_max: 1000\n"+
		"module_dirs: [%s]\nsaltern_binary: %s\nsaltern_state_dir: %s/agent\n%s", ret, modules, s.saltern, s.root, minionSettings))
	f := &saltFleet{saltSite: s}
	f.startMaster()
	f.minion = daemon(s.t, nil, s.bin+"/salt-minion", "-c", s.root+"/node")
	// Each ping costs a second of processor time, which the master needs to start.
	s.await("the master accepted the minion", func() bool {
		_, err := os.Stat(s.root + "/master/root/etc/salt/pki/master/minions/node1")
		return err == nil
	})
	f.awaitMinion()
	return f
}

func (f *saltFleet) startMaster() {
	f.master = daemon(f.t, nil, f.bin+"/salt-master", "-c", f.root+"/master")
}

func (f *saltFleet) awaitMinion() {
	f.await("the minion answered", func() bool { return strings.Contains(f.onMinion("-t5", "test.ping").out, "True") })
}

func (f *saltFleet) onMinion(args ...string) ended {
	return f.salt("master", "salt", append([]string{"node1"}, args...)...)
}

func (f *saltFleet) runner(args ...string) ended {
	return f.salt("master", "salt-run", append([]string{"--out=json"}, args...)...)
}

func (f *saltFleet) shelf() string { return f.root + "/master/root/var/cache/salt/master/saltern" }

// awaitServed waits until the master has turned to base's served release. Asking for a file over and over would leave it no pause to turn in.
func (f *saltFleet) awaitServed() {
	manifest := sumOf(f.env("base").ServedRelease + " base")
	f.await("the master turned to the served release", func() bool {
		index, _ := os.ReadFile(f.shelf() + "/index.json")
		current, _, _ := strings.Cut(string(index), `"previous"`)
		return strings.Contains(current, manifest)
	})
}

// besideAMaster has a master take only its files from saltern.
func besideAMaster(s *saltSite) {
	large := strings.Repeat("a line of a file that takes several chunks\n", 1000)
	s.Push(files{"states/files/tree/large": large})
	s.sync()
	f := s.withMaster(api.Token{Name: "master", Role: api.RoleMaster, Enrols: true}, func(printed string) string {
		return printed + fmt.Sprintf("hash_type: sha512\nfile_buffer_size: 4096\npillar_roots: {base: [%s/pillar]}\next_pillar: [cmd_yaml: 'echo vault: from-outside']\n", s.Work)
	}, "hash_type: sha512\n", fmt.Sprintf("--server=http://127.0.0.1:%d,%s", freePort(s.t), s.URL))
	f.onMinion("mine.update")
	s.ends(f.onMinion("state.apply"), 0, "Failed:     0")
	if got := s.contents(); !strings.HasPrefix(got["tree/run.sh"], "-rwxr-xr-x") || !strings.HasSuffix(got["tree/large"], " "+large) || !strings.HasSuffix(got["stamp"], "R7") {
		s.t.Errorf("through the backend, Salt wrote %.3000q", got)
	}
	cached := s.root + "/node/root/var/cache/salt/minion/files/base/custom.sls"
	downloaded, err := os.Stat(cached)
	must(s.t, err)
	f.exportsWhatOnlyItHas()

	good := s.Push(files{"states/marker": "good"})
	s.expect("base", good, "")
	f.awaitServed()
	s.Push(files{"states/marker": "bad", "states/custom.sls": "{{ undefined }}"})
	s.expect("base", good, "errors")
	s.ends(f.runner("fileserver.update"), 0, "true")
	s.ends(f.onMinion("state.apply", "custom"), 0, "Succeeded: 1")
	if now, err := os.Stat(cached); err != nil || !now.ModTime().Equal(downloaded.ModTime()) {
		s.t.Errorf("with the hash_type sha512, the minion downloaded a file again: %v", err)
	}

	s.stop()
	s.clearOut()
	must(s.t, os.RemoveAll(s.root+"/node/root/var/cache/salt/minion/files"))
	s.ends(f.runner("fileserver.update"), 0, "still serving the last releases")
	if s.ends(f.onMinion("state.apply"), 0, "Failed:     0"); s.contents()["page"] == "" {
		s.t.Errorf("with the server down, Salt wrote %.3000q", s.contents())
	}
	s.ends(f.onMinion("cp.get_file_str", "salt://marker"), 0, "good")

	s.start()
	for _, want := range []string{"[node1] []", "[] [node1]"} {
		got := jsonOf[map[string]any](s.t, s.ends(f.runner("saltern.enrol"), 0, `"failed": {}`))
		if fmt.Sprint(got["enrolled"], got["enrolled_before"]) != want {
			s.t.Fatalf("the enrolment gives %v, want %s", got, want)
		}
	}
	s.clearOut()
	s.ends(f.onMinion("saltern.apply"), 0, "Summary for node1")
	if got := s.contents()["page"]; !strings.Contains(got, "hello from the mine") {
		s.t.Errorf("saltern.apply wrote %q", got)
	}
	for _, command := range []string{"status", "rollback"} {
		s.ends(s.operate(command), 0, "takes its files from saltern, but not its pillar")
	}
}

func (s *saltSite) operate(args ...string) ended {
	return s.command([]string{"SALTERN_TOKEN=" + adminToken, "SALTERN_SERVER=" + s.URL}, s.saltern, args...)
}

func (f *saltFleet) exportsWhatOnlyItHas() {
	// Whichever files this Salt keeps the minion's data in, they are a day old.
	old := time.Now().Add(-24 * time.Hour).Truncate(time.Second)
	must(f.t, filepath.WalkDir(filepath.Dir(f.shelf()), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(path, "/node1") && !strings.Contains(path, "/jobs/") {
			return os.Chtimes(path, old, old)
		}
		return nil // the master's own files come and go
	}))
	f.ends(f.runner("saltern.export", "pillar=vault"), 0, `"added": 1`)
	f.holds("/v1/plans/node1", `"vault":"from-outside"`)
	f.holds("/v1/envs", `"export":{"minions":1`)
	f.holds("/v1/envs", `"oldest":"`+old.UTC().Format(time.RFC3339))
	f.ends(f.runner("saltern.export", "pillar=False", "ask_minions=False"), 0, `"changed": 1`)
	f.holds("/v1/minions/node1", `"has_pillar":false`)
	f.answers(adminToken, "POST", "/v1/minions/web1/mine", `{"target": "node*", "functions": ["greeting"]}`, http.StatusOK, "hello from the mine")
}

func TestSaltMasterPillar(t *testing.T) {
	t.Parallel()
	s := newSaltSite(t, findSalt(t), build(t, salternPackage, "saltern"))
	withKey := func(key string) files {
		return files{
			"states/top.sls":         "base:\n  '*': [simple]\n",
			"states/simple.sls":      fmt.Sprintf("%s/simple:\n  file.managed: [contents: '{{ pillar.%s }}, {{ pillar.get('vault') }}']\n", s.out, key),
			"pillar/site.sls":        fmt.Sprintf("{%% from 'words/map.jinja' import word %%}\n%s: {{ word }} %[1]s of {{ grains.id }}\n", key),
			"pillar/words/map.jinja": "{% set word = 'the' %}",
		}
	}
	first := s.Push(withKey("motto"))
	s.expect("base", first, "")
	config := filepath.Join(s.dir, "saltern.yaml")
	serve := func() *exec.Cmd {
		server := daemon(t, []string{"SALTERN_ADMIN_TOKEN=" + adminToken}, s.saltern, "serve", "--config", config)
		s.await("saltern started", func() bool { _, err := s.Status(t.Context()); return err == nil })
		return server
	}
	s.stop()
	server := serve()
	f := s.withMaster(api.Token{Name: "master", Role: api.RoleMaster, ReadsPillar: true}, func(printed string) string {
		return strings.Replace(printed, "  - saltern: all\n", "  - saltern: all\n  - cmd_yaml: 'echo vault: from outside'\n", 1)
	}, "saltenv: base\npillarenv: base\n", "--config", config)
	f.awaitServed()

	apply := func() ended { return f.onMinion("state.apply") }
	highstate := func(key string) {
		t.Helper()
		s.clearOut()
		s.ends(apply(), 0, "Succeeded: 1 (changed=1)")
		if got, want := s.contents()["simple"], " the "+key+" of node1, from outside\n"; !strings.HasSuffix(got, want) {
			t.Fatalf("the highstate wrote %q, want %q", got, want)
		}
	}
	seen := 0
	shows := func(want string) {
		t.Helper()
		seen++
		var runs []api.Run
		s.await("the run showed in saltern", func() bool {
			runs, _ = s.Runs(t.Context(), "node1")
			return len(runs) >= seen
		})
		run := runs[0]
		if got := fmt.Sprint(run.Outcome, " ", run.Changed, " ", run.Test, " ", run.Partial); len(runs) != seen || got != want || !run.FromMaster || run.Release != s.env("base").ServedRelease {
			t.Fatalf("saltern has %+v, want %d runs, the last with %q", runs, seen, want)
		}
	}
	const passed = "succeeded 1 false false"

	if got := s.ends(f.runner("saltern.export", "refresh=True"), 0, `"added": 1`); strings.Contains(got.errors, "[ERROR") {
		t.Errorf("the export logged %s", got.errors)
	}
	s.holds("/v1/minions/node1", `"pinned":true,"pillarenv":"base"`)
	s.holds("/v1/plans/node1", "the motto of node1, from outside")
	if status, err := s.Status(t.Context()); err != nil || status.Warnings != nil {
		t.Errorf("the status is %+v, %v", status, err)
	}

	t.Log("a bad pillar push is held")
	s.Push(files{"pillar/site.sls": withKey("slogan")["pillar/site.sls"]})
	s.expect("base", first, "errors")
	s.ends(f.runner("fileserver.update"), 0, "true")
	highstate("motto")
	shows(passed)

	t.Log("the key is renamed in the states too")
	s.expect("base", s.Push(withKey("slogan")), "")
	f.awaitServed()
	highstate("slogan")
	shows(passed)

	t.Log("both are rolled back")
	s.ends(s.operate("rollback"), 0, "pinned")
	f.awaitServed()
	highstate("motto")
	shows(passed)
	s.ends(s.salt("node", "salt-call", "state.apply", "simple", "test=True", `pillar={"motto": "other"}`), 0, "Result: None")
	shows("succeeded 1 true true")
	s.ends(f.onMinion("state.apply", "pillarenv=absent"), 1, "saltern serves no pillarenv 'absent'")
	shows("refused 0 false true")
	must(t, filepath.WalkDir(f.shelf()+"/pillar", func(path string, entry fs.DirEntry, err error) error {
		if info, _ := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 && (!entry.IsDir() || filepath.Base(path) == "pillar") {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))

	t.Log("saltern is killed, and the master restarted")
	kill(server)
	kill(f.master)
	f.startMaster()
	// After a master's restart, the daemon of Salt 3007 can apply a job without its result reaching the salt command.
	apply = func() ended { return s.salt("node", "salt-call", "state.apply") }
	highstate("motto")
	serve()
	shows(passed)

	t.Log("the minion's key is deleted")
	// A running minion would offer its key again, and auto_accept would take it.
	kill(f.minion)
	s.ends(s.salt("master", "salt-key", "--yes", "--delete=node1"), 0, "node1")
	s.ends(f.runner("saltern.export"), 0, `"removed": 1`)
	s.refuses("/v1/minions/node1", http.StatusNotFound)
}
