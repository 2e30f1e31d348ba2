package main

import (
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/testsite"
)

var must = testsite.Must

func TestMain(m *testing.M) { testscript.Main(withOwnCache{m}, map[string]func(){"saltern": main}) }

// withOwnCache keeps the commands that the tests run out of the user's cache folder.
type withOwnCache struct{ *testing.M }

func (m withOwnCache) Run() int {
	dir, err := os.MkdirTemp("", "cache-")
	if err != nil || os.Setenv("XDG_CACHE_HOME", dir) != nil {
		panic("there is no temporary folder for the cache")
	}
	defer func() { _ = os.RemoveAll(dir) }()
	return m.M.Run()
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// waitUntilReady polls a server that has just been started. The bound only ends a failing test.
func waitUntilReady(address string) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if response, err := http.Get("http://" + address + "/readyz"); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			return true
		}
	}
	return false
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/scripts",
		Setup: func(env *testscript.Env) error {
			address, err := freeAddress()
			env.Vars = append(env.Vars, "ADDRESS="+address, "XDG_CACHE_HOME="+t.TempDir(), "GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com")
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits CODE ARGS... runs saltern and checks its exit code.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				got := "0"
				if err := ts.Exec("saltern", args[1:]...); err != nil {
					got = strings.TrimPrefix(err.Error(), "exit status ")
				}
				if got != args[0] {
					ts.Fatalf("it exits %s", got)
				}
			},
			// expand FILE fills in a file's variables.
			"expand": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(os.Expand(ts.ReadFile(args[0]), ts.Getenv)), 0o600))
			},
			"ready": func(ts *testscript.TestScript, _ bool, _ []string) {
				if !waitUntilReady(ts.Getenv("ADDRESS")) {
					ts.Fatalf("the server never became ready")
				}
			},
		},
	})
}

var (
	exampleBlock = regexp.MustCompile("(?s)```diff\n(.*?)```")
	fileLine     = regexp.MustCompile(`^.# ((?:states|pillar)/\S+|saltern\.yaml|facts\.json|pillar\.json)\n`)
)

// exampleTree reads one side of a diff. A line such as "# states/a.sls" starts a file, and the first is states/app.sls.
func exampleTree(diff string, side byte) testsite.Files {
	files, name := testsite.Files{}, "states/app.sls"
	for line := range strings.Lines(diff) {
		switch m := fileLine.FindStringSubmatch(line); {
		case line[0] != side && line[0] != ' ':
		case m != nil:
			name, files[m[1]] = m[1], ""
		default:
			files[name] += line[1:]
		}
	}
	for path, usual := range map[string]string{"states/app.sls": "app: test.nop", "pillar/app.sls": "{}", "states/top.sls": "base: {'*': [app]}", "pillar/top.sls": "base: {'*': [app]}"} {
		if _, given := files[path]; !given {
			files[path] = usual
		}
	}
	return files
}

func TestEveryCodeHasAWrongAndARightExample(t *testing.T) {
	page, err := os.ReadFile("../../docs/diagnostics.md")
	must(t, err)
	for _, rule := range diag.Rules() {
		_, section, found := strings.Cut(string(page), "\n### "+string(rule.Code)+"\n")
		section, _, _ = strings.Cut(section, "\n##")
		example := exampleBlock.FindStringSubmatch(section)
		// These need more than a tree to arise.
		if !found || (example == nil && !slices.Contains([]diag.Code{diag.Internal, diag.PythonError, diag.AssumedAnswer}, rule.Code)) {
			t.Errorf("%s has no example", rule.Code)
		}
		for i := 0; example != nil && i < 2; i++ {
			files := exampleTree(example[1], "-+"[i])
			minion := compiler.Minion{ID: "web1", Grains: `{"id": "web1", "os": "Debian"}`, Facts: files["facts.json"], Pillar: files["pillar.json"]}
			c, err := config.Parse("file_roots: {base: [states]}\n"+files["saltern.yaml"], ".")
			must(t, err)
			b, err := new(compiler.Compiler).Build(t.Context(), files.Release(files["saltern.yaml"]), []compiler.Minion{minion}, compiler.Options{WholeTree: true, Site: c.Site}, nil)
			must(t, err)
			got := b.Report().Diagnostics
			if i == 0 && !slices.ContainsFunc(got, func(d diag.Diagnostic) bool { return d.Code == rule.Code }) {
				t.Errorf("the wrong example of %s gives %+v", rule.Code, got)
			} else if i == 1 && len(got) > 0 {
				t.Errorf("the right example of %s gives %+v", rule.Code, got)
			}
		}
	}
}
