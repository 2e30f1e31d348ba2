package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
)

func upgradeCheckCommand() *cobra.Command {
	var flags treeFlags
	cmd := &cobra.Command{
		Use:   "upgrade-check [MINION...]",
		Short: "Show what a newer Salt would do to the minions",
		Long: `Compile every minion, or those that fit the names or globs, under Salt 3006 and under 3008. List what
would fail, what would run in another order or with other arguments and files, and which modules have left
Salt's core, with the extension to install. Secrets are replaced by stand-ins.

It exits 1 if the upgrade brings an error, or needs a module that Salt no longer has.`,
		Example: `  saltern upgrade-check --inventory inventory.json
  saltern upgrade-check 'db*' --from 3007 --inventory inventory.json --format json`,
	}
	flags.register(cmd)
	from := choiceFlag(cmd, "from", "the release that the minions run", "3006", "3007")
	to := choiceFlag(cmd, "to", "the release to move to", "3008", "3007")
	format := choiceFlag(cmd, "format", "the output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, ".", func(t *tree) error {
			if len(args) > 0 {
				if err := t.choose(args); err != nil {
					return err
				}
			}
			t.Options.HideSecrets, t.Options.StandIns, t.Options.WholeTree = true, t.Config.StandIns, len(args) == 0
			older, _ := strconv.Atoi(*from) // both are among the choices
			newer, _ := strconv.Atoi(*to)
			u, err := new(compiler.Compiler).CheckUpgrade(cmd.Context(), t.Release, t.Minions, t.Options, older, newer)
			if err == nil {
				err = write(cmd, *format, u, func() string { return styleFor(cmd.OutOrStdout()).Upgrade(u) })
			}
			if err == nil && u.Verdict == diag.Failed {
				return errTree
			}
			return err
		})
	}
	return cmd
}
