// Package version tells one build of saltern from another.
package version

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"sync"
)

// release is set by the release tool.
var release string

// Name is the version that people are shown.
func Name() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Compiler identifies the program exactly, so that no other build's cached results are used.
// If the program cannot be read, it is one that no other process has.
var Compiler = sync.OnceValue(func() string {
	path, err := os.Executable()
	if err != nil {
		return rand.Text()
	}
	program, err := os.Open(path)
	if err != nil {
		return rand.Text()
	}
	defer func() { _ = program.Close() }()
	id, err := identify(program)
	if err != nil {
		return rand.Text()
	}
	return id
})

// identify hashes only the start of a program, if that has Go's build ID, which ends in a hash of all of it.
func identify(program io.Reader) (string, error) {
	hasher := sha256.New()
	start, err := io.ReadAll(io.TeeReader(io.LimitReader(program, 32<<10), hasher))
	if err == nil && !regexp.MustCompile(`(Go\x00\x00|Go build ID: ")([\w-]{20}/){3}[\w-]{20}`).Match(start) {
		_, err = io.Copy(hasher, program)
	}
	return hex.EncodeToString(hasher.Sum(nil)), err
}
