package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/saltern/saltern/httpapi/api"
)

// releaseCommands are those that decide what is served.
func releaseCommands() []*cobra.Command {
	var action api.Action
	command := func(use, short string, most int, act func(*api.Client, context.Context, api.Action) (*api.Env, error)) *cobra.Command {
		cmd := remote(use, short, cobra.MaximumNArgs(most), func(s *session) error {
			action.Release = append(s.args, "")[0]
			e, err := act(s.Client, s.ctx, action)
			return show(s, e, err, func(out io.Writer) { writeEnvs(s, out, *e) })
		})
		cmd.Flags().StringVar(&action.Why, "why", "", "the `reason`, for the audit trail")
		return saltenvFlag(cmd, &action.Saltenv)
	}
	rollBack := func(c *api.Client, ctx context.Context, action api.Action) (*api.Env, error) {
		e, err := c.Rollback(ctx, action)
		// A token that may roll back need not be one that may read the status.
		if status, failure := c.Status(ctx); err == nil && failure == nil {
			for _, warning := range status.Warnings {
				warn(os.Stderr, "warning: "+warning)
			}
		}
		return e, err
	}
	promote := command("promote [RELEASE|COMMIT]", "Serve a saltenv's head, if it is the one named", 1, (*api.Client).Promote)
	promote.Flags().BoolVar(&action.Force, "force", false, "serve it even if it is held, frozen or not checked yet")
	return []*cobra.Command{
		promote,
		command("rollback [RELEASE|COMMIT]", "Serve the release before, or the one named, and pin it", 1, rollBack),
		command("freeze", "Stop promoting a saltenv", 0, (*api.Client).Freeze),
		command("unfreeze", "End a freeze or a rollback's pin", 0, (*api.Client).Unfreeze),
	}
}
