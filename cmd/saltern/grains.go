package main

import (
	"cmp"
	"context"
	"os"

	"golang.org/x/sync/errgroup"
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
		grains[m.ID] = cmp.Or(string(m.Grains), "{}")
	}
	return grains, nil
}
