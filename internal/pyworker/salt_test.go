//go:build integration && linux

package pyworker

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/internal/verify"
)

var must = testsite.Must

type files = testsite.Files

func saltProgram(t *testing.T, name string) string {
	if os.Getenv("SALTERN_TEST_SALT") == "" {
		t.Fatal("this needs real Salt: name the folder of its commands and its Python in SALTERN_TEST_SALT")
	}
	return filepath.Join(os.Getenv("SALTERN_TEST_SALT"), name)
}

// bench is a pool and a compiler that keeps its answers.
type bench struct {
	*Pool
	t        *testing.T
	compiler compiler.Compiler
	settings string
	options  compiler.Options
}

func newBench(t *testing.T, candidates ...sandbox) *bench {
	if candidates == nil {
		candidates = sandboxes
	}
	pool, err := open(t.Context(), saltProgram(t, "python"), candidates)
	must(t, err)
	t.Cleanup(pool.Close)
	return &bench{Pool: pool, t: t, options: compiler.Options{Python: pool, KeepPlans: true, WholeTree: true}}
}

func grainsOf(id string) string { return fmt.Sprintf(`{"id": %q, "site": {"rack": %d}}`, id, len(id)) }

func (b *bench) build(site files, ids ...string) *compiler.Build {
	var minions []compiler.Minion
	for _, id := range ids {
		minions = append(minions, compiler.Minion{ID: id, Grains: grainsOf(id)})
	}
	built, err := b.compiler.Build(b.t.Context(), site.Release(b.settings), minions, b.options, nil)
	must(b.t, err)
	return built
}

func (b *bench) plan(site files) *plan.Plan {
	p, err := b.build(site, "web1").Plan("web1").Decode()
	must(b.t, err)
	return p
}

// ownSite returns the site of testdata on disk, and a bench with its settings.
func ownSite(t *testing.T) (*bench, files, string) {
	archive, err := os.ReadFile("../../testdata/python/site.txtar")
	must(t, err)
	site, _ := testsite.Parse(string(archive))
	b, dir := newBench(t), site.WriteTo(t, t.TempDir())
	b.settings = fmt.Sprintf("ext_pillar:\n- stack: %s/pillar/stack/stack.cfg\n- file_tree: {root_dir: %[1]s/pillar/tree}\n- counted: n\n", dir)
	b.options.Site.Mounts = []compiler.Mount{{Path: dir + "/pillar", Pillar: true}}
	return b, site, dir
}

func TestPythonGivesWhatSaltGives(t *testing.T) {
	b, site, dir := ownSite(t)
	saltCall := func(id string, args ...string) string {
		out, err := exec.Command(saltProgram(t, "salt-call"), append([]string{"-c", dir + "/" + id, "--out=json", "-l", "quiet"}, args...)...).Output()
		var answer struct{ Local json.RawMessage }
		if err != nil || json.Unmarshal(out, &answer) != nil {
			t.Fatalf("salt-call %s: %v\n%s", args, err, out)
		}
		return string(answer.Local)
	}
	version, err := exec.Command(saltProgram(t, "salt-call"), "--version").Output()
	must(t, err)
	items := []string{"pillar.items"}
	_, err = fmt.Sscanf(string(version), "salt-call %d", &b.options.SaltVersion)
	if must(t, err); b.options.SaltVersion >= 3008 {
		items = append(items, "unmask=True")
	}
	built := b.build(site, "web1", "db1")
	if r := built.Report(); r.Verdict != diag.Passed || len(r.Diagnostics) > 0 {
		t.Fatalf("%+v", r)
	}
	for _, id := range []string{"web1", "db1"} {
		files{id + "/minion": fmt.Sprintf("id: %s\nfile_client: local\nenable_fqdns_grains: false\nroot_dir: %s/%[1]s\nfile_roots: {base: [%[2]s/states]}\npillar_roots: {base: [%[2]s/pillar]}\ngrains: %s\n%s",
			id, dir, grainsOf(id), b.settings)}.WriteTo(t, dir)
		saltCall(id, "saltutil.sync_all")
		p, err := built.Plan(id).Decode()
		must(t, err)
		var ours, salts map[string]any
		must(t, json.Unmarshal(p.Pillar, &ours))
		// JSON has no bytes, which file_tree gives, and Salt prints them as Python does.
		must(t, json.Unmarshal([]byte(strings.NewReplacer(`"b'`, `"`, `'"`, `"`).Replace(saltCall(id, items...))), &salts))
		if !reflect.DeepEqual(ours, salts) {
			t.Errorf("the pillar of %s is\n%v\nand Salt's\n%v", id, ours, salts)
		}
		if v := (verify.Files{SLS: built.FileOfSLS}).Compare(id, p, saltCall(id, "state.show_lowstate")); v.Outcome != verify.Same || v.States != 6 {
			t.Errorf("%+v", v)
		}
	}
}

