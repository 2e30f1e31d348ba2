//go:build integration && unix

package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/agent"
)

// trial is a fleet under load, with all that it has acknowledged.
type trial struct {
	*fleet
	load
	pushes, runs atomic.Int64
	lastWrite    atomic.Pointer[time.Time]
	pulls        []string
	loner        *node

	mu      sync.Mutex
	writes  map[string][]minionWrite
	digests map[string]string
}

type minionWrite struct {
	grains       string
	acknowledged bool
}

func TestCluster(t *testing.T) {
	c := &trial{fleet: newFleet(t), writes: map[string][]minionWrite{}, digests: map[string]string{}}
	c.startLoad()
	c.change("at the start")

	killed := c.holder(nil)
	c.openPull()
	c.timed("the holder is killed", killed, func() { kill(killed.process) })
	c.agentsRun()
	c.startMember(killed)

	victim := c.streamLeader()
	c.openPull()
	c.timed("the leading NATS server is killed", nil, func() { kill(c.nats[victim]) })
	c.agentsRun()
	c.startNATS(victim)

	cut := c.holder(nil)
	before := c.versionOn(cut)
	c.openPull()
	c.timed("the holder is cut off", cut, func() { cut.isCut.Store(true) })
	c.agentsRun()
	c.checkCutOff(cut, before)
	cut.isCut.Store(false)
	c.change("once it is back")

	paused := c.holder(nil)
	c.openPull()
	c.timed("the holder is paused", paused, func() { must(t, paused.process.Process.Signal(syscall.SIGSTOP)) })
	must(t, paused.process.Process.Signal(syscall.SIGCONT))

	stopped := c.holder(paused)
	c.timed("the holder is stopped", stopped, func() { must(t, stopped.process.Process.Signal(syscall.SIGTERM)) })
	must(t, stopped.process.Wait())
	c.startMember(stopped)
	c.change("at the end")
	c.agentsRun()
	c.load.stop()
	c.group.Wait()
	c.checkAgreement()
	c.checkRollout()
	c.checkOperators()
}

func (c *trial) startLoad() {
	c.load.ctx, c.load.stop = context.WithCancel(c.t.Context())
	c.t.Cleanup(func() { c.load.stop(); c.group.Wait() })
	c.holder(nil)
	c.loner = c.enrolled("web9")
	c.loner.applies(agent.Request{})
	for i, m := range c.members {
		// Each replica takes writes, and must never show an older release than it has.
		c.repeat(func(round int) {
			id, grains, started := fmt.Sprint("new-", i, "-", round/2), fmt.Sprintf(`{"round":%d}`, round), time.Now()
			_, err := m.PatchMinion(c.load.ctx, id, api.MinionPatch{Grains: []byte(grains)})
			if err == nil {
				c.lastWrite.Store(&started)
			}
			// A refusal promises that nothing was changed. A write without an answer may be made at any later time.
			if status := statusOf(err); err == nil || status == 0 || status == http.StatusGatewayTimeout {
				c.mu.Lock()
				c.writes[id] = append(c.writes[id], minionWrite{grains, err == nil})
				c.mu.Unlock()
			}
		})
		newest := 0
		c.repeat(func(int) {
			if version := c.versionOn(m); version >= 0 && version < newest {
				c.t.Errorf("%s went back from push %d to %d", m.name, newest, version)
			} else {
				newest = max(newest, version)
			}
			c.noteDigest(m)
		})
		n := c.enrolled(fmt.Sprint("web", 10+i))
		n.applies(agent.Request{})
		c.repeat(func(int) {
			if n.Run(c.load.ctx, agent.Request{}) == nil {
				c.runs.Add(1)
			}
		})
	}
}

// versionOn is the number of the push that a replica serves, or -1 if it does not answer.
func (c *trial) versionOn(m *member) int {
	ctx, cancel := context.WithTimeout(c.t.Context(), 2*time.Second)
	defer cancel()
	body, err := m.File(ctx, "", "", "motd.txt")
	if err != nil {
		if statusOf(err) != 0 {
			c.t.Errorf("%s refuses a file: %v", m.name, err)
		}
		return -1
	}
	text, err := io.ReadAll(body)
	if body.Close() != nil || err != nil {
		return -1
	}
	version, _ := strconv.Atoi(string(text))
	return version
}

