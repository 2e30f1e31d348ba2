package main

import (
	"cmp"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/checkout"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
)

func diffCommand() *cobra.Command {
	var flags treeFlags
	cmd := &cobra.Command{
		Use:   "diff [REF [REF]]",
		Short: "Show what a change does to the minions",
		Long: `Compare two revisions of a git checkout: the states and managed files that change, grouped by
minion, and the errors that are new or fixed. The first REF defaults to HEAD, and the second to the
working tree. Secrets are replaced by stand-ins. It exits 1 if the change brings an error.`,
		Example: `  saltern diff --inventory inventory.json
  saltern diff origin/main HEAD --inventory inventory.json --format markdown`,
		Args: cobra.MaximumNArgs(2),
	}
	flags.register(cmd)
	format := choiceFlag(cmd, "format", "the output", "text", "markdown", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		revisions := append(slices.Clip(args), "", "")
		d, err := flags.diff(cmd, cmp.Or(revisions[0], "HEAD"), revisions[1])
		if err != nil {
			return err
		}
		return writeDiff(cmd.OutOrStdout(), d, *format)
	}
	return cmd
}

// diff compares two revisions, of which "" is the working tree.
func (f *treeFlags) diff(cmd *cobra.Command, revisions ...string) (*plan.Diff, error) {
	t, err := f.load(cmd, ".")
	if err != nil {
		return nil, err
	}
	repo, err := checkout.Open(t.config.Dir)
	if err != nil {
		return nil, err
	}
	local := repo.Local(t.config, true)
	scratch, err := os.MkdirTemp("", "saltern-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	var shared compiler.Compiler
	var builds [3]*compiler.Build
	for i, revision := range revisions {
		if t.config = local; revision != "" {
			dir, err := os.MkdirTemp(scratch, "")
			if err == nil {
				t.config, err = repo.At(revision, local, dir)
			}
			if err != nil {
				return nil, err
			}
		}
		if err := f.open(cmd, t, scratch); err != nil {
			return nil, err
		}
		o := &t.options
		o.KeepPlans, o.KeepTexts, o.WholeTree, o.HideSecrets, o.StandIns = true, true, true, true, t.config.StandIns
		if i == 0 {
			// Supplied pillar is a copy of what the old side gives, and would hide the change.
			if t.minions, err = shared.SiftPillar(cmd.Context(), t.release, t.minions, t.options); err != nil {
				return nil, err
			}
		}
		if builds[i+1], err = shared.Build(cmd.Context(), t.release, t.minions, t.options, builds[i]); err != nil {
			return nil, err
		}
	}
	return builds[2].Diff(cmd.Context(), builds[1])
}

func writeDiff(out io.Writer, d *plan.Diff, format string) (err error) {
	switch format {
	case "json":
		err = report.WriteJSON(out, d)
	case "markdown":
		_, err = io.WriteString(out, report.Markdown(d, "", forge.MaxComment))
	default:
		_, err = io.WriteString(out, styleFor(out).Diff(d))
	}
	if err == nil && d.Verdict() == diag.Failed {
		return errTree
	}
	return err
}

func compareCommand() *cobra.Command {
	var saltenv string
	return saltenvFlag(remote("compare [RELEASE [RELEASE]]", "Show what differs between two releases: by default, the served one and the head", cobra.MaximumNArgs(2), func(s *session) error {
		releases := append(slices.Clip(s.args), "", "")
		d, err := s.Diff(s.ctx, saltenv, releases[0], releases[1])
		if err != nil {
			return err
		}
		return writeDiff(s.cmd.OutOrStdout(), d, map[bool]string{true: "json"}[s.asJSON])
	}), &saltenv)
}
