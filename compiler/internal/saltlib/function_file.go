package saltlib

import (
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/memo"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/compiler/internal/value"
)

func defaultSaltenv(host Host, given Value) string {
	for _, saltenv := range []Value{given, host.Door().Dict(memo.FunctionOpts).At("saltenv")} {
		if value.Truth(saltenv) {
			return value.Str(saltenv)
		}
	}
	return "base"
}

func listing(c value.Call, saltenv Value) *tree.Tree {
	return hostOf(c).Door().Listing(tree.Env{Name: defaultSaltenv(hostOf(c), saltenv)})
}

// saltFile finds the file behind a salt:// URL.
func saltFile(c value.Call, url, saltenv string) (file *tree.File, isURL bool) {
	name, named, isURL := tree.ParseURL(url)
	if !isURL {
		return nil, false
	}
	if named != "" {
		saltenv = named
	}
	return hostOf(c).Door().File(tree.Env{Name: saltenv}, name), true
}

func fileExists(c value.Call, name string, saltenv Value) bool {
	return name == tree.Clean(name) && hostOf(c).Door().File(tree.Env{Name: defaultSaltenv(hostOf(c), saltenv)}, name) != nil
}

func pathExists(c value.Call, name string, saltenv Value) bool {
	return fileExists(c, name, saltenv) || listing(c, saltenv).HasDir(name)
}

// normpath is os.path.normpath, which keeps exactly two leading slashes.
func normpath(name string) string {
	if strings.HasPrefix(name, "//") && !strings.HasPrefix(name, "///") {
		return "/" + path.Clean(name)
	}
	return path.Clean(name)
}

// Dirname is os.path.dirname.
func Dirname(name string) string {
	dir := name[:strings.LastIndexByte(name, '/')+1]
	if trimmed := strings.TrimRight(dir, "/"); trimmed != "" {
		return trimmed
	}
	return dir
}

func joinPath(dir, name string) string {
	switch {
	case strings.HasPrefix(name, "/"):
		return name
	case dir == "" || strings.HasSuffix(dir, "/"):
		return dir + name
	}
	value.CheckText(len(dir) + len(name))
	return dir + "/" + name
}

// pathJoin is Salt's own join, in which a later absolute part does not start afresh.
func pathJoin(parts []Value) string {
	joined := normpath(value.Text(parts[0]))
	for _, part := range parts[1:] {
		joined = joinPath(joined, strings.TrimLeft(normpath(value.Text(part)), "/"))
	}
	return normpath(joined)
}

func findUp(c value.Call) Value {
	dir := ""
	if c.Bool(0) {
		if dir = normpath(c.Text(0)); !pathExists(c, dir, c.Args[2]) {
			panic(value.Errorf(value.RuntimeError, "the state tree has no path %s to start from", value.Repr(dir)))
		}
	}
	names := []Value{c.Args[1]}
	if list, ok := value.AsList(c.Args[1]); ok {
		names = list.Items
	}
	for ; ; dir = Dirname(dir) {
		for _, name := range names {
			if full := pathJoin([]Value{dir, name}); pathExists(c, full, c.Args[2]) {
				return full
			}
		}
		if dir == Dirname(dir) {
			panic(value.Errorf(value.RuntimeError, "no folder up from %s holds %s", value.Repr(c.Args[0]), value.Repr(c.Args[1])))
		}
	}
}

func addFileFunctions(add adder) {
	add("file.normpath(path)", func(c value.Call) Value { return normpath(c.Text(0)) })
	add("file.dirname(path)", func(c value.Call) Value { return Dirname(c.Text(0)) })
	add("file.basename(path)", func(c value.Call) Value { return c.Text(0)[strings.LastIndexByte(c.Text(0), '/')+1:] })
	add("file.join(first, *args)", func(c value.Call) Value {
		joined := c.Text(0)
		for _, part := range c.Rest {
			joined = joinPath(joined, value.Text(part))
		}
		return joined
	})
	add("slsutil.file_exists(path, saltenv='base')", func(c value.Call) Value { return fileExists(c, c.Str(0), c.Args[1]) })
	add("slsutil.dir_exists(path, saltenv='base')", func(c value.Call) Value { return listing(c, c.Args[1]).HasDir(c.Str(0)) })
	add("slsutil.path_exists(path, saltenv='base')", func(c value.Call) Value { return pathExists(c, c.Str(0), c.Args[1]) })
	add("slsutil.findup(startpath, filenames, saltenv='base')", findUp)
	add("cp.list_states(saltenv=None)", func(c value.Call) Value { return value.Strings(listing(c, c.Args[0]).SLSNames) })
	add("cp.list_master(saltenv=None, prefix='')", func(c value.Call) Value {
		return value.Strings(listing(c, c.Args[0]).Paths(strings.Trim(c.Text(1), "/")))
	})
	add("cp.list_master_dirs(saltenv=None, prefix='')", func(c value.Call) Value {
		prefix := strings.Trim(c.Text(1), "/")
		return value.Strings(slices.DeleteFunc(slices.Clone(listing(c, c.Args[0]).Dirs), func(dir string) bool { return !strings.HasPrefix(dir, prefix) }))
	})
	add("cp.get_file_str(path, saltenv=None)", func(c value.Call) Value {
		file, isURL := saltFile(c, c.Text(0), defaultSaltenv(hostOf(c), c.Args[1]))
		switch {
		case !isURL:
			return ask(c, "cp.get_file_str", "saltenv")
		case file == nil:
			return false
		}
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(utf8Text(file.Source().Text))
	})
	add("cp.hash_file(path, saltenv=None)", func(c value.Call) Value {
		file, isURL := saltFile(c, c.Text(0), defaultSaltenv(hostOf(c), c.Args[1]))
		switch {
		case !isURL || hostOf(c).Settings().Opts.At("hash_type") != "sha256":
			return ask(c, "cp.hash_file", "saltenv")
		case file == nil:
			return ""
		}
		sum := file.SHA256()
		return value.DictOf("hash_type", "sha256", "hsum", hexOf(sum[:]))
	})
}
