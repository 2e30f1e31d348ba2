package main

import (
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/lsp"
)

func lspCommand() *cobra.Command {
	var flags treeFlags
	var baseline string
	var fetch bool
	cmd := &cobra.Command{
		Use:   "lsp",
		Short: "Check a tree as you type, as an editor's language server",
		Long: `Speak the Language Server Protocol on standard input and output. An editor starts this; docs/editors.md has the settings.

It makes the checks of ` + "`saltern check`" + ` on unsaved text, follows names to their definitions, shows an
expression's values across the fleet, completes names, and shows a file as rendered for a minion.

A checkout's own configuration cannot make it run Python or fetch a remote. Only --python and --fetch do.`,
		Args: cobra.NoArgs,
	}
	flags.register(cmd)
	flags.registerNoCache(cmd)
	flags.keepsResults = true
	cmd.Flags().StringVar(&baseline, "baseline", "", "leave out what this `file`, an earlier check --format json, reports already")
	cmd.Flags().BoolVar(&fetch, "fetch", false, "fetch the remotes that the configuration names, other than the one that is checked out")
	// Some editors pass this to every server.
	cmd.Flags().Bool("stdio", true, "talk on standard input and output, which is the only way")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		stream := struct {
			io.ReadCloser
			io.Writer
		}{os.Stdin, os.Stdout}
		return lsp.Serve(cmd.Context(), stream, live.Request{
			Request: flags.request(cmd, "."), Baseline: baseline, ReadBaseline: readBaseline, RefuseFetch: !fetch && !flags.pushed, NoCache: flags.noCache,
		})
	}
	return cmd
}
