package live

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/internal/workspace"
)

// disk is the settings, the minions and the files at one moment. If it has an error, it has nothing else but its stamps.
type disk struct {
	*workspace.Workspace
	err      error
	baseline *diag.Report
	compiler *compiler.Compiler
	kept     *site.Kept

	sources *site.State
	roots   []site.Root
	// texts holds those that have been read, by version.
	texts *sync.Map
	// settingsStamp and filesStamp change whenever the settings or the minions may have, and the files.
	settingsStamp, filesStamp string
}

func (d *disk) close() {
	if d.Workspace != nil {
		d.Close()
	}
}

// load reads everything. before may be nil.
func load(ctx context.Context, r *Request, before *disk) *disk {
	c, err := r.Configuration()
	d := &disk{err: err, settingsStamp: r.stamp(c, err), compiler: &compiler.Compiler{}, kept: &site.Kept{}}
	if err == nil {
		d.err = d.open(ctx, r, c)
	}
	// A Compiler must always be given the same Python.
	if d.err == nil && before != nil && before.Workspace != nil && before.Options.Python == nil && d.Options.Python == nil {
		d.compiler, d.kept = before.compiler, before.kept
	}
	return d
}

func (d *disk) open(ctx context.Context, r *Request, c *config.Config) (err error) {
	if own := os.Getenv("SALTERN_PYTHON"); r.IgnorePython && c.Python != own {
		if c.Python = own; r.Python == "" {
			r.Tell("the python of " + c.Path + " is not run; to run the tree's own modules, start `saltern lsp` with --python PATH")
		}
	}
	if d.baseline, err = r.ReadBaseline(r.Baseline); err != nil {
		return fmt.Errorf("cannot read the baseline %s: %w", r.Baseline, err)
	}
	if d.Workspace, err = workspace.OpenWith(ctx, c, r.Request); err != nil {
		return err
	}
	if remotes := site.Fetched(d.Config); r.RefuseFetch && remotes != nil {
		return fmt.Errorf("the tree needs %s; if you trust %s, start `saltern lsp` with --fetch", strings.Join(remotes, " and "), c.Path)
	}
	if err := d.Read(ctx); err != nil {
		return err
	}
	d.Options.WholeTree, d.Options.Incremental, d.Options.NoCache = true, true, r.NoCache
	return d.list(d.Sources, r.Saltenv)
}

func (d *disk) list(sources *site.State, saltenv string) (err error) {
	d.sources, d.texts, d.filesStamp = sources, &sync.Map{}, ""
	d.roots, err = sources.Roots(saltenv, d.Minions)
	for _, root := range d.roots {
		key, keyErr := root.Key()
		d.filesStamp, err = d.filesStamp+key, cmp.Or(err, keyErr)
	}
	return err
}

// again returns the disk as it is now, which is d if nothing has changed. retry tries once more what has failed.
func (d *disk) again(ctx context.Context, r *Request, retry bool) *disk {
	if r.stamp(r.Configuration()) != d.settingsStamp || (d.err != nil && d.sources == nil && retry) {
		return load(ctx, r, d)
	}
	if d.sources == nil {
		return d
	}
	now := *d
	sources := d.sources.Again()
	if now.err = cmp.Or(now.list(sources, r.Saltenv), sources.Check()); now.filesStamp == d.filesStamp && fmt.Sprint(now.err) == fmt.Sprint(d.err) {
		return d
	}
	return &now
}

// stamp describes a configuration, and the files that are read once with it.
func (r *Request) stamp(c *config.Config, err error) string {
	if err != nil {
		return err.Error()
	}
	// These come from more than the file's own text.
	found, _ := json.Marshal([]any{c.FileRoots, c.PillarRoots, c.Site}) // they are plain data
	given, usual := r.Inventory, c.Inventory
	for _, name := range []string{c.Path, r.Baseline, cmp.Or(given.Grains, usual.Grains), cmp.Or(given.Pillar, usual.Pillar), cmp.Or(given.Facts, usual.Facts)} {
		if name == "" {
			continue
		}
		_ = filepath.WalkDir(site.RealPath(name), func(path string, _ fs.DirEntry, _ error) error { // what is missing adds nothing
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				found = fmt.Append(found, path, info.Size(), info.ModTime().UnixNano())
			}
			return nil
		})
	}
	for _, roots := range slices.Concat(c.FileRoots, c.PillarRoots) {
		for _, dir := range roots.Dirs {
			matches, _ := filepath.Glob(dir) // a name that is no pattern is read as it is
			found = fmt.Append(found, matches)
		}
	}
	return string(found)
}
