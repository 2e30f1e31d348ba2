package agent

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/saltern/saltern/httpapi/api"
)

// Schedule says when a service runs.
type Schedule struct {
	// Interval is the longest time between runs, and Splay the longest random wait before each.
	Interval, Splay time.Duration
	// TestInterval, if set, is the time between tests, which run while the agent waits and tell the server what has drifted.
	TestInterval time.Duration
}

// The bounds of the wait after a failure to reach a verdict, and the length of a long poll.
const (
	leastBackOff, mostBackOff = time.Second, 5 * time.Minute
	longPoll                  = 50 * time.Second
)

// Serve runs until the context ends: at the start, when the release or the minion's plan changes, and at each interval.
// It returns an error only if the minion cannot be enrolled.
func (a *Agent) Serve(ctx context.Context, request Request, schedule Schedule) error {
	var reused time.Time
	mayReuse := request.ReuseLast
	for failures := 0; sleep(ctx, upTo(schedule.Splay)); {
		// In an outage the server is tried often, but the last plan is applied only at the usual interval.
		request.ReuseLast = mayReuse && time.Since(reused) >= schedule.Interval
		r, err := a.run(ctx, request)
		if err != nil && a.load(identityFile, &identity{}) != nil {
			return err
		}
		if err != nil && ctx.Err() == nil {
			a.Warn(err.Error())
		}
		if r.offline || r.summary.Outcome != "" {
			reused = time.Now()
		}
		if r.offline || r.etag == "" || (err != nil && !errors.Is(err, ErrFailed)) {
			sleep(ctx, min(backOff(failures), schedule.Interval))
			failures++
			continue
		}
		failures = 0
		r.rest(ctx, request, schedule)
	}
	return nil
}

// rest returns when the next real run is due.
func (r *run) rest(ctx context.Context, request Request, schedule Schedule) {
	request.Test, request.ReuseLast = new(true), false
	end := time.Now().Add(schedule.Interval)
	for schedule.TestInterval > 0 && time.Until(end) > schedule.TestInterval {
		if r.awaitChange(ctx, schedule.TestInterval) || ctx.Err() != nil {
			return
		}
		if _, err := r.run(ctx, request); err != nil && ctx.Err() == nil {
			r.Warn("in a test, " + err.Error())
		}
	}
	r.awaitChange(ctx, time.Until(end))
}

// awaitChange watches both, since a plan's digest covers neither custom modules nor the files that a template imports.
func (r *run) awaitChange(ctx context.Context, limit time.Duration) (changed bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	watch := func(poll func() error) {
		for failures := 0; ctx.Err() == nil; {
			started := time.Now()
			switch err := poll(); {
			case err == nil:
				cancel()
			case errors.Is(err, api.ErrUnchanged) && time.Since(started) > longPoll/2:
				failures = 0
			default:
				sleep(ctx, backOff(failures))
				failures++
			}
		}
	}
	go watch(func() error {
		_, err := r.client.NextManifest(ctx, r.Saltenv, r.manifest.Release, longPoll)
		return err
	})
	watch(func() error {
		_, err := r.client.Plan(ctx, r.minion, r.Saltenv, r.etag, longPoll)
		return err
	})
	return errors.Is(ctx.Err(), context.Canceled)
}

// backOff doubles with each failure. Its random half keeps a fleet from coming back in step.
func backOff(failures int) time.Duration {
	wait := min(leastBackOff<<min(failures, 20), mostBackOff)
	return wait/2 + upTo(wait/2)
}

func upTo(limit time.Duration) time.Duration { return rand.N(max(limit, 0) + 1) }

// sleep reports whether the time passed before the context ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
