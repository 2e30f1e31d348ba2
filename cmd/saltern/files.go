package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/report"
)

func filesCommand() *cobra.Command {
	var flags treeFlags
	var minion string
	var sls []string
	var strict bool
	cmd := &cobra.Command{
		Use:   "files FOLDER",
		Short: "Write a minion's rendered files into a folder",
		Long: `Write the files of one minion's states into a folder, so that other tools can check them.

/etc/sudoers becomes FOLDER/etc/sudoers. The folder must be new or empty, and nothing is written
outside it. The files may hold secrets from pillar, so only you can read them. What could not be
written is listed on standard error.`,
		Example: `  saltern files out --minion web1 --inventory inventory.json && visudo -cf out/etc/sudoers`,
		Args:    cobra.ExactArgs(1),
	}
	flags.register(cmd)
	cmd.Flags().StringVarP(&minion, "minion", "m", "", "the minion's `name`, unless the inventory has only one")
	cmd.Flags().StringSliceVar(&sls, "sls", nil, "apply these SLS `names` instead of the top file's")
	cmd.Flags().BoolVar(&strict, "strict", false, "also fail if a file is left out or lacks an edit, or the plan is incomplete")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.with(cmd, ".", func(t *tree) error {
			chosen, err := t.chooseOne(minion)
			if err != nil {
				return err
			}
			t.Options.SLS = sls
			d, err := compiler.Files(cmd.Context(), t.Release, chosen, t.Options)
			if err != nil {
				return err
			}
			return writeDeployment(cmd, d, args[0], strict)
		})
	}
	return cmd
}

func writeDeployment(cmd *cobra.Command, d *compiler.Deployment, folder string, strict bool) error {
	stderr := cmd.ErrOrStderr()
	failed, whole := false, d.Status != plan.Incomplete
	for i, found := range d.Diagnostics {
		if failed = failed || found.Severity == diag.Error; found.Severity == diag.Error || found.Code == diag.FileSyntax || found.Code == diag.Encrypted {
			_, _ = io.WriteString(stderr, styleFor(stderr).Diagnostic(&d.Diagnostics[i]))
		}
	}
	if d.Status == plan.Failed {
		return errTree
	} else if !whole {
		warn(stderr, "the plan is incomplete, so the minion may get more files; saltern check says what it waits for")
	}
	root, err := openEmpty(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var faults []error
	for _, file := range d.Files {
		written, err := writeInto(root, file)
		switch {
		case err != nil:
			faults = append(faults, fmt.Errorf("cannot write %s of '%s': %w", file.Path, file.State, err))
		case written != "":
			_, _ = fmt.Fprintln(cmd.OutOrStdout(), report.Printable(filepath.Join(folder, written)))
		}
		if file.Lack != "" {
			whole = false
			warn(stderr, fmt.Sprintf("%s of '%s' is %s: %s", file.Path, file.State, map[bool]string{true: "left out", false: "not final"}[written == ""], file.Lack))
		}
	}
	if len(faults) == 0 && (failed || (strict && !whole)) {
		return errTree
	}
	return errors.Join(faults...)
}

// openEmpty refuses a folder that holds anything, so that no file is overwritten and no link is followed.
func openEmpty(folder string) (*os.Root, error) {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, err
	}
	if entries, err := os.ReadDir(folder); err != nil {
		return nil, err
	} else if len(entries) > 0 {
		return nil, fmt.Errorf("the folder %s is not empty; name a new one", folder)
	}
	return os.OpenRoot(folder)
}

// writeInto returns the name of the file that it has written, or "" for a folder or a file that is not known.
func writeInto(root *os.Root, file compiler.DeployedFile) (string, error) {
	name := file.Path
	if len(name) > 1 && name[1] == ':' {
		name = name[:1] + "/" + name[2:]
	}
	// As on the minion, .. stops at the root.
	name = filepath.FromSlash(strings.TrimPrefix(path.Clean("/"+name), "/"))
	switch {
	case file.IsFolder:
		return "", root.MkdirAll(filepath.Clean(name), 0o700)
	case file.Copy == nil:
		return "", nil
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return "", err
	}
	out, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return "", err
	}
	return name, errors.Join(file.Copy(out), out.Close())
}
