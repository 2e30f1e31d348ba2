package store

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestDamagedRecordsAreRefusedWithARemedy(t *testing.T) {
	dir := t.TempDir()
	d := open(t, dir)
	must(t, errors.Join(d.Commit(Change{"k", []byte(strings.Repeat("some value, ", 20))}), d.Close()))
	refused := func(name, how string) {
		t.Helper()
		if _, err := Open(dir, Key{1}); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), "saltern restore") {
			t.Fatalf("%s %s gives %v", name, how, err)
		}
	}
	for _, name := range []string{"000001.sst", "MANIFEST"} {
		path := filepath.Join(dir, "records", name)
		whole, err := os.ReadFile(path)
		must(t, err)
		for i := range whole {
			must(t, os.WriteFile(path, whole[:i], 0o600))
			refused(name, "cut short")
			altered := bytes.Clone(whole)
			altered[i] ^= 1
			must(t, os.WriteFile(path, altered, 0o600))
			// A few bits change nothing that is read.
			if d, err := Open(dir, Key{1}); err == nil {
				value, err := d.Get("k")
				if must(t, errors.Join(err, d.Close())); string(value) != strings.Repeat("some value, ", 20) {
					t.Fatalf("with byte %d of %s altered, the record is %q", i, name, value)
				}
			} else {
				refused(name, "altered")
			}
		}
		must(t, os.Remove(path))
		refused(name, "lost")
		must(t, os.WriteFile(path, whole, 0o600))
	}
	_, err := open(t, dir).Get("k")
	must(t, err)
}

func TestACacheWithATruncatedTableStartsAnew(t *testing.T) {
	dir := t.TempDir()
	c, err := OpenCache(dir, Key{1}, 1000)
	must(t, errors.Join(err, c.Put([]Change{{"k", []byte("v")}}), c.Close()))
	must(t, os.Truncate(filepath.Join(dir, "000001.sst"), 100))
	c, err = OpenCache(dir, Key{1}, 1000)
	if !errors.Is(err, ErrDamaged) || c.Put([]Change{{"k", []byte("w")}}) != nil || string(c.Get("k")) != "w" {
		t.Errorf("got %q after %v", c.Get("k"), err)
	}
	must(t, c.Close())
}

func TestStartingAndStoppingOnAFullDisk(t *testing.T) {
	dir, free := t.TempDir(), int64(2*reserve)
	measureFree = func(string) (int64, bool) { return free, true }
	defer func() { measureFree = freeBytes }()
	d := open(t, dir)
	must(t, d.Commit(Change{"k", []byte("v")}))
	free = 0
	_, openErr := Open(dir, Key{1})
	if closeErr := d.Close(); !errors.Is(closeErr, ErrFull) || !errors.Is(openErr, ErrFull) || !strings.Contains(openErr.Error(), "free some space") {
		t.Errorf("got %v and %v", openErr, closeErr)
	}
	free = roomToFlush
	must(t, d.Close())
	_, err := open(t, dir).Get("k")
	must(t, err)
}

func TestADamagedFileIsSetAsideUntilItIsAddedAgain(t *testing.T) {
	dir, text := t.TempDir(), strings.Repeat("l", LargeBlob+1)
	d := open(t, dir)
	for name, spoilt := range map[string]string{"cut short": text[:100], "empty": "", "altered": "x" + text[1:], "longer": text + "l"} {
		sum := addBlob(t, d, text, false)
		stream, err := d.OpenBlob(sum)
		must(t, err)
		got, err := io.ReadAll(stream)
		if must(t, errors.Join(err, stream.Close())); string(got) != text {
			t.Fatalf("it reads as %d bytes", len(got))
		}
		path := filepath.Join(dir, "files", sum)
		must(t, errors.Join(os.WriteFile(path, []byte(spoilt), 0o600), os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour))))
		_, openErr := d.OpenBlob(sum)
		_, readErr := d.ReadBlob(sum)
		if !errors.Is(openErr, ErrDamagedFile) || !errors.Is(readErr, ErrDamagedFile) || d.HasBlob(sum) {
			t.Errorf("a file that is %s gives %v and %v", name, openErr, readErr)
		}
	}
	must(t, errors.Join(d.Backup(io.Discard), d.SweepBlobs(nil)))
	if left, _ := os.ReadDir(filepath.Join(dir, "files")); len(left) != 0 {
		t.Errorf("a sweep leaves %v", left)
	}
}

func TestAbortDeletesOnlyWhatTheBatchBrought(t *testing.T) {
	d, text := open(t, t.TempDir()), strings.Repeat("l", LargeBlob+1)
	kept, w := addBlob(t, d, text, false), d.NewBlobWriter()
	for _, text := range []string{text, text + "new"} {
		_, err := w.Add(int64(len(text)), false, func(to io.Writer) error { _, err := io.WriteString(to, text); return err })
		must(t, err)
	}
	w.Abort()
	if left, err := d.Blobs(); err != nil || len(left) != 1 || left[0].Sum != kept {
		t.Errorf("got %v, %v", left, err)
	}
}
