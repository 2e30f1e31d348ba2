package gitfs

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

func TestTagsThatNameNoCommitAreSkipped(t *testing.T) {
	repo := testsite.NewRepo(t)
	repo.Push(files{"a": "1"})
	repo.Git("tag", "blob", "HEAD:a")
	repo.Git("tag", "-am", "m", "tree", "HEAD^{tree}")
	repo.Git("tag", "-am", "m", "good")
	repo.Git("tag", "-am", "m", "nested", "tree")
	repo.Git("push", "-q", "--tags", "origin")
	m := NewMirror(t.TempDir(), Remote{URL: repo.Bare})
	for _, text := range []string{"2", "3"} {
		repo.Push(files{"a": text})
		view, err := m.Fetch(t.Context())
		must(t, err)
		var got []string
		for _, ref := range view.Skipped {
			got = append(got, ref.Name+": "+ref.Reason)
		}
		want := []string{"refs/tags/blob: it names a blob, not a commit", "refs/tags/nested: it names a tree, not a commit", "refs/tags/tree: it names a tree, not a commit"}
		if names := new(Mapping).Names(view); !slices.Equal(got, want) || !slices.Equal(names, []string{"base", "good"}) {
			t.Errorf("it skips %q, and offers %q", got, names)
		}
		if again, err := m.Fetch(t.Context()); again != view {
			t.Errorf("no ref has moved, and yet there is a new view: %v", err)
		}
	}
}

func TestATreeOverALimitHasItsOwnError(t *testing.T) {
	repo := testsite.NewRepo(t)
	commit := repo.Push(files{strings.Repeat("d/", maxDepth+1) + "f": "", "ok/f": ""})
	view, err := NewMirror(t.TempDir(), Remote{URL: repo.Bare}).Fetch(t.Context())
	must(t, err)
	for _, root := range []string{"", "", "ok"} {
		if _, err := view.Files(Location{Commit: commit, Root: root}); errors.Is(err, ErrTooLarge) != (root == "") {
			t.Errorf("the root %q gives %v", root, err)
		}
	}
}

func TestAForcePushFreesTheDisk(t *testing.T) {
	repo, dir := testsite.NewRepo(t), t.TempDir()
	used := func() (bytes int64) {
		must(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				bytes += info.Size()
			}
			return err
		}))
		return bytes
	}
	first, m := repo.Push(files{"a": "1"}), NewMirror(dir, Remote{URL: repo.Bare})
	contents(t, m, "main")
	noise := make([]byte, 3<<20)
	_, _ = rand.Read(noise)
	repo.Push(files{"big": string(noise)})

	full := errors.New("full")
	m.CheckRoom = func() error { return full }
	if _, err := m.Fetch(t.Context()); !errors.Is(err, full) || used() > 100_000 {
		t.Fatalf("a download without room gives %v, and leaves %d bytes", err, used())
	}
	m.CheckRoom = nil
	contents(t, m, "main")
	repo.Git("push", "-qf", "origin", first+":refs/heads/main")
	if !m.Shrink() || contents(t, m, "main")["a"] != "1" || used() > 100_000 {
		t.Errorf("the mirror keeps %d bytes", used())
	}
	if m.Shrink() {
		t.Error("a disk that stays full would have the mirror downloaded at each poll")
	}
}
