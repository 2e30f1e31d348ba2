package navigate

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// env names a saltenv or a pillarenv.
type env struct {
	name     string
	isPillar bool
}

// tree is an environment's files by their paths and by their SLS names. The lists are sorted.
type tree struct {
	byPath, bySLS map[string]*live.File
	paths, names  []string
}

// treeOf returns the environment of a name, or else the one that goes with a file.
func (n *Navigator) treeOf(f *live.File, name string, isPillar bool) *tree {
	trees := derived(n.view, "trees", func() map[env]*tree { return index(n.view.Files) })
	for _, name := range []string{name, f.Env, "base"} {
		if t := trees[env{name, isPillar}]; t != nil {
			return t
		}
	}
	return &tree{}
}

func index(files []*live.File) map[env]*tree {
	trees := map[env]*tree{}
	for _, f := range files {
		t := trees[env{f.Env, f.IsPillar}]
		if t == nil {
			t = &tree{byPath: map[string]*live.File{}, bySLS: map[string]*live.File{}}
			trees[env{f.Env, f.IsPillar}] = t
		}
		if t.byPath[f.Path] == nil {
			t.byPath[f.Path], t.paths = f, append(t.paths, f.Path)
		}
		stem, isSLS := strings.CutSuffix(f.Path, ".sls")
		name := strings.ReplaceAll(strings.TrimSuffix(stem, "/init"), "/", ".")
		// a.sls comes before a/init.sls.
		if known := t.bySLS[name]; isSLS && (known == nil || len(f.Path) < len(known.Path)) {
			t.bySLS[name], t.names = f, append(t.names, name)
		}
	}
	for _, t := range trees {
		slices.Sort(t.paths)
		slices.Sort(t.names)
		t.names = slices.Compact(t.names)
	}
	return trees
}

// namesFile reports whether a mention is of one.
func namesFile(m *outline.Mention) bool {
	return m.Kind == outline.SLS || m.Kind == outline.Source || m.Kind == outline.Import || (m.Kind == outline.Requisite && m.Of == "sls")
}

// files lists those that a mention names.
func (n *Navigator) files(f *live.File, m *outline.Mention) (found []*live.File) {
	for _, name := range n.names(f, m) {
		switch m.Kind {
		case outline.Import:
			found = append(found, n.treeOf(f, "", f.IsPillar).imported(f, name)...)
		case outline.Source:
			for _, url := range outline.URLs(name) {
				within, options, _ := strings.Cut(strings.TrimPrefix(url, "salt://"), "?")
				found = append(found, n.treeOf(f, strings.TrimPrefix(options, "saltenv="), false).source(within)...)
			}
		default:
			found = append(found, n.treeOf(f, m.Of, f.IsPillar).sls(absoluteSLS(f, name))...)
		}
	}
	return found
}

// absoluteSLS resolves a name that starts with dots.
func absoluteSLS(from *live.File, name string) string {
	rest, dir := strings.TrimLeft(name, "."), from.Path
	for range len(name) - len(rest) {
		dir = path.Dir(dir)
	}
	if rest != name {
		name = path.Join(dir, rest)
	}
	return strings.ReplaceAll(name, "/", ".")
}

func matching(pattern string, files map[string]*live.File, names []string) (found []*live.File) {
	if f := files[pattern]; f != nil {
		return []*live.File{f}
	}
	if glob.IsPattern(pattern) {
		for _, name := range glob.Filter(pattern, names) {
			found = append(found, files[name])
		}
	}
	return found
}

func (t *tree) sls(name string) []*live.File {
	if f := t.byPath[strings.ReplaceAll(name, ".", "/")+".sls"]; f != nil {
		return []*live.File{f}
	}
	return matching(name, t.bySLS, t.names)
}

// source returns a file, or those in a folder.
func (t *tree) source(name string) []*live.File {
	name = path.Clean("/" + strings.TrimPrefix(name, "|"))[1:]
	if found := matching(name, t.byPath, t.paths); found != nil || strings.Trim(name, "*/") == "" {
		return found
	}
	return matching(name+"/*", t.byPath, t.paths)
}

func (t *tree) imported(from *live.File, name string) []*live.File {
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		name = path.Join(path.Dir(from.Path), name)
	}
	isAbsolute := strings.HasPrefix(name, "/")
	name = path.Clean("/" + name)[1:]
	// An absolute path such as /srv/pillar/users.yaml leads into the tree.
	for rest, ok := name, isAbsolute; ok; _, rest, ok = strings.Cut(rest, "/") {
		if f := t.byPath[rest]; f != nil {
			return []*live.File{f}
		}
	}
	return matching(name, t.byPath, t.paths)
}
