package gitfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

// serveLikeAzure refuses a fetch without multi_ack. With thin, it also sends thin packs, asked for or not.
func serveLikeAzure(t *testing.T, bare string, thin bool) string {
	backend := httpBackend(t, bare)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Method == http.MethodPost && !bytes.Contains(body, []byte("multi_ack")) {
			http.Error(w, "TF401041: Clients must support multi-ack.", http.StatusBadRequest)
			return
		}
		if r.Method == http.MethodPost && thin {
			size, _ := strconv.ParseInt(string(body[:4]), 16, 0)
			first := strings.TrimSpace(string(body[4:size])) + " thin-pack\n"
			body = fmt.Appendf(nil, "%04x%s%s", len(first)+4, first, body[size:])
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		backend.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/site.git"
}

func TestAServerThatInsistsOnMultiAck(t *testing.T) {
	for _, thin := range []bool{false, true} {
		repo, long := testsite.NewRepo(t), strings.Repeat("a line that makes a delta worth sending\n", 200)
		repo.Push(files{"a": long})
		m := NewMirror(t.TempDir(), Remote{URL: serveLikeAzure(t, repo.Bare, thin)})
		contents(t, m, "main")
		for n := range 3 {
			repo.PushBranch(fmt.Sprint("b", n), files{"b": fmt.Sprint(n)})
			repo.Push(files{"a": fmt.Sprint(long, n)})
			if generation, got := m.generation, contents(t, m, "main"); got["a"] != fmt.Sprint(long, n) || (!thin && m.generation != generation) {
				t.Errorf("fetch %d gives other contents, or fetched it all again", n)
			}
		}
	}
}

func TestARemoteWithSHA256SaysSo(t *testing.T) {
	repo, bare := testsite.NewRepo(t), filepath.Join(t.TempDir(), "site.git")
	repo.Git("init", "-q", "--object-format=sha256", "-b", "main", bare)
	repo.Git("-C", bare, "commit", "-q", "--allow-empty", "-m", "first")
	server := httptest.NewServer(httpBackend(t, bare))
	defer server.Close()
	for _, url := range []string{bare, server.URL + "/site.git"} {
		refuses(t, Remote{URL: url}, "only repositories that use SHA-1")
	}
}

func TestADownloadThatRunsOutOfTimeGivesTheCause(t *testing.T) {
	repo, cause := testsite.NewRepo(t), errors.New("the time is up")
	repo.Push(files{"a": "1"})
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	backend := httpBackend(t, repo.Bare)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			backend.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		cancel(cause)
		<-r.Context().Done()
	}))
	defer server.Close()
	if _, err := NewMirror(t.TempDir(), Remote{URL: server.URL + "/site.git"}).Fetch(ctx); !errors.Is(err, cause) {
		t.Errorf("it gives %v", err)
	}
}
