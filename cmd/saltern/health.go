package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
)

func healthCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use: "health", Short: "Exit 0 if the server on this machine has a release to serve, and else 1", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, cancel := context.WithTimeout(cmd.Context(), 5*time.Second)
			defer cancel()
			// Docker takes 1 for unhealthy, and reserves 2.
			if err := askReady(ctx, path); err != nil {
				warn(cmd.ErrOrStderr(), err.Error())
				return errTree
			}
			return nil
		},
	}
	configFlag(cmd, &path)
	return cmd
}

func askReady(ctx context.Context, path string) error {
	c, err := config.Load(path)
	if err != nil {
		return err
	}
	client, err := api.NewClient(localURL(c), "", "")
	if err == nil {
		err = trustOwnCertificate(client, c)
	}
	if err != nil {
		return err
	}
	return client.Ready(ctx)
}
