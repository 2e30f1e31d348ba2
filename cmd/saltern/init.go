package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/survey"
	"github.com/saltern/saltern/internal/workspace"
)

const madeUpInventory = "made-up-inventory.json"

func initCommand() *cobra.Command {
	var grains, python string
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Write a saltern.yaml for a checkout",
		Long: `Look at a checkout, and write a saltern.yaml with comments: its roots, its master's settings, and the
formulas that it names and does not hold. Without an inventory, also write one of made-up minions.
It ends by saying what would check more. It replaces no file.`,
		Example: "  saltern init --inventory inventory.json",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVarP(&grains, "inventory", "i", "", "the minions' grains: a `file` or folder of what grains.items prints")
	cmd.Flags().StringVar(&python, "python", "", "the `path` of a Python that imports Salt, to run the tree's own modules")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir, err := filepath.Abs(append(args, ".")[0])
		if err != nil {
			return err
		}
		if _, err := os.Lstat(filepath.Join(dir, config.DefaultName)); err == nil {
			return fmt.Errorf("%s exists already; move it away to start anew", filepath.Join(dir, config.DefaultName))
		}
		s, err := survey.Look(dir)
		if err != nil {
			return err
		}
		s.Inventory = cmp.Or(seenFrom(dir, grains), s.Inventory)
		if strings.Contains(python, "/") {
			python, _ = filepath.Abs(python) // the working folder is known by now
		}
		return (&setup{cmd: cmd, Survey: s, dir: dir, python: python}).run()
	}
	return cmd
}

// seenFrom returns a path that was given on the command line as a configuration in dir writes it.
func seenFrom(dir, name string) string {
	absolute, _ := filepath.Abs(name) // the working folder is known by now
	if relative, err := filepath.Rel(dir, absolute); err == nil && name != "" {
		return filepath.ToSlash(relative)
	}
	return name
}

// setup is one run of init.
type setup struct {
	*survey.Survey
	cmd         *cobra.Command
	dir, python string
	madeUp      map[string]survey.Grains
}

func (s *setup) run() error {
	if s.Inventory == "" {
		s.madeUp = s.Minions()
	}
	b, err := s.try()
	// An absent formula hides what its includer would have needed next.
	for round := 0; err == nil && round < 8; round++ {
		formulas, folders := b.Absent()
		changed := s.fitMinions(b.Report())
		if !changed && len(formulas)+len(folders) == len(s.AbsentFormulas)+len(s.AbsentFolders) {
			break
		}
		s.AbsentFormulas, s.AbsentFolders = formulas, folders
		b, err = s.try()
	}
	if err != nil {
		return err
	}
	said := "Wrote " + config.DefaultName
	if len(s.madeUp) > 0 {
		text, _ := json.MarshalIndent(s.madeUp, "", " ") // plain data cannot fail
		if err := writeNew(filepath.Join(s.dir, madeUpInventory), string(text)+"\n"); err != nil {
			return err
		}
		s.Inventory = madeUpInventory
		said += fmt.Sprintf(", and %s with %s that do not exist", madeUpInventory, report.Count(len(s.madeUp), "minion"))
	}
	if err := writeNew(filepath.Join(s.dir, config.DefaultName), s.Config(s.python)); err != nil {
		return err
	}
	r := b.Report()
	said += ".\n`saltern check` now finds " + report.Summary(r.Summary) + ".\n"
	for i, line := range s.advice(r) {
		if i == 0 {
			said += "\nTo check more:\n"
		}
		said += "- " + report.Printable(line) + "\n"
	}
	_, err = io.WriteString(s.cmd.OutOrStdout(), said)
	return err
}

func (s *setup) try() (*compiler.Build, error) {
	c, err := config.Parse(s.Config(s.python), s.dir)
	if err != nil {
		return nil, fmt.Errorf("the settings from %s cannot be used: %w", strings.Join(s.SettingsFrom, ", "), err)
	}
	w, err := workspace.OpenWith(s.cmd.Context(), c, new(treeFlags).request(s.cmd, s.dir))
	if err != nil {
		return nil, err
	}
	defer w.Close()
	for id, grains := range s.madeUp {
		text, _ := json.Marshal(grains) // plain data cannot fail
		w.Minions = append(w.Minions, compiler.Minion{ID: id, Grains: string(text)})
	}
	if err := w.Read(s.cmd.Context()); err != nil {
		return nil, err
	}
	w.Options.WholeTree = true
	return (&tree{w}).build(s.cmd)
}

// fitMinions gives the made-up minions the grains that they miss, and takes out those that fail for what only a real one has: pillar, or a file of its own.
func (s *setup) fitMinions(r *diag.Report) (changed bool) {
	before := len(s.madeUp)
	for _, d := range r.Diagnostics {
		if d.Missing.From == "grains" {
			for _, id := range d.Minions {
				if grains := s.madeUp[id]; grains != nil && grains[d.Missing.Key] == nil {
					grains[d.Missing.Key], changed = "made-up", true
				}
			}
			continue
		}
		lacksData := d.Code == diag.PillarKeyMissing || d.Code == diag.PythonError || d.Missing.Key != ""
		lacksFile := d.Code == diag.SLSMissing || d.Code == diag.SourceMissing || d.Code == diag.ImportMissing
		// If the line builds the name, it is probably built from the minion's.
		if d.Severity == diag.Error && (lacksData || (lacksFile && strings.ContainsAny(d.Source, "{~"))) {
			maps.DeleteFunc(s.madeUp, func(id string, _ survey.Grains) bool { return slices.Contains(d.Minions, id) })
		}
	}
	return changed || len(s.madeUp) < before
}

func (s *setup) advice(r *diag.Report) (lines []string) {
	add := func(when bool, format string, args ...any) {
		if when {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	waiting := func(code diag.Code) int {
		return len(slices.DeleteFunc(slices.Clone(r.Diagnostics), func(d diag.Diagnostic) bool { return d.Code != code }))
	}
	lacksPython := s.python == "" && os.Getenv("SALTERN_PYTHON") == "" && s.NeedsPython()
	add(s.madeUp != nil, "Export your real minions with `salt '*' grains.items --out=json --static > inventory.json`, and set saltern.inventory to that file.")
	add(lacksPython, "Set saltern.python to a Python that imports Salt, to run the tree's own Python (%s) and any ext_pillar that only reads its files.", report.Count(len(s.Python), "file"))
	add(s.EmptySubmodules != nil, "Run `git submodule update --init`, for %s.", report.Some(s.EmptySubmodules))
	add(s.AbsentFormulas != nil, "Add the folders of these formulas to file_roots, or correct their names: %s.", report.Some(s.AbsentFormulas))
	add(s.ExtPillarSigns != nil, "Copy the master's ext_pillar setting, if it has one. There are signs of %s.", report.Some(s.ExtPillarSigns))
	add(!lacksPython && waiting(diag.NeedsPillar) > 0, "Pillar waits for the master in %s. `saltern check` lists them; answer them under saltern.assume, or pass --pillar.", report.Count(waiting(diag.NeedsPillar), "place"))
	add(!lacksPython && waiting(diag.NeedsFact) > 0, "States wait for a node in %s. `saltern check` lists them; answer them under saltern.assume, or pass --facts.", report.Count(waiting(diag.NeedsFact), "place"))
	return lines
}
