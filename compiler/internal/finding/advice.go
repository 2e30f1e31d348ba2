package finding

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/spell"
)

// Advice asks for a hint from the files that exist. It is worded when the report is
// made, so that the plan does not depend on which files those are. The zero Advice asks for none.
type Advice struct {
	Kind AdviceKind
	Env  tree.Env
	// Name is the SLS or the path that is missing.
	Name string
}

// AdviceKind is the kind of thing that is missing.
type AdviceKind uint8

// The kinds. A source is a state's salt:// file or folder.
const (
	ForFile AdviceKind = iota + 1
	ForSourceFile
	ForSourceFolder
	ForSLS
	ForEnv
)

// Hint words the advice.
func (a Advice) Hint(layers []*tree.Roots) string {
	if a.Kind == ForEnv {
		names := layers[a.Env.Layer].Names
		if hint := spell.Hint(a.Env.Name, names); hint != "" || len(names) >= 10 {
			return hint
		}
		return "there are only: " + strings.Join(names, ", ")
	}
	files := layers[a.Env.Layer].Tree(a.Env.Name)
	switch {
	case a.Kind == ForSLS:
		return hintForSLS(files, a.Name)
	case a.Kind == ForSourceFolder && files.File(a.Name) != nil:
		return "it is a file; deploy it with file.managed"
	case a.Kind == ForSourceFile && files.HasDir(a.Name):
		return "it is a folder; deploy it with file.recurse"
	}
	if meant := files.Names().Meant(a.Name); meant != "" {
		return "did you mean '" + meant + "'?"
	}
	return "add the file, or correct the path, which starts at the root of the tree"
}

func hintForSLS(files *tree.Tree, name string) string {
	base := strings.ReplaceAll(name, ".", "/")
	if _, exists := slices.BinarySearch(files.SLSNames, name); exists {
		return "Salt reads each dot as a slash, so it cannot reach a file or folder with a dot in its name; rename it"
	}
	bare, hasExtension := strings.CutSuffix(strings.ReplaceAll(name, "/", "."), ".sls")
	if _, exists := slices.BinarySearch(files.SLSNames, bare); exists && hasExtension {
		return "leave out the extension: write '" + bare + "'"
	}
	if hint := files.Names().SLS.Hint(name); hint != "" || glob.IsPattern(name) {
		return hint
	}
	return "add " + base + ".sls or " + base + "/init.sls, or remove the entry"
}
