package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/demo"
)

func serveCommand() *cobra.Command {
	var path string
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
	cmd.Flags().BoolVar(&isDemo, "demo", false, "serve a small example site from a temporary git repository, on loopback")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options := httpapi.Options{Config: path, AdminToken: strings.TrimSpace(os.Getenv("SALTERN_ADMIN_TOKEN")), Log: cmd.ErrOrStderr()}
		if tuneCollector(serverGrowth); !isDemo {
			return httpapi.Serve(cmd.Context(), options)
		}
		if cmd.Flags().Changed("config") {
			return errors.New("--demo brings its own configuration; leave out --config")
		}
		return serveDemo(cmd, options)
	}
	return cmd
}

// configFlag names the server's configuration, for a command that works on its machine.
func configFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "c", config.DefaultName, "the configuration `file`")
}

const demoGuide = `saltern is serving a demo site. Open %[1]s and sign in with %[2]s

Or, in another terminal:

  export SALTERN_SERVER=%[1]s SALTERN_TOKEN=%[2]s

A minion's plan, and a file:
  curl -H "Authorization: Bearer $SALTERN_TOKEN" $SALTERN_SERVER/v1/plans/web1
  curl -H "Authorization: Bearer $SALTERN_TOKEN" $SALTERN_SERVER/v1/files/web/files/nginx.conf

The saltenvs, and the mistake on the branch %[4]s:
  %[5]s status
  %[5]s report --saltenv %[4]s

Why a minion gets a state, and who gets a file:
  %[5]s explain web1 nginx
  %[5]s who file states/web/map.jinja

Merge the mistake and see it held, while web1 keeps its plan:
  git -C %[3]s merge %[4]s
  %[5]s sync

Ctrl-C stops the server and deletes the demo.
`

func serveDemo(cmd *cobra.Command, options httpapi.Options) error {
	dir, err := os.MkdirTemp("", "saltern-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	listen := "127.0.0.1:4580"
	if probe, err := net.Listen("tcp", listen); err != nil || probe.Close() != nil {
		listen = "127.0.0.1:0"
	}
	var example *demo.Site
	if example, options.Config, err = demo.Make(dir, listen); err != nil {
		return err
	}
	program := os.Args[0]
	if strings.Contains(program, "go-build") {
		program = "go run ./cmd/saltern"
	}
	options.AdminToken = cmp.Or(options.AdminToken, rand.Text())
	ctx, cancel := context.WithCancel(cmd.Context())
	var playing sync.WaitGroup
	defer playing.Wait()
	defer cancel()
	options.OnListen = func(url string) {
		playing.Go(func() {
			if err := example.Play(ctx, &api.Client{URL: url, Token: options.AdminToken}); err != nil && ctx.Err() == nil {
				warn(cmd.ErrOrStderr(), "the demo's history is not whole: "+err.Error())
			}
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), demoGuide, url, options.AdminToken, example.Dir, demo.BrokenBranch, program)
		})
	}
	return httpapi.Serve(ctx, options)
}
