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
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/pyworker"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/internal/spell"
)

// treeFlags are those of the commands that compile without a server.
type treeFlags struct {
	config, saltenv, cpuProfile, python string
	files                               inventory.Files
	noCache, profile, pushed            bool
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

func (f *treeFlags) registerTuning(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.noCache, "no-cache", false, "reuse nothing between minions; the result is the same, only slower")
	cmd.Flags().BoolVar(&f.profile, "profile", false, "list the slowest files, and those that minions cannot share, on standard error")
	cmd.Flags().StringVar(&f.cpuProfile, "cpu-profile", "", "write a Go CPU profile to this `file`")
}

// tree is what a command compiles.
type tree struct {
	config  *config.Config
	release *compiler.Release
	minions []compiler.Minion
	options compiler.Options
	// python may be nil.
	python *pyworker.Pool
}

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
	t, err := f.load(cmd, dir)
	if err != nil {
		return err
	}
	mirrors := ""
	if len(t.config.Remotes)+len(t.config.GitPillar) > 0 {
		if mirrors, err = os.MkdirTemp("", "saltern-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(mirrors) }()
	}
	if err := f.open(cmd, t, mirrors); err != nil {
		return err
	}
	return use(t)
}

// load reads the configuration and the minions.
func (f *treeFlags) load(cmd *cobra.Command, dir string) (t *tree, err error) {
	tuneCollector(commandGrowth)
	if t = (&tree{}); f.config != "" {
		t.config, err = config.LoadForChecks(f.config)
	} else {
		t.config, err = config.Find(dir)
	}
	if err != nil {
		return nil, err
	}
	if len(t.config.Remotes)+len(t.config.GitPillar) > 0 && !f.pushed && cmp.Or(f.saltenv, t.config.Saltenv, "base") == "base" {
		useWorkingCopy(cmd, t, dir)
	}
	t.config.Python = cmp.Or(f.python, t.config.Python)
	if t.minions, err = loadMinions(cmd, f.files, t.config.Inventory); err != nil {
		return nil, err
	}
	return t, t.openPython(cmd)
}

func (t *tree) openPython(cmd *cobra.Command) (err error) {
	if t.config.Python == "" {
		return nil
	}
	if t.python, err = pyworker.Open(cmd.Context(), t.config.Python); err != nil {
		return err
	}
	if cobra.OnFinalize(t.python.Close); t.python.Isolation == "" {
		warn(cmd.ErrOrStderr(), "warning: "+pyworker.NoIsolation)
	}
	return nil
}

// open fetches any remotes into a folder, and makes the release.
func (f *treeFlags) open(cmd *cobra.Command, t *tree, mirrors string) error {
	state, err := site.New(t.config, mirrors).Fetch(cmd.Context())
	if err != nil {
		return err
	}
	if err = state.Check(); err != nil {
		return err
	}
	if t.options = t.config.CompilerOptions(); t.python != nil {
		t.options.Python = t.python
	}
	if t.options.NoCache, t.options.Profile = f.noCache, f.profile; f.saltenv != "" || len(t.config.Remotes) > 0 {
		t.options.Saltenvs = []string{cmp.Or(f.saltenv, t.config.Saltenv, "base")}
	}
	t.release, err = state.Release(f.saltenv)
	return err
}

// choose keeps the minions that fit any of the names or globs, or all if there are none.
func (t *tree) choose(patterns []string) error {
	if len(t.minions) == 0 {
		return errors.New("there are no minions; pass --inventory FILE, as `salt '*' grains.items --out=json --static` prints it")
	}
	ids := make([]string, len(t.minions))
	for i, m := range t.minions {
		ids[i] = m.ID
	}
	fits := func(pattern, id string) bool { return pattern == id || glob.Match(pattern, id) }
	for _, pattern := range patterns {
		if !slices.ContainsFunc(ids, func(id string) bool { return fits(pattern, id) }) {
			return fmt.Errorf("the inventory has no minion %q; %s", pattern, cmp.Or(spell.Hint(pattern, ids), "it has "+report.Some(ids)))
		}
	}
	t.minions = slices.DeleteFunc(t.minions, func(m compiler.Minion) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return fits(pattern, m.ID) })
	})
	return nil
}

func (t *tree) build(cmd *cobra.Command) (*compiler.Build, error) {
	if stderr := cmd.ErrOrStderr(); isTerminal(stderr) {
		var finish func()
		t.options.Progress, finish = progress(stderr)
		defer finish()
	}
	b, err := new(compiler.Compiler).Build(cmd.Context(), t.release, t.minions, t.options, nil)
	if err == nil && t.options.Profile {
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

// pathsStart returns where diagnostics' paths start, as seen from the working folder.
func (t *tree) pathsStart() string {
	here, _ := os.Getwd()
	relative, err := filepath.Rel(here, t.config.Dir)
	if err != nil || (len(t.config.Remotes) > 0 && t.config.WorkingCopy.Dir == "") {
		return "."
	}
	return filepath.ToSlash(relative)
}
