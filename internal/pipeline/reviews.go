package pipeline

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/records"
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
	// Headline is the text of its last status.
	Headline string `json:"headline,omitempty"`

	// These are set only until a verdict is saved.
	diff   *plan.Diff
	report *diag.Report
}

func (r *review) key() string {
	if r.Pull != 0 {
		return fmt.Sprint(r.Forge, "/pull/", r.Pull)
	}
	return r.Forge + "/push/" + r.Target
}

// reviews is the forges' side. For each forge, one loop watches it and one posts to it. Two more reach the verdicts.
type reviews struct {
	linkKey             [sha256.Size]byte
	links               []*link
	wakePulls, wakePush wake.Signal
	outbox              *outbox.Outbox

	// mu orders changes, which are durable before they show here.
	mu    sync.Mutex
	byKey map[string]*review

	// pull and push are the last reviews that were begun.
	pull, push running
}

type running struct {
	key    string
	cancel context.CancelCauseFunc
}

// reportPrefix is that of a review's text, which is stored under the id of its link.
const reportPrefix = "report/"

func (p *Pipeline) loadReviews() (err error) {
	r := &p.reviews
	r.byKey, r.wakePulls, r.wakePush = map[string]*review{}, wake.New(), wake.New()
	if r.outbox, err = outbox.Open(p.journal); err != nil {
		return err
	}
	for i, c := range p.config.Forges {
		l := &link{Forge: c, index: i, wakeWatcher: wake.New(), wakePoster: wake.New()}
		var writer forge.Forge
		for _, client := range []*forge.Forge{&l.reader, &writer} {
			if *client, err = forge.New(c); err != nil {
				return err
			}
		}
		l.poster, r.links = r.outbox.Poster(l.Name, writer), append(r.links, l)
	}
	return records.Scan(p.durable, records.ReviewPrefix, func(key string, v *review) error { r.byKey[key] = v; return nil })
}

func (p *Pipeline) startReviews(start func(wake.Signal, time.Duration, func(context.Context))) {
	r, every := &p.reviews, p.config.PollInterval
	loop := func(woken wake.Signal, every time.Duration, step func(context.Context)) {
		start(woken, every, p.whileLeading(step))
	}
	for _, l := range r.links {
		l.wakeWatcher.Raise()
		l.wakePoster.Raise()
		loop(l.wakeWatcher, every, func(ctx context.Context) { p.saltenvs.NoteFailure(ctx, "look at "+l.Name, p.watch(ctx, l)) })
		loop(l.wakePoster, every, func(ctx context.Context) {
			l.poster.Deliver(ctx, func(err error) { p.saltenvs.NoteFailure(ctx, "post to "+l.Name, err) })
		})
	}
	if r.links != nil {
		loop(r.wakePulls, every, func(ctx context.Context) { p.saltenvs.NoteFailure(ctx, "pull request's review", p.reviewPulls(ctx)) })
		loop(r.wakePush, every, func(ctx context.Context) { p.saltenvs.NoteFailure(ctx, "branch's review", p.reviewPushes(ctx)) })
	}
}

// wakeWatchers has the watchers look at git again, and with relist at their forges too.
func (r *reviews) wakeWatchers(relist bool) {
	for _, l := range r.links {
		if relist {
			l.relist.Store(true)
		}
		l.wakeWatcher.Raise()
	}
}

func (r *reviews) link(name string) *link {
	if i := slices.IndexFunc(r.links, func(l *link) bool { return l.Name == name }); i >= 0 {
		return r.links[i]
	}
	return nil
}

// Hook verifies a delivery, and takes it as a hint. Duplicated, late and lost ones therefore do no harm.
func (p *Pipeline) Hook(name string, header http.Header, body io.Reader) (bool, error) {
	kind, secret := "", ""
	if l := p.reviews.link(name); l != nil {
		kind, secret = l.Kind, l.WebhookSecret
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
	p.reviews.wakeWatchers(true)
}

// idOf gives a review an id that cannot be guessed, for one purpose.
func (r *reviews) idOf(purpose string, v *review) string {
	mac := hmac.New(sha256.New, r.linkKey[:])
	mac.Write([]byte(purpose + v.key()))
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

func (p *Pipeline) linkTo(v *review) string {
	if p.config.PublicURL == "" {
		return ""
	}
	return p.config.PublicURL + "/ui/review?id=" + p.reviews.idOf("link", v)
}

// Review returns the text that a status links to.
func (p *Pipeline) Review(id string) (string, error) {
	text, err := p.durable.Get(reportPrefix + id)
	if errors.Is(err, store.ErrNotFound) {
		return "", api.Problemf(http.StatusNotFound, "there is no such report; a closed pull request's is kept for %d days", keepClosed/(24*time.Hour))
	}
	return string(text), err
}

const keepClosed = 30 * 24 * time.Hour

func (p *Pipeline) statusOf(v *review, state forge.State, description string) forge.Status {
	s := forge.Status{Commit: v.Commit, Context: "saltern/push", State: state, Description: description, Link: p.linkTo(v), Branch: v.Branch}
	if v.Pull != 0 {
		s.Context = "saltern/pull-request"
	}
	return s
}

// maxReport bounds a stored report.
const maxReport = 512 << 10

// save makes a review, its report and its posts durable together. text may be "", to keep the report. The caller holds reviews.mu.
func (p *Pipeline) save(v *review, text string, posts ...*outbox.Post) error {
	for _, post := range posts {
		if post.Status != nil && post.Status.Commit == v.Commit {
			v.Headline = post.Status.Description
		}
	}
	r, changes := &p.reviews, []store.Change{records.Put(records.ReviewPrefix+v.key(), v)}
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
func (r *reviews) undone(pulls bool) (list []*review) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(r.byKey)) {
		if v := r.byKey[key]; !v.Done && (v.Pull != 0) == pulls && r.link(v.Forge) != nil {
			list = append(list, v)
		}
	}
	return list
}
