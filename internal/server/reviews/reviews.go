// Package reviews watches pull requests and pushed branches, and gives each its verdict on the forge.
package reviews

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fetch"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/server/wake"
	"github.com/saltern/saltern/store"
)

// review is a pull request or a pushed branch, with the verdict that its commit is owed. Once published it is never changed.
type review struct {
	Forge string `json:"forge"`
	// Pull is 0 for a pushed branch, whose saltenv is Target.
	Pull   int64  `json:"pull,omitempty"`
	Commit string `json:"commit"`
	Branch string `json:"branch,omitempty"`
	Target string `json:"target"`
	// Inputs identifies all that the verdict rests on, but the inventory.
	Inputs string `json:"inputs"`
	Done   bool   `json:"done"`
	// Comment is the hash of the last one that was sent.
	Comment string    `json:"comment,omitempty"`
	Closed  time.Time `json:"closed,omitzero"`
	// Headline and State are its own verdict. The forge shows the worst of those on its commit.
	Headline string      `json:"headline,omitempty"`
	State    forge.State `json:"state,omitempty"`
	Title    string      `json:"title,omitempty"`
	URL      string      `json:"url,omitempty"`
	// InQueue says that Branch is the merge queue's, for this pull request.
	InQueue bool `json:"in_queue,omitempty"`
	// Standing is set while a pushed commit is not served. It is judged again when its saltenv's standing differs from this.
	Standing string `json:"standing,omitempty"`
	// Rollout is the release that was being rolled out at its verdict, and Overtaken says that its branch has moved on since.
	Rollout   string `json:"rollout,omitempty"`
	Overtaken bool   `json:"overtaken,omitempty"`

	// These are set only until a verdict is saved.
	diff   *plan.Diff
	report *diag.Report
}

func (r *review) key() string {
	switch {
	case r.Overtaken:
		return r.Forge + "/rollout/" + r.Target
	case r.InQueue:
		return r.Forge + "/queue/" + r.Branch
	case r.Pull != 0:
		return fmt.Sprint(r.Forge, "/pull/", r.Pull)
	}
	return r.Forge + "/push/" + r.Target
}

// Builder does the compiles that verdicts rest on.
type Builder struct {
	// Ready reports whether there is a release to serve.
	Ready func() bool
	// PreviewPull compares a branch with what a commit would make of it.
	PreviewPull func(ctx context.Context, repository gitfs.Remote, branch, commit string) (*plan.Diff, error)
	// VerdictOn judges a saltenv's head.
	VerdictOn func(ctx context.Context, saltenv string) (builds.Verdict, error)
	// Warm prepares the next preview, and GiveWay keeps less urgent builds waiting until one is over.
	Warm    func(context.Context) error
	GiveWay func(over <-chan struct{})
}

// Reviews is the forges' side. For each forge, one loop watches it and one posts to it. Two more reach the verdicts.
type Reviews struct {
	Config   *config.Config
	Journal  *records.Journal
	Saltenvs *saltenvs.Board
	Fetcher  *fetch.Fetcher
	Fleet    *fleet.Fleet
	Builder  Builder
	// Term returns the context that ends with this replica's lease.
	Term                              func() context.Context
	linkKey                           [sha256.Size]byte
	links                             []*link
	wakePulls, wakePush, wakeFollower wake.Signal
	outbox                            *outbox.Outbox

	// mu orders changes, which are durable before they show here.
	mu    sync.Mutex
	byKey map[string]*review

	// pull and push are the last reviews that were begun.
	pull, push running
	// followed is the saltenvs as followStandings last saw them.
	followed map[string]*records.Env
}

type running struct {
	key    string
	cancel context.CancelCauseFunc
}

// reportPrefix is that of a review's text, which is stored under the id of its link.
const reportPrefix = "report/"

// Load reads the stored reviews. The ids of links follow from the store's key.
func (r *Reviews) Load(key store.Key) (err error) {
	r.linkKey = sha256.Sum256(append(key[:], "links"...))
	r.byKey, r.wakePulls, r.wakePush, r.wakeFollower = map[string]*review{}, wake.New(), wake.New(), wake.New()
	if r.outbox, err = outbox.Open(r.Journal); err != nil {
		return err
	}
	for i, c := range r.Config.Forges {
		l := &link{Forge: c, index: i, wakeWatcher: wake.New(), wakePoster: wake.New()}
		l.retry = time.AfterFunc(0, l.wakePoster.Raise)
		var writer forge.Forge
		for _, client := range []*forge.Forge{&l.reader, &writer} {
			if *client, err = forge.New(c); err != nil {
				return err
			}
		}
		l.poster = &outbox.Poster{Outbox: r.outbox, Queue: l.Name, Send: outbox.ToForge(writer), StillMatters: r.stillMatters}
		r.links = append(r.links, l)
	}
	return records.Scan(r.Journal.Store, records.ReviewPrefix, func(key string, v *review) error { r.byKey[key] = v; return nil })
}

