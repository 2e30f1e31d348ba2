//go:build integration && unix

package httpapi

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSalt(t *testing.T) {
	t.Parallel()
	bin := findSalt(t)
	saltern := build(t, salternPackage, "saltern")
	for name, test := range map[string]func(*saltSite){
		"the agent does what Salt does": agentMatchesSalt, "the agent among Salt's jobs": agentAmongJobs, "beside a master": besideAMaster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSaltSite(t, bin, saltern))
		})
	}
}

// outcomes lists a run's results in their order, without times and process ids.
func outcomes(t *testing.T, got ended) (lines []string) {
	t.Helper()
	results := jsonOf[struct{ Local map[string]map[string]any }](t, got).Local
	order := func(tag string) int { return int(results[tag]["__run_num__"].(float64)) }
	for _, tag := range slices.SortedFunc(maps.Keys(results), func(a, b string) int { return order(a) - order(b) }) {
		if changes, ok := results[tag]["changes"].(map[string]any); ok {
			delete(changes, "pid")
		}
		lines = append(lines, fmt.Sprint(tag, " ", results[tag]["result"], " ", results[tag]["changes"], " ", results[tag]["comment"]))
	}
	return lines
}

// bothWays applies the same through plain Salt and through the agent, each as often as asked on an empty folder, and compares all.
func (s *saltSite) bothWays(runs, code int, saltArgs []string, agentArgs ...string) (contents files) {
	s.t.Helper()
	var results [2][]string
	var written [2]files
	for side, apply := range []func() ended{
		func() ended {
			return s.salt("plain", "salt-call", append([]string{"--out=json", "state.apply"}, saltArgs...)...)
		},
		func() ended { return s.agent(append(agentArgs, "--format=json")...) },
	} {
		s.clearOut()
		for range runs {
			results[side] = append(results[side], outcomes(s.t, s.ends(apply(), code, "__run_num__"))...)
		}
		written[side] = s.contents()
	}
	if !slices.Equal(results[0], results[1]) {
		s.t.Errorf("Salt gives\n%s\nand the agent\n%s", strings.Join(results[0], "\n"), strings.Join(results[1], "\n"))
	}
	if !maps.Equal(written[0], written[1]) {
		s.t.Errorf("Salt writes\n%q\nand the agent\n%q", written[0], written[1])
	}
	s.t.Logf("state.apply %v: %d results and %d files and folders compared", saltArgs, len(results[0]), len(written[0]))
	return written[1]
}

func agentMatchesSalt(s *saltSite) {
	s.enrol()
	s.ends(s.salt("plain", "salt-call", "saltutil.sync_all"), 0, "modules.site")
	s.ends(s.salt("plain", "salt-call", "mine.update"), 0, "True")
	if written := s.bothWays(1, 0, []string{"test=True"}, "--test"); len(written) > 1 {
		s.t.Errorf("a test wrote %q", written)
	}
	written := s.bothWays(2, 0, nil)
	for name, want := range map[string]string{
		"page": "from pillar, from pillar, r7, QUIET\n{\"node1\": \"hello from the mine\"}", "facts": "FIRST-SECOND ('a', b'\\xff') from pillar 1\nTrue True False 7\nFalse False",
		"seal": "\x00\xff\x01\xfe", "ports.yaml": "\n443: https", "tree/run.sh": "-rwxr-xr-x", "script": "from pillar r7 script", "stamp": "R7",
	} {
		if !strings.Contains(written[name], want) {
			s.t.Errorf("%s holds %q, want %q", name, written[name], want)
		}
	}
	if !strings.Contains(written["facts"], "from pillar by a module") {
		s.t.Errorf("a custom module's pillar.get gave %q", written["facts"])
	}
	m, err := s.Minion(s.t.Context(), "node1")
	if must(s.t, err); m.Applied != s.env("base").ServedRelease || m.LastRun.Succeeded < 30 || !m.HasFacts {
		s.t.Errorf("the server has %+v after %+v", m, m.LastRun)
	}
	s.bothWays(1, 1, []string{"failing"}, "--sls=failing")
	s.bothWays(1, 0, []string{"simple", `pillar={"motto": "other"}`}, "--sls=simple", "--pillar={motto: other}")
	if !s.is3008 {
		s.bothWays(1, 0, []string{"last"}, "--sls=last")
	}
	// Salt 3008 itself crashes on order: last with a requisite.
	s.clearOut()
	if s.ends(s.agent("--sls=last"), 0, "Succeeded: 3 (changed=3)"); !strings.HasSuffix(s.contents()["log"], " opening\nmiddle\nclosing\n") {
		s.t.Errorf("the order was %q", s.contents()["log"])
	}
	s.parallelWithoutFork()
	s.otherSaltenvs()
	s.verifyAgainstSalt()
}

// parallelWithoutFork has Python start processes as it does on macOS and Windows.
func (s *saltSite) parallelWithoutFork() {
	files{"spawn/sitecustomize.py": "import multiprocessing\nmultiprocessing.set_start_method('spawn')\n"}.WriteTo(s.t, s.root)
	s.ends(s.command([]string{"PYTHONPATH=" + s.root + "/spawn"}, s.saltern, s.agentArgs("--sls=aside")...), 0, "Succeeded: 1")
	if got := s.contents()["aside"]; !strings.Contains(got, "from pillar, from pillar, r7, QUIET\n{\"node1\": \"hello from the mine\"}") {
		s.t.Errorf("a parallel state wrote %q", got)
	}
}

