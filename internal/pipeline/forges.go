package pipeline

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/reviews"
)

func (p *Pipeline) newReviews() *reviews.Reviews {
	return &reviews.Reviews{
		Config: p.config, Journal: p.journal, Saltenvs: p.saltenvs, Fetcher: p.fetcher, Fleet: p.inventory, Term: p.term,
		Builder: reviews.Builder{Ready: p.Ready, PreviewPull: p.Judge.PreviewPull, VerdictOn: p.Judge.VerdictOn, Warm: p.Judge.WarmPreviews, GiveWay: p.Judge.Idle.GiveWay},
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
