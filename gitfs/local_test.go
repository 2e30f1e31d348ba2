package gitfs

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

func TestALocalRemoteIsTheSameWithoutGit(t *testing.T) {
	repo, path := testsite.NewRepo(t), os.Getenv("PATH")
	with, without := NewMirror(t.TempDir(), Remote{URL: repo.Bare}), NewMirror(t.TempDir(), Remote{URL: repo.Bare})
	t.Setenv("PATH", "")
	if _, err := without.Fetch(t.Context()); !errors.Is(err, ErrEmpty) {
		t.Errorf("an empty repository gives %v", err)
	}
	if _, err := NewMirror(t.TempDir(), Remote{URL: filepath.Join(repo.Bare, "absent")}).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Errorf("a wrong path gives %v", err)
	}
	for _, step := range []struct {
		name string
		take func()
	}{
		{"a first push", func() { repo.Push(files{"a": "1"}) }},
		{"a second push", func() { repo.Push(files{"a": "2", "b/c": "3"}) }},
		{"a branch at a known commit", func() { repo.Git("push", "-q", repo.Bare, "HEAD~1:refs/heads/old") }},
		{"a rewrite that loses a known commit", func() {
			repo.Git("commit", "-q", "--amend", "-m", "rewritten")
			repo.Git("push", "-qf", repo.Bare, "HEAD:main")
			repo.Git("-C", repo.Bare, "gc", "-q", "--prune=now")
		}},
		{"tags", func() {
			repo.Git("tag", "light")
			repo.Git("tag", "-am", "annotated", "annotated", "HEAD~1")
			repo.Git("tag", "-am", "nested", "nested", "annotated")
			repo.Git("push", "-q", "--tags", repo.Bare)
		}},
	} {
		t.Setenv("PATH", path)
		step.take()
		wantFiles := contents(t, with, "main")
		t.Setenv("PATH", "")
		gotFiles := contents(t, without, "main")
		if got, want := without.view, with.view; !maps.Equal(gotFiles, wantFiles) || !maps.Equal(got.Branches, want.Branches) || !maps.Equal(got.Tags, want.Tags) || got.DefaultBranch != want.DefaultBranch {
			t.Errorf("after %s it has %v and %+v, not %v and %+v", step.name, gotFiles, got, wantFiles, want)
		}
	}
}

func TestAnotherUsersRepositoryIsRefusedWithTheFix(t *testing.T) {
	repo := testsite.NewRepo(t)
	repo.Push(files{"a": "1"})
	t.Setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
	if exec.CommandContext(t.Context(), "git", "upload-pack", "--advertise-refs", repo.Bare).Run() == nil {
		t.Skip("this git serves any user's repository")
	}
	if _, err := NewMirror(t.TempDir(), Remote{URL: repo.Bare}).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), "safe.directory '"+repo.Bare+"'") {
		t.Errorf("it gives %v", err)
	}
}
