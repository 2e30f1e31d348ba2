// Package pipeline wires the packages of internal/server together, and answers in the API's types.
//
// Three loops do the work. The fetcher moves heads. One judge builds and gates the
// saltenvs that have minions, and another those that have none, so the first never
// waits for the second. Everything is durable before a pointer to it moves, and
// readers see one immutable state at a time without taking a lock.
//
// In a cluster, every replica builds and serves, and only the holder of the lease fetches, judges and posts.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/saltern/saltern/internal/cluster"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/keyring"
	"github.com/saltern/saltern/internal/server/auth"
	"github.com/saltern/saltern/internal/server/fetch"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/judge"
	"github.com/saltern/saltern/internal/server/outbox"
	"github.com/saltern/saltern/internal/server/recent"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/reviews"
	"github.com/saltern/saltern/internal/server/rollouts"
	"github.com/saltern/saltern/internal/server/runs"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/internal/server/wake"
	"github.com/saltern/saltern/store"
)

// Pipeline is a running server's data. It is safe for concurrent use.
type Pipeline struct {
	Metrics *Metrics
	Auth    *auth.Keeper
	Judge   *judge.Judge
	Reviews *reviews.Reviews

	config  *config.Config
	log     *slog.Logger
	durable store.Store
	journal *records.Journal
	replica replica
	cache   *store.Cache
	// usual is the saltenv of a minion that is assigned to none.
	usual string

	saltenvs  *saltenvs.Board
	fetcher   *fetch.Fetcher
	releases  *releases.Library
	inventory *fleet.Fleet
	runs      *runs.Runs
	rollouts  *rollouts.Rollouts
	notices   *outbox.Notices
	// reported is raised when a minion has reported a run.
	reported wake.Signal
	// imported identifies the configuration's inventory as it was last read. It changes within an edit of the fleet.
	imported string

	contents recent.Cache[string, *content]
	matches  recent.Cache[matchKey, *matches]
	errands  errands
	compiles auth.Limit

	// life ends at stop.
	life  context.Context
	stop  context.CancelFunc
	loops sync.WaitGroup
}

// StoreDir is the folder of the durable store.
func StoreDir(c *config.Config) string { return filepath.Join(c.DataDir, "store") }

// LoadKey reads the key of the stores. With create, it makes one for a store that does not exist yet.
func LoadKey(c *config.Config, create bool) (store.Key, error) {
	_, err := os.Stat(StoreDir(c))
	key, err := store.LoadKey(cmp.Or(c.SecretKey, filepath.Join(c.DataDir, "secret.key")), create && err != nil && c.Cluster == nil)
	if errors.Is(err, fs.ErrNotExist) && c.Cluster != nil {
		err = fmt.Errorf("%w; replicas share one, which `openssl rand -hex 32` can make", err)
	}
	return key, err
}

