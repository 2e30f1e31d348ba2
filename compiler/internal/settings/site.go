package settings

import (
	"path"
	"strings"

	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/glob"
)

// Site is what the operator says of the things that the trees do not hold.
type Site struct {
	Assumptions []Assumption
	// External holds globs of the paths that come from elsewhere. An SLS name counts as its path, less .sls.
	ExternalSLS, ExternalFiles, ExternalPillar []string
	Mounts                                     []Mount
	// Dir is where the relative paths of the site's Python start.
	Dir string
	// AskNode keeps Python from answering for a node.
	AskNode bool
}

// Assumption is an answer that the operator gives in place of a node or a master.
type Assumption struct {
	// Function is a glob, and Target a compound target or "".
	Function, Target string
	// Args are those that the call starts with.
	Args []value.Value
	// Value is frozen. It is unknown for a stand-in.
	Value value.Value
}

// Mount is an absolute path that means the root of an environment.
type Mount struct {
	Path   string
	Pillar bool
	// Env is "" for the environment at hand.
	Env string
	// Implied says that it is the root's own folder, which only Python on the master sees.
	Implied bool
}

// Covers reports whether one of the globs fits a path, or a folder above it.
func Covers(globs []string, file string) bool {
	for _, pattern := range globs {
		for dir := file; dir != "." && dir != "/" && dir != ""; dir = path.Dir(dir) {
			if glob.Match(pattern, dir) {
				return true
			}
		}
	}
	return false
}

// Within returns the rest of an absolute, clean path that lies in the mount.
func (m Mount) Within(file string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(file+"/", m.Path+"/")
	return strings.TrimSuffix(rest, "/"), ok
}
