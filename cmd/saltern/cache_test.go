package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

const roots = "file_roots: {base: [states], dev: [dev]}\npillar_roots: {base: [pillar]}\n"

// cachedVersions holds what each file may be. The first keep their size, as an edit within one tick of the clock may.
var cachedVersions = map[string][]string{
	"saltern.yaml": {
		roots, roots + "pillar_merge_lists: true", roots + "jinja_sls_env: {trim_blocks: true}", "file_roots: {base: [states, dev]}\npillar_roots: {base: [pillar]}",
		roots + "saltern: {assume: [{function: cmd.run, value: assumed}]}", roots + "saltern: {severity: {source-missing: warning}}",
	},
	"inventory.json":    {`{"web1": {"os": "a"}, "db1": {"os": "a"}}`, `{"web1": {"os": "b"}, "db1": {"os": "a"}}`, `{"web1": {"os": "a"}, "web2": {}, "db1": {"os": "a"}}`},
	"facts.json":        {`{}`, `{"web1": [{"function": "cmd.run", "args": ["x"], "value": "told"}]}`},
	"outside.json":      {`{}`, `{"db1": {"file": "outside"}}`},
	"pillar/top.sls":    {"base: {'*': [all, more]}", "base: {'*': [more, all]}", "base: {'*': [all], 'db*': [more], nobody: [gone]}"},
	"pillar/all.sls":    {"file: a\nlist: [1]", "file: b\nlist: [1]", "file: {{ grains.os }}\nlist: []"},
	"pillar/more.sls":   {"list: [2]", "list: [3]", "schedule: {job: {function: state.apply, args: [job], hours: 1}}"},
	"states/top.sls":    {"base: {'web*': [web], 'db*': [db]}", "base: {'web*': [db], 'db*': [web]}", "base: {'*': [db]}\ndev: {'web*': [web]}"},
	"states/web.sls":    {"w: {file.managed: [name: /w, source: 'salt://files/{{ pillar.file }}', template: jinja]}", "w: {test.nop: [require: [{{ salt['cmd.run']('x') }}]]}", "w: {file.recurse: [name: /w, source: 'salt://files']}"},
	"states/db.sls":     {"d: {test.nop: [require: [n{{ pillar.list | join }}]]}", "d: {file.managed: [name: /d, source: 'salt://files/{{ pillar.file }}']}", "include: [job]"},
	"states/job.sls":    {"{{ pillar.file }}: test.nop", "{{ pillar.fill }}: test.nop"},
	"states/orch.sls":   {"o: {salt.state: [tgt: 'db*', sls: job]}", "o: {salt.state: [tgt: 'we*', sls: job]}", "o: pkg.instaled"},
	"states/files/a":    {"{{ grains.os }}", "{{ grains.no }}"},
	"states/files/b":    {"b", "{{ b }}"},
	"dev/web.sls":       {"w: test.nop", "w: test.pop"},
	"dev/files/outside": {"text"},
}

// digest differs in each process.
var digest = regexp.MustCompile(`\(hidden \w+\)`)

func TestACachedRunEqualsAColdOne(t *testing.T) {
	names := slices.Sorted(maps.Keys(cachedVersions))
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, files, cache := rand.New(rand.NewPCG(seed, 0)), testsite.Files{}, t.TempDir()
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			for name, texts := range cachedVersions {
				files[name] = texts[0]
			}
			repo := testsite.NewRepo(t)
			repo.Push(files)
			run := func(args ...string) string {
				cmd := exec.CommandContext(t.Context(), "saltern", args...)
				cmd.Dir, cmd.Env = repo.Work, append(os.Environ(), "XDG_CACHE_HOME="+cache)
				out, err := cmd.CombinedOutput()
				if cmd.ProcessState.ExitCode() > 1 {
					t.Fatalf("%s: %s", args, out)
				}
				return fmt.Sprint(digest.ReplaceAllString(string(out), "(hidden)"), err)
			}
			for range 30 {
				// A file that is not there cannot be deleted or renamed, which is a step without a change.
				switch name := pick(names...); random.IntN(8) {
				case 0:
					if strings.Contains(name, "/") {
						_ = os.Remove(filepath.Join(repo.Work, name))
					}
				case 1:
					from := filepath.Join(repo.Work, "states", pick("files/a", "files/b", "job.sls", "web.sls"))
					_ = os.Rename(from, filepath.Join(filepath.Dir(from), pick("a", "b", "job.sls")))
				case 2:
					repo.Git("add", "-A")
					repo.Git("commit", "-qm", "edit", "--allow-empty")
				default:
					testsite.Files{name: pick(cachedVersions[name]...)}.WriteTo(t, repo.Work)
				}
				args := strings.Fields(pick("check", "check", "diff") + " -i inventory.json --format json " + pick("", "", "", "", "--saltenv base", "--facts facts.json", "--pillar outside.json"))
				if warm, cold := run(args...), run(append(args, "--no-cache")...); warm != cold {
					t.Fatalf("%s gives\n%s\nand without the cache\n%s", args, warm, cold)
				}
			}
		})
	}
}

func TestOnlyARunThatCompilesWritesTheCache(t *testing.T) {
	dir, cache := testsite.Files{"top.sls": "base: {'*': [a]}", "a.sls": "a: test.nop", "minions.json": `{"web1": {"id": "web1"}}`}.WriteTo(t, t.TempDir()), t.TempDir()
	// run returns what the cache then holds. No two writes are alike.
	run := func(args string) string {
		cmd := exec.CommandContext(t.Context(), "saltern", strings.Fields(args+" -i minions.json")...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "XDG_CACHE_HOME="+cache)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %s", args, out)
		}
		names, _ := filepath.Glob(filepath.Join(cache, "saltern", "builds", "*"))
		if len(names) != 1 {
			return strings.Join(names, " ")
		}
		text, err := os.ReadFile(names[0])
		must(t, err)
		return string(text)
	}
	if run("check --no-cache")+run("plan web1")+run("check --profile") != "" {
		t.Error("something is written")
	}
	first := run("check")
	if first == "" || run("check") != first {
		t.Error("a second check does not take all from the first")
	}
	if (testsite.Files{"a.sls": "b: test.nop"}).WriteTo(t, dir); run("check") == first {
		t.Error("an edit goes unnoticed")
	}
}
