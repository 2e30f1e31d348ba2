package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/report"
)

func backupCommand() *cobra.Command {
	return remote("backup FILE", "Save the server's durable store, encrypted with its secret key", cobra.ExactArgs(1), func(s *session) error {
		body, err := s.Backup(s.ctx)
		if err != nil {
			return err
		}
		defer func() { _ = body.Close() }()
		// An earlier backup is replaced only by a whole one.
		file, err := os.CreateTemp(filepath.Dir(s.args[0]), ".saltern-backup-")
		if err != nil {
			return err
		}
		_, err = io.Copy(file, body)
		if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
			return errors.Join(fmt.Errorf("the backup is not complete: %w", err), os.Remove(file.Name()))
		}
		return os.Rename(file.Name(), s.args[0])
	})
}

func restoreCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a server's durable store from a backup",
		Long: `Make the durable store from a backup, while the server is stopped. The data folder must
not hold a store, and the secret key that the backup was made with must be in its place.`,
		Args: cobra.ExactArgs(1),
	}
	configFlag(cmd, &path)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := config.Load(path)
		if err != nil {
			return err
		}

		file, err := os.Open(args[0])
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		restored, err := pipeline.Restore(c, file)
		if err != nil {
			return err
		}
		said := "Pinned as in the backup, until you run `saltern unfreeze` or `saltern promote`: " + report.Printable(cmp.Or(strings.Join(restored.Pinned, ", "), "nothing")) + "\n"
		if slices.Sort(restored.Tokens); restored.Tokens != nil {
			said += "These tokens work again. Revoke any that was revoked since the backup: " + report.Printable(strings.Join(restored.Tokens, ", ")) + "\n"
		}
		_, err = io.WriteString(cmd.OutOrStdout(), said)
		return err
	}
	return cmd
}
