package ledger

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/internal/spell"
)

// AbsentFolder names the top-level folder, mostly a formula's, that a note misses as a whole. It is ""
// if the tree has it or one that it may be a slip of.
func (r *Reader) AbsentFolder(n *Note) (folder string) {
	if n.lacks == nil || n.lacks.Env.Layer != tree.States {
		return ""
	}
	defer tree.IgnoreFault()
	files := r.Layers[tree.States].Tree(n.lacks.Env.Name)
	name, _, isDeeper := strings.Cut(n.lacks.Path, "/")
	if !isDeeper && !strings.HasSuffix(name, ".sls") {
		return ""
	}
	if name = strings.TrimSuffix(name, ".sls"); name == "" || value.IsPattern(name) || strings.ContainsAny(name, "*?[") || files.HasDir(name) || files.File(name+".sls") != nil {
		return ""
	}
	if n.Code != diag.NotChecked && r.isSlip(files, name) {
		return ""
	}
	return name
}

func (r *Reader) isSlip(files *tree.Tree, name string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.folders[files] == nil {
		if r.folders == nil {
			r.folders = map[*tree.Tree]*spell.Index{}
		}
		names := slices.DeleteFunc(slices.Concat(files.Dirs, files.SLSNames, []string{"top"}), func(name string) bool { return strings.ContainsAny(name, "/.") })
		r.folders[files] = spell.NewIndex(names)
	}
	return r.folders[files].Within(name, 1+len(name)/12) != ""
}

// Mistake tells which notes are one diagnostic: those of one code and place, or of one absent folder or assumed function.
type Mistake struct {
	code            diag.Code
	place           diag.Place
	folder, assumed string
}

// Mistake returns the note's.
func (r *Reader) Mistake(n *Note) Mistake {
	if n.Code == diag.AssumedAnswer {
		return Mistake{assumed: n.Message}
	}
	if folder := r.AbsentFolder(n); folder != "" && n.Code == diag.NotChecked {
		return Mistake{code: n.Code, folder: folder}
	} else if folder != "" {
		return Mistake{folder: folder}
	}
	return Mistake{code: n.Code, place: n.Place}
}

// howToDeclare is the hint for an absent folder.
func howToDeclare(code diag.Code, folder string) string {
	if code == diag.SourceMissing {
		return "the tree has no folder " + folder + "; if it is kept outside git, list it in saltern.yaml under saltern.external.files"
	}
	return "the tree has no " + folder + " at all; if it is a formula, add its folder to file_roots, or list it in saltern.yaml under saltern.external.sls"
}
