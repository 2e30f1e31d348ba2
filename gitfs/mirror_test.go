package gitfs

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/saltern/saltern/internal/testsite"
)

type files = testsite.Files

var must = testsite.Must

// contents fetches, and returns the files of a branch.
func contents(t *testing.T, m *Mirror, branch string) files {
	t.Helper()
	view, err := m.Fetch(t.Context())
	must(t, err)
	listed, err := view.Files(Location{Commit: view.Branches[branch]})
	must(t, err)
	all := files{}
	for _, f := range listed {
		var text strings.Builder
		if f.Blob != "" {
			must(t, view.Copy(&text, f.Blob))
		}
		all[f.Path] = text.String()
	}
	return all
}

func TestAMirrorFollowsRewrites(t *testing.T) {
	repo, dir := testsite.NewRepo(t), t.TempDir()
	m := NewMirror(dir, Remote{URL: repo.Bare})
	if _, err := m.Fetch(t.Context()); !errors.Is(err, ErrEmpty) {
		t.Fatalf("an empty repository gives %v", err)
	}
	first := repo.Push(files{"a": "1"})
	repo.PushBranch("feat/x", files{"a": "x"})
	old, err := m.Fetch(t.Context())
	if again, _ := m.Fetch(t.Context()); err != nil || again != old || old.DefaultBranch != "main" {
		t.Fatalf("got %+v, %v", old, err)
	}
	repo.DeleteBranch("feat/x")
	repo.PushBranch("feat", files{"a": "feat"})
	repo.Push(files{"a": "2"})
	if got := contents(t, m, "feat"); got["a"] != "feat" || len(m.view.Branches) != 2 || len(old.Branches) != 2 || old.Branches["main"] != first {
		t.Errorf("got %v in %v", got, m.view.Branches)
	}
	// A move back to a commit that the mirror has brings no objects.
	repo.Git("push", "-qf", "origin", first+":refs/heads/main")
	repo.Git("-C", repo.Bare, "gc", "-q", "--prune=now")
	if got := contents(t, NewMirror(dir, Remote{URL: repo.Bare}), "main"); got["a"] != "1" {
		t.Errorf("got %v", got)
	}
	repo.Git("checkout", "-q", "--orphan", "new")
	repo.Git("commit", "-qm", "unrelated")
	repo.Git("push", "-qf", "origin", "new:main")
	if got := contents(t, m, "main"); got["a"] != "2" {
		t.Errorf("got %v", got)
	}
}

func TestManySmallFetchesLeaveFewPacks(t *testing.T) {
	t.Parallel()
	repo, dir := testsite.NewRepo(t), t.TempDir()
	m := NewMirror(dir, Remote{URL: repo.Bare})
	// go-git cannot repack a history with either of these.
	must(t, os.Symlink("n", filepath.Join(repo.Work, "link")))
	repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",module")
	must(t, os.Mkdir(filepath.Join(repo.Work, "module"), 0o750))
	for n := range 2*maxPacks + 10 {
		repo.Push(files{"n": fmt.Sprint(n)})
		if got := contents(t, m, "main"); got["link"] != fmt.Sprint(n) || len(got) != 2 {
			t.Fatalf("push %d gives %v", n, got)
		}
	}
	if packs, _ := filepath.Glob(filepath.Join(dir, "*", "objects", "pack", "*.pack")); len(packs) > 2*maxPacks {
		t.Errorf("there are %d packs", len(packs))
	}
}

func BenchmarkSmallFetch(b *testing.B) {
	repo := testsite.NewRepo(b)
	m := NewMirror(b.TempDir(), Remote{URL: repo.Bare})
	repo.Push(testsite.Site())
	for n := 0; b.Loop(); n++ {
		b.StopTimer()
		repo.Push(files{"n": fmt.Sprint(n)})
		b.StartTimer()
		view, err := m.Fetch(b.Context())
		must(b, err)
		_, err = view.Files(Location{Commit: view.Branches["main"]})
		must(b, err)
	}
}

func refuses(t *testing.T, remote Remote, want string) {
	t.Helper()
	if _, err := NewMirror(t.TempDir(), remote).Fetch(t.Context()); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want %q", err, want)
	}
}

func httpBackend(t *testing.T, bare string) http.Handler {
	git, err := exec.LookPath("git")
	must(t, err)
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(bare), "GIT_HTTP_EXPORT_ALL=1"}}
}

func TestHTTPSWithATokenAndAPrivateAuthority(t *testing.T) {
	repo, certificate := testsite.NewRepo(t), testsite.NewCertificate(t)
	repo.Push(files{"a": "1"})
	backend := httpBackend(t, repo.Bare)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "s3cret" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	pair, err := tls.X509KeyPair([]byte(certificate.PEM), []byte(certificate.Key))
	must(t, err)
	server.TLS, server.Config.ErrorLog = &tls.Config{Certificates: []tls.Certificate{pair}}, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	url, ca := server.URL+"/site.git", filepath.Join(files{"ca.pem": certificate.PEM}.WriteTo(t, t.TempDir()), "ca.pem")
	inURL := strings.Replace(url, "://", "://u:s3cret@", 1)

	refuses(t, Remote{URL: inURL}, "certificate")
	refuses(t, Remote{URL: url, CAFile: ca, Password: "s3cret-not"}, "authentication required")
	for n, remote := range []Remote{{URL: url, CAFile: ca, Password: "s3cret"}, {URL: inURL, SkipVerify: true}} {
		m := NewMirror(t.TempDir(), remote)
		contents(t, m, "main")
		repo.Push(files{"a": fmt.Sprint(n)})
		repo.PushBranch(fmt.Sprint("b", n), nil)
		if generation, got := m.generation, contents(t, m, "main"); got["a"] != fmt.Sprint(n) || m.generation != generation {
			t.Errorf("got %v, or fetched it all again", got)
		}
	}
}

