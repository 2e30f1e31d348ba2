package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// withGit reads a repository with the installed git, and changes nothing in it.
//
// A file that git finds unchanged is copied from the working tree, so that line endings and LFS cannot make it differ.
type withGit struct {
	ctx context.Context
	top string
}

func openWithGit(ctx context.Context, dir string) (*withGit, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	g := &withGit{ctx, absolute}
	up, err := g.run(nil, "", "rev-parse", "--show-cdup", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	// git resolves symlinks, but the configuration's paths do not.
	relative, resolved, _ := strings.Cut(strings.TrimSuffix(up, "\n"), "\n")
	g.top = filepath.Join(absolute, relative)
	if found, _ := filepath.EvalSymlinks(g.top); found != filepath.FromSlash(resolved) {
		g.top = filepath.FromSlash(resolved)
	}
	return g, nil
}

func (g *withGit) run(env []string, input string, args ...string) (string, error) {
	settings := []string{"--literal-pathspecs", "--no-optional-locks", "-c", "core.hooksPath=" + os.DevNull, "-c", "diff.relative=false"}
	cmd := exec.CommandContext(g.ctx, "git", append(settings, args...)...)
	var complaint bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = g.top, append(os.Environ(), env...), strings.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil && complaint.Len() > 0 {
		err = fmt.Errorf("git says: %.500s", strings.Join(strings.Fields(complaint.String()), " "))
	}
	return string(out), err
}

// list runs a command that ends each item with a zero byte.
func (g *withGit) list(args ...string) ([]string, error) {
	out, err := g.run(nil, "", args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

func (g *withGit) remoteURLs() (urls []string) {
	settings, _ := g.list("config", "-z", "--get-regexp", `^remote\..*\.url$`) // without any, it is a clone of none
	for _, setting := range settings {
		_, url, _ := strings.Cut(setting, "\n")
		urls = append(urls, url)
	}
	return urls
}

// leftOut returns the files that a sparse checkout does not have.
func (g *withGit) leftOut() (map[string]bool, error) {
	tagged, err := g.list("ls-files", "-z", "-t")
	names := map[string]bool{}
	for _, entry := range tagged {
		if name, isSkipped := strings.CutPrefix(entry, "S "); isSkipped && !g.has(name) {
			names[name] = true
		}
	}
	return names, err
}

func (g *withGit) has(name string) bool {
	_, err := os.Lstat(filepath.Join(g.top, name))
	return err == nil
}

func isWithin(name string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return folder == "." || strings.HasPrefix(name, folder+"/") })
}

func (g *withGit) isSparse(folders []string) bool {
	leftOut, _ := g.leftOut() // reading the other side reports the failure
	return slices.ContainsFunc(slices.Collect(maps.Keys(leftOut)), func(name string) bool { return isWithin(name, folders) })
}

// source says where a file of a revision is taken from.
type source int

const (
	fromWorkingTree source = iota
	fromRepository
	asSubmodule
)

func (g *withGit) write(revision string, folders []string, into *os.Root) error {
	commit, err := g.run(nil, "", "rev-parse", "--quiet", "--verify", cmp.Or(revision, "HEAD")+"^{commit}")
	if commit = strings.TrimSpace(commit); err != nil || strings.HasPrefix(revision, "-") {
		return errNoRevision
	}
	sources, err := g.sourcesOf(commit, revision == "", folders)
	if err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(sources))
	scratch, err := os.MkdirTemp(filepath.Dir(into.Name()), "")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	checkedOut, err := g.checkOut(commit, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return sources[name] != fromRepository }), scratch)
	for i := 0; err == nil && i < len(names); i++ {
		if err = into.MkdirAll(path.Dir(names[i]), 0o700); err != nil {
			break
		}
		switch name := names[i]; sources[name] {
		case asSubmodule:
			err = linkSubmodule(into, g.top, name)
		case fromRepository:
			err = copyFile(into, checkedOut, name)
		default:
			err = copyFile(into, g.top, name)
		}
	}
	return err
}

// sourcesOf lists the files of a commit, or with asEdited those of the working tree that is checked out from it.
func (g *withGit) sourcesOf(commit string, asEdited bool, folders []string) (map[string]source, error) {
	entries, treeErr := g.list("ls-tree", "-r", "-z", commit)
	changed, diffErr := g.list("diff", "--name-only", "-z", "--no-renames", "--no-ext-diff", "--ignore-submodules=all", commit, "--")
	leftOut, sparseErr := g.leftOut()
	if err := cmp.Or(treeErr, diffErr, sparseErr); err != nil {
		return nil, err
	}
	isChanged, sources := map[string]bool{}, map[string]source{}
	for _, name := range changed {
		isChanged[name] = true
	}
	for _, entry := range entries {
		switch about, name, _ := strings.Cut(entry, "\t"); {
		case strings.HasPrefix(about, "160000"):
			sources[name] = asSubmodule
		case leftOut[name] && !isWithin(name, folders):
			// It may be a large repository, of which a partial clone would have to download the rest.
		case leftOut[name] || (isChanged[name] && !asEdited):
			sources[name] = fromRepository
		default:
			sources[name] = fromWorkingTree
		}
	}
	if len(folders) == 0 {
		return sources, nil
	}
	// What git ignores, such as private pillar, is on both sides.
	args := []string{"ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--"}
	if asEdited {
		args = []string{"ls-files", "-z", "--others", "--cached", "--"}
	}
	more, err := g.list(append(args, folders...)...)
	for _, name := range more {
		// A repository within the checkout is listed as its folder.
		name, isRepository := strings.CutSuffix(name, "/")
		if _, listed := sources[name]; listed {
			continue
		}
		if sources[name] = fromWorkingTree; isRepository {
			sources[name] = asSubmodule
		}
	}
	return sources, err
}

// checkOut has git write some files of a commit below a scratch folder, through an index of its own, and returns where they are.
func (g *withGit) checkOut(commit string, names []string, scratch string) (dir string, err error) {
	if dir = filepath.Join(scratch, "files"); len(names) == 0 {
		return dir, nil
	}
	// An LFS file stays a pointer, as in gitfs, so that nothing is downloaded.
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index"), "GIT_LFS_SKIP_SMUDGE=1"}
	plain := strings.Fields("-c core.sparseCheckout=false -c index.sparse=false -c core.splitIndex=false")
	if _, err = g.run(env, "", append(plain, "read-tree", "--no-recurse-submodules", commit)...); err == nil {
		_, err = g.run(env, strings.Join(names, "\x00"), append(plain, "checkout-index", "-z", "--stdin", "--prefix="+filepath.ToSlash(dir)+"/")...)
	}
	return dir, err
}

// copyFile copies a file or a symlink. One that has been deleted is left out.
func copyFile(into *os.Root, from, name string) error {
	whole := filepath.Join(from, name)
	switch info, err := os.Lstat(whole); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(whole)
		if err != nil {
			return err
		}
		return writeLink(into, name, filepath.ToSlash(target))
	case !info.Mode().IsRegular():
		return nil
	}
	file, err := os.Open(whole)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return writeFile(into, name, file)
}
