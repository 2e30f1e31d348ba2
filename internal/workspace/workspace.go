// Package workspace puts together what is compiled without a server: a configuration, its files, its minions and its Python.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/checkout"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/pyworker"
	"github.com/saltern/saltern/internal/site"
)

// Request says what to open. What it leaves empty comes from the configuration.
type Request struct {
	// Config names the file. Without one, it is looked for in Dir.
	Config, Dir     string
	Saltenv, Python string
	Inventory       inventory.Files
	// Pushed keeps a clone from standing in for its remote.
	Pushed bool
	// Cache has Build and Diff keep their results in the user's cache folder, and use those of the last run.
	Cache bool
	// GrainsAt returns each minion's grains, as JSON, for an inventory that is a URL.
	GrainsAt func(ctx context.Context, url string) (map[string]string, error)
	// Tell hears what the user should know.
	Tell func(string)
}

// Workspace is what a command compiles. It must be closed.
type Workspace struct {
	Config  *config.Config
	Minions []compiler.Minion
	// Sources, Release and Options are set by Read.
	Sources *site.State
	Release *compiler.Release
	Options compiler.Options

	request Request
	python  *pyworker.Pool
	scratch string
}

// Open reads the configuration and the minions.
func Open(ctx context.Context, r Request) (*Workspace, error) {
	c, err := r.Configuration()
	if err != nil {
		return nil, err
	}
	return OpenWith(ctx, c, r)
}

// Configuration reads the one that the request names, or finds it.
func (r *Request) Configuration() (*config.Config, error) {
	if r.Config == "" {
		return config.Find(r.Dir)
	}
	return config.LoadForChecks(r.Config)
}

// OpenWith is Open for a configuration that has been read already.
func OpenWith(ctx context.Context, c *config.Config, r Request) (w *Workspace, err error) {
	w = &Workspace{Config: c, request: r}
	if len(c.Remotes)+len(c.GitPillar) > 0 && !r.Pushed && cmp.Or(r.Saltenv, c.UsualSaltenv()) == "base" {
		w.useWorkingCopy(ctx)
	}
	if err := w.loadMinions(ctx); err != nil {
		return nil, err
	}
	if w.Config.Python = cmp.Or(r.Python, w.Config.Python); w.Config.Python == "" {
		return w, nil
	}
	if w.python, err = pyworker.Open(ctx, w.Config.Python); err != nil {
		return nil, err
	}
	if w.python.Isolation == "" {
		r.Tell("warning: " + pyworker.NoIsolation)
	}
	return w, nil
}

// Close ends the workers, and deletes what was fetched.
func (w *Workspace) Close() {
	if w.python != nil {
		w.python.Close()
	}
	_ = os.RemoveAll(w.scratch) // it is a temporary folder, or ""
}

// useWorkingCopy puts the checkout in place of the remote that it is a clone of, if any.
func (w *Workspace) useWorkingCopy(ctx context.Context) {
	repo, err := checkout.Open(ctx, w.request.Dir)
	if err != nil {
		return
	}
	if w.Config = repo.Local(w.Config, false); w.Config.WorkingCopy.Dir == "" {
		return
	}
	w.request.Tell("using the working copy in place of " + w.Config.WorkingCopy.Of.String())
	files := &w.Config.Inventory
	for _, name := range []*string{&files.Grains, &files.Pillar, &files.Facts, &w.Config.Python} {
		if _, err := os.Stat(*name); strings.Contains(*name, "/") && errors.Is(err, fs.ErrNotExist) {
			w.request.Tell("going on without the configuration's " + *name + ", which is not on this machine")
			*name = ""
		}
	}
}

func (w *Workspace) loadMinions(ctx context.Context) (err error) {
	given, usual := w.request.Inventory, w.Config.Inventory
	files := inventory.Files{Grains: cmp.Or(given.Grains, usual.Grains), Pillar: cmp.Or(given.Pillar, usual.Pillar), Facts: cmp.Or(given.Facts, usual.Facts)}
	var known map[string]string
	if strings.HasPrefix(files.Grains, "http://") || strings.HasPrefix(files.Grains, "https://") {
		if known, err = w.request.GrainsAt(ctx, files.Grains); err != nil {
			return err
		}
		files.Grains = ""
	}
	loaded, err := inventory.LoadWith(files, known)
	if err != nil {
		return err
	}
	for _, warning := range loaded.Warnings {
		w.request.Tell("warning: " + warning)
	}
	w.Minions = loaded.Minions
	return nil
}

func (w *Workspace) needScratch() (err error) {
	if w.scratch == "" {
		w.scratch, err = os.MkdirTemp("", "saltern-")
	}
	return err
}

// Read fetches any remotes, and makes the release of the files as they are now.
func (w *Workspace) Read(ctx context.Context) error {
	c, saltenv := w.Config, w.request.Saltenv
	if len(c.Remotes)+len(c.GitPillar) > 0 {
		if err := w.needScratch(); err != nil {
			return err
		}
	}
	state, err := site.New(c, w.scratch).Fetch(ctx)
	if err == nil {
		err = state.Check()
	}
	if err != nil {
		return err
	}
	w.Sources = state
	if w.Options = c.CompilerOptions(); w.python != nil {
		w.Options.Python = w.python
	}
	if saltenv != "" || len(c.Remotes) > 0 {
		w.Options.Saltenvs = []string{cmp.Or(saltenv, c.UsualSaltenv())}
	}
	if w.Release, err = state.Release(saltenv); err == nil {
		state.AddOwnPillar(w.Release, w.Minions)
	}
	return err
}
