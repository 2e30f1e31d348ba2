package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/saltmodules"
	"github.com/saltern/saltern/internal/textfile"
)

const usualModulesDir = "/etc/salt/saltern"

func installModulesCommand() *cobra.Command {
	var server, configFile string
	cmd := &cobra.Command{
		Use:   "install-modules [FOLDER]",
		Short: "Write saltern's modules for Salt, and print the settings to add",
		Long: `Write the modules for a master and its minions into a folder, by default /etc/salt/saltern, and print
the settings that have Salt load them. The address and the sources of pillar come from the server's
configuration, if it is at hand. Run it again after an upgrade.`,
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&server, "server", "", "the server's `URL` (default: SALTERN_SERVER, or from the configuration)")
	cmd.Flags().StringVarP(&configFile, "config", "c", "", "the server's configuration `file` (default: saltern.yaml, if it is there)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		guide := masterGuide{server: cmp.Or(server, os.Getenv("SALTERN_SERVER"))}
		if _, absent := os.Stat(config.DefaultName); configFile != "" || absent == nil {
			if guide.config, err = config.LoadForChecks(cmp.Or(configFile, config.DefaultName)); err == nil {
				guide.configText, err = textfile.Read(guide.config.Path, 4<<20)
			}
			if err != nil {
				return err
			}
		}
		if guide.dir, err = filepath.Abs(append(args, usualModulesDir)[0]); err == nil {
			err = saltmodules.Install(guide.dir)
		}
		if err != nil {
			return fmt.Errorf("cannot write the modules: %w", err)
		}
		return guide.write(cmd.OutOrStdout(), "The modules are in place. Add these settings, and restart the daemon.")
	}
	return cmd
}

// masterGuide is what the settings for Salt depend on. Its config is nil if the server's is not at hand.
type masterGuide struct {
	dir, server string
	config      *config.Config
	configText  string
}

const masterSettings = `# %[1]s

# For a master, in /etc/salt/master.d/saltern.conf:
module_dirs: [%[2]s]
saltern_url: %[3]s
saltern_token_file: /etc/salt/saltern.token  # from: saltern token create master --role master --pillar
# To serve files from saltern instead of gitfs:
fileserver_backend: [saltern]
saltern_update_interval: 5
%[4]s# To send the results of the minions' runs:
engines:
  - saltern: {}

# For a minion that is to have saltern.apply, in /etc/salt/minion.d/saltern.conf:
# module_dirs: [%[2]s]
`

const pillarUnknown = `# To take pillar from the same release, put this in place of git_pillar (--config has it written out for you):
# ext_pillar:
#   - saltern: all
`

func (g masterGuide) write(out io.Writer, heading string) error {
	url, pillar := "http://127.0.0.1:4580", pillarUnknown
	if c := g.config; c != nil {
		url, pillar = cmp.Or(c.PublicURL, localURL(c)), ""
	}
	if c := g.config; c != nil && len(c.PillarRoots)+len(c.GitPillar) > 0 {
		sources, err := config.ExtPillarForMaster(g.configText)
		if err != nil {
			return err
		}
		if pillar = sources + "pillar_cache: false\n"; len(c.PillarRoots) > 0 {
			pillar += "pillar_roots: {}\n"
		}
		pillar = "# To take pillar from the same release. Remove these keys from the master's other files, which Salt would merge in:\n" + pillar
	}
	quoted, _ := json.Marshal(g.dir) // a string cannot fail
	_, err := fmt.Fprintf(out, masterSettings, heading, quoted, strings.Join(strings.Fields(cmp.Or(g.server, url)), ""), pillar)
	return err
}
