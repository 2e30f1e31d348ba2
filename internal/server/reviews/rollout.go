package reviews

import (
	"errors"
	"fmt"
	"maps"

	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/gate"
	"github.com/saltern/saltern/internal/server/records"
)

// A rollout goes on when a newer push comes. Its commit is then no longer the branch's, and gets a review of its own until the rollout ends.

// keepRollout gives it that review. The caller holds mu.
func (r *Reviews) keepRollout(old *review) error {
	if old == nil || old.Rollout == "" || !old.Closed.IsZero() {
		return nil
	}
	// The one that it replaces may not have been concluded yet.
	err := r.followRollouts()
	kept := *old
	kept.Overtaken, kept.Done, kept.Standing = true, true, ""
	return errors.Join(err, r.save(&kept, textOfRollout(&kept)))
}

func textOfRollout(v *review) string {
	return fmt.Sprintf("Commit %s: %s\n", v.Commit, report.Printable(v.Headline))
}

// followRollouts brings those reviews up to date, and closes each once its rollout has ended. The caller holds mu.
func (r *Reviews) followRollouts() (err error) {
	envs := r.Saltenvs.Now().Envs
	for _, old := range maps.Clone(r.byKey) {
		if !old.Overtaken || !old.Closed.IsZero() {
			continue
		}
		now := *old
		if now.State, now.Headline = rolloutStatus(envs[old.Target], old.Rollout); now.Headline != old.Headline {
			err = errors.Join(err, r.save(&now, textOfRollout(&now)))
		}
		if now.State != forge.Pending {
			err = errors.Join(err, r.closeReview(&now))
		}
	}
	return err
}

func rolloutStatus(e *records.Env, release string) (forge.State, string) {
	switch {
	case e != nil && e.HasServed(release):
		return forge.Success, "served: after its rollout"
	case e == nil || e.Rollout == nil || e.Rollout.Release != release:
		return forge.Failure, "not served: its rollout has stopped, and the audit trail says why"
	case e.Rollout.IsUnderWay():
		return forge.Pending, "rolling out: " + gate.Progress(e.Rollout)
	}
	return forge.Failure, "not served: its rollout has stopped: " + gate.Progress(e.Rollout)
}
