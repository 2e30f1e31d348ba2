package forge

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/testsite"
)

// canned answers every request in memory, and notes it.
type canned struct {
	status int
	body   string
	urls   []string
}

func (c *canned) RoundTrip(r *http.Request) (*http.Response, error) {
	c.urls = append(c.urls, r.URL.String())
	return &http.Response{StatusCode: c.status, Body: io.NopCloser(strings.NewReader(c.body)), Request: r}, nil
}

func (c *canned) gitHub(t *testing.T, front string) Forge {
	f, err := newGitHub(config.Forge{URL: front, Repository: "ops/site", Token: "t"}, &http.Client{Transport: refusals{c}})
	testsite.Must(t, err)
	return f
}

var aStatus = Status{Commit: "abc", Context: "saltern/push", State: Success}

func TestEachKindOfGitHubHasItsOwnAPI(t *testing.T) {
	for front, want := range map[string]string{
		"https://github.com":       "https://api.github.com/repos/",
		"https://Acme.ghe.com":     "https://api.acme.ghe.com/repos/",
		"https://api.acme.ghe.com": "https://api.acme.ghe.com/repos/",
		"https://git.example.com":  "https://git.example.com/api/v3/repos/",
	} {
		server := &canned{status: http.StatusCreated, body: "{}"}
		if testsite.Must(t, server.gitHub(t, front).SetStatus(t.Context(), aStatus)); !strings.HasPrefix(server.urls[0], want) {
			t.Errorf("%s is called at %s", front, server.urls[0])
		}
	}
}

func TestWritesKeepToGitHubsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, started := (&canned{status: http.StatusCreated, body: "{}"}).gitHub(t, "https://github.com"), time.Now()
		for range 81 {
			testsite.Must(t, f.SetStatus(t.Context(), aStatus))
		}
		if took := time.Since(started); took <= time.Minute || took > 70*time.Second {
			t.Errorf("81 writes take %s", took)
		}
	})
}

func TestThrottlingIsToldFromARefusal(t *testing.T) {
	for body, want := range map[string]time.Duration{
		`{"message": "Validation Failed", "errors": [{"code": "abuse"}]}`:                        time.Minute,
		`{"message": "Validation Failed", "errors": [{"message": "was submitted too quickly"}]}`: time.Minute,
		`{"message": "No commit found for SHA: abc"}`:                                            0,
	} {
		err := (&canned{status: http.StatusUnprocessableEntity, body: body}).gitHub(t, "https://github.com").SetStatus(t.Context(), aStatus)
		if WaitFor(err) != want || IsRefused(err) != (want == 0) {
			t.Errorf("%s gives %v, with a wait of %s", body, err, WaitFor(err))
		}
	}
}

func TestAMergeQueuesBranchNamesItsPullRequest(t *testing.T) {
	if number, target, ok := QueuedPull("gh-readonly-queue/release/1.2/pr-17-0a1b2c"); number != 17 || target != "release/1.2" || !ok {
		t.Errorf("it is #%d for %q", number, target)
	}
	for _, branch := range []string{"pr-17-0a1b2c", "gh-readonly-queue/main/pr-0-0a", "gh-readonly-queue/main/pr-99999999999999999999-0a"} {
		if _, _, ok := QueuedPull(branch); ok {
			t.Errorf("%s is taken for the queue's", branch)
		}
	}
}
