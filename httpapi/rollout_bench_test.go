package httpapi

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/internal/testsite"
)

const simulatedAgents = 10_000

// simulation is a server's data with a fleet of enrolled minions, whose reports a benchmark makes up.
type simulation struct {
	*pipeline.Pipeline
	*testsite.Repo
	b    *testing.B
	data string
}

func simulate(b *testing.B) *simulation {
	s, dir := &simulation{Repo: testsite.NewRepo(b), b: b}, b.TempDir()
	s.Push(smallSite)
	files{"saltern.yaml": strings.ReplaceAll(usualSources, "REPO", s.Bare) + "saltern: {poll_interval: 1h, saltenvs: {base: {rollout: {on_failure: rollback, stages: [percent: 100]}}}}\n"}.WriteTo(b, dir)
	c, err := config.Load(filepath.Join(dir, "saltern.yaml"))
	must(b, err)
	s.Pipeline, err = pipeline.Open(b.Context(), c, adminToken, slog.New(slog.DiscardHandler))
	must(b, err)
	b.Cleanup(func() { must(b, s.Close()) })
	var grains strings.Builder
	for i := range simulatedAgents {
		fmt.Fprintf(&grains, `{"web%[1]d": {"id": "web%[1]d", "os": "x"}}`, i)
	}
	_, err = s.Import("admin", inventory.Grains, grains.String())
	must(b, err)
	must(b, s.Sync(b.Context()))
	s.data = pipeline.StoreDir(c)
	return s
}

// eachAgent has 200 of the first count act at a time.
func (s *simulation) eachAgent(count int, act func(ctx context.Context, minion string) error) {
	agents, ctx := errgroup.WithContext(s.b.Context())
	var next atomic.Int64
	for range 200 {
		agents.Go(func() (err error) {
			for i := next.Add(1); i <= int64(count) && err == nil; i = next.Add(1) {
				err = act(ctx, fmt.Sprint("web", i-1))
			}
			return err
		})
	}
	must(s.b, agents.Wait())
}

func (s *simulation) await(state string) *api.Rollout {
	for s.Status().Envs[0].Rollout != state {
		time.Sleep(5 * time.Millisecond)
	}
	r, err := s.Rollout("")
	must(s.b, err)
	return r
}

func changedRun(release string) api.Run {
	return api.Run{Release: release, Outcome: api.RunSucceeded, Succeeded: 2, Changed: 1, Seconds: 1.5, States: []api.StateResult{
		{ID: "/etc/motd", Function: "file.managed", SLS: "motd", Comment: "File /etc/motd updated", Changed: true},
	}}
}

// BenchmarkRolloutDecision measures from the start of a stage's last report until its outcome is durable and served.
func BenchmarkRolloutDecision(b *testing.B) {
	s, pushes := simulate(b), 0
	s.eachAgent(simulatedAgents, func(_ context.Context, id string) error {
		_, err := s.CreateToken("admin", api.Token{Role: api.RoleMinion, Minion: id})
		return err
	})
	for _, outcome := range []string{"completed", "rolled-back"} {
		b.Run(outcome, func(b *testing.B) {
			var slowest time.Duration
			for b.Loop() {
				b.StopTimer()
				pushes++
				s.Push(webWith(fmt.Sprint(pushes)))
				must(b, s.Sync(b.Context()))
				release := s.await("stage 1 of 1 waits for runs").Release
				s.eachAgent(simulatedAgents-1, func(ctx context.Context, id string) error { return s.NoteRun(ctx, id, changedRun(release)) })
				last := map[string]api.Run{"completed": changedRun(release), "rolled-back": failing(release, "web test.nop")}[outcome]
				b.StartTimer()
				started := time.Now()
				must(b, s.NoteRun(b.Context(), fmt.Sprint("web", simulatedAgents-1), last))
				if r := s.await(""); r.State != outcome {
					b.Fatalf("the rollout is %s: %s", r.State, r.Summary)
				}
				slowest = max(slowest, time.Since(started))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		})
	}
}

// BenchmarkAMillionRuns reports the size of the store's live records, as a backup has them, and of its folder.
func BenchmarkAMillionRuns(b *testing.B) {
	s := simulate(b)
	run := changedRun(s.Status().Envs[0].ServedRelease)
	for b.Loop() {
		for round := 1; round <= 100; round++ {
			if s.eachAgent(simulatedAgents, func(ctx context.Context, id string) error { return s.NoteRun(ctx, id, run) }); round%25 != 0 {
				continue
			}
			var live byteCount
			must(b, s.Backup("admin", &live))
			b.ReportMetric(float64(live)/1e6, fmt.Sprintf("backup-MB-at-%dk", round*simulatedAgents/1000))
			b.ReportMetric(s.tableBytes()/1e6, fmt.Sprintf("tables-MB-at-%dk", round*simulatedAgents/1000))
		}
	}
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

// tableBytes leaves out Badger's logs, which are sparse files of a fixed size.
func (s *simulation) tableBytes() (size float64) {
	must(s.b, filepath.Walk(s.data, func(path string, info fs.FileInfo, gone error) error {
		if gone == nil && filepath.Ext(path) == ".sst" {
			size += float64(info.Size())
		}
		return nil
	}))
	return size
}
