package outbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/forge"
)

// Poster sends the posts of one queue. It belongs to one goroutine.
type Poster struct {
	Outbox *Outbox
	// Queue is the name that the posts were queued under.
	Queue string
	// Send delivers one. It returns a forge.Refusal for an answer that is no success.
	Send func(context.Context, *Post) error
	// StillMatters says whether a post that was refused is worth trying again, since someone may mend the cause.
	StillMatters func(*Post) bool

	// quiet is the end of a rate limit. Posts that have failed wait until retryAt, which each further failure puts off for longer.
	quiet, retryAt time.Time
	failures       int
}

// The pauses between tries of failed posts.
const firstPause, longestPause = 250 * time.Millisecond, time.Minute

// Deliver sends the posts that are due, new ones first and in order. If some are left, it returns
// how soon to call it again, and the error that keeps one from being delivered, if any does.
func (s *Poster) Deliver(ctx context.Context) (again time.Duration, _ error) {
	for ctx.Err() == nil {
		posts := s.Outbox.waiting(s.Queue)
		if len(posts) == 0 {
			s.failures = 0
			return 0, nil
		}
		key := slices.MinFunc(slices.Collect(maps.Keys(posts)), func(a, b string) int {
			return cmp.Or(cmp.Compare(posts[a].tries, posts[b].tries), cmp.Compare(posts[a].Queued, posts[b].Queued))
		})
		if again = time.Until(s.quiet); posts[key].tries > 0 {
			again = max(again, time.Until(s.retryAt))
		}
		if again > 0 {
			return again, oldestFailure(posts)
		}
		if s.try(ctx, posts[key]) {
			s.Outbox.remove(key, posts[key])
		}
	}
	return 0, context.Cause(ctx)
}

// try reports whether a post is over and done with.
func (s *Poster) try(ctx context.Context, p *Post) bool {
	var err error
	// A replica that has been paused may not know yet that another has taken over, and a forge cannot tell.
	if asHolder := s.Outbox.journal.AsHolder; asHolder != nil {
		err = asHolder()
	}
	if err == nil {
		err = s.Send(ctx, p)
	}
	switch {
	case err == nil:
		if p.tries > 0 {
			s.failures = 0
		}
		return true
	case forge.IsRefused(err) && !s.StillMatters(p):
		s.Outbox.journal.Log.Warn("a refused post is dropped, since it no longer matters", "post", p.key(), "cause", err)
		return true
	}
	if p.tries > 0 {
		s.failures++
	}
	p.tries, p.failure = p.tries+1, err
	s.quiet, s.retryAt = time.Now().Add(forge.WaitFor(err)), time.Now().Add(min(firstPause<<min(s.failures, 10), longestPause))
	return false
}

func oldestFailure(posts map[string]*Post) (failure error) {
	var queued int64
	for _, p := range posts {
		if p.failure != nil && !errors.Is(p.failure, forge.ErrTooEarly) && (failure == nil || p.Queued < queued) {
			failure, queued = p.failure, p.Queued
		}
	}
	return failure
}
