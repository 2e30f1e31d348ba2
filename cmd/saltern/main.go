// Command saltern compiles, checks and serves Salt trees.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/saltern/saltern/internal/report"
)

// errTree ends a command that has already shown what is wrong with the tree.
var errTree = errors.New("the tree has errors")

func main() { os.Exit(run()) }

func run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	root := &cobra.Command{
		Use:   "saltern",
		Short: "Compile, check and serve Salt trees",
		Long: `saltern compiles Salt's top, SLS and pillar trees into a plan for each minion,
reports mistakes with their file, line and fix, and serves files and plans from git.

Exit codes: 0 fine, 1 the tree has errors, 2 saltern could not do the job.`,
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see '%s --help'", err, cmd.CommandPath())
	})
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"On a tree:", []*cobra.Command{initCommand(), checkCommand(), planCommand(), renderCommand(), filesCommand(), diffCommand(), verifyCommand(), upgradeCheckCommand(), lspCommand()}},
		{"On a tree or against a server:", []*cobra.Command{explainCommand(), whoCommand(), graphCommand()}},
		{"To run a server:", []*cobra.Command{serveCommand(), importCommand(), restoreCommand(), clusterCommand(), healthCommand()}},
		{"Beside Salt:", []*cobra.Command{agentCommand(), installModulesCommand()}},
		{"Against a server:", slices.Concat(statusCommands(), releaseCommands(), runCommands(), []*cobra.Command{rolloutCommand(), compareCommand(), minionCommand(), tokenCommand(), backupCommand()})},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(versionCommand(), manualCommand())
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return 0
	case errors.Is(err, errTree):
		return 1
	default:
		warn(os.Stderr, strings.Join(strings.Fields(err.Error()), " "))
		return 2
	}
}

func warn(to io.Writer, message string) {
	_, _ = fmt.Fprintln(to, "saltern:", report.Printable(message))
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func styleFor(w io.Writer) report.Style {
	return report.Style{Colour: os.Getenv("NO_COLOR") == "" && (isTerminal(w) || os.Getenv("CLICOLOR_FORCE") == "1")}
}

// choice is a flag that takes one of a few words. The first is the default.
type choice struct {
	value   string
	options []string
}

func choiceFlag(cmd *cobra.Command, name, usage string, options ...string) *string {
	c := &choice{options[0], options}
	cmd.Flags().Var(c, name, usage+": "+strings.Join(options, ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(options, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return &c.value
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "name" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return errors.New("choose one of " + strings.Join(c.options, ", "))
	}
	c.value = value
	return nil
}
