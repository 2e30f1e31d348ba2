package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/runs"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/store"
)

// replica is the pipeline's part in a cluster. A single server has no store here, and one term that never ends.
type replica struct {
	*cluster.Store
	// term ends when the lease does.
	term atomic.Pointer[context.Context]
	// stocking keeps a sweep of the replica's copy apart from the fetching of files, and hasGarbage says that one is due.
	stocking   sync.Mutex
	hasGarbage bool
	// reported is the holder's last word on its work.
	reported atomic.Pointer[holderReport]
}

// holderReport is what only the holder of the lease knows.
type holderReport struct {
	LastFetch  time.Time `json:"last_fetch,omitzero"`
	FetchError string    `json:"fetch_error,omitempty"`
	Errors     []string  `json:"errors,omitempty"`
}

const holderKey = "holder"

func (p *Pipeline) term() context.Context { return *p.replica.term.Load() }
func (p *Pipeline) leads() bool           { return p.term().Err() == nil }

// whileLeading makes a loop's step one that only the holder of the lease takes, and that ends with its term.
func (p *Pipeline) whileLeading(step func(context.Context)) func(context.Context) {
	return func(ctx context.Context) {
		if term := p.term(); term.Err() == nil {
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(term, cancel)()
			step(ctx)
		}
	}
}

func (p *Pipeline) openStore(key store.Key) error {
	term := context.Background()
	p.replica.term.Store(&term)
	if p.config.Cluster == nil {
		single, err := store.Open(StoreDir(p.config), key)
		p.durable, p.journal = single, &records.Journal{Store: single, Log: p.log}
		return err
	}
	ended, end := context.WithCancel(term)
	end()
	p.replica.term.Store(&ended)
	own, err := store.Open(filepath.Join(p.config.DataDir, "replica"), key)
	if err != nil {
		return err
	}
	if p.replica.Store, err = cluster.Open(own, key, *p.config.Cluster, p.log); err != nil {
		return errors.Join(err, own.Close())
	}
	p.durable, p.journal = p.replica.Store, &records.Journal{Store: p.replica.Store, AsHolder: p.replica.CommitAsHolder, Log: p.log}
	return nil
}

