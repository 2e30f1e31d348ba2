package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
)

func renderCommand() *cobra.Command {
	var flags treeFlags
	var minion string
	cmd := &cobra.Command{
		Use:   "render FILE",
		Short: "Show a file's text after Jinja",
		Long: `Show an SLS, a pillar file or a managed template as Jinja renders it for one minion.

FILE is a path, a salt:// URL or an SLS name. A template gets the context of the state that
deploys it. The text is shown even if it is not valid YAML; diagnostics go to standard error.`,
		Example: `  saltern render states/nginx/init.sls --minion web1 --inventory inventory.json`,
		Args:    cobra.ExactArgs(1),
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&minion, "minion", "m", "", "the minion's `name`, unless the inventory has only one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, ".", func(t *tree) error {
			chosen, err := t.chooseOne(minion)
			if err != nil {
				return err
			}
			r, err := compiler.Render(cmd.Context(), t.Release, chosen, t.Options, t.shownName(args[0]))
			if err != nil {
				return err
			}
			return writeRendering(cmd, r)
		})
	}
	return cmd
}

// chooseOne returns the minion of a name, or else the only one. Without an inventory it makes one up.
func (t *tree) chooseOne(name string) (compiler.Minion, error) {
	switch {
	case name != "":
		if err := t.choose([]string{name}); err != nil {
			return compiler.Minion{}, err
		}
	case len(t.Minions) == 0:
		return compiler.Minion{ID: "local"}, nil
	}
	if len(t.Minions) > 1 {
		return compiler.Minion{}, fmt.Errorf("choose one of the %d minions with --minion", len(t.Minions))
	}
	return t.Minions[0], nil
}

// shownName turns a path on disk into the name that diagnostics use.
func (t *tree) shownName(name string) string {
	absolute, _ := filepath.Abs(name)
	if info, err := os.Stat(absolute); err == nil && !info.IsDir() && len(t.Config.Remotes) == 0 {
		if relative, err := filepath.Rel(t.Config.Dir, absolute); err == nil {
			return filepath.ToSlash(relative)
		}
	}
	return name
}

func writeRendering(cmd *cobra.Command, r *compiler.Rendering) (outcome error) {
	stderr := cmd.ErrOrStderr()
	if !r.Reached {
		warn(stderr, "the minion does not render this file, so it is rendered on its own")
	}
	for i, text := range r.Texts {
		if len(r.Texts) > 1 {
			warn(stderr, fmt.Sprintf("use %d of %d:", i+1, len(r.Texts)))
		}
		if _, err := io.WriteString(cmd.OutOrStdout(), text); err != nil {
			return err
		}
	}
	for i, d := range r.Diagnostics {
		_, _ = io.WriteString(stderr, styleFor(stderr).Diagnostic(&r.Diagnostics[i]))
		if d.Severity == diag.Error || r.Texts == nil {
			outcome = errTree
		}
	}
	return outcome
}
