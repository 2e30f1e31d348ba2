//go:build integration

package compiler_test

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

var (
	casesFlag      = flag.String("cases", "../testdata/conformance/*/*.txtar", "a glob of the cases for TestSaltCompilesAlike: txtar files or folders")
	recordingsFlag = flag.String("recordings", "", "the folder that tools/saltref/record.py has written for them, to save recording anew")
)

// knownDifferences lists the cases that docs/compatibility.md names as such: Salt refuses them and saltern does not.
var knownDifferences = []string{"founding/slash-name-relative-include", "generated/ordered-mapping-as-a-key", "generated/random-expressions"}

// TestSaltCompilesAlike has the Salt in SALTERN_TEST_SALT compile every case, and compares plans and rendered files.
func TestSaltCompilesAlike(t *testing.T) {
	if os.Getenv("SALTERN_TEST_SALT") == "" {
		t.Fatal("set SALTERN_TEST_SALT to the folder of Salt's commands")
	}
	python := filepath.Join(os.Getenv("SALTERN_TEST_SALT"), "python")
	version, err := exec.CommandContext(t.Context(), python, "-c", "import salt.version; print(salt.version.__version__)").Output()
	testsite.Must(t, err)
	release := strings.TrimSpace(string(version))
	cases, err := filepath.Glob(*casesFlag)
	testsite.Must(t, err)
	recordings := *recordingsFlag
	if recordings == "" {
		recordings = t.TempDir()
		if out, err := exec.CommandContext(t.Context(), python, append([]string{"../tools/saltref/record.py", recordings}, cases...)...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	var s score
	for _, path := range cases {
		name := filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".txtar")
		if slices.Contains(knownDifferences, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			recorded, err := os.ReadFile(filepath.Join(recordings, name+".json"))
			testsite.Must(t, err)
			s.compare(t, loadCase(t, path), release, string(recorded))
		})
	}
	t.Logf("Salt %s: %d of %d plans and %d of %d rendered files are equal; %d plans and %d files could not be recorded",
		release, s.samePlans, s.plans, s.sameFiles, s.files, s.plansLeftOut, s.filesLeftOut)
	if s.plans == 0 {
		t.Error("nothing was compared")
	}
}

func loadCase(t *testing.T, path string) inputs {
	t.Helper()
	if filepath.Ext(path) != ".txtar" {
		return loadDir(t, path)
	}
	text, err := os.ReadFile(path)
	testsite.Must(t, err)
	files, _ := testsite.Parse(string(text))
	return loadFolder(t, files)
}
