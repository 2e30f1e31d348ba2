package validate

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

var makePaths = strings.Fields("managed directory recurse symlink hardlink serialize touch copy decode")

// madePath returns the path that a file state brings into being, or "".
func madePath(c *highstate.Chunk) string {
	if c.State != "file" || !slices.Contains(makePaths, c.Function) || isFalse(c, "create") {
		return ""
	}
	return pathOf(c, "name")
}

// cleaner is a file.directory or file.recurse that removes what it does not know.
type cleaner struct {
	*highstate.Chunk
	// kept holds the paths of the file states that it requires, as true, and the folders above them, as false.
	kept map[string]bool
}

// checkCleaning finds the files that one state makes and another's clean removes.
func (v *Validator) checkCleaning(order []*highstate.Chunk) {
	var cleaners map[string]*cleaner
	for _, c := range order {
		if c.State == "file" && (c.Function == "directory" || c.Function == "recurse") && isTrue(c, "clean") && !isGuarded(c) && pathOf(c, "name") != "" {
			if cleaners == nil {
				cleaners = map[string]*cleaner{}
			}
			cleaners[pathOf(c, "name")] = &cleaner{Chunk: c}
		}
	}
	var paths map[string][]string
	for i := 0; cleaners != nil && i < len(order); i++ {
		c, file := order[i], madePath(order[i])
		for end := strings.LastIndexByte(file, '/'); end > 0; end = strings.LastIndexByte(file[:end], '/') {
			k := cleaners[file[:end]]
			if k == nil {
				continue
			} else if paths == nil {
				paths = pathsByTarget(order)
			}
			if !k.keeps(file, paths) && !v.isSpared(k.Chunk, file[end+1:]) {
				v.report(k.Chunk, finding.New(diag.StateConflict, k.Arg("clean").At.Pos(), "clean removes %s, which '%s' makes, so each run deletes it and writes it again", file, c.ID).
					WithHint("clean keeps the files of the states that it names under require, as `- file: ID`; a watch, a glob or an SLS does not count").Also(c.FunctionAt.Pos(), "made here"))
				break
			}
		}
	}
}

// pathsByTarget gives the paths that each ID or name stands for.
func pathsByTarget(order []*highstate.Chunk) map[string][]string {
	paths := map[string][]string{}
	for _, c := range order {
		if file := pathOf(c, "name"); file != "" {
			name := textOf(c, "name")
			paths[c.ID], paths[name] = append(paths[c.ID], file), append(paths[name], file)
		}
	}
	return paths
}

func (k *cleaner) keeps(file string, paths map[string][]string) bool {
	if k.kept == nil {
		k.kept = map[string]bool{}
		arg := requisite(k.Chunk, "require")
		for i := 0; arg != nil && i < len(arg.Requisites.Refs); i++ {
			if target, isText := arg.Requisites.Refs[i].Target.(string); isText && arg.Requisites.Refs[i].Module == "file" {
				k.keep(paths[target])
			}
		}
	}
	if _, ok := k.kept[file]; ok {
		return true
	}
	// Salt keeps all that lies in a required folder, if that is the cleaned one or within it.
	for folder := pathOf(k.Chunk, "name"); isUnder(file, folder); {
		if file = path.Dir(file); k.kept[file] {
			return true
		}
	}
	return false
}

func (k *cleaner) keep(files []string) {
	for _, file := range files {
		k.kept[file] = true
		for end := strings.LastIndexByte(file, '/'); end > 0; end = strings.LastIndexByte(file[:end], '/') {
			k.kept[file[:end]] = k.kept[file[:end]] || false
		}
	}
}

// isSpared reports whether exclude_pat may cover a path within a cleaned folder, or the folder's own source may have it.
func (v *Validator) isSpared(c *highstate.Chunk, relative string) bool {
	if arg := c.Arg("exclude_pat"); arg != nil && (value.HoldsUnknown(arg.Val) || matchesPattern(arg, relative)) {
		return true
	}
	arg := c.Arg("source")
	if c.Function != "recurse" || arg == nil {
		return false
	}
	return value.HoldsUnknown(arg.Val) || isUnknown(c, "saltenv") || slices.ContainsFunc(texts(arg.Val), func(url string) bool {
		dir, saltenv, ok := tree.ParseURL(url)
		if saltenv == "" {
			saltenv = saltenvOf(c)
		}
		files := v.job.Door().Below(tree.Env{Name: saltenv}, folder(dir))
		return !ok || files.File(folder(dir)+relative) != nil || files.HasDir(folder(dir)+relative)
	})
}
