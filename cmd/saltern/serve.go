package main

import (
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi"
	"github.com/saltern/saltern/internal/collector"
	"github.com/saltern/saltern/internal/config"
)

func serveCommand() *cobra.Command {
	var path, listen string
	var isDemo bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Mirror git, check each push, and serve files and plans",
		Long: `Mirror the configured remotes, compile each push for the inventory, hold it if it brings
new errors, and serve the last good release's files and plans over HTTP.

The admin token is SALTERN_ADMIN_TOKEN, or is made on first start and kept in the data folder.`,
		Example: "  saltern serve --demo\n  saltern serve --config /etc/saltern/saltern.yaml",
		Args:    cobra.NoArgs,
	}
	configFlag(cmd, &path)
	cmd.Flags().BoolVar(&isDemo, "demo", false, "serve a small example site from a temporary git repository")
	cmd.Flags().StringVar(&listen, "listen", "", "with --demo, the `address` to listen on (default 127.0.0.1:4580, or else a free port)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options := httpapi.Options{Config: path, AdminToken: strings.TrimSpace(os.Getenv("SALTERN_ADMIN_TOKEN")), Log: cmd.ErrOrStderr()}
		switch collector.Tune(collector.Server); {
		case isDemo && cmd.Flags().Changed("config"):
			return errors.New("--demo brings its own configuration; leave out --config")
		case isDemo:
			return serveDemo(cmd, listen, options)
		case listen != "":
			return errors.New("--listen goes with --demo; a server takes its address from saltern.listen in its configuration")
		}
		return httpapi.Serve(cmd.Context(), options)
	}
	return cmd
}

// configFlag names the server's configuration, for a command that works on its machine.
func configFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "c", config.DefaultName, "the configuration `file`")
}