// join follows the cluster. A replica that has something to serve starts without it if it must.
func (p *Pipeline) join(ctx context.Context) error {
	// Starting empty beside a single server's data, or anew under a replica's, would lose it.
	_, err := os.Stat(StoreDir(p.config))
	create, wait := err != nil && len(p.saltenvs.Now().Envs) == 0, time.Minute
	if p.Ready() || err == nil {
		wait = p.config.Cluster.Lease
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	err = p.replica.Follow(ctx, create, p.absorb)
	if _, unusable := errors.AsType[cluster.UnusableError](err); err != nil && (unusable || !p.Ready()) {
		return fmt.Errorf("cannot join the cluster: %w", err)
	}
	if err != nil {
		p.log.Warn("serving the last release that this replica had", "cause", err)
	}
	return nil
}

func (p *Pipeline) elected(term context.Context) {
	p.replica.term.Store(&term)
	// What failed in this term says nothing of the next holder's.
	context.AfterFunc(term, func() { _ = p.saltenvs.Publish(func(e *saltenvs.Edit) error { clear(e.Failures); return nil }) })
	p.fetcher.Wake.Raise()
	p.Judge.Wake()
	p.Reviews.WakeAll()
}

// CatchUp returns once a replica has all that was committed anywhere. A change must not be judged on less.
func (p *Pipeline) CatchUp(ctx context.Context) error {
	if !p.IsReplica() {
		return nil
	}
	return p.replica.CatchUp(ctx)
}

// IsReplica reports whether the store is shared.
func (p *Pipeline) IsReplica() bool { return p.replica.Store != nil }

// Insist repeats a change for as long as other replicas' get in its way.
func (p *Pipeline) Insist(ctx context.Context, change func() error) error {
	if !p.IsReplica() {
		return change()
	}
	return p.replica.Insist(ctx, change)
}

var statuses = map[refusal.Kind]int{
	refusal.Invalid: http.StatusBadRequest, refusal.Unauthenticated: http.StatusUnauthorized, refusal.Forbidden: http.StatusForbidden,
	refusal.NotFound: http.StatusNotFound, refusal.Conflict: http.StatusConflict, refusal.TooLarge: http.StatusRequestEntityTooLarge,
	refusal.NotReady: http.StatusServiceUnavailable,
}

// ClusterProblem turns a refusal or a failure of the cluster into an answer, and leaves other errors as they are.
func ClusterProblem(err error) error {
	switch refused, isRefusal := errors.AsType[*refusal.Error](err); {
	case isRefusal:
		return api.Problemf(statuses[refused.Kind], "%s", refused.Message)
	case errors.Is(err, cluster.ErrUncertain):
		return api.Problemf(http.StatusGatewayTimeout, "%v", cluster.ErrUncertain)
	case errors.Is(err, cluster.ErrCutOff):
		return api.Problemf(http.StatusServiceUnavailable, "%v, so it serves its last release and changes nothing", cluster.ErrCutOff)
	case errors.Is(err, cluster.ErrNoHolder) || errors.Is(err, cluster.ErrDeposed):
		return api.Problemf(http.StatusServiceUnavailable, "%v", cluster.ErrNoHolder)
	case errors.Is(err, store.ErrConflict):
		return api.Problemf(http.StatusServiceUnavailable, "%v; try again", store.ErrConflict)
	}
	return err
}

// describeCluster adds the replica's view to a status.
func (p *Pipeline) describeCluster(status *api.Status) {
	if !p.IsReplica() {
		return
	}
	status.Cluster = &api.Cluster{Replica: p.replica.Replica, Holder: p.replica.Holder(), HoldsLease: p.leads(), Connected: true}
	if err := p.replica.Problem(); err != nil {
		status.Cluster.Connected, status.Cluster.Problem = false, strings.ReplaceAll(err.Error(), "\n", "; ")
	}
	if told := p.replica.reported.Load(); told != nil && !p.leads() {
		status.LastFetch, status.FetchError, status.Errors = told.LastFetch, told.FetchError, slices.Concat(status.Errors, told.Errors)
	} else if told != nil && status.LastFetch.Before(told.LastFetch) {
		status.LastFetch = told.LastFetch
	}
}

func (p *Pipeline) tellReplicas() {
	if p.IsReplica() {
		status := p.Status()
		told := &holderReport{status.LastFetch, status.FetchError, status.Errors}
		p.replica.reported.Store(told)
		_ = p.journal.CommitAsHolder(records.Unguarded, []store.Change{records.Put(holderKey, told)}) // the next fetch tells them again
	}
}

// errandForHolder is what needs git, and so the lease.
type errandForHolder struct {
	Do string
	// Subject is a saltenv, or the JSON of a line to blame.
	Subject string `json:"Saltenv"`
}

type holderAnswer struct {
	Problem *api.Problem
	Release *releases.Release
	Commit  runs.Commit
}

// askHolder has the holder of the lease do something, and returns once this replica has what came of it.
func (p *Pipeline) askHolder(ctx context.Context, do, subject string) (answer holderAnswer, err error) {
	text, err := p.replica.Ask(ctx, records.Put("", errandForHolder{do, subject}).Value)
	if err == nil {
		err = errors.Join(json.Unmarshal(text, &answer), p.CatchUp(ctx))
	}
	if err == nil && answer.Problem != nil {
		err = answer.Problem
	}
	return answer, err
}

func (p *Pipeline) answerReplica(term context.Context, question []byte) []byte {
	var asked errandForHolder
	var answer holderAnswer
	err := json.Unmarshal(question, &asked)
	switch asked.Do {
	case "look":
		p.look()
	case "sync":
		err = p.syncHere(term)
	case "demand":
		err = p.demandHere(term, asked.Subject)
	case "blame":
		answer.Commit, err = p.answerBlame(term, asked.Subject)
	case "unlisted":
		answer.Release, err = p.fetcher.Unlisted(asked.Subject)
	}
	if term.Err() != nil {
		err = cluster.ErrNoHolder
	}
	if err != nil && !errors.As(ClusterProblem(err), &answer.Problem) {
		p.log.Error("another replica's request failed", "cause", err)
		answer.Problem = api.Problemf(http.StatusInternalServerError, "the replica %s failed; its log has the cause", p.replica.Replica)
	}
	return records.Put("", answer).Value
}