func (c *trial) noteDigest(m *member) {
	if p, err := m.Plan(c.load.ctx, "web1", "", "", 0); err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if known := c.digests[p.Release]; known != "" && known != p.Digest {
			c.t.Errorf("%s has another digest for the release %s", m.name, p.Release)
		}
		c.digests[p.Release] = p.Digest
	}
}

// change pushes, and waits until all replicas but one serve that. Only a webhook tells of it, to any replica.
func (c *trial) change(when string, except ...*member) {
	c.t.Helper()
	version := int(c.pushes.Add(1))
	c.Push(files{"states/motd.txt": strconv.Itoa(version), "states/large.bin": strings.Repeat(strconv.Itoa(version), 300_000)})
	for _, m := range c.members {
		if !slices.Contains(except, m) {
			(&harness{Client: m.Client, t: c.t}).do("", http.MethodPost, "/v1/hooks/github", "{}", "X-Hub-Signature-256", signed("hush", "{}"))
			eventually(c.t, m.name+" served the push "+when, func() bool { return c.versionOn(m) == version })
		}
	}
}

func (c *trial) agentsRun() {
	c.t.Helper()
	runs := c.runs.Load()
	eventually(c.t, "the agents ran", func() bool { return c.runs.Load() > runs+10 })
}

func (c *trial) openPull() {
	number := len(c.pulls) + 1
	c.pulls = append(c.pulls, c.list(localPull{number: number}, files{"states/web.sls": []string{brokenWeb, "other: test.nop\n"}[number%2]}))
	(&harness{Client: c.members[number%3].Client, t: c.t}).do("", http.MethodPost, "/v1/hooks/github", "{}", "X-Hub-Signature-256", signed("hush", "{}"))
}

// timed causes a fault, and logs how long the cluster takes to do all its work again.
func (c *trial) timed(what string, lost *member, fault func()) {
	c.t.Helper()
	fault()
	started := time.Now()
	eventually(c.t, "a write was taken after "+what, func() bool { return c.lastWrite.Load() != nil && c.lastWrite.Load().After(started) })
	writes := time.Since(started)
	c.holder(lost)
	lease := time.Since(started)
	c.change("after "+what, lost)
	c.t.Logf("%s: writes after %.1fs, a holder after %.1fs, the next push served after %.1fs", what, writes.Seconds(), lease.Seconds(), time.Since(started).Seconds())
}

func (c *trial) checkCutOff(m *member, version int) {
	eventually(c.t, "it said that it is cut off", func() bool { return m.standing(c.t.Context()).Problem != "" })
	// It serves from its own disk, after a restart too.
	kill(m.process)
	c.startMember(m)
	_, err := m.Freeze(c.t.Context(), api.Action{})
	if now := m.standing(c.t.Context()); statusOf(err) != http.StatusServiceUnavailable || !strings.Contains(err.Error(), "cut off") || now.Connected || now.HoldsLease {
		c.t.Errorf("a write gives %v, and it stands as %+v", err, now)
	}
	own := &harness{Client: m.Client, t: c.t}
	// An agent that reaches only this replica can still apply its last release.
	c.loner.Server = m.URL
	c.loner.applies(agent.Request{})
	own.holds("/v1/files/large.bin", strings.Repeat(strconv.Itoa(version), 1000))
	own.holds("/v1/plans/web1", `"status":"ok"`)
	own.holds("/metrics", "saltern_cluster_connected 0")
	contains(c.t, own.visitor(adminToken).submit("sign-out", "").body, "could not record")
}

// checkWrites wants each minion to have its last acknowledged write, or one that got no answer.
func (c *trial) checkWrites(m *member) {
	for id, writes := range c.writes {
		var last string
		var unanswered []string
		for _, w := range writes {
			if w.acknowledged {
				last = w.grains
			} else {
				unanswered = append(unanswered, w.grains)
			}
		}
		if last == "" {
			continue
		}
		record, err := m.Minion(c.t.Context(), id)
		if err != nil {
			c.t.Fatalf("%s has lost %s, after the writes %v: %v", m.name, id, writes, err)
		}
		if got := string(record.Grains); got != last && !slices.Contains(unanswered, got) {
			c.t.Fatalf("%s has %s for %s, after the writes %v", m.name, got, id, writes)
		}
	}
}

