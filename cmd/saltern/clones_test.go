package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

var clonedSite = testsite.Files{
	"saltern.yaml":   "file_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\nsaltern: {inventory: inventory.json}\n",
	"inventory.json": `{"web1": {}}`,
	"salt/top.sls":   "base: {'*': [motd]}\n",
	"salt/motd.sls":  "/etc/motd:\n  file.managed:\n    - source: salt://motd.txt\n    - user: {{ pillar.owner }}\n    - group: {{ pillar.get('group', 'root') }}\n",
	"salt/motd.txt":  "zero\n",
	"pillar/top.sls": "base: {'*': [ignore_missing: true, owner, private]}\n", "pillar/owner.sls": "owner: root\n",
	".gitignore": "private.sls\n",
}

// checkClone makes a clone of a site with two commits, and compares revisions in it. prepare gets the origin and a folder that does not exist yet.
func checkClone(t *testing.T, format string, prepare func(origin *testsite.Repo, clone string), env ...string) {
	origin, clone := testsite.NewRepo(t), filepath.Join(t.TempDir(), "clone")
	must(t, os.RemoveAll(filepath.Join(origin.Work, ".git")))
	origin.Git("init", "-q", "-b", "main", "--object-format="+format)
	origin.Git("config", "uploadpack.allowFilter", "true")
	for _, files := range []testsite.Files{clonedSite, {"salt/motd.txt": "one\n"}} {
		files.WriteTo(t, origin.Work)
		origin.Git("add", "-A")
		origin.Git("commit", "-qm", "change")
	}
	prepare(origin, clone)
	before := origin.Git("-C", clone, "status", "--porcelain", "--ignored")
	diff := func(want string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "saltern", append([]string{"diff"}, args...)...)
		cmd.Dir, cmd.Env = clone, append(os.Environ(), env...)
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), want) {
			t.Errorf("diff %s gives %v: %s\nwant %q", args, err, out, want)
		}
	}
	diff("passed: no new errors, 0 of 1 minion changed")
	diff("1 of 1 minion changed", "HEAD^")
	diff("1 of 1 minion changed", "HEAD^", "HEAD")
	if after := origin.Git("-C", clone, "status", "--porcelain", "--ignored"); after != before {
		t.Errorf("the clone has changed: %s", after)
	}
	testsite.Files{"salt/motd.sls": clonedSite["salt/motd.sls"] + "added: test.nop\n"}.WriteTo(t, clone)
	diff("+ test.nop added")
}

// cloned clones with some flags, and then runs git commands in the clone.
func cloned(flags string, commands ...string) func(*testsite.Repo, string) {
	return func(origin *testsite.Repo, clone string) {
		from := origin.Work
		if strings.Contains(flags, "--filter") {
			from = "file://" + filepath.ToSlash(from)
		}
		origin.Git(append(strings.Fields("clone -q "+flags), from, clone)...)
		for _, command := range commands {
			origin.Git(append([]string{"-C", clone}, strings.Fields(command)...)...)
		}
	}
}

func TestDiffWorksInEveryKindOfClone(t *testing.T) {
	for name, prepare := range map[string]func(*testsite.Repo, string){
		"gh pr checkout":  cloned("", "config branch.main.merge refs/pull/7/head"),
		"sparse":          cloned("", "sparse-checkout set salt pillar"),
		"too sparse":      cloned("", "sparse-checkout set --sparse-index salt"),
		"maintenance":     cloned("--no-local", "commit --allow-empty --amend --no-edit", "maintenance run --task=loose-objects", "prune-packed"),
		"shared":          cloned("--shared"),
		"blobless":        cloned("--filter=blob:none"),
		"sparse blobless": cloned("--filter=blob:none --sparse", "sparse-checkout set salt"),
		"autocrlf":        cloned("-c core.autocrlf=true"),
		"ignored pillar": func(origin *testsite.Repo, clone string) {
			cloned("")(origin, clone)
			testsite.Files{"pillar/private.sls": "group: adm\n"}.WriteTo(t, clone)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkClone(t, "sha1", prepare)
		})
	}
	t.Run("sha256", func(t *testing.T) { checkClone(t, "sha256", cloned("")) })
	t.Run("without git", func(t *testing.T) { checkClone(t, "sha1", cloned(""), "PATH=") })
}