// Open takes up the data folder and starts the loops. If nothing has ever been served, the first fetch must succeed.
// adminToken may be "", for the one kept in the data folder.
func Open(ctx context.Context, c *config.Config, adminToken string, log *slog.Logger) (_ *Pipeline, err error) {
	p := &Pipeline{config: c, log: log, usual: c.UsualSaltenv(), Judge: judge.New(), errands: errands{byKey: map[string]*errand{}}}
	p.life, p.stop = context.WithCancel(context.Background())
	p.Metrics, p.compiles.PerSecond = newMetrics(p), c.CompileRate
	j := p.Judge
	j.Config, j.Log, j.Life, j.Leads, j.Demand, j.OnBuilt = c, log, p.life, p.leads, p.demand, p.Metrics.built
	if c.GPGKey != "" {
		if p.Judge.Keys, err = keyring.Load(c.GPGKey, c.GPGPassphrase); err != nil {
			return nil, err
		}
	}
	if err := p.Judge.Open(ctx); err != nil {
		return nil, err
	}
	key, err := p.openStores()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = p.Close() // the first error is the one to tell
		}
	}()
	if adminToken == "" {
		if adminToken, err = auth.AdminSecret(AdminTokenFile(c), log); err != nil {
			return nil, err
		}
	}
	if p.Auth, err = auth.Open(p.journal, key, adminToken); err != nil {
		return nil, err
	}
	p.saltenvs, err = saltenvs.Open(p.journal, func(change func() error) error { return p.Insist(p.life, change) })
	if err = errors.Join(err, p.loadInventory()); err != nil {
		return nil, err
	}
	p.releases = releases.NewLibrary(p.durable)
	p.fetcher = p.newFetcher()
	j.Releases, j.Saltenvs, j.Fetcher, j.Fleet, j.Cache = p.releases, p.saltenvs, p.fetcher, p.inventory, p.cache
	p.runs, p.reported, p.notices = p.newRuns(), wake.New(), &outbox.Notices{Journal: p.journal, Hooks: c.Notify}
	p.rollouts, p.saltenvs.Announce = &rollouts.Rollouts{Judge: j, Runs: p.runs, Enrolled: p.Auth.IsEnrolled}, p.announce
	p.releases.Mend, p.Reviews = p.fetcher.Mend, p.newReviews()
	if err := p.Reviews.Load(key); err != nil {
		return nil, err
	}
	if p.IsReplica() {
		err = p.join(ctx)
	} else if err = p.importFiles(); err == nil && p.Ready() {
		p.fetcher.Wake.Raise()
	} else if err == nil {

		err = p.fetch(ctx)
	}
	if err != nil {
		return nil, err
	}
	if p.start(); p.IsReplica() {
		p.replica.Campaign(cluster.Candidate{Elected: p.elected, Answer: p.answerReplica})
	}
	return p, nil
}

func (p *Pipeline) openStores() (key store.Key, err error) {
	if err := os.MkdirAll(p.config.DataDir, 0o700); err != nil {
		return key, fmt.Errorf("cannot make the data_dir: %w", err)
	}
	key, err = LoadKey(p.config, true)
	if err != nil {
		return key, err
	}
	if err := p.openStore(key); err != nil {
		return key, err
	}
	if p.cache, err = store.OpenCache(filepath.Join(p.config.DataDir, "cache"), key, p.config.CacheBytes); err != nil {
		p.log.Warn("the plan cache is empty", "cause", err)
	}
	return key, nil
}

func (p *Pipeline) start() {
	ctx := p.life
	loop := func(woken wake.Signal, every time.Duration, step func(context.Context)) {
		p.loops.Go(func() {
			for ctx.Err() == nil {
				select {
				case <-woken:
					step(ctx)
				case <-time.After(every):
					step(ctx)
				case <-ctx.Done():
				}
			}
		})
	}
	p.Judge.Wake()
	// The judges' timers only retry what has failed.
	loop(p.fetcher.Wake, p.config.PollInterval, p.poll)
	loop(p.Judge.Active.Wake, p.config.PollInterval, func(ctx context.Context) { p.saltenvs.NoteFailure(ctx, "build", p.Judge.JudgeActive(ctx)) })
	loop(p.Judge.Idle.Wake, p.config.PollInterval, func(ctx context.Context) { p.saltenvs.NoteFailure(ctx, "branch build", p.Judge.JudgeIdle(ctx)) })
	p.Reviews.Start(func(woken wake.Signal, every time.Duration, step func(context.Context)) {
		loop(woken, every, p.whileLeading(step))
	})
	p.startRollouts()
	p.startNotices()
	p.loops.Go(func() { p.Judge.KeepSaving(ctx) })
	loop(nil, min(max(p.config.KeepFor, time.Second), 10*time.Minute), func(ctx context.Context) { p.saltenvs.NoteFailure(ctx, "sweep", p.sweep()) })
}

// Close stops the loops and closes the stores. No request may be running.
func (p *Pipeline) Close() error {
	p.stop()
	p.loops.Wait()
	p.Judge.Close()
	err := p.durable.Close()
	if err := p.cache.Close(); err != nil {
		p.log.Warn("the plan cache did not close cleanly", "cause", err)
	}
	return err
}

// Ready reports whether there is a release to serve.
func (p *Pipeline) Ready() bool {
	e := p.saltenvs.Now().Envs[p.usual]
	return e != nil && e.Served != ""
}
