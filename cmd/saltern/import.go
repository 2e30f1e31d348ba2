package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/internal/config"
)

func importCommand() *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "import MASTER_CONFIG",
		Short: "Write a saltern.yaml from a Salt master's configuration",
		Long: `Read a master's configuration with its master.d and includes, write the keys that bear on
files and compiles, and list on standard error what could not be carried over. Then print the
settings with which the master takes its files and pillar from saltern.`,
		Example: "  saltern import /etc/salt/master",
		Args:    cobra.ExactArgs(1),
	}
	cmd.Flags().StringVarP(&output, "output", "o", config.DefaultName, "the `file` to write, which must not exist; - for standard output")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, notes, err := config.Import(args[0])
		if err != nil {
			return err
		}
		if output == "-" {
			_, err = io.WriteString(cmd.OutOrStdout(), text)
		} else if err = writeNew(output, text); err == nil {
			notes = append(notes, "wrote "+output)
		}
		for i := 0; err == nil && i < len(notes); i++ {
			warn(cmd.ErrOrStderr(), notes[i])
		}
		// A result that needs a correction has been noted as such.
		guide := masterGuide{dir: usualModulesDir, configText: text}
		if guide.config, _ = config.Parse(text, filepath.Dir(args[0])); err != nil || output == "-" {
			return err
		}
		return guide.write(cmd.OutOrStdout(), "To have the master take its files and pillar from saltern, run saltern install-modules and add these settings.")
	}
	return cmd
}

// writeNew makes a private file, since it may hold a remote's password.
func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already; move it away, or for import name another file with --output", path)
	}
	if err != nil {
		return err
	}
	_, err = io.WriteString(file, text)
	return errors.Join(err, file.Close())
}
