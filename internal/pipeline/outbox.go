package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// post is one thing that a forge is yet to be told. It is durable until it has been, and a newer one of its key replaces it.
type post struct {
	Forge  string `json:"forge"`
	Queued int64  `json:"queued"`

	Status  *forge.Status `json:"status,omitempty"`
	Check   *forge.Check  `json:"check,omitempty"`
	Pull    int64         `json:"pull,omitempty"`
	Comment string        `json:"comment,omitempty"`
}

func (p *post) key() string {
	switch {
	case p.Status != nil:
		return strings.Join([]string{p.Forge, "status", p.Status.Commit, p.Status.Context, p.Status.Branch}, "/")
	case p.Check != nil:
		return p.Forge + "/check/" + p.Check.Commit
	}
	return fmt.Sprint(p.Forge, "/comment/", p.Pull)
}

func (r *reviews) oldestPost(name string) (oldest *post) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.outbox {
		if p.Forge == name && (oldest == nil || p.Queued < oldest.Queued) {
			oldest = p
		}
	}
	return oldest
}

// A post that fails this often in a row lets the others go first.
const patience = 3

// deliver sends a forge's posts in order, and waits out rate limits and outages.
func (p *Pipeline) deliver(ctx context.Context, l *link) {
	r := &p.reviews
	for failures := 0; ctx.Err() == nil; {
		next := r.oldestPost(l.Name)
		if next == nil {
			return
		}
		// A replica that has been paused may not know yet that another has taken over, and a forge cannot tell.
		var err error
		if p.IsReplica() {
			err = p.replica.CommitAsHolder()
		}
		if err == nil {
			err = l.send(ctx, next)
		}
		if forge.IsFinal(err) {
			p.log.Warn("a forge refused a post for good", "post", next.key(), "cause", err)
			err = nil
		}
		r.mu.Lock()
		switch {
		case r.outbox[next.key()] != next:
		case err == nil:
			// If this fails, a restart sends the post once more.
			_ = p.journal.CommitAsHolder(records.Unguarded, []store.Change{{Key: records.PostPrefix + next.key()}})
			delete(r.outbox, next.key())
		case failures >= patience:
			next.Queued = p.journal.Next(time.Now())
		}
		r.mu.Unlock()
		if p.noteFailure(ctx, "post to "+l.Name, err); err == nil {
			failures = 0
			continue
		}
		select {
		case <-time.After(cmp.Or(forge.WaitFor(err), min(250*time.Millisecond<<min(failures, 10), time.Minute))):
			failures++
		case <-ctx.Done():
		}
	}
}

func (l *link) send(ctx context.Context, p *post) error {
	switch {
	case p.Status != nil:
		return l.writer.SetStatus(ctx, *p.Status)
	case p.Check != nil:
		return l.writer.AddCheck(ctx, *p.Check)
	}
	// After any failure the id is looked up again: the comment may have been deleted, or made though the answer was lost.
	id, known := l.comments[p.Pull]
	if delete(l.comments, p.Pull); !known {
		comments, err := l.writer.Comments(ctx, p.Pull)
		if err != nil {
			return err
		}
		marker, _, _ := strings.Cut(p.Comment, "\n")
		if i := slices.IndexFunc(comments, func(c forge.Comment) bool { return strings.HasPrefix(c.Body, marker) }); i >= 0 {
			id = comments[i].ID
		}
	}
	id, err := l.writer.PutComment(ctx, p.Pull, forge.Comment{ID: id, Body: p.Comment})
	if err == nil {
		l.comments[p.Pull] = id
	} else if known && forge.IsFinal(err) {
		return l.send(ctx, p)
	}
	return err
}
