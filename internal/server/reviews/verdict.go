package reviews

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

var forgeStates = map[diag.Verdict]forge.State{diag.Passed: forge.Success, diag.Assumed: forge.Success, diag.Unverified: forge.Neutral, diag.Failed: forge.Failure}

// reviewPulls previews each pull request that is owed a verdict.
func (r *Reviews) reviewPulls(ctx context.Context) (err error) {
	defer r.wakePush.Raise()
	// What is served comes first.
	if _, err := r.Saltenvs.Await(ctx, func(*saltenvs.State) bool { return r.Builder.Ready() }); err != nil {
		return err
	}
	for _, v := range r.undone(true) {
		// After a restart, the watcher must fetch the head again first.
		if r.isFetched(v) {
			err = errors.Join(err, r.reviewPull(ctx, v))
		}
	}
	if err == nil && r.undone(true) == nil {
		err = r.Builder.Warm(ctx)
	}
	return err
}

// isFetched reports whether the latest fetch found a review's commit where the review has it.
func (r *Reviews) isFetched(v *review) bool {
	c := r.Fetcher.Catalog()
	if c == nil {
		return false
	}
	view := c.View(r.link(v.Forge).Remote)
	if v.Pull == 0 || v.InQueue {
		return view.Branches[v.Branch] == v.Commit
	}
	return slices.Contains(slices.Collect(maps.Values(view.Extra)), v.Commit)
}

func (r *Reviews) reviewPull(ctx context.Context, v *review) error {
	defer r.wakePush.Raise()
	build, cancel := r.begin(ctx, v, &r.pull)
	defer cancel(nil)
	r.Builder.GiveWay(build.Done())
	d, err := r.Builder.PreviewPull(build, r.link(v.Forge).Remote, v.Target, v.Commit)
	if build.Err() != nil {
		return nil
	}
	if err != nil {
		return r.giveUp(v, err)
	}
	return r.concludePull(v, d)
}

func (r *Reviews) concludePull(v *review, d *plan.Diff) error {
	comment := fmt.Sprintf("%s\n%s\nFor commit %.12s.\n", r.marker(v), report.Markdown(d, r.linkTo(v), forge.MaxComment), v.Commit)
	done := *v
	done.State, done.Headline, done.Comment, done.diff = forgeStates[d.Verdict()], report.Headline(d), records.ShortHash([]byte(comment)), d
	var posts []*outbox.Post
	// The comment stays that of the pull request's own commit.
	if done.Comment != v.Comment && !v.InQueue {
		posts = append(posts, &outbox.Post{Pull: v.Pull, Comment: comment})
	}
	return r.conclude(v, &done, fmt.Sprintf("Commit %s\n\n%s", v.Commit, report.Style{}.Diff(d)), posts...)
}

// marker starts our comment. Nobody can write it before we have.
func (r *Reviews) marker(v *review) string {
	return "<!-- saltern " + r.idOf("comment", v) + " -->"
}

// conclude records a verdict, unless the review has moved on.
func (r *Reviews) conclude(v, done *review, text string, posts ...*outbox.Post) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if done.Done = true; r.byKey[v.key()] != v {
		return nil
	}
	return r.save(done, text, posts...)
}

// giveUp ends a pending status after a failure of ours. The next push, to either side, tries again.
func (r *Reviews) giveUp(v *review, cause error) error {
	const text = "not checked: saltern failed, and its log has the cause"
	done := *v
	done.State, done.Headline, done.Standing = forge.Cancelled, text, ""
	return errors.Join(cause, r.conclude(v, &done, text+"\n"))
}

// reviewPushes gives each pushed branch the verdict on its saltenv. Pull requests go first.
func (r *Reviews) reviewPushes(ctx context.Context) (err error) {
	defer r.wakeFollower.Raise()
	r.mu.Lock()
	err = r.followRollouts()
	r.mu.Unlock()
	for _, v := range r.undone(false) {
		if !r.isFetched(v) || (v.Target != r.Config.UsualSaltenv() && r.yieldsToPull(v)) {
			continue
		}
		err = errors.Join(err, r.reviewPush(ctx, v))
	}
	return err
}

func (r *Reviews) reviewPush(ctx context.Context, v *review) error {
	build, cancel := r.begin(ctx, v, &r.push)
	defer cancel(nil)
	verdict, err := r.Builder.VerdictOn(build, v.Target)
	// If the branch has moved meanwhile, the verdict may be on a later commit.
	if build.Err() != nil || !r.isFetched(v) {
		return nil
	}
	if err != nil {
		return r.giveUp(v, err)
	}
	done := *v
	done.State, done.Headline, done.Standing, done.report = verdict.State, verdict.Headline, verdict.Standing, verdict.Report
	done.Rollout = verdict.Rollout
	return r.conclude(v, &done, fmt.Sprintf("Commit %s: %s\n\n%s", v.Commit, report.Printable(verdict.Headline), report.Style{}.Text(verdict.Report)))
}

// isOutdated reports whether a pushed commit was not served at its verdict, and something has happened to its saltenv since.
func (r *review) isOutdated(s *saltenvs.State) bool {
	return r.Standing != "" && r.Closed.IsZero() && r.Standing != builds.StandingOf(s.Envs[r.Target])
}

// followStandings waits until the standing of a saltenv changes, and then has the pushed commits looked at again.
func (r *Reviews) followStandings(ctx context.Context) {
	differs := func(s *saltenvs.State) bool {
		return !maps.EqualFunc(s.Envs, r.followed, func(a, b *records.Env) bool { return a == b || builds.StandingOf(a) == builds.StandingOf(b) })
	}
	if s, err := r.Saltenvs.Await(ctx, differs); err == nil {
		r.followed = s.Envs
	}
	r.wakePush.Raise()
}

// begin starts the work on a review. A pull request's ends that on a pushed branch, which is taken up again afterwards.
func (r *Reviews) begin(ctx context.Context, v *review, slot *running) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.push.cancel != nil {
		r.push.cancel(builds.ErrSuperseded)
	}
	if *slot = (running{v.key(), cancel}); r.byKey[v.key()] != v {
		cancel(builds.ErrSuperseded)
	}
	return ctx, cancel
}

// yieldsToPull reports whether a pull request is being built, or one with the pushed commit is about to be.
func (r *Reviews) yieldsToPull(pushed *review) bool {
	if slices.ContainsFunc(r.undone(true), func(pull *review) bool { return pull.Commit == pushed.Commit }) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[r.pull.key] != nil && !r.byKey[r.pull.key].Done
}
