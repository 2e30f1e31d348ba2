package reviews

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

// desk is the reviews of one forge, with the test in the place of the watcher and of the compiler.
type desk struct {
	*Reviews
	t *testing.T
}

func newDesk(t *testing.T) desk {
	durable, err := store.Open(t.TempDir(), store.Key{1})
	testsite.Must(t, err)
	t.Cleanup(func() { testsite.Must(t, durable.Close()) })
	d := desk{&Reviews{
		Config:  &config.Config{Own: config.Own{Forges: []config.Forge{{Name: "hub", Kind: "github", URL: "https://git.example.com", Repository: "ops/site", Token: "t"}}}},
		Journal: &records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)},
	}, t}
	testsite.Must(t, d.Load(store.Key{1}))
	return d
}

// open sets the open pull requests.
func (d desk) open(pulls ...review) {
	wanted := map[string]*review{}
	for _, v := range pulls {
		v.Forge = "hub"
		wanted[v.key()] = &v
	}
	testsite.Must(d.t, d.reconcile(d.links[0], true, wanted))
}

var (
	passing = &plan.Diff{Minions: 1}
	failing = &plan.Diff{Minions: 1, NewErrors: []diag.Diagnostic{{Severity: diag.Error, Message: "it is broken"}}}
)

func (d desk) judge(pull int, diff *plan.Diff) {
	testsite.Must(d.t, d.concludePull(d.byKey[fmt.Sprint("hub/pull/", pull)], diff))
}

// posts checks how each post since the last call begins.
func (d desk) posts(want ...string) {
	d.t.Helper()
	var got []string
	d.links[0].poster.Send = func(_ context.Context, p *outbox.Post) error {
		switch {
		case p.Status != nil:
			got = append(got, fmt.Sprint(p.Status.Commit, " ", p.Status.State, " ", p.Status.Description))
		case p.Check != nil:
			got = append(got, fmt.Sprint("check ", p.Check.State, " ", len(p.Check.Annotations)))
		default:
			got = append(got, fmt.Sprint("comment ", p.Pull))
		}
		return nil
	}
	if _, err := d.links[0].poster.Deliver(d.t.Context()); err != nil || !slices.EqualFunc(got, want, strings.HasPrefix) {
		d.t.Fatalf("the posts are %q (%v), want %q", got, err, want)
	}
}

var toMain, toStaging = review{Pull: 1, Commit: "a", Target: "main"}, review{Pull: 2, Commit: "a", Target: "staging"}

func TestACommitShowsTheWorstOfItsVerdicts(t *testing.T) {
	d := newDesk(t)
	d.links[0].AppKey = "app.pem"
	d.open(toMain, toStaging)
	d.posts("a pending")
	d.judge(2, passing)
	d.posts("comment 2")
	d.judge(1, failing)
	d.posts("comment 1", "check failure 1", "a failure failed for #1, the worst of 2")
	d.open(toStaging)
	d.posts("check success 0", "a success passed: no new errors")
}

func TestAMovedTargetPostsOnlyWhatChanges(t *testing.T) {
	d, moved := newDesk(t), toMain
	d.open(toMain)
	d.judge(1, passing)
	d.posts("comment 1", "a success")
	moved.Inputs = "a README"
	d.open(moved)
	d.judge(1, passing)
	d.posts()
	moved.Inputs = "a removed SLS"
	d.open(moved)
	d.judge(1, failing)
	d.posts("comment 1", "a failure")
	moved.Target = "staging"
	d.open(moved)
	d.posts("a pending")
}

func TestAPendingStatusEndsOnlyWithItsLastReview(t *testing.T) {
	d, pushed := newDesk(t), toMain
	pushed.Commit = "b"
	d.open(toMain, toStaging)
	d.posts("a pending")
	d.open(pushed, toStaging)
	d.posts("b pending")
	d.open(pushed)
	d.posts("a cancelled not checked: it was closed first")
}

func TestAForkCannotSpoilAnothersVerdictNorBorrowIt(t *testing.T) {
	d, fork := newDesk(t), review{Pull: 3, Commit: "a", Target: "main", Inputs: refusedFork}
	d.open(toMain, fork)
	d.judge(1, passing)
	d.posts("comment 1", "a success")
	fork.Target = "staging"
	d.open(toMain, fork)
	d.posts("a cancelled not checked for #3")
}

func TestAReviewOfAnEarlierVersionKeepsItsVerdict(t *testing.T) {
	d, stored := newDesk(t), toMain
	stored.Forge, stored.Done, stored.Headline = "hub", true, "failed: 1 new error"
	d.byKey[stored.key()] = &stored
	d.open(toMain, toStaging)
	d.judge(2, passing)
	d.posts("a failure", "comment 2")
}

func TestANewTitleIsShownWithoutANewCheck(t *testing.T) {
	d, titled := newDesk(t), toMain
	d.open(toMain)
	d.judge(1, passing)
	d.posts("comment 1", "a success")
	titled.Title, titled.URL = "Open the port", "https://git.example.com/ops/site/pull/1"
	d.open(titled)
	d.posts()
	listed := d.PullRequests()[0]
	if page, err := d.Page(listed.ID); err != nil || page.Summary != listed || listed.Title != titled.Title || listed.URL != titled.URL || !d.byKey["hub/pull/1"].Done {
		t.Errorf("the list has %+v, and the page %+v (%v)", listed, page.Summary, err)
	}
}
