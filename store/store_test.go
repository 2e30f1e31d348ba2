package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

var must = testsite.Must

func open(t *testing.T, dir string) *Durable {
	t.Helper()
	d, err := Open(dir, Key{1})
	must(t, err)
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func addBlob(t *testing.T, d *Durable, text string, secret bool) string {
	t.Helper()
	w := d.NewBlobWriter()
	sum, err := w.Add(int64(len(text)), secret, func(to io.Writer) error { _, err := io.WriteString(to, text); return err })
	must(t, errors.Join(err, w.Flush()))
	return sum
}

func TestWhatCannotBeOpenedIsRefusedAndLeftAlone(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir)
	refused := func(key Key, want string) {
		t.Helper()
		if _, err := Open(dir, key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(Key{1}, "another saltern")
	must(t, errors.Join(d.Commit(Change{"k", []byte("v")}), d.Close()))
	refused(Key{2}, "another secret key")
	d = open(t, dir)
	if value, err := d.Get("k"); string(value) != "v" {
		t.Errorf("got %q, %v", value, err)
	}
	must(t, errors.Join(d.Commit(Change{versionKey, fmt.Append(nil, FormatVersion+1)}), d.Close()))
	refused(Key{1}, "use a newer saltern")
}

func TestBlobs(t *testing.T) {
	dir := t.TempDir()
	d, large := open(t, dir), strings.Repeat("l", LargeBlob+1)
	texts := map[string]string{}
	for text, secret := range map[string]bool{"": false, "small": false, large: false, strings.Repeat("s", 2<<20): true} {
		texts[addBlob(t, d, text, secret)] = text
	}
	for sum, want := range texts {
		if got, err := d.ReadBlob(sum); err != nil || string(got) != want {
			t.Errorf("a blob of %d bytes reads as %d, %v", len(want), len(got), err)
		}
	}
	plain, _ := filepath.Glob(filepath.Join(dir, "files", "*"))
	if len(plain) != 1 {
		t.Fatalf("the plain files are %v", plain)
	}
	must(t, os.WriteFile(plain[0], []byte("changed"), 0o600))
	if _, err := d.ReadBlob(filepath.Base(plain[0])); err == nil {
		t.Error("a damaged blob is read")
	}
	kept := addBlob(t, d, "small", false)
	must(t, d.SweepBlobs(map[string]bool{kept: true}))
	for sum := range texts {
		if _, err := d.ReadBlob(sum); (err == nil) != (sum == kept) {
			t.Errorf("after a sweep, a blob of %d bytes gives %v", len(texts[sum]), err)
		}
	}
}

func TestOnlyAWholeBackupIsRestored(t *testing.T) {
	d := open(t, t.TempDir())
	sum := addBlob(t, d, strings.Repeat("l", LargeBlob+1), false)
	var backup bytes.Buffer
	must(t, errors.Join(d.Commit(Change{"k", []byte("v")}, Change{"empty", []byte{}}), d.Backup(&backup)))
	whole, dir := backup.Bytes(), filepath.Join(t.TempDir(), "store")
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-5] ^= 1
	for name, err := range map[string]error{
		"cut short": Restore(dir, Key{1}, bytes.NewReader(whole[:len(whole)-10])), "changed": Restore(dir, Key{1}, bytes.NewReader(flipped)),
		"of another key": Restore(dir, Key{2}, bytes.NewReader(whole)), "empty": Restore(dir, Key{1}, strings.NewReader("")),
	} {
		if err == nil {
			t.Errorf("a backup that is %s is restored", name)
		}
	}
	must(t, Restore(dir, Key{1}, bytes.NewReader(whole)))
	if Restore(dir, Key{1}, bytes.NewReader(whole)) == nil {
		t.Error("a store is overwritten")
	}
	restored := open(t, dir)
	_, blobErr := restored.ReadBlob(sum)
	_, emptyErr := restored.Get("empty")
	if value, err := restored.Get("k"); errors.Join(err, blobErr, emptyErr) != nil || string(value) != "v" {
		t.Errorf("got %q, %v", value, errors.Join(err, blobErr, emptyErr))
	}
}

func TestANearlyFullDiskRefusesWritesAndStillReads(t *testing.T) {
	d := open(t, t.TempDir())
	must(t, d.Commit(Change{"k", []byte("v")}))
	measureFree = func(string) (int64, bool) { return reserve - 1, true }
	defer func() { measureFree = freeBytes }()
	_, blobErr := d.NewBlobWriter().Add(LargeBlob+1, false, nil)
	for _, err := range []error{d.Commit(Change{Key: "k"}), d.WriteAll([]Change{{Key: "k"}}), blobErr} {
		if !errors.Is(err, ErrFull) {
			t.Errorf("got %v", err)
		}
	}
	if value, err := d.Get("k"); string(value) != "v" {
		t.Errorf("got %q, %v", value, err)
	}
}

func TestTheCacheIsBounded(t *testing.T) {
	c, err := OpenCache(filepath.Join(t.TempDir(), "cache"), Key{1}, 1000)
	must(t, err)
	defer func() { must(t, c.Close()) }()
	for _, key := range []string{"a", "b", "c"} {
		must(t, c.Put([]Change{{key, make([]byte, 400)}}))
	}
	if c.Get("a") != nil || len(c.Get("c")) != 400 || c.Epoch() != 1 {
		t.Error("it was not emptied once, at its limit")
	}
}
