package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/runtext"
)

// runCommands are those that show what minions have reported.
func runCommands() []*cobra.Command {
	var saltenv string
	commands := []*cobra.Command{
		remote("runs [MINION]", "Show what fails in the fleet and why, or one minion's runs; exit 1 if something fails in the fleet", cobra.MaximumNArgs(1), func(s *session) error {
			if len(s.args) == 1 {
				return showRuns(s)
			}
			return showFailures(s, saltenv)
		}),
		remote("drift", "Show the states that would change, and those that change in every run", cobra.NoArgs, func(s *session) error {
			d, err := s.Drift(s.ctx, saltenv)
			return show(s, d, err, func(out io.Writer) {
				row(out, fmt.Sprintf("%d of %s have run a test since their last highstate.", d.Tested, report.Count(d.Minions, "minion")))
				writeDrift(out, "Would change:", d.WouldChange)
				writeDrift(out, "Change in every run:", d.AlwaysChange)
			})
		}),
	}
	for _, cmd := range commands {
		cmd.Flags().StringVar(&saltenv, "saltenv", "", "only the minions of the saltenv of this `name`")
	}
	return commands
}

func showFailures(s *session, saltenv string) error {
	failures, err := s.Failures(s.ctx, saltenv, "")
	if err := show(s, failures, err, func(out io.Writer) {
		if writeFailures(out, failures); len(failures) == 0 {
			row(out, "No minion has reported a failure in its last highstate.")
		}
	}); err != nil || len(failures) == 0 {
		return err
	}
	return errTree
}

func writeFailures(out io.Writer, failures []api.Failure) {
	for i, f := range failures {
		if i > 0 {
			row(out)
		}
		for _, line := range runtext.FailureLines(f) {
			row(out, line)
		}
	}
}

func showRuns(s *session) error {
	runs, err := s.Runs(s.ctx, s.args[0])
	var failures []api.Failure
	if err == nil && !s.asJSON {
		failures, err = s.Failures(s.ctx, "", s.args[0])
	}
	return show(s, runs, err, func(out io.Writer) {
		row(out, "WHEN", "RELEASE", "OUTCOME", "FAILED", "CHANGED", "STATES")
		for _, run := range runs {
			var ids []string
			for _, state := range run.States {
				ids = append(ids, state.ID)
			}
			row(out, run.At, short(run.Release), runtext.Outcome(&run), run.Failed, run.Changed, strings.TrimSpace(run.Reason+" "+report.Some(ids)))
		}
		if len(failures) > 0 {
			row(out)
			writeFailures(out, failures)
		}
	})
}

func writeDrift(out io.Writer, title string, states []api.DriftedState) {
	if len(states) == 0 {
		return
	}
	row(out)
	row(out, title)
	for _, s := range states {
		mark := map[bool]string{true: "fails "}[s.Failed]
		row(out, fmt.Sprintf("  %s %son %s: %s", runtext.StateResult(s.StateResult), mark, report.Count(len(s.Minions), "minion"), report.Some(s.Minions)))
	}
}