// otherSaltenvs applies a branch with its own custom module, a file from base, and a symlink.
func (s *saltSite) otherSaltenvs() {
	s.Git("checkout", "-q", "-b", "feature/x")
	must(s.t, os.Symlink("../run.sh", s.Work+"/states/files/tree/sub/link"))
	s.Push(files{"states/_modules/site.py": "def loud(text):\n    return text + '!'\n", "states/marker": "branch", "states/own.sls": fmt.Sprintf(
		"%s/own:\n  file.managed: [contents: '{{ salt.site.loud(saltenv) }}']\n%[1]s/based:\n  file.managed: [source: 'salt://files/defaults.yaml?saltenv=base']\n"+
			"%[1]s/tree:\n  file.recurse: [source: 'salt://files/tree', keep_symlinks: true, force_symlinks: true]\n", s.out)})
	s.Git("checkout", "-q", "main")
	s.sync()
	s.clearOut()
	// Salt also writes through the link, in the order of a Python set, and fails if the target is not there yet.
	files{"tree/run.sh": "old"}.WriteTo(s.t, s.out)
	s.ends(s.agent("--saltenv=feature/x", "--sls=own"), 0, "Succeeded: 3")
	link, _ := os.Readlink(s.out + "/tree/sub/link")
	if got := s.contents(); !strings.HasSuffix(got["own"], " feature/x!\n") || !strings.HasSuffix(got["based"], " colour: blue\n") || link != "../run.sh" {
		s.t.Errorf("it wrote %q, with a link to %q", got, link)
	}
}

func (s *saltSite) verifyAgainstSalt() {
	s.Push(files{"states/top.sls": "base:\n  '*': [files, requisites, custom]\n"})
	write := func(name, function string) {
		_, text, _ := strings.Cut(s.salt("plain", "salt-call", "--out=json", function).out, "{")
		files{name: "{" + text}.WriteTo(s.t, s.root)
	}
	// Salt's JSON has no place for bytes.
	s.Push(files{"pillar/site.sls": "motto: plain\nseal: x\nports: {}\n"})
	write("grains.json", "grains.items")
	write("lowstate.json", "state.show_lowstate")
	verify := func() ended {
		return s.command(nil, s.saltern, "verify", "lowstate.json", "--inventory=grains.json", "--config", filepath.Join(s.dir, "saltern.yaml"))
	}
	s.ends(verify(), 0, "1 the same as in Salt")
	s.Push(files{"states/custom.sls": "other: test.nop\n"})
	s.ends(verify(), 1, "only saltern has test.nop other")
}

func agentAmongJobs(s *saltSite) {
	s.enrol()
	modules := filepath.Join(s.root, "modules")
	s.ends(s.command(nil, s.saltern, "install-modules", modules), 0, "module_dirs")
	s.configureSalt("node", "minion", fmt.Sprintf("file_client: local\nfile_roots: {base: [%s/states]}\nmodule_dirs: [%s]\nsaltern_binary: %s\nsaltern_state_dir: %s/agent\n",
		s.Work, modules, s.saltern, s.root))
	call := func(args ...string) ended {
		return s.salt("node", "salt-call", append([]string{"--retcode-passthrough"}, args...)...)
	}
	s.ends(call("saltern.apply"), 0, "Summary for local")
	s.ends(call("saltern.apply", "simple", `pillar={"motto": "other"}`, "test=True"), 0, "Result: None")
	s.ends(call("saltern.apply", "failing"), 2, "Failed:    2")
	s.ends(call("saltern.apply", "absent"), 1, "absent")

	s.ends(call("state.disable", "highstate,cmd.run"), 0, "True")
	s.ends(s.agent(), 2, "state.enable highstate")
	s.ends(s.agent("--sls=last"), 1, "currently disabled")
	s.ends(call("state.enable", "highstate,cmd.run"), 0, "True")

	whileSlow := func(slow func() ended, meanwhile func()) {
		s.clearOut()
		over := make(chan ended, 1)
		go func() { over <- slow() }()
		s.await("the slow state began", func() bool { return s.contents()["begun"] != "" })
		meanwhile()
		files{"go": ""}.WriteTo(s.t, s.out)
		s.ends(<-over, 0, "Succeeded: 1")
	}
	whileSlow(func() ended { return call("state.apply", "slow") }, func() { s.ends(s.agent("--sls=simple"), 2, "state.apply is running") })
	whileSlow(func() ended { return s.agent("--sls=slow") }, func() {
		s.ends(call("state.apply", "simple"), 1, `"state.saltern" is running`)
		s.ends(call("saltern.apply", "simple"), 1, "another run of the agent")
	})

	s.Push(files{"states/top.sls": "base:\n  '*': [simple, custom]\n"})
	s.sync()
	s.ends(s.agent(), 0, "Succeeded: 2")
	s.stop()
	s.clearOut()
	if s.ends(s.agent(), 2, "nothing was changed"); len(s.contents()) > 1 {
		s.t.Errorf("with the server down it wrote %q", s.contents())
	}
	s.ends(s.agent("--reuse-last-plan"), 0, "Succeeded: 2 (changed=2)")
}
