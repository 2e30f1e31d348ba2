package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/version"
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print saltern's version", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintf(cmd.OutOrStdout(), "saltern %s (%s, %s/%s)\n", version.Name(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
			return err
		},
	}
}
