// Package diskcache keeps files between the runs of the commands, within limits of size and age.
//
// A file is renamed into place, so any number of processes may share the folder, and be killed. It is not synced:
// whoever reads one must take damage as a miss. Nothing here fails a command.
package diskcache

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	suffix, partialSuffix = ".cache", ".partial"
	// A partial file of this age was left by a process that has been killed.
	maxPartialAge = time.Hour
)

// Cache is a folder of files. A nil one holds nothing.
type Cache struct {
	dir      string
	maxBytes int64
	maxAge   time.Duration
}

// Open returns the user's cache, or nil if there is no place for one.
func Open() *Cache {
	// Go regards the variable on some systems only.
	dir := os.Getenv("XDG_CACHE_HOME")
	if dir == "" {
		dir, _ = os.UserCacheDir()
	}
	if !filepath.IsAbs(dir) {
		return nil
	}
	return &Cache{dir: filepath.Join(dir, "saltern", "builds"), maxBytes: 512 << 20, maxAge: 14 * 24 * time.Hour}
}

func (c *Cache) path(name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(c.dir, fmt.Sprintf("%x%s", sum[:12], suffix))
}

// Read returns what was last written under a name, or nil.
func (c *Cache) Read(name string) []byte {
	if c == nil {
		return nil
	}
	path := c.path(name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > c.maxBytes {
		return nil
	}
	_ = os.Chtimes(path, time.Time{}, time.Now()) // without that, it is only deleted sooner
	data, _ := os.ReadFile(path)                  // what is cut short is a miss
	return data
}

// Write replaces what is under a name, unless fill or the disk fails. It then deletes the files that are past the limits.
func (c *Cache) Write(name string, fill func(io.Writer) error) {
	if c == nil || os.MkdirAll(c.dir, 0o700) != nil {
		return
	}
	defer c.trim()
	file, err := os.CreateTemp(c.dir, "*"+partialSuffix)
	if err != nil {
		return
	}
	if errors.Join(fill(file), file.Close()) != nil || os.Rename(file.Name(), c.path(name)) != nil {
		_ = os.Remove(file.Name()) // or a later trim will
	}
}

// trim keeps the files that were used last.
func (c *Cache) trim() {
	entries, _ := os.ReadDir(c.dir) // those that it did read will do
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return cmp.Compare(b.ModTime().UnixNano(), a.ModTime().UnixNano()) })
	room := c.maxBytes
	for _, file := range files {
		switch kind, age := filepath.Ext(file.Name()), time.Since(file.ModTime()); {
		case kind == suffix && age <= c.maxAge && file.Size() <= room:
			room -= file.Size()
		case kind == suffix || (kind == partialSuffix && age > maxPartialAge):
			_ = os.Remove(filepath.Join(c.dir, file.Name())) // another process may have
		}
	}
}
