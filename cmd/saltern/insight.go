package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

// questionFlags are those of a command that asks either a tree or a server.
type questionFlags struct {
	treeFlags
	server, tokenFile, caFile string
}

const whereAsked = `

It asks the tree here, or the server that --server names. SALTERN_SERVER counts too, unless --config or
--inventory is given. A server answers for its served release, with secrets hidden.`

func (f *questionFlags) register(cmd *cobra.Command) {
	f.treeFlags.register(cmd)
	cmd.Long += whereAsked
	cmd.Flags().StringVar(&f.server, "server", "", "ask the server at this `URL`")
	cmd.Flags().StringVar(&f.tokenFile, "token-file", "", "a `file` with the server's token (default: SALTERN_TOKEN)")
	cmd.Flags().StringVar(&f.caFile, "ca-file", "", "a `file` with the authority that signed the server's certificate")
}

func ask[T any](cmd *cobra.Command, f *questionFlags, ofServer func(*api.Client) (T, error), ofTree func(*tree) (T, error)) (answer T, err error) {
	server := f.server
	if f.config+f.files.Grains == "" {
		server = cmp.Or(server, os.Getenv("SALTERN_SERVER"))
	}
	if server != "" {
		client, err := connect(server, f.tokenFile, f.caFile, f.config)
		if err != nil {
			return answer, err
		}
		return ofServer(client)
	}
	err = f.with(cmd, ".", func(t *tree) (err error) {
		answer, err = ofTree(t)
		return err
	})
	return answer, err
}

// trace compiles the one minion of a name.
func (t *tree) trace(cmd *cobra.Command, name string) (*compiler.Trace, error) {
	if err := t.choose([]string{name}); err != nil {
		return nil, err
	}
	if len(t.Minions) > 1 {
		return nil, fmt.Errorf("%q fits %d minions; name one", name, len(t.Minions))
	}
	return new(compiler.Compiler).Trace(cmd.Context(), t.Release, t.Minions[0], t.Options)
}

func write(cmd *cobra.Command, format string, answer any, text func() string) error {
	if format == "json" {
		return report.WriteJSON(cmd.OutOrStdout(), answer)
	}
	_, err := io.WriteString(cmd.OutOrStdout(), text())
	return err
}

func explainCommand() *cobra.Command {
	var flags questionFlags
	cmd := &cobra.Command{
		Use:   "explain MINION STATE",
		Short: "Show why a minion gets a state",
		Long: `Show the top entry and the includes that lead to a state, each extend and _in requisite that changed it,
and the grains and pillar that its file read, with the pillar files that set them. STATE is an ID or a name.`,
		Example: "  saltern explain web1 nginx-config --inventory inventory.json",
		Args:    cobra.ExactArgs(2),
	}
	flags.register(cmd)
	format := choiceFlag(cmd, "format", "the output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		all, err := ask(cmd, &flags, func(c *api.Client) ([]plan.Explanation, error) {
			return c.Explain(cmd.Context(), args[0], args[1], flags.saltenv)
		}, func(t *tree) ([]plan.Explanation, error) {
			trace, err := t.trace(cmd, args[0])
			if err != nil {
				return nil, err
			}
			return trace.ExplainAll(args[1])
		})
		if err != nil {
			return err
		}
		return write(cmd, *format, map[string]any{"states": all}, func() string { return styleFor(cmd.OutOrStdout()).Explanations(all) })
	}
	return cmd
}

func graphCommand() *cobra.Command {
	var flags questionFlags
	cmd := &cobra.Command{
		Use:     "graph MINION",
		Short:   "Print a minion's requisite graph",
		Long:    "Print a minion's states in their run order, with an arrow from each to those that have a requisite on it.\nIt exits 1 if the plan has failed.",
		Example: "  saltern graph web1 --inventory inventory.json | dot -Tsvg > web1.svg",
		Args:    cobra.ExactArgs(1),
	}
	flags.register(cmd)
	format := choiceFlag(cmd, "format", "the output", "dot", "mermaid", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		g, err := ask(cmd, &flags, func(c *api.Client) (*plan.Graph, error) { return c.Graph(cmd.Context(), args[0], flags.saltenv) }, func(t *tree) (*plan.Graph, error) {
			trace, err := t.trace(cmd, args[0])
			if err != nil {
				return nil, err
			}
			return &trace.Graph, nil
		})
		if err != nil {
			return err
		}
		if g.Status != plan.OK || g.Truncated {
			warn(cmd.ErrOrStderr(), fmt.Sprintf("warning: the graph is not whole: the plan is %s, and %d edges are shown", g.Status, len(g.Edges)))
		}
		draw := map[string]func(*plan.Graph) string{"dot": report.DOT, "mermaid": report.Mermaid}[*format]
		if err := write(cmd, *format, g, func() string { return draw(g) }); err != nil || g.Status != plan.Failed {
			return err
		}
		return errTree
	}
	return cmd
}

func whoCommand() *cobra.Command {
	var flags questionFlags
	cmd := &cobra.Command{
		Use:   "who KIND [SUBJECT]",
		Short: "List the minions that an SLS, a state, a file, a pillar key or a target reaches",
		Long:  "KIND is sls, state, file, pillar or target; or unreached, for the files that reach no minion.\nThe names go to standard output, and a summary to standard error.",
		Example: `  saltern who sls web.tls
  saltern who file states/web/map.jinja
  saltern who pillar web:port
  saltern who target 'G@os:Debian and web*'
  saltern who unreached`,
		Args: cobra.RangeArgs(1, 2), ValidArgs: compiler.Kinds,
	}
	flags.register(cmd)
	format := choiceFlag(cmd, "format", "the output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q := compiler.Question{Kind: args[0], Subject: strings.Join(args[1:], "")}
		reach, err := ask(cmd, &flags, func(c *api.Client) (*plan.Reach, error) {
			return c.Who(cmd.Context(), q.Kind, q.Subject, flags.saltenv)
		}, func(t *tree) (*plan.Reach, error) {
			if err := t.choose(nil); err != nil {
				return nil, err
			}
			t.Options.KeepPlans, t.Options.WholeTree = true, true
			return new(compiler.Compiler).Who(cmd.Context(), t.Release, t.Minions, t.Options, q, func() (*compiler.Build, error) { return t.build(cmd) })
		})
		if err != nil {
			return err
		}
		if *format == "text" {
			defer warn(cmd.ErrOrStderr(), report.ReachSummary(reach, q.Kind == "unreached"))
		}
		return write(cmd, *format, reach, func() string {
			var out strings.Builder
			for _, name := range slices.Concat(reach.Minions, reach.Files) {
				out.WriteString(report.Printable(name) + "\n")
			}
			return out.String()
		})
	}
	return cmd
}
