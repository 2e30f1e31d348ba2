package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/saltmodules"
)

const modulesGuide = `# The modules are in place. Add what you need to Salt's configuration, and restart the daemon.

# For a master, in /etc/salt/master.d/saltern.conf:
module_dirs: [%[1]s]
saltern_url: http://127.0.0.1:4580
saltern_token_file: /etc/salt/saltern.token  # from: saltern token create master --role master
# To serve files from saltern instead of gitfs:
fileserver_backend: [saltern]
saltern_update_interval: 5

# For a minion that is to have saltern.apply, in /etc/salt/minion.d/saltern.conf:
# module_dirs: [%[1]s]
`

func installModulesCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "install-modules [FOLDER]",
		Short: "Write saltern's modules for Salt, and print the settings to add",
		Long: `Write the fileserver backend, the runner and the execution module into a folder, by default
/etc/salt/saltern, and print the settings that have Salt load them. Run it again after an upgrade.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(append(args, "/etc/salt/saltern")[0])
			if err == nil {
				err = saltmodules.Install(dir)
			}
			if err != nil {
				return fmt.Errorf("cannot write the modules: %w", err)
			}
			quoted, _ := json.Marshal(dir) // a string cannot fail
			_, err = fmt.Fprintf(cmd.OutOrStdout(), modulesGuide, quoted)
			return err
		},
	}
}
