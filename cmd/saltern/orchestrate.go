package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
)

// previewFlags are those with which plan shows an orchestration.
type previewFlags struct{ sls, pillar, master string }

func (f *previewFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.sls, "orchestrate", "", "show the steps of the orchestration or reactor of this SLS `name`, with their minions")
	cmd.Flags().StringVar(&f.pillar, "with-pillar", "", "with --orchestrate, the `JSON` or YAML that salt-run would get as pillar=")
	cmd.Flags().StringVar(&f.master, "master", "", "with --orchestrate, the `minion` on the master's machine, for the master's grains and pillar")
	cmd.MarkFlagsMutuallyExclusive("orchestrate", "sls")
}

func (f *previewFlags) check(format string) error {
	if f.sls == "" && f.pillar+f.master != "" {
		return errors.New("--with-pillar and --master need --orchestrate")
	} else if f.sls != "" && format == "lowstate" {
		return errors.New("the format of --orchestrate is text or json")
	}
	return nil
}

func (f *previewFlags) run(cmd *cobra.Command, t *tree, patterns []string, format string) (err error) {
	o := compiler.Orchestration{SLS: f.sls}
	if f.pillar != "" {
		if o.Pillar, err = compiler.YAMLToJSON(f.pillar); err != nil {
			return fmt.Errorf("--with-pillar is not valid: %w", err)
		}
	}
	if i := slices.IndexFunc(t.Minions, func(m compiler.Minion) bool { return m.ID == f.master }); i >= 0 {
		o.Master = new(t.Minions[i])
	} else if f.master != "" {
		return fmt.Errorf("the inventory has no minion %q", f.master)
	}
	if err := t.choose(patterns); err != nil {
		return err
	}
	p, err := new(compiler.Compiler).Preview(cmd.Context(), t.Release, t.Minions, t.Options, o)
	if err == nil {
		err = write(cmd, format, p, func() string { return styleFor(cmd.OutOrStdout()).Preview(p) })
	}
	if err == nil && slices.ContainsFunc(p.Diagnostics, func(d diag.Diagnostic) bool { return d.Severity == diag.Error }) {
		return errTree
	}
	return err
}
