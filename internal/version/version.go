// Package version tells one build of saltern from another.
package version

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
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

// Compiler identifies the program exactly, so that no other build's cached plans are used.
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
	hasher := sha256.New()
	if _, err := io.Copy(hasher, program); err != nil {
		return rand.Text()
	}
	return hex.EncodeToString(hasher.Sum(nil))
})
