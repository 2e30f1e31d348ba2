package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/checkout"
	"github.com/saltern/saltern/internal/inventory"
)

// useWorkingCopy puts the checkout that holds dir in place of the remote that it is a clone of, if any.
func useWorkingCopy(cmd *cobra.Command, t *tree, dir string) {
	repo, err := checkout.Open(dir)
	if err != nil {
		return
	}
	if t.config = repo.Local(t.config, false); t.config.WorkingCopy.Dir == "" {
		return
	}
	warn(cmd.ErrOrStderr(), "using the working copy in place of "+t.config.WorkingCopy.Of.String())
	files := &t.config.Inventory
	for _, name := range []*string{&files.Grains, &files.Pillar, &files.Facts, &t.config.Python} {
		if _, err := os.Stat(*name); strings.Contains(*name, "/") && errors.Is(err, fs.ErrNotExist) {
			warn(cmd.ErrOrStderr(), "going on without the configuration's "+*name+", which is not on this machine")
			*name = ""
		}
	}
}

// loadMinions reads the files that the flags name, or else the configuration's.
func loadMinions(cmd *cobra.Command, given, usual inventory.Files) ([]compiler.Minion, error) {
	files := inventory.Files{Grains: cmp.Or(given.Grains, usual.Grains), Pillar: cmp.Or(given.Pillar, usual.Pillar), Facts: cmp.Or(given.Facts, usual.Facts)}
	var known map[string]string
	if strings.HasPrefix(files.Grains, "http://") || strings.HasPrefix(files.Grains, "https://") {
		var err error
		if known, err = grainsOnServer(cmd.Context(), files.Grains); err != nil {
			return nil, err
		}
		files.Grains = ""
	}
	loaded, err := inventory.LoadWith(files, known)
	if err != nil {
		return nil, err
	}
	for _, warning := range loaded.Warnings {
		warn(cmd.ErrOrStderr(), "warning: "+warning)
	}
	return loaded.Minions, nil
}

// grainsOnServer returns each minion's, as JSON.
func grainsOnServer(ctx context.Context, url string) (map[string]string, error) {
	client, err := connect(url, "", os.Getenv("SALTERN_CA_FILE"), "")
	if err != nil {
		return nil, err
	}
	minions, err := client.Minions(ctx)
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range minions {
		group.Go(func() error {
			m, err := client.Minion(ctx, minions[i].ID)
			if err == nil {
				minions[i] = *m
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	grains := map[string]string{}
	for _, m := range minions {
		grains[m.ID] = cmp.Or(string(m.Grains), "{}")
	}
	return grains, nil
}
