package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

// world is an outbox, and a forge that answers as it is told to.
type world struct {
	t       *testing.T
	journal *records.Journal
	poster  *Poster
	// answers holds the error for each commit, and told what the forge has taken.
	answers map[string]error
	told    []string
	calls   int
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		durable, err := store.Open(t.TempDir(), store.Key{1})
		testsite.Must(t, err)
		defer func() { testsite.Must(t, durable.Close()) }()
		w := &world{t: t, journal: &records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}, answers: map[string]error{}}
		w.restart()
		test(w)
	})
}

func (w *world) restart() {
	o, err := Open(w.journal)
	testsite.Must(w.t, err)
	w.poster = &Poster{Outbox: o, Queue: "main", StillMatters: func(p *Post) bool { return p.Status.Commit != "old" }, Send: func(_ context.Context, p *Post) error {
		if w.calls++; w.answers[p.Status.Commit] == nil {
			w.told = append(w.told, strings.TrimSpace(p.Status.Commit+" "+p.Status.Description))
		}
		return w.answers[p.Status.Commit]
	}}
}

func (w *world) queue(statuses ...string) {
	for _, s := range statuses {
		commit, description, _ := strings.Cut(s, " ")
		testsite.Must(w.t, w.poster.Outbox.Queue("main", []*Post{{Status: &forge.Status{Commit: commit, Description: description}}}, nil))
	}
}

// run delivers for a while, checks all that the forge has been told, and returns the error that is shown.
func (w *world) run(span time.Duration, want ...string) error {
	w.t.Helper()
	end := time.Now().Add(span)
	again, err := w.poster.Deliver(w.t.Context())
	for ; again > 0 && time.Until(end) >= again; again, err = w.poster.Deliver(w.t.Context()) {
		time.Sleep(again)
	}
	if !slices.Equal(w.told, want) {
		w.t.Fatalf("it is told %q, want %q", w.told, want)
	}
	return err
}

func TestPostsOutlastARestartAndAnOutage(t *testing.T) {
	inWorld(t, func(w *world) {
		w.answers["stuck"] = errors.New("it is down")
		w.queue("stuck", "a pending", "b", "a passed")
		w.restart()
		_ = w.run(time.Minute, "b", "a passed")
		clear(w.answers)
		w.restart()
		testsite.Must(t, w.run(0, "b", "a passed", "stuck"))
	})
}

func TestARefusedPostIsShownAndKeptWhileItMatters(t *testing.T) {
	for _, status := range []int{403, 404, 422} {
		inWorld(t, func(w *world) {
			refusal := &forge.Refusal{Status: status}
			w.answers["a"], w.answers["b"], w.answers["old"] = refusal, refusal, refusal
			w.queue("a", "b", "old")
			if err := w.run(time.Hour); !errors.Is(err, refusal) || w.calls > 80 {
				t.Errorf("an hour of %d shows %v after %d calls", status, err, w.calls)
			}
			w.queue("new")
			if err := w.run(0, "new"); err == nil {
				t.Error("another post's success hides the refusal")
			}
			clear(w.answers)
			if _, _ = w.poster.Deliver(t.Context()); w.poster.Outbox.posts["main/status/old/"] != nil {
				t.Error("a post that no longer matters is kept")
			}
			time.Sleep(time.Minute)
			if _, err := w.poster.Deliver(t.Context()); err != nil || len(w.told) != 3 {
				t.Errorf("once it is mended, the forge is told %q, and %v is shown", w.told, err)
			}
		})
	}
}

func TestARateLimitHoldsBackEveryPost(t *testing.T) {
	inWorld(t, func(w *world) {
		w.answers["old"] = &forge.Refusal{Status: 422, Wait: time.Minute}
		w.queue("old", "b")
		_ = w.run(59 * time.Second)
		clear(w.answers)
		_ = w.run(time.Minute, "b", "old")
	})
}

func TestAPostThatIsTooEarlyIsNoFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		w.answers["a"] = forge.ErrTooEarly
		w.queue("a")
		testsite.Must(t, w.run(time.Second))
		clear(w.answers)
		_ = w.run(time.Minute, "a")
	})
}

func TestAStatusReplacesOneUnderAnEarlierKindOfKey(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, commit := range []string{"a", "b"} {
			old := Post{Forge: "main", Status: &forge.Status{Commit: commit, Description: "stale", Branch: "dev"}}
			testsite.Must(t, w.journal.Store.Commit(records.Put(records.PostPrefix+old.key()+"/dev", old)))
		}
		w.restart()
		w.queue("a fresh")
		for range 2 {
			_ = w.run(0, "b stale", "a fresh")
			w.restart()
		}
	})
}