// The names of a forge's tasks in the server's status, before the forge's own.
const watchTask, postTask = "look at ", "post to "

// Start hands its loops to the caller, who runs their steps only while it holds the lease.
func (r *Reviews) Start(loop func(wake.Signal, time.Duration, func(context.Context))) {
	every := r.Config.PollInterval
	for _, l := range r.links {
		l.wakeWatcher.Raise()
		l.wakePoster.Raise()
		loop(l.wakeWatcher, every, func(ctx context.Context) { r.Saltenvs.NoteFailure(ctx, watchTask+l.Name, r.watch(ctx, l)) })
		loop(l.wakePoster, every, func(ctx context.Context) {
			again, err := l.poster.Deliver(ctx)
			if r.Saltenvs.NoteFailure(ctx, postTask+l.Name, err); again > 0 {
				l.retry.Reset(again)
			}
		})
	}
	if r.links != nil {
		loop(r.wakePulls, every, func(ctx context.Context) { r.Saltenvs.NoteFailure(ctx, "pull request's review", r.reviewPulls(ctx)) })
		loop(r.wakePush, every, func(ctx context.Context) { r.Saltenvs.NoteFailure(ctx, "branch's review", r.reviewPushes(ctx)) })
		loop(r.wakeFollower, every, r.followStandings)
	}
}

// WakeWatchers has the watchers look at git again, and with relist at their forges too.
func (r *Reviews) WakeWatchers(relist bool) {
	for _, l := range r.links {
		if relist {
			l.relist.Store(true)
		}
		l.wakeWatcher.Raise()
	}
}

// WakeAll has every loop take a step, as at the start of a term.
func (r *Reviews) WakeAll() {
	r.wakePosters()
	r.WakeWatchers(true)
}

func (r *Reviews) wakePosters() {
	for _, l := range r.links {
		l.wakePoster.Raise()
	}
}

// Absorb takes in the reviews and posts of some keys, which another replica has changed.
func (r *Reviews) Absorb(keys, posts []string) error {
	if keys == nil && posts == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	stored, err := records.Reread[review](r.Journal.Store, records.ReviewPrefix, keys)
	maps.Copy(r.byKey, stored)
	maps.DeleteFunc(r.byKey, func(_ string, v *review) bool { return v == nil })
	err = errors.Join(err, r.outbox.Absorb(posts))
	// The holder hears of its own writes only if it took them for lost.
	r.wakePulls.Raise()
	r.wakePush.Raise()
	r.wakePosters()
	return err
}

func (r *Reviews) link(name string) *link {
	if i := slices.IndexFunc(r.links, func(l *link) bool { return l.Name == name }); i >= 0 {
		return r.links[i]
	}
	return nil
}

// idOf gives a review an id that cannot be guessed, for one purpose.
func (r *Reviews) idOf(purpose string, v *review) string {
	mac := hmac.New(sha256.New, r.linkKey[:])
	mac.Write([]byte(purpose + v.key()))
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

func (r *Reviews) linkTo(v *review) string {
	if r.Config.PublicURL == "" {
		return ""
	}
	return r.Config.PublicURL + "/ui/review?id=" + r.idOf("link", v)
}

// Text returns the text that a status links to.
func (r *Reviews) Text(id string) (string, error) {
	text, err := r.Journal.Store.Get(reportPrefix + id)
	if errors.Is(err, store.ErrNotFound) {
		return "", refusal.NotFound.Errorf("there is no such report; a closed pull request's is kept for %d days", keepClosed/(24*time.Hour))
	}
	return string(text), err
}

const keepClosed = 30 * 24 * time.Hour

// maxReport bounds a stored report.
const maxReport = 512 << 10

// save makes a review, its report and what the forge is to be told durable together. text may be "", to keep the report. The caller holds mu.
func (r *Reviews) save(v *review, text string, posts ...*outbox.Post) error {
	posts = append(posts, r.statusPosts(v)...)
	changes := []store.Change{records.Put(records.ReviewPrefix+v.key(), v)}
	if len(text) > maxReport {
		text = strings.ToValidUTF8(text[:maxReport], "") + "\n\nThis is cut short. saltern diff shows the rest.\n"
	}
	if text != "" {
		changes = append(changes, store.Change{Key: reportPrefix + r.idOf("link", v), Value: []byte(text)}, r.pageRecord(v))
	}
	v.diff, v.report = nil, nil
	if err := r.outbox.Queue(v.Forge, posts, changes); err != nil {
		return err
	}
	r.byKey[v.key()] = v
	if l := r.link(v.Forge); l != nil {
		l.wakePoster.Raise()
	}
	return nil
}

// undone lists the reviews of one kind that are owed a verdict, in order.
func (r *Reviews) undone(pulls bool) (list []*review) {
	s := r.Saltenvs.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(r.byKey)) {
		if v := r.byKey[key]; (!v.Done || v.isOutdated(s)) && (v.Pull != 0) == pulls && r.link(v.Forge) != nil {
			list = append(list, v)
		}
	}
	return list
}
