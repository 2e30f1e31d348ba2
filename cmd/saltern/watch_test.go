package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/internal/testsite"
)

func TestWatch(t *testing.T) {
	dir := testsite.Files{"salt/top.sls": "base: {'*': [a]}\n", "salt/a.sls": "a: test.nop\n", "minions.json": `{"web1": {}}`}.WriteTo(t, t.TempDir())
	// The bound only ends a failing test.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "saltern", append([]string{"check", "--inventory", "minions.json"}, args...)...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir())
		return cmd
	}
	watcher := command("--watch")
	out, err := watcher.StdoutPipe()
	must(t, err)
	must(t, watcher.Start())
	lines := bufio.NewScanner(out)
	// next returns the first text that has some words.
	next := func(words string) (text string) {
		for lines.Scan() {
			switch {
			case !strings.Contains(lines.Text(), "watching for changes"):
				text += lines.Text() + "\n"
			case strings.Contains(text, words):
				return strings.TrimLeft(text, "\n")
			default:
				text = ""
			}
		}
		t.Fatalf("it never said %q", words)
		return ""
	}
	next("passed: 0 errors, 0 warnings; 1 minion")
	for _, step := range [][3]string{
		{"minions.json", `{"web1": {}, "web2": {}}`, "passed: 0 errors, 0 warnings; 2 minions"},
		{"saltern.yaml", "saltern: {colour: 1}\n", "not checked: in "},
		{"saltern.yaml", "", "passed: "},
		{"salt/a.sls", "a: test.npo\n", "failed: 1 error"},
	} {
		testsite.Files{step[0]: step[1]}.WriteTo(t, dir)
		text := next(step[2])
		if once, _ := command().Output(); len(once) > 0 && text != string(once) {
			t.Errorf("it says:\n%s\nbut one check says:\n%s", text, once)
		}
	}
	must(t, watcher.Process.Signal(os.Interrupt))
	if _ = watcher.Wait(); watcher.ProcessState.ExitCode() != 1 {
		t.Errorf("after a failed check it ends with %v", watcher.ProcessState)
	}
}
