// Package testsite makes the trees, repositories and fleets that tests and benchmarks run on.
package testsite

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/saltern/saltern/compiler"
)

// Files holds texts by their paths.
type Files map[string]string

// Parse reads a txtar archive, and returns its comment too.
func Parse(archive string) (files Files, comment string) {
	parsed, files := txtar.Parse([]byte(archive)), Files{}
	for _, f := range parsed.Files {
		files[f.Name] = string(f.Data)
	}
	return files, string(parsed.Comment)
}

// Must ends a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WriteTo writes the files into a folder, and returns it.
func (files Files) WriteTo(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
		Must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

// Release makes base of the files under states/ and pillar/, as they are now.
func (files Files) Release(settings string) *compiler.Release {
	roots := func(folder string) compiler.Roots {
		var list []*compiler.File
		for name, text := range files {
			if path, ok := strings.CutPrefix(name, folder); ok {
				list = append(list, compiler.NewFile(compiler.FileInfo{
					Path: path, Name: name, Size: func() (int64, error) { return int64(len(text)), nil },
					Copy: func(to io.Writer) error {
						_, err := io.WriteString(to, text)
						return err
					},
				}))
			}
		}
		snapshot := compiler.NewSnapshot(list, nil)
		return compiler.Roots{Names: []string{"base"}, Open: func(string) (*compiler.Snapshot, error) { return snapshot, nil }}
	}
	return &compiler.Release{Settings: settings, States: roots("states/"), Pillar: roots("pillar/")}
}
