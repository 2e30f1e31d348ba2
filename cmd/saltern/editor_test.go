//go:build integration

package main

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

// TestEditor runs Neovim with the settings that docs/editors.md gives.
func TestEditor(t *testing.T) {
	doc, err := os.ReadFile("../../docs/editors.md")
	must(t, err)
	_, settings, _ := strings.Cut(string(doc), "```lua\n")
	settings, _, _ = strings.Cut(settings, "```")
	script, err := filepath.Abs("testdata/editor.lua")
	must(t, err)
	home := testsite.Files{"init.lua": settings}.WriteTo(t, t.TempDir())
	dir := testsite.Files{
		"saltern.yaml":           "saltern: {inventory: inventory.json}\n",
		"inventory.json":         `{"web1": {"os": "Debian"}, "web2": {"os": "Fedora"}}`,
		"states/top.sls":         "base:\n  '*': [web]\n",
		"states/web/install.sls": "# The server itself.\nnginx-package:\n  pkg.installed:\n    - name: nginx\n",
		// The line ends and the characters before the typo try the positions.
		"states/web/init.sls": "include: [.install]\r\n/srv/é😀: {file.managed: [contents: {{ grains.os }}, require: [pkg: nginx-package]]}\r\n",
	}.WriteTo(t, filepath.Join(t.TempDir(), "a site"))

	nvim := exec.Command(cmp.Or(os.Getenv("SALTERN_TEST_NVIM"), "nvim"), "--headless", "-u", filepath.Join(home, "init.lua"), "-l", script)
	nvim.Dir, nvim.Env = dir, os.Environ()
	for _, kind := range []string{"CONFIG_HOME", "DATA_HOME", "STATE_HOME", "CACHE_HOME", "RUNTIME_DIR"} {
		nvim.Env = append(nvim.Env, "XDG_"+kind+"="+home)
	}
	out, err := nvim.CombinedOutput()
	if t.Logf("%s", out); err != nil || !strings.Contains(string(out), "the target leads back") {
		log, _ := os.ReadFile(filepath.Join(home, "nvim/lsp.log"))
		t.Fatalf("%v\n%s", err, log)
	}
}
