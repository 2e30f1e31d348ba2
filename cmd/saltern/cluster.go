package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/store"
)

func clusterCommand() *cobra.Command {
	var path string
	importer := &cobra.Command{
		Use:   "import",
		Short: "Copy a single server's data into a new cluster",
		Long: `Copy the store in the data folder into the cluster that the configuration names, which must have no data.
Stop the server first. Its store is left as it is, and is not used while cluster is set.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := config.Load(path)
			if err != nil {
				return err
			}
			return importIntoCluster(cmd, c)
		},
	}
	configFlag(importer, &path)
	return group("cluster", "Set up replicas on NATS JetStream", importer)
}

func importIntoCluster(cmd *cobra.Command, c *config.Config) (err error) {
	if c.Cluster == nil {
		return fmt.Errorf("%s has no cluster under saltern", c.Path)
	}
	if _, err := os.Stat(pipeline.StoreDir(c)); err != nil {
		return fmt.Errorf("there is no single server's store to import: %w", err)
	}
	key, err := pipeline.LoadKey(c, false)
	if err != nil {
		return err
	}
	single, err := store.Open(pipeline.StoreDir(c), key)
	if err != nil {
		return err
	}
	shared, err := cluster.Open(single, key, *c.Cluster, slog.New(slog.DiscardHandler))
	if err != nil {
		return errors.Join(err, single.Close())
	}
	records, files, err := shared.Import(cmd.Context())
	if err = errors.Join(err, shared.Close()); err == nil {
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied %s and %s. Give every replica the same secret key.\n", report.Count(records, "record"), report.Count(files, "file"))
	}
	return err
}
