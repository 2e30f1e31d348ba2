package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/internal/testsite"
)

// TestTheCIScripts runs the commands of the GitHub Action and of the GitLab jobs on a good change and on a bad one.
func TestTheCIScripts(t *testing.T) {
	program, err := exec.LookPath("saltern")
	if _, missing := exec.LookPath("bash"); err != nil || missing != nil {
		t.Skip("the scripts need bash")
	}
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	var jobs map[string]struct{ Script []string }
	for path, into := range map[string]any{"../../action.yml": &action, "../../deploy/gitlab-ci.yml": &jobs} {
		text, err := os.ReadFile(path)
		must(t, err)
		must(t, yaml.Unmarshal(text, into))
	}
	repo := testsite.NewRepo(t)
	base := repo.Push(testsite.Files{"salt/top.sls": "base: {'*': [a]}\n", "salt/a.sls": "a: test.nop\n", "an inventory.json": `{"web1": {}}`})
	var workingDirectory, pullHead string
	run := func(script string, wantCode int, output, want string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "bash", "-eo", "pipefail", "-c", script)
		cmd.Dir, cmd.Env = filepath.Join(repo.Work, workingDirectory), append(os.Environ(), "RUNNER_TEMP="+filepath.Dir(program), "INVENTORY="+filepath.Join(repo.Work, "an inventory.json"), "PULL_BASE="+base, "PULL_HEAD="+pullHead, "BASELINE=", "STRICT=false", "AGAINST="+base,
			"GITHUB_STEP_SUMMARY=summary", "SALTERN_INVENTORY=an inventory.json", "CI_MERGE_REQUEST_DIFF_BASE_SHA="+base)
		printed, _ := cmd.CombinedOutput()
		written, _ := os.ReadFile(filepath.Join(cmd.Dir, output))
		if cmd.ProcessState.ExitCode() != wantCode || !strings.Contains(string(printed)+string(written), want) {
			t.Errorf("%s\nexits %d with %s%s\nwant %d and %q", script, cmd.ProcessState.ExitCode(), printed, written, wantCode, want)
		}
	}
	github := action.Runs.Steps[len(action.Runs.Steps)-1].Run
	check, diff := strings.Join(jobs["saltern check"].Script, "\n"), strings.Join(jobs["saltern diff"].Script, "\n")
	pullHead = repo.Push(testsite.Files{"salt/a.sls": "a: test.nop\nb: test.nop\n"})
	run(github, 0, "summary", "+ test.nop b")
	run(check, 0, "", "passed")
	run(diff, 0, "", "+ test.nop b")
	repo.Push(testsite.Files{"salt/a.sls": "a:\n  test.nop: [require: [absent]]\n"})
	run(github, 1, "", "::error file=salt/a.sls,line=2")
	run(check, 1, "saltern-quality.json", `"fingerprint"`)
	run(diff, 1, "", "1 new error")
	workingDirectory = "salt"
	run(github, 1, "", "::error file=salt/a.sls,line=2")
	run(`saltern check --format=sarif --inventory="$INVENTORY"`, 1, "", `"uri": "salt/a.sls"`)

	// GitHub checks out a merge with the target's tip, which has gained a state since the event's base.
	workingDirectory = ""
	repo.Git("reset", "-q", "--hard", base)
	pullHead = repo.PushBranch("change", testsite.Files{"README": "words\n"})
	repo.Push(testsite.Files{"salt/a.sls": "a: test.nop\nc: test.nop\n"})
	repo.Git("merge", "-q", "--no-ff", "change")
	run(github, 0, "summary", "0 of 1 minion changed")
}
