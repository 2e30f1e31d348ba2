// Package outbox delivers what forges are to be told, in order, across outages and restarts.
package outbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// Post is one thing that a forge is yet to be told. It is durable until it has been, and a newer one of its key replaces it.
type Post struct {
	Forge  string `json:"forge"`
	Queued int64  `json:"queued"`

	Status  *forge.Status `json:"status,omitempty"`
	Check   *forge.Check  `json:"check,omitempty"`
	Pull    int64         `json:"pull,omitempty"`
	Comment string        `json:"comment,omitempty"`
}

func (p *Post) key() string {
	switch {
	case p.Status != nil:
		return strings.Join([]string{p.Forge, "status", p.Status.Commit, p.Status.Context, p.Status.Branch}, "/")
	case p.Check != nil:
		return p.Forge + "/check/" + p.Check.Commit
	}
	return fmt.Sprint(p.Forge, "/comment/", p.Pull)
}

// Outbox holds the posts that are still to be sent. It is safe for concurrent use.
type Outbox struct {
	journal *records.Journal

	// mu orders changes, which are durable before they show here.
	mu    sync.Mutex
	posts map[string]*Post
}

// Open reads the stored posts.
func Open(journal *records.Journal) (*Outbox, error) {
	o := &Outbox{journal: journal, posts: map[string]*Post{}}
	return o, records.Scan(journal.Store, records.PostPrefix, func(key string, p *Post) error { o.posts[key] = p; return nil })
}

// Queue makes posts to a forge durable, together with other changes.
func (o *Outbox) Queue(forge string, posts []*Post, with []store.Change) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range posts {
		p.Forge, p.Queued = forge, o.journal.Next(time.Now())
		with = append(with, records.Put(records.PostPrefix+p.key(), p))
	}
	if err := o.journal.CommitAsHolder(records.Unguarded, with); err != nil {
		return err
	}
	for _, p := range posts {
		o.posts[p.key()] = p
	}
	return nil
}

// Absorb takes in the posts of some keys, which another replica has changed.
func (o *Outbox) Absorb(keys []string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	stored, err := records.Reread[Post](o.journal.Store, records.PostPrefix, keys)
	maps.Copy(o.posts, stored)
	maps.DeleteFunc(o.posts, func(_ string, p *Post) bool { return p == nil })
	return err
}

func (o *Outbox) oldest(forge string) (oldest *Post) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, p := range o.posts {
		if p.Forge == forge && (oldest == nil || p.Queued < oldest.Queued) {
			oldest = p
		}
	}
	return oldest
}

// A post that fails this often in a row lets the others go first.
const patience = 3

// settle drops a post that has been sent, unless a newer one has replaced it.
func (o *Outbox) settle(p *Post, sent bool, failures int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.posts[p.key()] != p:
	case sent:
		// If this fails, a restart sends the post once more.
		_ = o.journal.CommitAsHolder(records.Unguarded, records.Deletions([]string{records.PostPrefix + p.key()}))
		delete(o.posts, p.key())
	case failures >= patience:
		p.Queued = o.journal.Next(time.Now())
	}
}

// Poster sends the posts of one forge. It belongs to one goroutine.
type Poster struct {
	outbox *Outbox
	name   string
	writer forge.Forge
	// comments holds our comment's id on each pull request.
	comments map[int64]int64
}

// Poster makes the one for a forge of this name.
func (o *Outbox) Poster(name string, writer forge.Forge) *Poster {
	return &Poster{o, name, writer, map[int64]int64{}}
}

// Deliver sends posts until there are none, and waits out rate limits and outages. tell hears how each try ends.
func (s *Poster) Deliver(ctx context.Context, tell func(error)) {
	journal := s.outbox.journal
	for failures := 0; ctx.Err() == nil; {
		next := s.outbox.oldest(s.name)
		if next == nil {
			return
		}
		// A replica that has been paused may not know yet that another has taken over, and a forge cannot tell.
		var err error
		if journal.AsHolder != nil {
			err = journal.AsHolder()
		}
		if err == nil {
			err = s.send(ctx, next)
		}
		if forge.IsFinal(err) {
			journal.Log.Warn("a forge refused a post for good", "post", next.key(), "cause", err)
			err = nil
		}
		s.outbox.settle(next, err == nil, failures)
		if tell(err); err == nil {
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

func (s *Poster) send(ctx context.Context, p *Post) error {
	switch {
	case p.Status != nil:
		return s.writer.SetStatus(ctx, *p.Status)
	case p.Check != nil:
		return s.writer.AddCheck(ctx, *p.Check)
	}
	// After any failure the id is looked up again: the comment may have been deleted, or made though the answer was lost.
	id, known := s.comments[p.Pull]
	if delete(s.comments, p.Pull); !known {
		comments, err := s.writer.Comments(ctx, p.Pull)
		if err != nil {
			return err
		}
		marker, _, _ := strings.Cut(p.Comment, "\n")
		if i := slices.IndexFunc(comments, func(c forge.Comment) bool { return strings.HasPrefix(c.Body, marker) }); i >= 0 {
			id = comments[i].ID
		}
	}
	id, err := s.writer.PutComment(ctx, p.Pull, forge.Comment{ID: id, Body: p.Comment})
	if err == nil {
		s.comments[p.Pull] = id
	} else if known && forge.IsFinal(err) {
		return s.send(ctx, p)
	}
	return err
}
