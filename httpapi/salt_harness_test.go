//go:build integration && unix

package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

// saltSite is a server with the tree of testdata/salt, and a real Salt whose files all lie in a scratch folder.
type saltSite struct {
	*harness
	bin, saltern, root, out string
	is3008                  bool
}

// findSalt returns the folder of Salt's commands.
func findSalt(t *testing.T) string {
	if dir := os.Getenv("SALTERN_TEST_SALT"); dir != "" {
		return dir
	}
	program, err := exec.LookPath("salt-call")
	if err != nil {
		t.Skip("this needs real Salt: put salt-call on the PATH, or name the folder of Salt's commands in SALTERN_TEST_SALT")
	}
	return filepath.Dir(program)
}

const saltSettings = "jinja_env: {trim_blocks: true}\n"

func newSaltSite(t *testing.T, bin, saltern string) *saltSite {
	// Not t.TempDir, whose name is too long for Salt's sockets.
	root, err := os.MkdirTemp("", "salt-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	s := &saltSite{bin: bin, saltern: saltern, root: root, out: filepath.Join(root, "out")}
	archive, err := os.ReadFile("../testdata/salt/site.txtar")
	must(t, err)
	tree, _ := testsite.Parse(strings.ReplaceAll(string(archive), "OUT/", s.out+"/"))
	s.harness = prepare(t, tree, "", "")
	must(t, filepath.WalkDir(s.Work, func(path string, entry fs.DirEntry, err error) error {
		if mode := map[bool]fs.FileMode{true: 0o755, false: 0o644}; err == nil && strings.Contains(path, "/states/") && !entry.IsDir() {
			err = os.Chmod(path, mode[strings.HasSuffix(path, ".sh")])
		}
		return err
	}))
	s.Push(nil)
	s.configure(usualSources+saltSettings, "salt_version: grains")
	// The agent finds the server where it enrolled, after a restart too.
	settings, err := os.ReadFile(filepath.Join(s.dir, "saltern.yaml"))
	must(t, err)
	files{"saltern.yaml": strings.Replace(string(settings), ":0'", fmt.Sprintf(":%d'", freePort(t)), 1)}.WriteTo(t, s.dir)
	s.start()
	s.sync()
	s.configureSalt("node", "minion", "")
	s.configureSalt("plain", "minion", fmt.Sprintf("%sfile_client: local\nfile_roots: {base: [%s/states]}\npillar_roots: {base: [%[2]s/pillar]}\n", saltSettings, s.Work))
	s.is3008 = s.ends(s.salt("plain", "salt-call", "--version"), 0, "salt-call 3").out >= "salt-call 3008"
	s.clearOut()
	return s
}

func userName(t *testing.T) string {
	account, err := user.Current()
	must(t, err)
	return account.Username
}

func (s *saltSite) configureSalt(name, kind, own string) {
	text := fmt.Sprintf("root_dir: %s/%s/root\nuser: %s\nenable_fqdns_grains: false\n%s", s.root, name, userName(s.t), own)
	if kind == "minion" {
		text += "id: node1\n"
	}
	files{name + "/" + kind: text}.WriteTo(s.t, s.root)
}

// await is eventually for what Salt does, which takes minutes on a busy machine.
func (s *saltSite) await(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(6 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatal("it never came about that " + what)
		}
	}
}

func (s *saltSite) clearOut() {
	must(s.t, os.RemoveAll(s.out))
	must(s.t, os.Mkdir(s.out, 0o755))
}

// contents gives each file of the scratch folder with its mode.
func (s *saltSite) contents() files {
	found := files{}
	must(s.t, filepath.WalkDir(s.out, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		text, _ := os.ReadFile(path)
		if err == nil {
			found[strings.TrimPrefix(path, s.out+"/")] = fmt.Sprintf("%v %s", info.Mode(), text)
		}
		return err
	}))
	return found
}

type ended struct {
	code        int
	out, errors string
}

func (s *saltSite) command(env []string, program string, args ...string) ended {
	var out, errors bytes.Buffer
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.Env = s.root, &out, &errors, append(append(os.Environ(), "PYTHONHASHSEED=0"), env...)
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Error(err)
	}
	return ended{cmd.ProcessState.ExitCode(), out.String(), errors.String()}
}

func (s *saltSite) salt(config, program string, args ...string) ended {
	return s.command(nil, filepath.Join(s.bin, program), append([]string{"-c", filepath.Join(s.root, config)}, args...)...)
}

func (s *saltSite) agentArgs(args ...string) []string {
	return append([]string{"agent", "--state-dir", s.root + "/agent", "--salt-call", s.bin + "/salt-call", "--salt-config-dir", s.root + "/node"}, args...)
}

func (s *saltSite) agent(args ...string) ended {
	return s.command(nil, s.saltern, s.agentArgs(args...)...)
}

func (s *saltSite) enrol() {
	join := []string{"SALTERN_JOIN_TOKEN=" + s.token(api.RoleJoin, "node1")}
	s.ends(s.command(join, s.saltern, s.agentArgs("--server", s.URL, "--sls", "simple", "--test")...), 0, "Succeeded: 1")
}

// ends checks an exit code, and that a text was printed.
func (s *saltSite) ends(got ended, code int, text string) ended {
	s.t.Helper()
	if got.code != code || !strings.Contains(got.out+got.errors, text) {
		s.t.Fatalf("it exits %d, want %d and %q:\n%.6000s\n%.6000s", got.code, code, text, got.out, got.errors)
	}
	return got
}

// jsonOf reads what Salt printed, after anything that a module did.
func jsonOf[T any](t *testing.T, got ended) (v T) {
	t.Helper()
	if _, text, _ := strings.Cut(got.out, "{"); json.NewDecoder(strings.NewReader("{"+text)).Decode(&v) != nil {
		t.Fatalf("it printed no JSON of a %T:\n%.3000s\n%.3000s", v, got.out, got.errors)
	}
	return v
}
