package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/demo"
)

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

A rollout that halted when its canary failed, and the commit that did it:
  %[5]s rollout status --saltenv %[7]s

The server follows the repository %[6]s. Each branch that you push there becomes
a pull request, and two are open already: %[1]s/ui/pulls

Merge the one with the mistake in this clone, and see it held while web1 keeps its plan:
  git -C %[3]s merge %[4]s
  git -C %[3]s push
  %[5]s sync

Ctrl-C stops the server and deletes the demo.
`

// demoAddress is the usual one, if that is free.
func demoAddress() string {
	const usual = "127.0.0.1:4580"
	if probe, err := net.Listen("tcp", usual); err != nil || probe.Close() != nil {
		return "127.0.0.1:0"
	}
	return usual
}

func serveDemo(cmd *cobra.Command, listen string, options httpapi.Options) error {
	dir, err := os.MkdirTemp("", "saltern-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	example, err := demo.Make(dir, cmp.Or(listen, demoAddress()))
	if err != nil {
		return err
	}
	defer func() { _ = example.Close() }()
	options.Config = example.Config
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
			_, _ = fmt.Fprintf(cmd.OutOrStdout(), demoGuide, url, options.AdminToken, example.Dir, demo.BrokenBranch, program, example.Remote, demo.StagedBranch)
		})
	}
	return httpapi.Serve(ctx, options)
}
