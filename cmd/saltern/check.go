package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/checkout"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/textfile"
	"github.com/saltern/saltern/internal/version"
)

func checkCommand() *cobra.Command {
	var flags treeFlags
	var baselinePath string
	var strict, watching bool
	cmd := &cobra.Command{
		Use:   "check [FOLDER]",
		Short: "Find the mistakes in a Salt tree",
		Long: `Compile every minion's highstate, check what Salt leaves to the run, and report each
mistake once with its file, line, likely fix and the minions affected.

Without a configuration, check finds the tree in FOLDER. Without an inventory, it makes
the checks that need no minion and reads "unverified". It exits 1 if there is an error.`,
		Example: `  saltern check
  salt '*' grains.items --out=json --static > inventory.json
  saltern check --inventory inventory.json
  saltern check --watch
  saltern check --format json > baseline.json; saltern check --baseline baseline.json`,
		Args: cobra.MaximumNArgs(1),
	}
	flags.register(cmd)
	flags.registerTuning(cmd)
	flags.keepsResults = true
	format := choiceFlag(cmd, "format", "the output", "text", "json", "sarif", "github", "gitlab")
	cmd.Flags().StringVar(&baselinePath, "baseline", "", "leave out what this `file`, an earlier --format json, reports already")
	cmd.Flags().BoolVar(&strict, "strict", false, "also exit 1 for warnings, and if anything is unverified")
	cmd.Flags().BoolVar(&watching, "watch", false, "check again whenever a file, the configuration or the inventory changes, until interrupted")
	judge := func(r *diag.Report) error {
		// A plan that failed for a known error does not count against --strict.
		unverified := r.Summary.Minions == 0 || r.Summary.Incomplete > 0
		if r.Summary.Errors > 0 || (strict && (r.Summary.Warnings > 0 || unverified)) {
			return errTree
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && flags.config != "" {
			return errors.New("name either a folder or a --config, not both")
		}
		if watching {
			if *format != "text" || flags.profile || flags.cpuProfile != "" {
				return errors.New("--watch writes only text, and no profile")
			}
			request := live.Request{Request: flags.request(cmd, append(args, ".")[0]), Baseline: baselinePath, ReadBaseline: readBaseline, NoCache: flags.noCache}
			return watch(cmd, request, judge)
		}
		baseline, err := readBaseline(baselinePath)
		if err != nil {
			return fmt.Errorf("cannot read the baseline %s: %w", baselinePath, err)
		}
		return flags.with(cmd, append(args, ".")[0], func(t *tree) error {
			t.Options.WholeTree = true
			b, err := t.build(cmd)
			if err != nil {
				return err
			}
			r := b.Report()
			if baseline != nil {
				report.DropKnown(r, baseline)
			}
			if err := t.write(cmd.Context(), cmd.OutOrStdout(), r, *format); err != nil {
				return err
			}
			return judge(r)
		})
	}
	return cmd
}

func readBaseline(path string) (*diag.Report, error) {
	if path == "" {
		return nil, nil
	}
	text, err := textfile.Read(path, inventory.MaxFile)
	if err != nil {
		return nil, err
	}
	var baseline diag.Report
	if json.Unmarshal([]byte(text), &baseline) != nil || baseline.Diagnostics == nil {
		return nil, errors.New("it is not the output of `saltern check --format json`")
	}
	return &baseline, nil
}

func (t *tree) write(ctx context.Context, out io.Writer, r *diag.Report, format string) (err error) {
	if format == "json" {
		return report.WriteJSON(out, r)
	}
	here, _ := os.Getwd()
	fallback := ""
	if format != "text" {
		// A forge looks for a path from the top of the repository, wherever the command was run.
		if repo, err := checkout.Open(ctx, here); err == nil {
			here = repo.Top
		}
		if configured, err := filepath.Abs(t.Config.Path); err == nil && t.Config.Path != "" {
			fallback = relativeTo(here, configured)
		}
	}
	switch report.Rebase(r, t.pathsStart(here), fallback); format {
	case "sarif":
		return report.WriteJSON(out, report.SARIF(r, version.Name()))
	case "gitlab":
		return report.WriteJSON(out, report.GitLab(r))
	case "github":
		_, err = io.WriteString(out, report.GitHub(r))
	default:
		_, err = io.WriteString(out, styleFor(out).Text(r))
	}
	return err
}
