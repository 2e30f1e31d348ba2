package compiler

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
)

// usage is the files that some builds' minions use. People delete what it lacks, so in doubt a file is in it.
type usage struct {
	names map[[2]string]bool
	// bySize holds the symlinks among them, to find what they lead to.
	bySize map[int64][]*tree.File
}

func (u *usage) add(b *Build) {
	reached, named := b.reached(func(*outcome) bool { return true }), b.namedURLs()
	b.addUsedBySteps(reached)
	isNamed := func(path string) bool {
		for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
			if named[path[:end]] {
				return true
			}
		}
		return false
	}
	b.eachFile(func(env tree.Env, file *tree.File) {
		if isModule(file) || reached[memo.FileDep(env, file.Path)] || (env.Layer == tree.States && isNamed(file.Path)) {
			if u.names[[2]string{file.Name, file.Repository}] = true; file.MayBeLink {
				u.bySize[file.Size()] = append(u.bySize[file.Size()], file)
			}
		}
	})
}

// has counts a file of the same name in another saltenv, which may be the same file on disk, and one with the contents of a symlink.
func (u *usage) has(file *tree.File) bool {
	return u.names[[2]string{file.Name, file.Repository}] ||
		slices.ContainsFunc(u.bySize[file.Size()], func(used *tree.File) bool { return used.SHA256() == file.SHA256() })
}

// isModule reports whether a file is one of the custom modules, which Salt loads without their being named.
func isModule(file *tree.File) bool {
	return strings.HasPrefix(file.Path, "_") && strings.Contains(file.Path, "/")
}

var saltURL = regexp.MustCompile(`salt://([^\s"'\\?]+)`)

// namedURLs holds the paths that the settings or any plan name, also in a command or in pillar, where no compile looks for a file.
func (b *Build) namedURLs() map[string]bool {
	named, seen := map[string]bool{}, map[*part.Part]bool{}
	text := value.Compact.Append(nil, b.settings.Opts)
	note := func() {
		for _, found := range saltURL.FindAllSubmatch(text, -1) {
			named[tree.Clean(string(found[1]))] = true
		}
	}
	note()
	for _, o := range b.minions {
		for _, p := range o.parts {
			if !seen[p] {
				seen[p], text = true, p.Append(text[:0])
				note()
			}
		}
	}
	return named
}

// unreached lists the files of the build's own saltenvs and of its pillar that no minion uses, of it or of the builds beside it.
// A name is in names only if no file of that name is used, in any repository.
func (b *Build) unreached() (names []string, files []plan.TreeFile) {
	used, usedNames, listed := &usage{map[[2]string]bool{}, map[int64][]*tree.File{}}, map[string]bool{}, map[[2]string]bool{}
	for _, build := range append([]*Build{b}, b.others...) {
		used.add(build)
	}
	for _, env := range b.checkedEnvs() {
		for _, file := range b.layers[env.Layer].Tree(env.Name).Files {
			if key := [2]string{file.Name, file.Repository}; used.has(file) {
				usedNames[file.Name] = true
			} else if !listed[key] {
				listed[key], files = true, append(files, plan.TreeFile{Name: file.Name, Repository: file.Repository, IsPillar: env.Layer != tree.States})
			}
		}
	}
	slices.SortFunc(files, func(a, b plan.TreeFile) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Repository, b.Repository))
	})
	for _, file := range files {
		if !usedNames[file.Name] {
			names = append(names, file.Name)
		}
	}
	return slices.Compact(names), files
}