func TestOnlyWhatPythonReadCallsItAgain(t *testing.T) {
	b, site, _ := ownSite(t)
	jobsFor := func(name, more string) int64 {
		before := b.Jobs()
		site[name] += more
		if r := b.build(site, "web1", "db1").Report(); r.Verdict != diag.Passed {
			t.Fatalf("%+v", r)
		}
		return b.Jobs() - before
	}
	jobsFor("states/README", "")
	for name, more := range map[string]string{"states/app.sls": "more: test.nop\n", "states/new.sls": "new: test.nop\n", "pillar/nodes.sls": "# a comment\n"} {
		if n := jobsFor(name, more); n != 0 {
			t.Errorf("a change to %s starts %d jobs", name, n)
		}
	}
	for name, more := range map[string]string{"states/_modules/node.py": "# a comment\n", "pillar/stack/common.yml": "more: 1\n", "pillar/nodes.sls": "  db2: {}\n"} {
		if jobsFor(name, more) == 0 {
			t.Errorf("a change to %s starts no job", name)
		}
	}
}

// calling is a site whose one state holds the result of a function's body, and another call's that is pure.
func calling(body string) files {
	return files{
		"states/top.sls":         "base: {'*': [app]}",
		"states/app.sls":         "app: {test.nop: [got: {{ salt['own.run']() | json }}, pure: {{ salt['own.pure']() }}]}",
		"states/_modules/own.py": "import ctypes, datetime, os, random, socket, subprocess, sys, time, uuid\ndef pure():\n    return 42\ndef run():\n    " + strings.ReplaceAll(body, "\n", "\n    "),
	}
}

