package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manualCommand writes the man page itself, since cobra's generator would link a Markdown parser into every start.
func manualCommand() *cobra.Command {
	return &cobra.Command{
		Use: "manual", Short: "Print the man page", Args: cobra.NoArgs, Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var page strings.Builder
			root := cmd.Root()
			fmt.Fprintf(&page, ".TH SALTERN 1\n.SH NAME\nsaltern \\- %s\n.SH SYNOPSIS\n.B saltern\n.I command\n.RI [ flags ]\n.SH DESCRIPTION\n%s\n.SH COMMANDS\n", roff(root.Short), roff(root.Long))
			describeCommands(&page, root)
			page.WriteString(".SH SEE ALSO\nThe manual in\n.IR /usr/share/doc/saltern .\n")
			_, err := io.WriteString(cmd.OutOrStdout(), page.String())
			return err
		},
	}
}

func describeCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(page, ".SS %s\n%s.\n", roff(parent.CommandPath()+" "+cmd.Use), roff(cmd.Short))
		if cmd.Name() == "completion" {
			continue
		}
		if cmd.Long != "" {
			fmt.Fprintf(page, ".PP\n%s\n", roff(cmd.Long))
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if argument, usage := pflag.UnquoteUsage(flag); !flag.Hidden && flag.Name != "help" {
				if !strings.Contains(" false [] 0 0s ", " "+flag.DefValue+" ") && flag.DefValue != "" {
					usage += " (default: " + flag.DefValue + ")"
				}
				fmt.Fprintf(page, ".TP\n\\fB%s\\fP \\fI%s\\fP\n%s\n", roff("--"+flag.Name), roff(argument), roff(usage))
			}
		})
		if cmd.Example != "" {
			fmt.Fprintf(page, ".PP\n.EX\n%s\n.EE\n", roff(cmd.Example))
		}
		describeCommands(page, cmd)
	}
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, `"`, `\(dq`, "\n\n", "\n.PP\n", "\n.", "\n\\&.")

func roff(text string) string { return roffEscapes.Replace(text) }
