package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

// process is a real server process, whose files and plans each tell which push they came from.
type process struct {
	*api.Client
	t            *testing.T
	repo         *testsite.Repo
	dir, address string
	cmd          *exec.Cmd
	pushes       int
}

func newProcess(t *testing.T, dataDir string) *process {
	t.Helper()
	address, err := freeAddress()
	must(t, err)
	p := &process{Client: &api.Client{URL: "http://" + address, Token: "t"}, t: t, repo: testsite.NewRepo(t), dir: t.TempDir(), address: address}
	p.push()
	testsite.Files{"inventory.json": `{"m": {}}`, "saltern.yaml": fmt.Sprintf(`
gitfs_remotes: [%s: [root: states]]
ext_pillar: [git: [main %[1]s: [root: pillar]]]
saltern: {listen: %q, data_dir: %q, inventory: inventory.json, keep_releases: 1, keep_for: 1s}`, p.repo.Bare, address, dataDir)}.WriteTo(t, p.dir)
	t.Cleanup(p.kill)
	return p
}

func (p *process) push() int {
	p.pushes++
	n := strconv.Itoa(p.pushes)
	p.repo.Push(testsite.Files{
		"states/top.sls": "base: {'*': [a]}", "states/a.sls": "a: {test.nop: [n: " + n + "]}", "states/small": n, "states/large": strings.Repeat(" ", 300_000) + n,
		"pillar/top.sls": "base: {'*': [a]}", "pillar/a.sls": "n: " + n,
	})
	return p.pushes
}

func (p *process) start() {
	p.cmd = exec.CommandContext(p.t.Context(), "saltern", "serve")
	p.cmd.Dir, p.cmd.Env = p.dir, append(os.Environ(), "SALTERN_ADMIN_TOKEN=t")
	log, err := os.Create(filepath.Join(p.dir, "log"))
	must(p.t, err)
	p.cmd.Stderr = log
	must(p.t, errors.Join(p.cmd.Start(), log.Close()))
}

func (p *process) startAndWait() {
	p.t.Helper()
	if p.start(); !waitUntilReady(p.address) {
		log, _ := os.ReadFile(filepath.Join(p.dir, "log"))
		p.t.Fatalf("the server did not come up:\n%s", log)
	}
}

func (p *process) kill() {
	if p.cmd != nil {
		_, _ = p.cmd.Process.Kill(), p.cmd.Wait()
	}
}

// served returns the number of the push that is served, and checks that all of the release is from it.
func (p *process) served() int {
	p.t.Helper()
	plan, err := p.Plan(p.t.Context(), "m", "", "", 0)
	must(p.t, err)
	var pillar, state struct{ N int }
	must(p.t, errors.Join(json.Unmarshal(plan.Pillar, &pillar), json.Unmarshal(plan.States[0], &state)))
	for _, path := range []string{"small", "large"} {
		body, err := p.File(p.t.Context(), "", plan.Release, path)
		must(p.t, err)
		text, err := io.ReadAll(body)
		if must(p.t, errors.Join(err, body.Close())); strings.TrimSpace(string(text)) != strconv.Itoa(pillar.N) || state.N != pillar.N {
			p.t.Fatalf("a release mixes pushes %d, %d and %s", pillar.N, state.N, strings.TrimSpace(string(text)))
		}
	}
	return pillar.N
}

func (p *process) write(n int) error {
	_, err := p.PatchMinion(p.t.Context(), "m", api.MinionPatch{Grains: fmt.Appendf(nil, `{"n":%d}`, n)})
	return err
}

func (p *process) written() int {
	m, err := p.Minion(p.t.Context(), "m")
	must(p.t, err)
	var grains struct{ N int }
	must(p.t, json.Unmarshal(m.Grains, &grains))
	return grains.N
}

func TestNothingAcknowledgedIsLostToAHundredKills(t *testing.T) {
	t.Parallel()
	p, random := newProcess(t, "data"), rand.New(rand.NewPCG(1, 2))
	var pushed, written, tokens int
	var secret string
	for round := range 100 {
		// Some kills fall within the start itself.
		if round%5 == 0 {
			p.start()
			time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
			p.kill()
		}
		p.startAndWait()
		if served, kept := p.served(), p.written(); served < pushed || kept < written {
			t.Fatalf("push %d and write %d were acknowledged, but there are %d and %d", pushed, written, served, kept)
		}
		if _, err := (&api.Client{URL: p.URL, Token: secret}).Status(t.Context()); secret != "" && err != nil {
			t.Fatalf("an acknowledged token gives %v", err)
		}
		var load sync.WaitGroup
		load.Go(func() {
			for n := p.push(); ; n = p.push() {
				if _, err := p.Sync(t.Context()); err != nil {
					return
				}
				pushed = n
			}
		})
		load.Go(func() {
			for p.write(written+1) == nil {
				written, tokens = written+1, tokens+1
				if token, err := p.CreateToken(t.Context(), api.Token{Name: fmt.Sprint("t", tokens), Role: api.RoleReadOnly}); err == nil {
					secret = token.Secret
				}
			}
		})
		time.Sleep(time.Duration(random.IntN(200)) * time.Millisecond)
		p.kill()
		load.Wait()
	}
	if t.Logf("%d writes and pushes up to %d were acknowledged", written, pushed); written == 0 {
		t.Error("no write was ever acknowledged")
	}
}

// TestAFullDisk needs SALTERN_TEST_SMALL_DISK, an empty folder on a file system of 100 to 500 MB that it may fill.
func TestAFullDisk(t *testing.T) {
	disk := os.Getenv("SALTERN_TEST_SMALL_DISK")
	if disk == "" {
		t.Skip("SALTERN_TEST_SMALL_DISK is not set")
	}
	p, filler := newProcess(t, filepath.Join(disk, "data")), filepath.Join(disk, "filler")
	defer func() { p.kill(); _, _ = os.Remove(filler), os.RemoveAll(filepath.Join(disk, "data")) }()
	p.startAndWait()
	must(t, p.write(1))
	if os.WriteFile(filler, make([]byte, 500<<20), 0o600) == nil {
		t.Fatal("the disk is too large to fill")
	}
	next := p.push()
	_, syncErr := p.Sync(t.Context())
	problem, _ := errors.AsType[*api.Problem](p.write(2))
	if syncErr == nil || problem == nil || problem.Status != http.StatusInsufficientStorage || p.served() != 1 || p.written() != 1 {
		t.Fatalf("a sync gives %v, and a write %v", syncErr, problem)
	}
	time.Sleep(3 * time.Second) // the cache's writer and a sweep meet the full disk too
	p.served()
	must(t, os.Remove(filler))
	_, err := p.Sync(t.Context())
	must(t, errors.Join(err, p.write(3)))
	p.kill()
	if p.startAndWait(); p.served() != next || p.written() != 3 {
		t.Error("it did not recover")
	}
}
