package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"slices"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/report"
)

func planCommand() *cobra.Command {
	var flags treeFlags
	var sls []string
	cmd := &cobra.Command{
		Use:   "plan [MINION...]",
		Short: "Show what each minion's highstate would run",
		Long: `Compile the plans of the named minions, or of the whole inventory. A name may be a glob.

The text format lists the states in the order in which they run. json adds the pillar, files
and facts; lowstate is what state.show_lowstate prints. It exits 1 if a plan has an error.`,
		Example: `  saltern plan --inventory inventory.json web1
  saltern plan --inventory inventory.json 'db*' --sls postgres,backup --format lowstate
  saltern plan --inventory inventory.json --orchestrate orch.deploy --with-pillar '{"release": "1.2"}'`,
	}
	flags.register(cmd)
	flags.registerTuning(cmd)
	format := choiceFlag(cmd, "format", "the output", "text", "json", "lowstate")
	cmd.Flags().StringSliceVar(&sls, "sls", nil, "apply these SLS `names` instead of the top file's")
	var preview previewFlags
	preview.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := preview.check(*format); err != nil {
			return err
		}
		return flags.with(cmd, ".", func(t *tree) error {
			if preview.sls != "" {
				return preview.run(cmd, t, args, *format)
			}
			if err := t.choose(args); err != nil {
				return err
			}
			t.Options.KeepPlans, t.Options.SLS = true, sls
			b, err := t.build(cmd)
			if err != nil {
				return err
			}
			return writePlans(cmd, b, *format)
		})
	}
	return cmd
}

func writePlans(cmd *cobra.Command, b *compiler.Build, format string) (outcome error) {
	out, style := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10), styleFor(cmd.OutOrStdout())
	separator, between, end := "{", ",\n", "}\n"
	if format == "text" {
		separator, between, end = "", "\n", ""
	}
	var text []byte
	for minion := range b.Minions() {
		encoded := b.Plan(minion.ID)
		if slices.ContainsFunc(encoded.Diagnostics, func(d diag.Diagnostic) bool { return d.Severity == diag.Error }) {
			outcome = errTree
		}
		var err error
		if text, err = appendPlan(append(text[:0], separator...), minion.ID, encoded, format, style); err != nil {
			return err
		}
		separator = between
		_, _ = out.Write(text) // Flush reports it
	}
	_, _ = out.WriteString(end)
	if err := out.Flush(); err != nil {
		return err
	}
	return outcome
}

func appendPlan(text []byte, minion string, encoded *plan.Encoded, format string, style report.Style) ([]byte, error) {
	key, _ := json.Marshal(minion) // a string cannot fail
	if format == "json" {
		return encoded.AppendJSON(append(append(text, key...), ": "...)), nil
	}
	p, err := encoded.Decode()
	if err != nil {
		return nil, err
	}
	if format == "text" {
		return append(text, style.Plan(minion, p)...), nil
	}
	out := bytes.NewBuffer(append(append(text, key...), ": "...))
	err = report.WriteJSON(out, report.Lowstate(p))
	return bytes.TrimSpace(out.Bytes()), err
}
