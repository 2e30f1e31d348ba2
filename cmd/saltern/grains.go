package main

import (
	"cmp"
	"context"
	"encoding/json"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/saltern/saltern/internal/inventory"
)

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
		if grains[m.ID] = cmp.Or(string(m.Grains), "{}"); !m.Pinned && m.Pillarenv == "" {
			continue
		}
		own := inventory.Environments{Pillarenv: m.Pillarenv}
		if m.Pinned {
			own.Saltenv = m.Saltenv
		}
		opts, _ := json.Marshal(map[string]any{"opts": own}) // strings cannot fail
		if grains[m.ID], err = inventory.Overlay(grains[m.ID], string(opts)); err != nil {
			return nil, err
		}
	}
	return grains, nil
}
