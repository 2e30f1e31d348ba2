package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

// statusCommands are those that show what a server is doing.
func statusCommands() []*cobra.Command {
	var saltenv string
	var limit int
	audit := remote("audit", "Show who did what, and why", cobra.NoArgs, func(s *session) error {
		events, err := s.Audit(s.ctx, limit)
		return show(s, events, err, func(out io.Writer) {
			row(out, "WHEN", "WHO", "ACTION", "SUBJECT", "DETAIL", "WHY")
			for _, e := range events {
				row(out, e.At, e.By, e.Action, e.Subject, e.Detail, e.Why)
			}
		})
	})
	audit.Flags().IntVarP(&limit, "limit", "n", 50, "show this `many` of the latest entries")
	return []*cobra.Command{
		remote("status", "Show each saltenv's head, what is served, and why a head is held", cobra.NoArgs, func(s *session) error {
			status, err := s.Status(s.ctx)
			return showStatus(s, status, err)
		}),
		remote("sync", "Fetch now and wait for the verdict; exit 1 if a saltenv with minions is held for a fault", cobra.NoArgs, func(s *session) error {
			status, err := s.Sync(s.ctx)
			if err := showStatus(s, status, err); err != nil || !slices.ContainsFunc(status.Envs, isHeldForFault) {
				return err
			}
			return errTree
		}),
		saltenvFlag(remote("report", "Show the report of a saltenv's head; exit 1 if it has errors", cobra.NoArgs, func(s *session) error {
			r, err := s.Report(s.ctx, saltenv)
			write := func(out io.Writer) { _, _ = io.WriteString(out, styleFor(s.cmd.OutOrStdout()).Text(r)) }
			if err := show(s, r, err, write); err != nil || r.Summary.Errors+len(r.Emptied) == 0 {
				return err
			}
			return errTree
		}), &saltenv),
		saltenvFlag(remote("history", "List the releases that a saltenv has served", cobra.NoArgs, func(s *session) error {
			history, err := s.History(s.ctx, saltenv)
			return show(s, history, err, func(out io.Writer) {
				row(out, "WHEN", "RELEASE", "COMMIT", "ACTION", "WHO", "WHY")
				for _, h := range history {
					row(out, h.At, short(h.Release), short(h.Commit), h.Action, h.By, h.Why)
				}
			})
		}), &saltenv),
		saltenvFlag(remote("commits [RELEASE]", "List the commits of the served release, or of the one named, in every repository", cobra.MaximumNArgs(1), func(s *session) error {
			commits, err := s.Commits(s.ctx, saltenv, append(s.args, "")[0])
			return show(s, commits, err, func(out io.Writer) {
				row(out, "REPOSITORY", "COMMIT", "AUTHOR", "SUBJECT")
				for _, c := range commits {
					row(out, c.Repository, short(c.ID), c.Author, c.Subject)
				}
			})
		}), &saltenv),
		audit,
	}
}

func isHeldForFault(e api.Env) bool {
	return e.Minions > 0 && e.Hold != nil && !slices.Contains([]string{"manual", "frozen", "queued"}, e.Hold.Reason)
}

func showStatus(s *session, status *api.Status, err error) error {
	return show(s, status, err, func(out io.Writer) {
		writeEnvs(s, out, status.Envs...)
		if c := status.Cluster; c != nil {
			row(out)
			row(out, fmt.Sprintf("This is the replica %s. The lease is with %s.", c.Replica, cmp.Or(c.Holder, "none")))
			if !c.Connected {
				row(out, "It serves its last release and refuses changes, since "+c.Problem)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(status.Stranded)) {
			row(out)
			row(out, fmt.Sprintf("There is no saltenv %s, so the %s assigned to it can get no plan.", name, report.Count(status.Stranded[name], "minion")))
		}
		if status.FetchError != "" {
			row(out)
			row(out, "The last fetch failed: "+status.FetchError)
		}
		if age := status.Export; age != nil {
			row(out)
			row(out, fmt.Sprintf("A master sent its data on %s %s ago. The oldest of it is %s old.",
				report.Count(age.Minions, "minion"), time.Since(age.Last).Round(time.Second), time.Since(age.Oldest).Round(time.Second)))
		}
		for _, failure := range status.Errors {
			row(out, "Failing: "+failure)
		}
		for _, warning := range status.Warnings {
			row(out)
			row(out, "Warning: "+warning)
		}
	})
}

func writeEnvs(s *session, out io.Writer, envs ...api.Env) {
	row(out, "SALTENV", "STATE", "HEAD", "SERVED", "MINIONS")
	for _, e := range envs {
		state := string(e.State)
		if e.Freeze != nil && e.Freeze.Pinned {
			state += ", pinned"
		} else if e.Freeze != nil {
			state += ", frozen"
		}
		if e.Failing > 0 {
			state += fmt.Sprintf(", %d failing", e.Failing)
		}
		head, served := cmp.Or(e.Head, e.HeadRelease), cmp.Or(e.Served, e.ServedRelease)
		// A push to another repository leaves the first one's commit as it is.
		if head == served && e.HeadRelease != e.ServedRelease {
			head, served = e.HeadRelease, e.ServedRelease
		}
		row(out, e.Name, state, short(head), short(served), e.Minions)
	}
	for _, e := range envs {
		if e.State == api.RollingOut {
			row(out)
			row(out, e.Name+" is rolling out: "+e.Rollout)
		}
		if e.Plans != nil && e.Plans.Failed > 0 {
			row(out)
			row(out, fmt.Sprintf("What %s serves fails to compile for %d of %s.", e.Name, e.Plans.Failed, report.Count(e.Minions, "minion")))
		}
		if e.Hold == nil {
			continue
		}
		row(out)
		row(out, e.Name+" is held: "+e.Hold.Detail)
		for i := range e.Hold.Errors[:min(len(e.Hold.Errors), 3)] {
			// A hold keeps only the first few minions, so a count of them would mislead.
			e.Hold.Errors[i].Minions = nil
			_, _ = io.WriteString(out, "\n"+styleFor(s.cmd.OutOrStdout()).Diagnostic(&e.Hold.Errors[i]))
		}
	}
}
