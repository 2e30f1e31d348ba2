package main

import (
	"cmp"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/workspace"
)

func diffCommand() *cobra.Command {
	var flags treeFlags
	cmd := &cobra.Command{
		Use:   "diff [REF [REF]]",
		Short: "Show what a change does to the minions",
		Long: `Compare two revisions of a git checkout: the states and managed files that change, grouped by
minion, and the errors that are new or fixed. The first REF defaults to HEAD, and the second to the
working tree. Secrets are hidden. It exits 1 if the change brings an error.`,
		Example: `  saltern diff --inventory inventory.json
  saltern diff origin/main HEAD --inventory inventory.json --format markdown`,
		Args: cobra.MaximumNArgs(2),
	}
	flags.register(cmd)
	flags.registerNoCache(cmd)
	flags.keepsResults = true
	format := choiceFlag(cmd, "format", "the output", "text", "markdown", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		revisions := append(slices.Clip(args), "", "")
		w, err := workspace.Open(cmd.Context(), flags.request(cmd, "."))
		if err != nil {
			return err
		}
		defer w.Close()
		d, err := w.Diff(cmd.Context(), cmp.Or(revisions[0], "HEAD"), revisions[1], flags.noCache)
		if err != nil {
			return err
		}
		return writeDiff(cmd.OutOrStdout(), d, *format)
	}
	return cmd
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
