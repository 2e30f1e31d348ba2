// Package saltmodules holds the Python modules that an unmodified Salt loads through module_dirs.
package saltmodules

import (
	"bytes"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed python/*/*.py python/lib/saltern_lib/*.py
var files embed.FS

// Install writes the modules into a folder. It leaves alone those that are as they should be, and replaces others whole.
func Install(dir string) error {
	return fs.WalkDir(files, "python", func(name string, entry fs.DirEntry, err error) error {
		target := filepath.Join(dir, name[len("python"):])
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(target, 0o755)
		}
		text, err := files.ReadFile(name)
		if old, _ := os.ReadFile(target); err != nil || bytes.Equal(old, text) {
			return err
		}
		if err := os.WriteFile(target+".new", text, 0o644); err != nil {
			return err
		}
		return os.Rename(target+".new", target)
	})
}

// Tagged is the module saltern_lib.tagged, which reads and writes JSON with tags.
//
//go:embed python/lib/saltern_lib/tagged.py
var Tagged string
