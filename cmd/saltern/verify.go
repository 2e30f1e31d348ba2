package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/verify"
)

func verifyCommand() *cobra.Command {
	var flags treeFlags
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Compare saltern's plans with the lowstate that Salt printed",
		Long: `Compile each minion that FILE has, and compare its plan with what Salt printed for it.
It exits 1 unless every one of them is the same.`,
		Example: `  salt '*' grains.items --out=json --static > inventory.json
  salt '*' state.show_lowstate --out=json --static > lowstate.json
  saltern verify lowstate.json --inventory inventory.json`,
		Args: cobra.ExactArgs(1),
	}
	flags.register(cmd)
	format := choiceFlag(cmd, "format", "the output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		printed := inventory.Table{Kind: inventory.Lowstate}
		if err := printed.Load(args[0]); err != nil {
			return err
		}
		return flags.with(cmd, ".", func(t *tree) error {
			verdicts, err := verifyAll(cmd, t, args[0], printed.Entries)
			if err == nil {
				err = write(cmd, *format, map[string]any{"minions": verdicts}, func() string { return verdictsText(verdicts) })
			}
			if err == nil && slices.ContainsFunc(verdicts, func(v verify.Verdict) bool { return v.Outcome != verify.Same && v.Outcome != verify.OrderOnly }) {
				return errTree
			}
			return err
		})
	}
	return cmd
}

func verifyAll(cmd *cobra.Command, t *tree, file string, printed map[string]string) (verdicts []verify.Verdict, err error) {
	if err := t.choose(nil); err != nil {
		return nil, err
	}
	// salt-call names no minion.
	if text := printed["local"]; text != "" && len(t.Minions) == 1 {
		printed = map[string]string{t.Minions[0].ID: text}
	}
	if len(printed) == 0 {
		return nil, errors.New("the file has no minions, so there is nothing to compare")
	}
	t.Minions = slices.DeleteFunc(t.Minions, func(m compiler.Minion) bool { return printed[m.ID] == "" })
	t.Options.KeepPlans = true
	b, err := t.build(cmd)
	if err != nil {
		return nil, err
	}
	files := verify.Files{Printed: file, Config: cmp.Or(t.Config.Path, config.DefaultName), SLS: b.FileOfSLS}
	for _, id := range slices.Sorted(maps.Keys(printed)) {
		encoded := b.Plan(id)
		if encoded == nil {
			verdicts = append(verdicts, verify.Verdict{Minion: id, Outcome: verify.Unverified, Details: []string{file + ": the inventory has no such minion"}})
			continue
		}
		p, err := encoded.Decode()
		if err != nil {
			return nil, err
		}
		verdicts = append(verdicts, files.Compare(id, p, printed[id]))
	}
	return verdicts, nil
}

func verdictsText(verdicts []verify.Verdict) string {
	var out strings.Builder
	counts, states := map[verify.Outcome]int{}, 0
	for _, v := range verdicts {
		if counts[v.Outcome]++; v.Outcome == verify.Same {
			states += v.States
			continue
		}
		fmt.Fprintf(&out, "%s: %s\n", report.Printable(v.Minion), v.Outcome)
		for _, detail := range v.Details {
			fmt.Fprintf(&out, "  %s\n", report.Printable(detail))
		}
	}
	fmt.Fprintf(&out, "%s: %d the same as in Salt (%s), %d different, %d unverified",
		report.Count(len(verdicts), "minion"), counts[verify.Same], report.Count(states, "state"), counts[verify.Different], counts[verify.Unverified])
	if n := counts[verify.OrderOnly]; n > 0 {
		fmt.Fprintf(&out, ", %d the same but for order numbers", n)
	}
	return out.String() + "\n"
}