func TestAPasswordIsNotSentInTheClear(t *testing.T) {
	if _, err := (Remote{URL: "http://git.example.com/x.git", Password: "s3cret"}).access(); err == nil {
		t.Error("it would be")
	}
}

func newKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return key, signer
}

// serveSSH runs git upload-pack for one key, and returns its address.
func serveSSH(t *testing.T, host ssh.Signer, user ssh.PublicKey, bare string) string {
	t.Helper()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !slices.Equal(key.Marshal(), user.Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}}
	config.AddHostKey(host)
	session := func(offer ssh.NewChannel) {
		channel, requests, _ := offer.Accept()
		defer func() { _ = channel.Close() }()
		_ = (<-requests).Reply(true, nil)
		cmd := exec.CommandContext(t.Context(), "git", "upload-pack", bare)
		stdin, _ := cmd.StdinPipe()
		go func() { _, _ = io.Copy(stdin, channel); _ = stdin.Close() }()
		cmd.Stdout = channel
		_ = cmd.Run()
		_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
	}
	return listen(t, func(connection net.Conn) {
		if _, offers, requests, err := ssh.NewServerConn(connection, config); err == nil {
			go ssh.DiscardRequests(requests)
			for offer := range offers {
				go session(offer)
			}
		}
	})
}

func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			context.AfterFunc(t.Context(), func() { _ = connection.Close() })
			go serve(connection)
		}
	}()
	return listener.Addr().String()
}

func TestSSHWithAKeyAndCheckedHostKeys(t *testing.T) {
	repo := testsite.NewRepo(t)
	repo.Push(files{"a": "1"})
	_, host := newKey(t)
	userKey, user := newKey(t)
	otherKey, other := newKey(t)
	address := serveSSH(t, host, user.PublicKey(), repo.Bare)
	sealed := func(key ed25519.PrivateKey) string {
		block, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("s3cret"))
		must(t, err)
		return string(pem.EncodeToMemory(block))
	}
	dir := files{
		"key": sealed(userKey), "other": sealed(otherKey), "none": "",
		"hosts": knownhosts.Line([]string{address}, host.PublicKey()), "changed": knownhosts.Line([]string{address}, other.PublicKey()),
	}.WriteTo(t, t.TempDir())
	remote := func(key, hosts string) Remote {
		return Remote{URL: "ssh://git@" + address + "/site.git", PrivateKey: filepath.Join(dir, key), Passphrase: "s3cret", KnownHosts: filepath.Join(dir, hosts)}
	}
	refuses(t, remote("key", "changed"), "key mismatch")
	refuses(t, remote("key", "none"), "key is unknown")
	refuses(t, remote("key", "absent"), "host key cannot be checked")
	refuses(t, remote("other", "hosts"), "unable to authenticate")
	m := NewMirror(t.TempDir(), remote("key", "hosts"))
	contents(t, m, "main")
	repo.Push(files{"a": "2"})
	if got := contents(t, m, "main"); got["a"] != "2" {
		t.Errorf("got %v", got)
	}

	silent := remote("key", "hosts")
	silent.URL = "ssh://git@" + listen(t, func(net.Conn) {}) + "/site.git"
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := NewMirror(t.TempDir(), silent).Fetch(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a server that says nothing gives %v", err)
	}
}

func TestRefsMapToSaltenvsAsInSalt(t *testing.T) {
	view := &View{
		DefaultBranch: "main", Branches: map[string]string{"main": "m", "base": "b", "dev": "d", "feat/x": "f", "both": "branch"},
		Tags: map[string]string{"v1": "t", "both": "tag"},
	}
	for want, m := range map[string]Mapping{
		"base=m both=branch dev=d feat/x=f v1=t":   {},
		"base=d both=branch feat/x=f main=m v1=t":  {Base: "dev"},
		"base=m both=branch dev=d feat/x=f":        {RefTypes: []string{"branch"}},
		"base=m both=branch feat/x=f lost= prod=d": {Saltenvs: map[string]Override{"prod": {Ref: "dev"}, "lost": {Ref: "absent"}}, Blacklist: []string{`v\d+`}},
		"base=m feat/x=f":                          {Whitelist: []string{"base", "feat/*", "dev"}, Blacklist: []string{"dev"}},
		"base=m":                                   {OnlyMapped: true},
		"base=t both=t dev=t feat/x=t v1=t":        {AllSaltenvs: "v1"},
		"base=m lost=d":                            {OnlyMapped: true, Fallback: "dev", Saltenvs: map[string]Override{"lost": {Ref: "absent"}}},
	} {
		var got []string
		for _, name := range m.Names(view) {
			at, _ := m.Locate(view, name)
			got = append(got, name+"="+at.Commit)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
