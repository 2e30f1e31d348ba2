package validate

import (
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

// checkRecursed finds a state that writes or edits a file which a file.recurse brings too.
func (v *Validator) checkRecursed(order []*highstate.Chunk) {
	var folders map[string]*highstate.Chunk
	for _, c := range order {
		if c.Function == "recurse" && c.State == "file" && !isGuarded(c) && (c.Arg("replace") == nil || isTrue(c, "replace")) && !isUnknown(c, "saltenv") {
			if folders == nil {
				folders = map[string]*highstate.Chunk{}
			}
			folders[pathOf(c, "name")] = c
		}
	}
	for i := 0; folders != nil && i < len(order); i++ {
		c := order[i]
		file, _ := c.Name.(string)
		for end := strings.LastIndexByte(file, '/'); end > 0; end = strings.LastIndexByte(file[:end], '/') {
			if recurse := folders[file[:end]]; recurse != nil && changesContents(c) && v.bringsOther(recurse, file[end+1:], c) {
				v.report(c, finding.New(diag.StateConflict, c.FunctionAt.Pos(), "'%s' and '%s' both write %s, so each run changes it twice", recurse.ID, c.ID, file).
					WithHint("leave the file out of the file.recurse with exclude_pat").Also(recurse.FunctionAt.Pos(), "brings it too"))
			}
		}
	}
}

func changesContents(c *highstate.Chunk) bool {
	rows := claims[[2]string{c.State, c.Function}]
	return len(rows) > 0 && !isGuarded(c) && (rows[0].stance == edited || (rows[0].stance == regularFile && setsContents(c)))
}

// bringsOther reports whether a file.recurse surely brings a file, and not from the source that another state gives it.
func (v *Validator) bringsOther(recurse *highstate.Chunk, relative string, other *highstate.Chunk) (brings bool) {
	dir, saltenv, ok := tree.ParseURL(textOf(recurse, "source"))
	if saltenv == "" {
		saltenv = saltenvOf(recurse)
	}
	if !ok || v.job.Door().File(tree.Env{Name: saltenv}, folder(dir)+relative) == nil || (other.Arg("source") != nil && textOf(other, "source") == "") {
		return false
	}
	own, _, _ := tree.ParseURL(textOf(other, "source"))
	sameSource := own == folder(dir)+relative && isTrue(recurse, "template") == isTrue(other, "template")
	return !sameSource && !isUnknown(other, "contents") && value.Try(func() { brings = isSelected(recurse, relative) }, value.UnknownError) && brings
}
