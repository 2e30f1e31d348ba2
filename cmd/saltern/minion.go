package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/runtext"
)

func minionCommand() *cobra.Command {
	var isPillar bool
	importer := remote("import FILE", "Add or update minions from what grains.items prints; FILE may be a folder, or - for standard input", cobra.ExactArgs(1),
		func(s *session) error { return importMinions(s, isPillar) })
	importer.Flags().BoolVar(&isPillar, "pillar", false, "the file is what pillar.items prints, and sets outside pillar")
	return group("minion", "Keep the server's inventory",
		importer,
		remote("list", "List the minions", cobra.NoArgs, func(s *session) error {
			minions, err := s.Minions(s.ctx)
			return show(s, minions, err, func(out io.Writer) { writeMinions(out, minions...) })
		}),
		remote("show MINION", "Show a minion's record with its grains", cobra.ExactArgs(1), func(s *session) error {
			m, err := s.Minion(s.ctx, s.args[0])
			s.asJSON = true
			return show(s, m, err, nil)
		}),
		remote("set-grains MINION KEY=VALUE...", "Set grains that win over the minion's own; a value is YAML, and null removes one", cobra.MinimumNArgs(2), setGrains),
		remote("assign TARGET SALTENV", "Give a saltenv to a minion, or to all that a compound target matches", cobra.ExactArgs(2), assign),
		remote("pin MINION", "Compile a minion's highstate from its saltenv alone, as Salt's saltenv option does; assign undoes it", cobra.ExactArgs(1), func(s *session) error {
			return patchMinion(s, api.MinionPatch{Pinned: new(true)})
		}),
		remote("set-pillarenv MINION PILLARENV", "Give a minion its pillarenv; an empty one removes it", cobra.ExactArgs(2), func(s *session) error {
			return patchMinion(s, api.MinionPatch{Pillarenv: &s.args[1]})
		}),
		remote("remove MINION", "Remove a minion, and revoke its tokens", cobra.ExactArgs(1), func(s *session) error {
			return s.RemoveMinion(s.ctx, s.args[0])
		}),
	)
}

func writeMinions(out io.Writer, minions ...api.Minion) {
	row(out, "MINION", "SALTENV", "UPDATED", "LAST RUN", "OUTCOME")
	for _, m := range minions {
		run := cmp.Or(m.LastHighstate, m.LastRun, &api.Run{})
		row(out, m.ID, m.Saltenv, m.Updated, run.At, runtext.Outcome(run))
	}
}

// patchMinion changes only a minion that exists, so that a misspelt name does not make one.
func patchMinion(s *session, patch api.MinionPatch) error {
	m, err := s.Minion(s.ctx, s.args[0])
	if err == nil {
		m, err = s.PatchMinion(s.ctx, s.args[0], patch)
	}
	return show(s, m, err, func(out io.Writer) { writeMinions(out, *m) })
}

// assign takes a minion's name as it is, though it might read as a target too.
func assign(s *session) error {
	if _, err := s.Minion(s.ctx, s.args[0]); err == nil {
		return patchMinion(s, api.MinionPatch{Saltenv: &s.args[1]})
	}
	minions, err := s.Assign(s.ctx, api.Assignment{Target: s.args[0], Saltenv: s.args[1]})
	return show(s, minions, err, func(out io.Writer) { writeMinions(out, minions...) })
}

func setGrains(s *session) error {
	grains := map[string]json.RawMessage{}
	for _, pair := range s.args[1:] {
		key, text, ok := strings.Cut(pair, "=")
		value, err := compiler.YAMLToJSON(text)
		if !ok || key == "" || err != nil {
			return fmt.Errorf("%q must be KEY=VALUE, with a value that is YAML", pair)
		}
		grains[key] = json.RawMessage(value)
	}
	text, err := json.Marshal(grains)
	if err != nil {
		return err
	}
	return patchMinion(s, api.MinionPatch{OperatorGrains: text})
}

func importMinions(s *session, isPillar bool) error {
	kind, table := "grains", inventory.Table{Kind: inventory.Grains}
	if isPillar {
		kind, table.Kind = "pillar", inventory.Pillar
	}
	body := s.cmd.InOrStdin()
	if s.args[0] != "-" {
		if err := table.Load(s.args[0]); err != nil {
			return err
		}
		// One object for each minion is what Salt prints without --static.
		var text strings.Builder
		for id, entry := range table.Entries {
			key, _ := json.Marshal(id) // a string cannot fail
			fmt.Fprintf(&text, "{%s: %s}\n", key, entry)
		}
		body = strings.NewReader(text.String() + "{}")
	}
	counts, err := s.Import(s.ctx, kind, body)
	if err != nil {
		return err
	}
	counts.Warnings = append(table.Warnings, counts.Warnings...)
	return show(s, counts, nil, func(out io.Writer) {
		for _, warning := range counts.Warnings {
			warn(s.cmd.ErrOrStderr(), "warning: "+warning)
		}
		row(out, fmt.Sprintf("%s added, %d changed", report.Count(counts.Added, "minion"), counts.Changed))
	})
}
