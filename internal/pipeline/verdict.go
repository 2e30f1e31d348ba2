package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

var forgeStates = map[diag.Verdict]forge.State{diag.Passed: forge.Success, diag.Assumed: forge.Success, diag.Unverified: forge.Neutral, diag.Failed: forge.Failure}

// reviewPulls previews each pull request that is owed a verdict.
func (p *Pipeline) reviewPulls(ctx context.Context) (err error) {
	defer p.reviews.wakePush.Raise()
	// What is served comes first.
	if _, err := p.saltenvs.Await(ctx, func(*saltenvs.State) bool { return p.Ready() }); err != nil {
		return err
	}
	for _, v := range p.reviews.undone(true) {
		// After a restart, the watcher must fetch the head again first.
		if c := p.fetcher.Catalog(); c != nil && slices.Contains(slices.Collect(maps.Values(c.View(p.reviews.link(v.Forge).Remote).Extra)), v.Commit) {
			err = errors.Join(err, p.reviewPull(ctx, v))
		}
	}
	if err == nil && p.reviews.undone(true) == nil {
		err = p.warmPreviews(ctx)
	}
	return err
}

func (p *Pipeline) reviewPull(ctx context.Context, v *review) error {
	r := &p.reviews
	defer r.wakePush.Raise()
	build, cancel := r.begin(ctx, v, &r.pull)
	defer cancel(nil)
	p.idle.GiveWay(build.Done())
	d, err := p.previewPull(build, r.link(v.Forge).Remote, v.Target, v.Commit)
	if build.Err() != nil {
		return nil
	}
	if err != nil {
		return p.giveUp(v, err)
	}
	status := p.statusOf(v, forgeStates[d.Verdict()], report.Headline(d))
	body := report.Markdown(d, status.Link, forge.MaxComment)
	comment := fmt.Sprintf("%s\n%s\nFor commit %.12s.\n", p.marker(v), body, v.Commit)
	done := *v
	done.Comment, done.diff = records.ShortHash([]byte(comment)), d
	var posts []*outbox.Post
	if done.Comment != v.Comment {
		annotations := slices.Concat(d.NewErrors, d.NewWarnings)
		annotations = annotations[:min(len(annotations), forge.MaxAnnotations)]
		for i := range annotations {
			annotations[i].Minions = nil
		}
		posts = append(posts, &outbox.Post{Pull: v.Pull, Comment: comment}, &outbox.Post{Check: &forge.Check{Status: status, Summary: body, Annotations: annotations}})
	}
	return p.conclude(v, &done, fmt.Sprintf("Commit %s\n\n%s", v.Commit, report.Style{}.Diff(d)), append(posts, &outbox.Post{Status: &status})...)
}

// marker starts our comment. Nobody can write it before we have.
func (p *Pipeline) marker(v *review) string {
	return "<!-- saltern " + p.reviews.idOf("comment", v) + " -->"
}

// conclude records a verdict, unless the review has moved on.
func (p *Pipeline) conclude(v, done *review, text string, posts ...*outbox.Post) error {
	p.reviews.mu.Lock()
	defer p.reviews.mu.Unlock()
	if done.Done = true; p.reviews.byKey[v.key()] != v {
		return nil
	}
	return p.save(done, text, posts...)
}

// giveUp ends a pending status after a failure of ours. The next push, to either side, tries again.
func (p *Pipeline) giveUp(v *review, cause error) error {
	const text = "not checked: saltern failed, and its log has the cause"
	return errors.Join(cause, p.conclude(v, new(*v), text+"\n", &outbox.Post{Status: new(p.statusOf(v, forge.Cancelled, text))}))
}

// reviewPushes gives each pushed branch the verdict on its saltenv. Pull requests go first.
func (p *Pipeline) reviewPushes(ctx context.Context) (err error) {
	for _, v := range p.reviews.undone(false) {
		if v.Target != p.usual && p.reviews.yieldsToPull(v) {
			continue
		}
		err = errors.Join(err, p.reviewPush(ctx, v))
	}
	return err
}

func (p *Pipeline) reviewPush(ctx context.Context, v *review) error {
	build, cancel := p.reviews.begin(ctx, v, &p.reviews.push)
	defer cancel(nil)
	state, headline, r, err := p.verdictOn(build, v.Target)
	if build.Err() != nil {
		return nil
	}
	if err != nil {
		return p.giveUp(v, err)
	}
	done, text := *v, fmt.Sprintf("Commit %s: %s\n\n%s", v.Commit, report.Printable(headline), report.Style{}.Text(r))
	done.report = r
	return p.conclude(v, &done, text, &outbox.Post{Status: new(p.statusOf(v, state, headline))})
}

// begin starts the work on a review. A pull request's ends that on a pushed branch, which is taken up again afterwards.
func (r *reviews) begin(ctx context.Context, v *review, slot *running) (context.Context, context.CancelCauseFunc) {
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
func (r *reviews) yieldsToPull(pushed *review) bool {
	if slices.ContainsFunc(r.undone(true), func(pull *review) bool { return pull.Commit == pushed.Commit }) {
		return true
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byKey[r.pull.key] != nil && !r.byKey[r.pull.key].Done
}

// verdictOn fails a saltenv that the gate holds for a fault, and a branch without minions that has errors which the usual saltenv lacks.
func (p *Pipeline) verdictOn(ctx context.Context, name string) (_ forge.State, headline string, r *diag.Report, err error) {
	var usual *diag.Report
	hasMinions := name == p.usual || p.inventory.Assigned()[name] > 0
	if hasMinions {
		r, err = p.Report(ctx, name)
		if e := p.saltenvs.Now().Envs[name]; err == nil && e != nil {
			err = p.awaitVerdicts(ctx, e)
		}

	} else {
		// This may be a pull request's branch, and must tell no more than the pull request does.
		usual, r, err = p.previewBranch(ctx, name)
	}
	if err != nil {
		return "", "", nil, err
	}
	if e := p.saltenvs.Now().Envs[name]; hasMinions && e != nil && e.Hold != nil && e.Hold.Reason != records.HeldForOperator && e.Hold.Reason != records.HeldFrozen {
		return forge.Failure, "held: " + e.Hold.Detail, r, nil
	}
	var gained []diag.Diagnostic
	if head := p.saltenvs.Now().Heads[name]; !hasMinions {
		gained = r.NewErrors(usual)
	} else if head != nil && head.Worse.Load() != nil {
		// With promote: always, they are served all the same.
		gained = head.Worse.Load().Errors
	}
	if len(gained) > 0 {
		return forge.Failure, fmt.Sprintf("failed: %s:%d: %s", gained[0].File, gained[0].Line, gained[0].Message), r, nil
	}
	if whole := r.Summary.OK + r.Summary.Assumed; r.Summary.Assumed > 0 && whole == r.Summary.Minions {
		return forge.Success, fmt.Sprintf("assumed: no new errors, with assumed answers for %s", report.Count(r.Summary.Assumed, "minion")), r, nil
	}
	if r.Summary.OK == 0 || r.Summary.OK < r.Summary.Minions {
		return forge.Neutral, fmt.Sprintf("unverified: no new errors, but only %d of %s compiled", r.Summary.OK, report.Count(r.Summary.Minions, "minion")), r, nil
	}
	return forge.Success, "passed: no new errors on " + report.Count(r.Summary.Minions, "minion"), r, nil
}
