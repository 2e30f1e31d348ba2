package main

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

func TestTheDemoCanBeFollowedAsItsGuideSays(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "saltern", "serve", "--demo", "--listen", "127.0.0.1:0")
	// Neither the packages nor the image bring git.
	cmd.Env = append(os.Environ(), "TMPDIR="+t.TempDir(), "PATH=")
	out, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	var guide string
	for lines := bufio.NewScanner(out); !strings.Contains(guide, "Ctrl-C") && lines.Scan(); {
		guide += lines.Text() + "\n"
	}
	found := regexp.MustCompile(`(?s)SALTERN_SERVER=(\S+) SALTERN_TOKEN=(\S+).*git -C (\S+) push`).FindStringSubmatch(guide)
	if found == nil || strings.HasSuffix(found[1], ":4580") {
		t.Fatalf("it prints\n%s", guide)
	}
	client := &api.Client{URL: found[1], Token: found[2]}
	plan, err := client.Plan(t.Context(), "web1", "", "", 0)
	must(t, err)
	report, err := client.Report(t.Context(), "typo")
	if must(t, err); len(plan.RunOrder) != 9 || len(plan.Diagnostics) > 0 || report.Summary.Errors != 1 {
		t.Errorf("got %+v and %+v", plan, report)
	}
	rollout, err := client.Rollout(t.Context(), "staging")
	if must(t, err); rollout.State != "halted" || !strings.HasSuffix(rollout.Summary, "Pin nginx's version") {
		t.Errorf("the rollout is %+v", rollout)
	}
	awaitPulls(t, client, "1 new error", "3 of 4 minions changed")

	clone := testsite.NewRepo(t)
	clone.Work = found[3]
	clone.PushBranch("own", testsite.Files{"states/db/init.sls": "own:\n  test.nop\n"})
	awaitPulls(t, client, "1 of 4 minions changed")
	clone.Git("merge", "typo")
	clone.Git("push")
	status, err := client.Sync(t.Context())
	if must(t, err); status.Envs[0].State != api.Held || status.Errors != nil {
		t.Errorf("after the merge, the status is %+v", status)
	}
}

// awaitPulls waits until the page of pull requests shows some texts.
func awaitPulls(t *testing.T, client *api.Client, texts ...string) {
	t.Helper()
	jar, _ := cookiejar.New(nil) // it cannot fail without options
	form := url.Values{"token": {client.Token}, "next": {"pulls"}}.Encode()
	for deadline := time.Now().Add(time.Minute); len(texts) > 0; time.Sleep(50 * time.Millisecond) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, client.URL+"/ui/sign-in", strings.NewReader(form))
		must(t, err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		response, err := (&http.Client{Jar: jar}).Do(request)
		must(t, err)
		page, err := io.ReadAll(response.Body)
		if must(t, errors.Join(err, response.Body.Close())); strings.Contains(string(page), texts[0]) {
			texts = texts[1:]
		} else if time.Now().After(deadline) {
			t.Fatalf("the page never showed %q:\n%s", texts[0], page)
		}
	}
}
