package testsite

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Repo is a real git repository: a working tree, and the bare one that it pushes to.
type Repo struct {
	t          testing.TB
	Work, Bare string
}

// NewRepo makes an empty repository whose default branch is main.
func NewRepo(t testing.TB) *Repo {
	dir := t.TempDir()
	r := &Repo{t, filepath.Join(dir, "work"), filepath.Join(dir, "site.git")}
	Must(t, os.Mkdir(r.Work, 0o750))
	r.Git("init", "-q", "--bare", "-b", "main", r.Bare)
	r.Git("init", "-q", "-b", "main")
	r.Git("remote", "add", "origin", r.Bare)
	return r
}

// Git runs git in the working tree, whatever the user's own configuration, and returns its output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	cmd := exec.CommandContext(r.t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "gc.auto=0"}, args...)...)
	cmd.Dir, cmd.Env = r.Work, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return strings.TrimSpace(string(out))
}

// Push commits the files, with whatever else has changed, to the present branch. It returns the commit.
func (r *Repo) Push(files Files) string {
	r.t.Helper()
	files.WriteTo(r.t, r.Work)
	r.Git("add", "-A")
	r.Git("commit", "-q", "--allow-empty", "-m", "change")
	r.Git("push", "-q", "--force", "origin", "HEAD")
	return r.Git("rev-parse", "HEAD")
}

// PushBranch is Push on a branch, which starts from main if it is new. It goes back to main afterwards.
func (r *Repo) PushBranch(name string, files Files) string {
	r.t.Helper()
	if r.Git("branch", "--list", name) == "" {
		r.Git("branch", name, "main")
	}
	r.Git("checkout", "-q", name)
	defer r.Git("checkout", "-q", "main")
	return r.Push(files)
}

// DeleteBranch deletes a branch on both sides.
func (r *Repo) DeleteBranch(name string) {
	r.t.Helper()
	r.Git("push", "-q", "origin", ":refs/heads/"+name)
	r.Git("branch", "-q", "-D", name)
}
