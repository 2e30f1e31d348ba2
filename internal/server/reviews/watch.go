package reviews

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fetch"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/wake"
	"github.com/saltern/saltern/store"
)

// link is a configured forge.
type link struct {
	config.Forge
	index                   int
	wakeWatcher, wakePoster wake.Signal
	relist                  atomic.Bool

	// These belong to the watcher.
	term     context.Context
	reader   forge.Forge
	pulls    []forge.Pull
	listed   time.Time
	listErr  error
	quiet    time.Time
	attempts int

	poster *outbox.Poster
	// retry wakes the poster for the posts that have failed.
	retry *time.Timer
}

// A pull request's ref may lag behind the forge's list. It is fetched again this often, a second apart, before polling takes over.
const maxRefAttempts = 10

// watch brings a forge's reviews into line with its open pull requests and with the sources.
func (r *Reviews) watch(ctx context.Context, l *link) error {
	// A list from an earlier term would reopen or close what another replica has dealt with.
	if term := r.Term(); l.term != term {
		l.term, l.pulls, l.listed = term, nil, time.Time{}
	}
	if (l.relist.Load() || time.Since(l.listed) >= r.Config.PollInterval) && time.Now().After(l.quiet) {
		l.relist.Store(false)
		var pulls []forge.Pull
		if pulls, l.listErr = l.reader.Pulls(ctx); l.listErr == nil {
			l.pulls, l.listed = pulls, time.Now()
			r.fetchPulls(ctx, l)
		} else {
			wait := max(forge.WaitFor(l.listErr), time.Second<<min(l.attempts, 6))
			l.quiet, l.attempts = time.Now().Add(wait), l.attempts+1
			l.relist.Store(true)
			time.AfterFunc(wait, l.wakeWatcher.Raise)
		}
	}
	c := r.Fetcher.Catalog()
	if c == nil {
		return l.listErr
	}
	defer r.wakePush.Raise()
	defer r.wakePulls.Raise()
	err := r.reconcile(l, false, r.pushedBranches(l, c))
	if !l.listed.IsZero() {
		err = errors.Join(err, r.reconcile(l, true, r.openPulls(l, c)))
	}
	return errors.Join(l.listErr, err)
}

// fetchPulls fetches the heads that the mirror lacks. Nothing is fetched from a fork unless that is allowed.
func (r *Reviews) fetchPulls(ctx context.Context, l *link) {
	allowed := slices.DeleteFunc(slices.Clone(l.pulls), func(pull forge.Pull) bool { return pull.Fork && !l.Forks })
	var refs []string
	for _, pull := range allowed {
		refs = append(refs, pull.Ref)
	}
	r.Fetcher.Want(l.index, refs)
	lags := func() bool {
		c := r.Fetcher.Catalog()
		return slices.ContainsFunc(allowed, func(pull forge.Pull) bool { return c == nil || c.View(l.Remote).Extra[pull.Ref] != pull.Head })
	}
	if lags() {
		_ = r.Fetcher.Now(ctx) // the fetcher reports its own failures
	}
	if !lags() {
		l.attempts = 0
	} else if l.attempts++; l.attempts < maxRefAttempts {
		time.AfterFunc(time.Second, func() { l.relist.Store(true); l.wakeWatcher.Raise() })
	}
}

// refusedFork is the Inputs of a pull request that is not compiled.
const refusedFork = "fork"

// openPulls says what each pull request's verdict should rest on. One whose head is not fetched yet is nil, and stays as it is.
func (r *Reviews) openPulls(l *link, c *fetch.Catalog) map[string]*review {
	view, s, assigned := c.View(l.Remote), r.Saltenvs.Now(), r.Fleet.Assigned()
	var heads []string
	for _, name := range slices.Sorted(maps.Keys(s.Envs)) {
		if name == r.Config.UsualSaltenv() || assigned[name] > 0 {
			heads = append(heads, s.Envs[name].Head)
		}
	}
	inputsOf := func(v *review) string {
		return records.ShortHash(fmt.Append(nil, v.Commit, v.Target, view.Branches[v.Target], heads, r.Config.StandIns))
	}
	wanted := map[string]*review{}
	// A merge queue waits for the statuses that a pull request needs, on a branch of its own.
	for branch, commit := range view.Branches {
		if number, target, ok := forge.QueuedPull(branch); ok && l.Kind == "github" && view.Branches[target] != "" {
			v := &review{Forge: l.Name, Pull: number, Commit: commit, Branch: branch, Target: target, InQueue: true}
			v.Inputs, wanted[v.key()] = inputsOf(v), v
		}
	}
	for _, pull := range l.pulls {
		v := &review{Forge: l.Name, Pull: pull.Number, Commit: pull.Head, Target: pull.Target, Title: pull.Title, URL: pull.URL}
		if v.Inputs = inputsOf(v); !pull.Fork {
			v.Branch = pull.Source
		}
		switch key := v.key(); {
		case pull.Fork && !l.Forks:
			v.Inputs, wanted[key] = refusedFork, v
		case view.Extra[pull.Ref] != pull.Head || view.Branches[pull.Target] == "":
			wanted[key] = nil
		default:
			wanted[key] = v
		}
	}
	return wanted
}

