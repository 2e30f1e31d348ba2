package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/collector"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/spell"
	"github.com/saltern/saltern/internal/workspace"
)

// treeFlags are those of the commands that compile without a server.
type treeFlags struct {
	config, saltenv, cpuProfile, python string
	files                               inventory.Files
	noCache, profile, pushed            bool
	// keepsResults is set by the commands for which the cache on disk pays.
	keepsResults bool
}

func (f *treeFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.config, "config", "c", "", "the configuration `file` (default: saltern.yaml, or else the tree found here)")
	flags.StringVarP(&f.files.Grains, "inventory", "i", "", "the minions' grains: a `file` or folder of what grains.items prints, as JSON or YAML; or a server's URL, with a token in SALTERN_TOKEN")
	flags.StringVar(&f.files.Pillar, "pillar", "", "pillar from outside the tree: a `file` or folder of what pillar.items prints")
	flags.StringVar(&f.files.Facts, "facts", "", "a `file` of the nodes' answers to calls such as cmd.run")
	flags.StringVar(&f.saltenv, "saltenv", "", "pin the highstate to the saltenv of this `name`")
	flags.BoolVar(&f.pushed, "pushed", false, "read every remote as it is pushed, even within a clone of one")
	flags.StringVar(&f.python, "python", "", "run the tree's own modules with the Python at this `path`, which must import Salt (default: $SALTERN_PYTHON)")
}

func (f *treeFlags) registerNoCache(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noCache, "no-cache", false, "reuse nothing between minions or runs; the result is the same, only slower")
}

func (f *treeFlags) registerTuning(cmd *cobra.Command) {
	f.registerNoCache(cmd)
	cmd.Flags().BoolVar(&f.profile, "profile", false, "list the slowest files, and those that minions cannot share, on standard error")
	cmd.Flags().StringVar(&f.cpuProfile, "cpu-profile", "", "write a Go CPU profile to this `file`")
}

// tree is what a command compiles.
type tree struct{ *workspace.Workspace }

// with reads the inputs and calls use. dir is where to look if no configuration is named.
func (f *treeFlags) with(cmd *cobra.Command, dir string, use func(*tree) error) error {
	if f.cpuProfile != "" {
		out, err := os.Create(f.cpuProfile)
		if err != nil {
			return err
		}
		defer func() { pprof.StopCPUProfile(); _ = out.Close() }()
		if err := pprof.StartCPUProfile(out); err != nil {
			return err
		}
	}
	w, err := workspace.Open(cmd.Context(), f.request(cmd, dir))
	if err != nil {
		return err
	}
	defer w.Close()
	if err := w.Read(cmd.Context()); err != nil {
		return err
	}
	w.Options.NoCache, w.Options.Profile = f.noCache, f.profile
	return use(&tree{w})
}

func (f *treeFlags) request(cmd *cobra.Command, dir string) workspace.Request {
	collector.Tune(collector.Command)
	return workspace.Request{
		Config: f.config, Dir: dir, Saltenv: f.saltenv, Python: f.python, Inventory: f.files, Pushed: f.pushed,
		// A profile is of a whole compile.
		Cache:    f.keepsResults && !f.noCache && !f.profile && f.cpuProfile == "",
		GrainsAt: grainsOnServer, Tell: func(text string) { warn(cmd.ErrOrStderr(), text) },
	}
}

// choose keeps the minions that fit any of the names or globs, or all if there are none.
func (t *tree) choose(patterns []string) error {
	if len(t.Minions) == 0 {
		return errors.New("there are no minions; pass --inventory FILE, as `salt '*' grains.items --out=json --static` prints it")
	}
	ids := make([]string, len(t.Minions))
	for i, m := range t.Minions {
		ids[i] = m.ID
	}
	fits := func(pattern, id string) bool { return pattern == id || glob.Match(pattern, id) }
	for _, pattern := range patterns {
		if !slices.ContainsFunc(ids, func(id string) bool { return fits(pattern, id) }) {
			return fmt.Errorf("the inventory has no minion %q; %s", pattern, cmp.Or(spell.Hint(pattern, ids), "it has "+report.Some(ids)))
		}
	}
	t.Minions = slices.DeleteFunc(t.Minions, func(m compiler.Minion) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, m.ID) })
	})
	return nil
}

func (t *tree) build(cmd *cobra.Command) (*compiler.Build, error) {
	if stderr := cmd.ErrOrStderr(); isTerminal(stderr) {
		var finish func()
		t.Options.Progress, finish = progress(stderr)
		defer finish()
	}
	b, err := t.Build(cmd.Context(), cmd.Name())
	if err == nil && t.Options.Profile {
		_, err = io.WriteString(cmd.ErrOrStderr(), report.Profile(b.Profile()))
	}
	return b, err
}

// progress counts on one line of a terminal, once a run has proved long.
func progress(to io.Writer) (update func(done, total int), finish func()) {
	var mu sync.Mutex
	next, shown := time.Now().Add(500*time.Millisecond), false
	update = func(done, total int) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().After(next) || (shown && done == total) {
			next, shown = time.Now().Add(100*time.Millisecond), true
			_, _ = fmt.Fprintf(to, "\r\x1b[Kcompiling: %d of %d minions", done, total)
		}
		if shown && done == total {
			shown = false
			_, _ = io.WriteString(to, "\r\x1b[K")
		}
	}
	return update, func() { update(0, 0) }
}

// pathsStart returns where diagnostics' paths start, as seen from a folder.
func (t *tree) pathsStart(from string) string {
	if len(t.Config.Remotes) > 0 && t.Config.WorkingCopy.Dir == "" {
		return "."
	}
	return relativeTo(from, t.Config.Dir)
}

func relativeTo(dir, path string) string {
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return "."
	}
	return filepath.ToSlash(relative)
}