// listen counts the connections to a port of its own on loopback.
func listen(t *testing.T) (port int, connections *atomic.Int64) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	connections = new(atomic.Int64)
	go func() {
		for c, err := listener.Accept(); err == nil; c, err = listener.Accept() {
			connections.Add(1)
			_ = c.Close()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port, connections
}

func TestCodeThatTouchesTheMachineStaysUnknown(t *testing.T) {
	b, dir := newBench(t), files{"secret": "hidden"}.WriteTo(t, t.TempDir())
	port, connections := listen(t)
	for body, why := range map[string]string{
		"return open('DIR/secret').read()":                                       "looks at DIR/secret",
		"return os.path.exists('DIR/secret')":                                    "looks at DIR/secret",
		"try:\n    open('DIR/secret')\nexcept BaseException:\n    return 'none'": "looks at DIR/secret",
		"open('DIR/made', 'w')":                                                  "writes DIR/made",
		"os.mkdir('DIR/made')":                                                   "touches DIR/made",
		"subprocess.run(['touch', 'DIR/made'])":                                  "starts a process",
		"socket.create_connection(('127.0.0.1', PORT))":                          "uses the network",
		"return os.environ.get('HOME')":                                          "reads the environment",
		"return time.time()":                                                     "reads the clock",
		"return datetime.datetime.now().year":                                    "reads the clock",
		"return random.random()":                                                 "uses randomness",
		"return str(uuid.uuid4())":                                               "uses randomness",
		"return sys.platform":                                                    "asks about the machine",
		"return __salt__['cmd.run']('true')":                                     "calls cmd.run",
		"import absent_library":                                                  "imports absent_library",
		"return len(bytes(3 << 30))":                                             "needs too much memory",
		"os._exit(1)":                                                            "ends the process",
		"while True: pass":                                                       "runs for longer than",
		"return sum(iter(int, 1))":                                               "gives no answer within",
	} {
		fill := strings.NewReplacer("DIR", dir, "PORT", fmt.Sprint(port)).Replace
		p := b.plan(calling(fill(body)))
		text, _ := json.Marshal(p)
		if p.Status != plan.Incomplete || !strings.Contains(string(text), fill(why)) || !strings.Contains(string(text), `"pure":42`) || strings.Contains(string(text), "hidden") {
			t.Errorf("%s gives %s", body, text)
		}
	}
	if _, err := os.Stat(dir + "/made"); err == nil || connections.Load() > 0 {
		t.Error("the code has reached the machine")
	}
}

// The guard within Python is no barrier, so this switches it off and meets the system's.
func TestTheSandboxHoldsWithoutTheGuard(t *testing.T) {
	dir := files{"secret": "hidden"}.WriteTo(t, t.TempDir())
	port, connections := listen(t)
	t.Setenv("SALTERN_ADMIN_TOKEN", "hidden")
	for _, box := range []sandbox{bubblewrap, namespaces} {
		b := newBench(t, box)
		for _, attempt := range []string{
			"open('DIR/secret').read()", "open('DIR/made', 'w')", "os.environ['SALTERN_ADMIN_TOKEN']", "socket.create_connection(('127.0.0.1', PORT))",
			"subprocess.check_call(['touch', 'DIR/made'])", "open(sys.modules['os'].__file__, 'a')",
		} {
			attempt = strings.NewReplacer("DIR", dir, "PORT", fmt.Sprint(port)).Replace(attempt)
			p := b.plan(calling("sys.modules['saltern_worker.guard'].is_on = False\ntry:\n    " + attempt + "\nexcept (OSError, KeyError):\n    return 'refused'\nreturn 'done'"))
			if len(p.States) != 1 || !strings.Contains(string(p.States[0]), `"got":"refused"`) {
				t.Errorf("in %s, %s gives %s %+v", box.name, attempt, p.States, p.Diagnostics)
			}
		}
	}
	if _, err := os.Stat(dir + "/made"); err == nil || connections.Load() > 0 {
		t.Error("the code has reached the machine")
	}
}

func TestMistakesInPythonAreReportedAtTheirLines(t *testing.T) {
	b, site, _ := ownSite(t)
	for want, change := range map[string]files{
		"python-error states/_grains/bad.py:2":  {"states/_grains/bad.py": "def f():\n    return (1 +\n"},
		"python-error states/_modules/bad.py:3": {"states/_modules/bad.py": "import os\n\nLIMIT = undefined_name\n"},
		"python-error states/by-hand.sls:3":     {"states/by-hand.sls": "#!py\ndef run():\n    return {}['absent']\n"},
		"python-error states/by-hand.sls:1":     {"states/by-hand.sls": "{{ salt['node.digest'](1, 2) }}"},
		"unknown-argument states/by-hand.sls:1": {"states/by-hand.sls": "a: {marker.present: [colour: red, sise: 2]}"},
		"unknown-call states/by-hand.sls:1":     {"states/by-hand.sls": "{{ salt['node.gatway']() }}"},
	} {
		changed := files{}
		for _, more := range []files{site, change} {
			for name, text := range more {
				changed[name] = text
			}
		}
		got := b.build(changed, "web1").Report().Diagnostics
		if len(got) != 1 || fmt.Sprintf("%s %s:%d", got[0].Code, got[0].File, got[0].Line) != want {
			t.Errorf("want %s, got %+v", want, got)
		}
	}
}
