package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

func rolloutCommand() *cobra.Command {
	var action api.Action
	steer := func(how, short string) *cobra.Command {
		cmd := remote(how+" [RELEASE|COMMIT]", short, cobra.MaximumNArgs(1), func(s *session) error {
			action.Release = append(s.args, "")[0]
			r, err := s.SteerRollout(s.ctx, how, action)
			return show(s, r, err, func(out io.Writer) { writeRollout(out, r) })
		})
		cmd.Flags().StringVar(&action.Why, "why", "", "the `reason`, for the audit trail")
		return cmd
	}
	commands := []*cobra.Command{
		remote("status", "Show how far a saltenv's rollout has come; exit 1 if it has halted or was rolled back", cobra.NoArgs, func(s *session) error {
			r, err := s.Rollout(s.ctx, action.Saltenv)
			if err := show(s, r, err, func(out io.Writer) { writeRollout(out, r) }); err != nil || (r.State != "halted" && r.State != "rolled-back") {
				return err
			}
			return errTree
		}),
		remote("waiting", "List the minions that the rollout waits for, with commas between, as salt -L takes them", cobra.NoArgs, func(s *session) error {
			r, err := s.Rollout(s.ctx, action.Saltenv)
			waiting := []string{}
			for i := 0; err == nil && i < len(r.Stages); i++ {
				waiting = append(waiting, r.Stages[i].Waiting...)
			}
			return show(s, waiting, err, func(out io.Writer) { row(out, strings.Join(waiting, ",")) })
		}),
		steer("pause", "Keep a rollout at its stage"),
		steer("resume", "End a pause, or try a rollout again that has stopped"),
		steer("advance", "Approve or skip the present stage"),
		steer("abort", "End a rollout, and give its minions the served release again"),
	}
	for _, cmd := range commands {
		saltenvFlag(cmd, &action.Saltenv)
	}
	return group("rollout", "Watch and steer a release on its way through the canaries", commands...)
}

func writeRollout(out io.Writer, r *api.Rollout) {
	row(out, fmt.Sprintf("The rollout of %s on %s is %s: %s", short(r.Commit+r.Release), r.Saltenv, strings.ReplaceAll(r.State, "-", " "), r.Summary))
	if len(r.Stages) > 0 {
		row(out)
		row(out, "STAGE", "WHO", "STATE", "UNTIL", "GOOD", "FAILED", "MINIONS")
	}
	for i, s := range r.Stages {
		// Those that a person must look at come first.
		named := slices.Concat(s.Failed, s.Waiting, s.Good)
		if len(named) < len(s.Minions) {
			named = s.Minions
		}
		row(out, i+1, s.Label, s.State, s.Until, len(s.Good), len(s.Failed), report.Some(named))
	}
	if len(r.Untried) > 0 {
		row(out)
		row(out, fmt.Sprintf("No stage tries %s, such as that of %s.", report.Count(len(r.Untried), "change"), report.Some(r.Untried)))
	}
	if len(r.Failures) > 0 {
		row(out)
		writeFailures(out, r.Failures)
	}
}
