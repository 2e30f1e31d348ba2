//go:build integration && unix

package httpapi

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

// cable carries one replica's connections to one NATS server. While it is cut, it swallows all that is sent, as a broken network does.
type cable struct {
	net.Listener
	isCut *atomic.Bool
}

func newCable(t *testing.T, to string, isCut *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go cable{listener, isCut}.carry(to)
	return listener.Addr().String()
}

func (c cable) carry(to string) {
	for near, err := c.Accept(); err == nil; near, err = c.Accept() {
		far, err := net.Dial("tcp", to)
		if err != nil {
			_ = near.Close()
			continue
		}
		go c.pass(near, far)
		go c.pass(far, near)
	}
}

func (c cable) pass(from, to net.Conn) {
	defer func() { _, _ = from.Close(), to.Close() }()
	for buffer := make([]byte, 32<<10); ; {
		count, err := from.Read(buffer)
		if c.isCut.Load() {
			_, _ = io.Copy(io.Discard, from)
			return
		}
		if _, writeErr := to.Write(buffer[:count]); err != nil || writeErr != nil {
			return
		}
	}
}

// member is one replica, as a process.
type member struct {
	*api.Client
	name, config string
	process      *exec.Cmd
	isCut        atomic.Bool
}

// fleet is three NATS servers with TLS and a password, three replicas, and a forge.
type fleet struct {
	*reviewed
	saltern, natsProgram string
	nats                 []*exec.Cmd
	natsPorts, monitors  []int
	members              []*member
	hook                 *receiver
}

const natsSettings = `server_name: n%d
listen: 127.0.0.1:%d
http: 127.0.0.1:%d
jetstream {store_dir: "%s/nats%[1]d"}
authorization {user: saltern, password: hush}
tls {cert_file: "%[4]s/nats.pem", key_file: "%[4]s/nats.key"}
cluster {name: test, listen: 127.0.0.1:%d, routes: [%s]}
`

// The usual lease is 10s.
const testLease = 4 * time.Second

// newFleet starts NATS, and moves the data of a single server into it.
func newFleet(t *testing.T) *fleet {
	f := &fleet{reviewed: prepareReviews(t, "github"), saltern: build(t, salternPackage, "saltern"), natsProgram: build(t, natsPackage, "nats-server"), nats: make([]*exec.Cmd, 3)}
	f.hook = newReceiver(t, "events: [rollout-halt, rollout-end]")
	certificate, routes := testsite.NewCertificate(t), []int{freePort(t), freePort(t), freePort(t)}
	files{"nats.pem": certificate.PEM, "nats.key": certificate.Key, "password": "hush\n"}.WriteTo(t, f.dir)
	for i, port := range routes {
		f.natsPorts, f.monitors = append(f.natsPorts, freePort(t)), append(f.monitors, freePort(t))
		others := fmt.Sprintf("nats://127.0.0.1:%d, nats://127.0.0.1:%d, nats://127.0.0.1:%d", routes[0], routes[1], routes[2])
		files{fmt.Sprint("nats", i, ".conf"): fmt.Sprintf(natsSettings, i, f.natsPorts[i], f.monitors[i], f.dir, port, others)}.WriteTo(t, f.dir)
		f.startNATS(i)
	}
	f.begin(usualSources, byToken, "")
	f.token(api.RoleReadOnly, "")
	f.stop()
	var addresses []string
	for i := range 3 {
		f.members = append(f.members, f.newMember(fmt.Sprint("r", i)))
		addresses = append(addresses, f.members[i].URL)
	}
	if out, err := exec.Command(f.saltern, "cluster", "import", "--config", f.members[0].config).CombinedOutput(); err != nil {
		t.Fatalf("the import gives %v: %s", err, out)
	}
	for _, m := range f.members {
		f.startMember(m)
	}
	f.Client = &api.Client{URL: strings.Join(addresses, ","), Token: adminToken, HTTP: &http.Client{Timeout: 20 * time.Second}}
	return f
}

func (f *fleet) newMember(name string) *member {
	m := &member{name: name, config: filepath.Join(f.dir, name+".yaml")}
	listen, dataDir := fmt.Sprint("127.0.0.1:", freePort(f.t)), strings.Replace(name, "r0", "data", 1)
	m.Client = &api.Client{URL: "http://" + listen, Token: adminToken, HTTP: &http.Client{Timeout: 20 * time.Second}}
	var urls []string
	for _, port := range f.natsPorts {
		urls = append(urls, "'tls://"+newCable(f.t, fmt.Sprint("127.0.0.1:", port), &m.isCut)+"'")
	}
	files{name + ".yaml": strings.ReplaceAll(usualSources, "REPO", f.Bare) + fmt.Sprintf(`saltern:
  {listen: '%s', data_dir: %s, secret_key: data/secret.key, inventory: inventory.json, poll_interval: 2s, compile_rate: 10000, keep_releases: 5, keep_for: 5s, public_url: '%s',
   forges: [{kind: github, url: '%s', repository: ops/site, remote: '%s', webhook_secret: hush, %s}],
   cluster: {urls: [%s], replica: %s, lease: %s, user: saltern, password_file: password, ca_file: nats.pem},
   %s, %s}
`, listen, dataDir, publicURL, f.forge.URL, f.Bare, byToken, strings.Join(urls, ", "), name, testLease, clusterRollout, f.hook.setting)}.WriteTo(f.t, f.dir)
	return m
}

func (f *fleet) startNATS(i int) {
	f.nats[i] = daemon(f.t, nil, f.natsProgram, "-c", filepath.Join(f.dir, fmt.Sprint("nats", i, ".conf")))
}

func (f *fleet) startMember(m *member) {
	m.process = daemon(f.t, []string{"SALTERN_ADMIN_TOKEN=" + adminToken}, f.saltern, "serve", "--config", m.config)
	eventually(f.t, m.name+" served", func() bool { _, err := m.Manifest(f.t.Context(), "", ""); return err == nil })
}

// standing is how a replica sees the cluster. One that does not answer at once sees nothing.
func (m *member) standing(ctx context.Context) api.Cluster {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	if status, err := m.Status(ctx); err == nil {
		return *status.Cluster
	}
	return api.Cluster{}
}

// holder waits for a replica other than one to hold the lease.
func (f *fleet) holder(not *member) (found *member) {
	f.t.Helper()
	eventually(f.t, "a replica held the lease", func() bool {
		for _, m := range f.members {
			if m != not && m.standing(f.t.Context()).HoldsLease {
				found = m
			}
		}
		return found != nil
	})
	return found
}

// streamLeader finds the NATS server whose loss hurts most.
func (f *fleet) streamLeader() (leader int) {
	eventually(f.t, "the records had a leader", func() bool {
		got := (&harness{Client: &api.Client{URL: fmt.Sprint("http://127.0.0.1:", f.monitors[0]), HTTP: http.DefaultClient}, t: f.t}).get("/jsz?streams=true")
		_, after, _ := strings.Cut(got.body, `"name": "KV_saltern"`)
		_, after, _ = strings.Cut(after, `"leader": "n`)
		_, err := fmt.Sscanf(after, "%1d", &leader)
		return err == nil
	})
	return leader
}

// load is agents and watchers at work, until it is stopped.
type load struct {
	group sync.WaitGroup
	ctx   context.Context
	stop  context.CancelFunc
}

// repeat takes a step up to a bound, which only a test that hangs would reach.
func (l *load) repeat(step func(round int)) {
	l.group.Go(func() {
		for round := 0; round < 20_000 && l.ctx.Err() == nil; round++ {
			step(round)
			time.Sleep(25 * time.Millisecond)
		}
	})
}
