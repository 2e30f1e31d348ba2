package diskcache

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltern/saltern/internal/testsite"
)

func text(text string) func(io.Writer) error {
	return func(to io.Writer) error { _, err := io.WriteString(to, text); return err }
}

func TestItKeepsWhatWasUsedLastWithinItsLimits(t *testing.T) {
	c := &Cache{dir: t.TempDir(), maxBytes: 10, maxAge: 24 * time.Hour}
	age := func(path string, hours time.Duration) {
		testsite.Must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-hours*time.Hour)))
	}
	testsite.Files{"left.partial": "", "running.partial": "", "notes.txt": ""}.WriteTo(t, c.dir)
	age(filepath.Join(c.dir, "left.partial"), 2)
	age(filepath.Join(c.dir, "notes.txt"), 100)
	c.Write("old", text("1"))
	age(c.path("old"), 25)
	c.Write("used", text("1234"))
	age(c.path("used"), 3)
	c.Write("unused", text("1234"))
	age(c.path("unused"), 2)
	c.Read("used")
	c.Write("new", text("1234"))
	c.Write("huge", text("12345678901"))
	for name, stays := range map[string]bool{"old": false, "used": true, "unused": false, "new": true, "huge": false} {
		if (c.Read(name) != nil) != stays {
			t.Errorf("%s: staying is not %t", name, stays)
		}
	}
	for name, stays := range map[string]bool{"left.partial": false, "running.partial": true, "notes.txt": true} {
		if _, err := os.Stat(filepath.Join(c.dir, name)); (err == nil) != stays {
			t.Errorf("%s: staying is not %t", name, stays)
		}
	}
}

func TestAFailedWriteLeavesWhatWasThere(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	c := Open()
	c.Write("a", text("whole"))
	c.Write("a", func(to io.Writer) error { return errors.Join(text("ha")(to), io.ErrShortWrite) })
	if entries, _ := os.ReadDir(c.dir); string(c.Read("a")) != "whole" || len(entries) != 1 {
		t.Errorf("it holds %q in %v", c.Read("a"), entries)
	}
}

func TestWithoutAUsableFolderItHoldsNothing(t *testing.T) {
	file := filepath.Join(testsite.Files{"file": ""}.WriteTo(t, t.TempDir()), "file")
	for _, dir := range []string{file, "relative"} {
		t.Setenv("XDG_CACHE_HOME", dir)
		if Open().Write("a", text("a")); Open().Read("a") != nil {
			t.Errorf("%s is used", dir)
		}
	}
}

func TestAReaderSeesOneWriteWhole(t *testing.T) {
	c := &Cache{dir: t.TempDir(), maxBytes: 1 << 20, maxAge: time.Hour}
	var group sync.WaitGroup
	for _, letter := range []string{"a", "b", "c"} {
		group.Go(func() {
			for range 50 {
				half := text(strings.Repeat(letter, 5000))
				c.Write("name", func(to io.Writer) error { return errors.Join(half(to), half(to)) })
				if got := c.Read("name"); got != nil && bytes.Count(got, got[:1]) != 10_000 {
					t.Errorf("got a mixture of %d bytes", len(got))
				}
			}
		})
	}
	group.Wait()
}
