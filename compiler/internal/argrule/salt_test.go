//go:build integration

package argrule_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/testsite"
)

type arguments = map[string]any

// seed is one entry of testdata/arguments.yaml.
type seed struct {
	Base arguments
	Vary map[string][]any
}

type generated struct {
	function string
	args     arguments
	isBase   bool
}

type leftOut struct{}

var shapes = []any{leftOut{}, nil, true, false, 5, 1.5, "", "no-such-word", []any{}, []any{"no-such-word"}, arguments{"a": "b"}, []any{arguments{"a": "b"}}}

// generate changes each base in every single way, and in some random pairs of ways.
func generate(t *testing.T, scratch string) (all []generated) {
	text, err := os.ReadFile("testdata/arguments.yaml")
	testsite.Must(t, err)
	var seeds map[string]seed
	testsite.Must(t, yaml.Unmarshal([]byte(strings.NewReplacer("$S", scratch, "$URL", "http://127.0.0.1:8099").Replace(string(text))), &seeds))
	random := rand.New(rand.NewPCG(1, 2))
	for _, title := range slices.Sorted(maps.Keys(seeds)) {
		s, function := seeds[title], strings.Fields(title)[0]
		var changes []arguments
		for _, key := range slices.Sorted(maps.Keys(s.Vary)) {
			values := s.Vary[key]
			if key != "name" {
				values = slices.Concat(values, shapes)
			}
			for _, v := range values {
				changes = append(changes, arguments{key: v})
			}
		}
		add := func(chosen ...arguments) {
			args := maps.Clone(s.Base)
			for _, change := range chosen {
				maps.Copy(args, change)
			}
			maps.DeleteFunc(args, func(_ string, v any) bool { return v == any(leftOut{}) })
			all = append(all, generated{function, args, chosen == nil})
		}
		add()
		for _, change := range changes {
			add(change)
			add(change, changes[random.IntN(len(changes))])
		}
	}
	return all
}

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// No system's own package or service module loads for these grains.
const grains = `{"id": "web1", "os": "Test", "os_family": "Test", "kernel": "Linux", "osarch": "x86_64", "osrelease": "1", "shell": "/bin/sh"}`

var treeFiles = testsite.Files{"states/plain.txt": "hello\n", "states/folder/a.txt": "a\n", "states/true.sh": "#!/bin/sh\n", "states/pack.tar.gz": ""}

// judge returns the gravest diagnostic on each state that has one.
func judge(t *testing.T, cases []generated, version int) map[string]diag.Diagnostic {
	var sls strings.Builder
	sls.WriteString("#!yaml\n")
	for i, c := range cases {
		var list []arguments
		for _, key := range slices.Sorted(maps.Keys(c.args)) {
			list = append(list, arguments{key: c.args[key]})
		}
		fmt.Fprintf(&sls, "case-%d: %s\n", i, asJSON(arguments{c.function: list}))
	}
	files := maps.Clone(treeFiles)
	files["states/top.sls"], files["states/app.sls"] = "base: {'*': [app]}", sls.String()
	// The states share their paths, which is not what is tested here.
	options := compiler.Options{SaltVersion: version, Severities: map[diag.Code]diag.Severity{diag.StateConflict: diag.Off, diag.UsedBeforeMade: diag.Off}}
	b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), []compiler.Minion{{ID: "web1", Grains: grains}}, options, nil)
	testsite.Must(t, err)
	found := map[string]diag.Diagnostic{}
	for _, d := range b.Report().Diagnostics {
		if d.State == "" {
			t.Fatalf("the generated tree has %+v", d)
		} else if d.Severity != diag.Note && found[d.State].Severity != diag.Error {
			found[d.State] = d
		}
	}
	return found
}

// harmless lists the modules whose generated states touch only the scratch folder when they really run.
var harmless = []string{"file", "archive", "cmd", "module", "schedule"}

type verdict struct {
	InTest string `json:"in_test"`
	InRun  string `json:"in_run"`
}

// askSalt runs Salt where only the scratch folder can be written, and where there is no network but its own loopback.
func askSalt(t *testing.T, python, scratch string, cases []generated, found map[string]diag.Diagnostic) (verdicts []verdict) {
	var asked []arguments
	for i, c := range cases {
		id := fmt.Sprint("case-", i)
		module, function, _ := strings.Cut(c.function, ".")
		low := arguments{"state": module, "fun": function, "__id__": id, "__sls__": "app", "__env__": "base"}
		maps.Copy(low, c.args)
		asked = append(asked, arguments{"low": low, "confirm": found[id].Severity == diag.Error && slices.Contains(harmless, module)})
	}
	driver, err := filepath.Abs("testdata/try_states.py")
	testsite.Must(t, err)
	treeFiles.WriteTo(t, scratch)
	testsite.Files{"cases.json": asJSON(asked), "grains.json": grains, "tmp/.keep": ""}.WriteTo(t, scratch)
	cmd := exec.CommandContext(t.Context(), "bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/run",
		"--bind", scratch, scratch, "--chdir", scratch, python, driver)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "TMPDIR=" + filepath.Join(scratch, "tmp"), "LANG=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1"}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("Salt did not finish: %v\n%s", err, output)
	}
	text, err := os.ReadFile(filepath.Join(scratch, "verdicts.json"))
	testsite.Must(t, err)
	testsite.Must(t, json.Unmarshal(text, &verdicts))
	return verdicts
}

func TestSaltRefusesWhatIsCalledAnError(t *testing.T) {
	if os.Getenv("SALTERN_TEST_SALT") == "" {
		t.Fatal("this needs real Salt: name the folder of its commands and its Python in SALTERN_TEST_SALT")
	}
	python, scratch := filepath.Join(os.Getenv("SALTERN_TEST_SALT"), "python"), t.TempDir()
	release, err := exec.CommandContext(t.Context(), python, "-c", "import salt.version; print(salt.version.__version__)").Output()
	testsite.Must(t, err)
	version, err := strconv.Atoi(strings.Split(string(release), ".")[0])
	testsite.Must(t, err)
	cases := generate(t, scratch)
	found := judge(t, cases, version)
	var refused, inRun int
	caught := map[diag.Severity]int{}
	for i, v := range askSalt(t, python, scratch, cases, found) {
		c, d := cases[i], found[fmt.Sprint("case-", i)]
		shown := strings.ReplaceAll(c.function+" "+asJSON(c.args), scratch, "$S")
		switch {
		case c.isBase && (v.InTest != "" || d.Severity != ""):
			t.Errorf("the base %s must be right, but Salt says %q and saltern %q", shown, v.InTest, d.Message)
		case v.InTest != "":
			if refused, caught[d.Severity] = refused+1, caught[d.Severity]+1; d.Severity == "" && os.Getenv("SALTERN_TEST_MISSES") != "" {
				t.Logf("missed: %s: %.150s", shown, v.InTest)
			}
		case v.InRun != "":
			inRun++
		case d.Severity == diag.Error:
			t.Errorf("Salt accepts %s, but saltern says: %s", shown, d.Message)
		}
	}
	t.Logf("Salt %s refuses %d of %d states in test mode; saltern has an error for %d, and a warning for %d more. Salt refuses its %d other errors only in a run.",
		strings.TrimSpace(string(release)), refused, len(cases), caught[diag.Error], caught[diag.Warning], inRun)
	if caught[diag.Error]*100 < refused*75 {
		t.Error("that is less than three quarters")
	}
}
