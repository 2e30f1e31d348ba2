package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/reviews"
)

func (p *Pipeline) newReviews() *reviews.Reviews {
	return &reviews.Reviews{
		Config: p.config, Journal: p.journal, Saltenvs: p.saltenvs, Fetcher: p.fetcher, Fleet: p.inventory, Term: p.term,
		Builder: reviews.Builder{Ready: p.Ready, PreviewPull: p.previewPull, VerdictOn: p.verdictOn, Warm: p.warmPreviews, GiveWay: p.idle.GiveWay},
	}
}

// HasForges reports whether pull requests are watched at all.
func (p *Pipeline) HasForges() bool { return len(p.config.Forges) > 0 }

// Hook verifies a delivery, and takes it as a hint. Duplicated, late and lost ones therefore do no harm.
func (p *Pipeline) Hook(name string, header http.Header, body io.Reader) (bool, error) {
	kind, secret := "", ""
	if i := slices.IndexFunc(p.config.Forges, func(f config.Forge) bool { return f.Name == name }); i >= 0 {
		kind, secret = p.config.Forges[i].Kind, p.config.Forges[i].WebhookSecret
	} else if name == config.GenericHook {
		secret = p.config.HookSecret
	}
	ok, err := forge.Verify(kind, secret, header, body)
	if !ok {
		return false, err
	}
	if p.leads() {
		p.look()
		return true, err
	}
	ctx, cancel := context.WithTimeout(p.life, 5*time.Second)
	defer cancel()
	// A new holder looks anyway.
	if _, err = p.askHolder(ctx, "look", ""); errors.Is(err, cluster.ErrNoHolder) {
		err = nil
	}
	return true, err
}

func (p *Pipeline) look() {
	p.fetcher.Wake.Raise()
	p.Reviews.WakeWatchers(true)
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
