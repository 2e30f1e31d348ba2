package validate

import (
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/tree"
)

// A pointer is three lines of a fixed form, so no file of another size needs to be read.
const shortestLFSPointer, longestLFSPointer = 126, 150

// checkLFSPointer warns of a source that holds only Git LFS's note of where its contents are.
func (v *Validator) checkLFSPointer(c *highstate.Chunk, u *use, file *tree.File) {
	if size := file.Size(); size < shortestLFSPointer || size > longestLFSPointer {
		return
	}
	if text := file.Source().Text; strings.HasPrefix(text, "version https://git-lfs.github.com/spec/v1") && strings.Contains(text, "\noid sha256:") {
		v.report(c, finding.New(diag.LFSPointer, u.at.Pos(), "%s is a Git LFS pointer, and the minion would get that in place of the file", file.Path).
			WithHint("gitfs does not fetch from LFS: commit the file itself, or give it an https:// source; in a checkout, run git lfs pull"))
	}
}