func (c *trial) checkAgreement() {
	for _, m := range c.members {
		eventually(c.t, m.name+" had caught up", func() bool { _, err := m.Sync(c.t.Context()); return err == nil })
		c.checkWrites(m)
		tokens, err := m.Tokens(c.t.Context())
		if must(c.t, err); !slices.ContainsFunc(tokens, func(t api.Token) bool { return t.Name == "read-only-" }) {
			c.t.Errorf("%s lacks the single server's token", m.name)
		}
	}
	for i, head := range c.pulls {
		c.comment(i+1, "For commit "+head[:12])
		status := c.status(head, pullContext, []string{"success", "failure"}[i%2])
		for _, m := range c.members {
			(&harness{Client: m.Client, t: c.t}).holds(strings.TrimPrefix(textOf(status, "target_url"), publicURL), fmt.Sprintf(">#%d</span></h1>", i+1))
		}
	}
	c.t.Logf("%d minions written, %d runs of agents, %d pushes, %d releases compared, %d pull requests", len(c.writes), c.runs.Load(), c.pushes.Load(), len(c.digests), len(c.pulls))
}

// checkOperators does through replicas without the lease what needs it, or moves a pointer.
func (c *trial) checkOperators() {
	holder := c.holder(nil)
	others := slices.DeleteFunc(slices.Clone(c.members), func(m *member) bool { return m == holder })
	first, second := &harness{Client: others[0].Client, Repo: c.Repo, t: c.t}, &harness{Client: others[1].Client, Repo: c.Repo, t: c.t}
	served, earlier := first.env("base").Served, c.Git("rev-parse", "HEAD~1")
	first.holds("/v1/files/motd.txt?saltenv="+earlier, strconv.Itoa(int(c.pushes.Load())-1))
	c.PushBranch("idle", files{"states/web.sls": brokenWeb})
	c.Push(files{"states/web.sls": brokenWeb})
	first.expect("base", served, "errors")
	second.holds("/v1/report?saltenv=idle", "requisite-missing")
	// A sync waits for the verdict that a rollback calls for, even if the holder has yet to read of it.
	c.behindBacklog(holder, second, func() { second.act((*api.Client).Rollback, api.Action{}, http.StatusOK) })
	first.expect("base", earlier, "errors")
	first.holds("/v1/audit", `"action":"rollback"`)
	leaver, elsewhere := first.visitor(adminToken), second.visitor(adminToken)
	elsewhere.cookie = leaver.cookie
	contains(c.t, elsewhere.open("").body, "Sign out")
	leaver.submit("sign-out", "")
	eventually(c.t, "the other replica knew of the sign-out", func() bool { return elsewhere.open("").status == http.StatusSeeOther })
	// One join token, offered to all replicas at once, admits one minion.
	join, admitted := first.joinToken("racer*"), atomic.Int64{}
	var racers sync.WaitGroup
	for _, m := range c.members {
		racers.Go(func() {
			if _, err := (&api.Client{URL: m.URL, Token: join}).Enrol(c.t.Context(), api.Enrolment{Minion: "racer-" + m.name, SecretSHA256: sumOf(m.name)}); err == nil {
				admitted.Add(1)
			}
		})
	}
	if racers.Wait(); admitted.Load() != 1 {
		c.t.Errorf("%d minions enrolled with one token", admitted.Load())
	}
}

// behindBacklog makes a change that one replica reads only after a long import.
func (c *trial) behindBacklog(laggard *member, through *harness, change func()) {
	must(c.t, laggard.process.Process.Signal(syscall.SIGSTOP))
	defer func() { must(c.t, laggard.process.Process.Signal(syscall.SIGCONT)) }()
	through.importMinions("idle", 2000)
	change()
}