// pushedBranches lists the saltenvs whose heads are branches of the forge's repository.
func (r *Reviews) pushedBranches(l *link, c *fetch.Catalog) map[string]*review {
	wanted, s := map[string]*review{}, r.Saltenvs.Now()
	for branch, commit := range c.View(l.Remote).Branches {
		name := c.SaltenvOf(l.Remote, branch)
		// A push to the default branch of git pillar is judged with the usual saltenv.
		if name == "" && branch == c.View(l.Remote).DefaultBranch {
			name = r.Config.UsualSaltenv()
		}
		if e := s.Envs[name]; e != nil && e.Head != "" {
			v := &review{Forge: l.Name, Commit: commit, Branch: branch, Target: name, Inputs: commit}
			wanted[v.key()] = v
		}
	}
	return wanted
}

// reconcile opens, renews and closes the reviews of one kind, and ends each pending status that will get no verdict.
func (r *Reviews) reconcile(l *link, pulls bool, wanted map[string]*review) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isNew := true
	for key, old := range maps.Clone(r.byKey) {
		if old.Forge != l.Name || (old.Pull != 0) != pulls {
			continue
		}
		if _, open := wanted[key]; !open && (!old.Overtaken || !old.Closed.IsZero()) {
			err = errors.Join(err, r.closeReview(old))
		}
		isNew = false
	}
	for _, key := range slices.Sorted(maps.Keys(wanted)) {
		switch v := wanted[key]; {
		case v == nil:
		case isNew && !pulls && v.Target != r.Config.UsualSaltenv():
			// The branches that were there before the first start were not pushed just now.
			v.Done = true
			err = errors.Join(err, r.save(v, ""))
		default:
			err = errors.Join(err, r.renew(r.byKey[key], v))
		}
	}
	return err
}

// renew brings a stored review, which may be nil, into line with what is wanted.
func (r *Reviews) renew(old, v *review) error {
	isSame := old != nil && old.Closed.IsZero() && old.Commit == v.Commit && old.Target == v.Target
	if isSame && old.Inputs == v.Inputs {
		if old.Title == v.Title && old.URL == v.URL {
			return nil
		}
		retitled := *old
		retitled.Title, retitled.URL = v.Title, v.URL
		return r.save(&retitled, "")
	}
	if err := r.keepRollout(old); err != nil {
		return err
	}
	if r.cancelBuild(v.key()); old != nil {
		v.Comment = old.Comment
	}
	switch {
	case v.Inputs == refusedFork:
		v.Done, v.State, v.Headline = true, forge.Cancelled, "not checked: pull requests from forks are not compiled"
		return r.save(v, "Pull requests from forks are not compiled here.\n")
	case isSame && old.Inputs != refusedFork:
		// Only the target has moved, which seldom changes a verdict. The old one stands until there is a new one.
		v.State, v.Headline = old.state(), old.Headline
		return r.save(v, "")
	}
	v.State, v.Headline = forge.Pending, BeingChecked
	return r.save(v, "This commit is being checked.\n")
}

func (r *Reviews) cancelBuild(key string) {
	for _, work := range []running{r.pull, r.push} {
		if work.key == key {
			work.cancel(builds.ErrSuperseded)
		}
	}
}

func (r *Reviews) closeReview(old *review) error {
	if old.Closed.IsZero() {
		closed := *old
		closed.Done, closed.Closed = true, time.Now().UTC()
		r.cancelBuild(old.key())
		return r.save(&closed, "")
	}
	if time.Since(old.Closed) < keepClosed {
		return nil
	}
	err := r.Journal.CommitAsHolder(records.Unguarded, []store.Change{{Key: records.ReviewPrefix + old.key()}, {Key: reportPrefix + r.idOf("link", old)}, {Key: pagePrefix + r.idOf("link", old)}})
	if err == nil {
		delete(r.byKey, old.key())
	}
	return err
}
