// Package outbox delivers what forges are to be told, in order, across outages and restarts.
package outbox

import (
	"fmt"
	"maps"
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

	// tries counts the failed ones since the start, and failure is the last one's. They belong to the queue's Poster.
	tries   int
	failure error
}

func (p *Post) key() string {
	switch {
	case p.Status != nil:
		return strings.Join([]string{p.Forge, "status", p.Status.Commit, p.Status.Context}, "/")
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
	var replaced []string
	for _, p := range posts {
		p.Forge, p.Queued = forge, o.journal.Next(time.Now())
		with = append(with, records.Put(records.PostPrefix+p.key(), p))
		// An earlier version put the branch at the end of a status's key.
		for key, old := range o.posts {
			if p.Status != nil && old.Status != nil && old.Status.Commit == p.Status.Commit && strings.HasPrefix(key, p.key()+"/") {
				replaced, with = append(replaced, key), append(with, store.Change{Key: records.PostPrefix + key})
			}
		}
	}
	if err := o.journal.CommitAsHolder(records.Unguarded, with); err != nil {
		return err
	}
	for _, key := range replaced {
		delete(o.posts, key)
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

// waiting returns the posts of one queue by their stored keys, which an earlier version may have made in another way.
func (o *Outbox) waiting(queue string) map[string]*Post {
	o.mu.Lock()
	defer o.mu.Unlock()
	own := maps.Clone(o.posts)
	maps.DeleteFunc(own, func(_ string, p *Post) bool { return p.Forge != queue })
	return own
}

// remove drops a post, unless a newer one has replaced it.
func (o *Outbox) remove(key string, p *Post) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.posts[key] == p {
		// If this fails, a restart sends the post once more.
		_ = o.journal.CommitAsHolder(records.Unguarded, records.Deletions([]string{records.PostPrefix + key}))
		delete(o.posts, key)
	}
}
