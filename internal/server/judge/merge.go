package judge

import (
	"context"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/refusal"
)

// PreviewMerge says what merging a saltenv's branch would change in the usual saltenv. Unlike Diff, it leaves out what the
// usual saltenv has gained since the branch left it. Where git cannot tell, it is Diff with a note.
func (j *Judge) PreviewMerge(ctx context.Context, branch string) (d *plan.Diff, err error) {
	usual, envs := j.Config.UsualSaltenv(), j.Saltenvs.Now().Envs
	if envs[branch] == nil || envs[branch].Head == "" || envs[usual] == nil {
		return nil, refusal.NotFound.Errorf("there is no saltenv %.100q, or its branch is deleted", branch)
	}
	err = j.withPreviewTurn(ctx, func() error {
		pair, conflicts, err := j.Fetcher.Merged(branch, usual)
		if err != nil || pair[0] == nil {
			return err
		}
		if d, err = j.compare(ctx, pair[0], pair[1]); err == nil && conflicts != nil {
			d.Notes = append(d.Notes, "Both sides changed "+report.Some(conflicts)+", so this compares the branch as it is. Bring it up to date for an exact diff.")
		}
		return err
	})
	if d != nil || err != nil {
		return d, err
	}
	if d, err = j.Diff(ctx, usual, envs[usual].Head, envs[branch].Head); err == nil {
		d.Notes = append(d.Notes, "This server has no git history that joins the two, so it compares their files as they are. If the branch is behind, what it lacks shows as removed.")
	}
	return d, err
}
