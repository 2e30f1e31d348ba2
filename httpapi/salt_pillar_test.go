//go:build integration && unix

package httpapi

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

// TestSaltPillarMatchesGitPillar has one master read git and folders itself, and another take them from saltern.
func TestSaltPillarMatchesGitPillar(t *testing.T) {
	t.Parallel()
	bin, saltern := findSalt(t), build(t, salternPackage, "saltern")
	script, err := filepath.Abs("../internal/saltmodules/print_pillar.py")
	must(t, err)
	const folders = "pillar_roots: {base: [ROOTS/base], dev: [ROOTS/dev]}\n"
	for name, sources := range map[string]string{
		"named branches":   folders + "ext_pillar: [git: [main file://REPO: [root: pillar], dev file://REPO: [root: pillar]]]\n",
		"ext_pillar_first": folders + "ext_pillar: [git: [__env__ file://REPO: [root: pillar]], cmd_yaml: 'echo last: other']\next_pillar_first: true\n",
		"by saltenv":       "pillar_roots: {__env__: [ROOTS/__env__]}\next_pillar: [git: [__env__ file://REPO: [root: pillar]]]\npillarenv_from_saltenv: true\n",
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			sources = strings.ReplaceAll(sources, "ROOTS", root) + "git_pillar_base: main\n"
			for _, env := range []string{"base", "dev"} {
				files{"top.sls": env + ": {'*': [own]}", "own.sls": env + ": {{ pillar.get('git', 'unseen') }}\nlast: folder\nboth: {last: " + env + "}"}.WriteTo(t, filepath.Join(root, env))
			}
			s := &saltSite{bin: bin, root: root, harness: prepare(t, files{
				"states/top.sls": "{{ saltenv }}: {'*': [nop]}", "states/nop.sls": "nop: test.nop", "pillar/top.sls": "{{ saltenv }}: {'*': [own]}", "pillar/branch.yaml": "main",
				"pillar/own.sls": "{% import_yaml 'branch.yaml' as branch %}\ngit: {{ branch }} {{ saltenv }} {{ grains.os }}\nlast: git\nboth: {git: 1, last: git}",
			}, "gitfs_remotes: [file://REPO: [root: states]]\n"+sources, "")}
			s.Git("checkout", "-q", "-b", "dev")
			s.Push(files{"pillar/branch.yaml": "dev"})
			s.start()
			_, err := s.Import(t.Context(), "grains", strings.NewReader(`{"a": {"os": "x", "opts": {"pillarenv": "dev"}}, "b": {"os": "x", "opts": {"saltenv": "dev", "pillarenv": "base"}}}`))
			must(t, err)
			s.sync()
			files{"token": s.granted(api.Token{Name: "master", Role: api.RoleMaster, ReadsPillar: true})}.WriteTo(t, root)
			printed := s.ends(s.command(nil, saltern, "install-modules", "modules", "--server", s.URL, "--config", s.dir+"/saltern.yaml"), 0, "saltern: ").out

			var compiled [2]string
			for i, name := range []string{"plain", "served"} {
				s.configureSalt(name, "master", strings.ReplaceAll(sources, "REPO", s.Bare)+"git_pillar_provider: gitpython\n")
				if name == "served" {
					files{"served/master.d/saltern.conf": strings.ReplaceAll(printed, "/etc/salt/saltern.token", root+"/token")}.WriteTo(t, root)
					// Nothing may come from the master's own folders.
					must(t, os.Rename(root+"/base", root+"/moved"))
				}
				compiled[i] = s.ends(s.command(nil, bin+"/python", script, fmt.Sprintf("%s/%s/master", root, name), ":", "dev:", ":dev", "dev:base"), 0, `"git": "dev dev Debian"`).out
			}
			if compiled[0] != compiled[1] || strings.Contains(compiled[0], "_errors") {
				t.Errorf("git_pillar gives\n%s\nand saltern's\n%s", compiled[0], compiled[1])
			}
		})
	}
}
