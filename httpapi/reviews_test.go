package httpapi

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

const (
	pullContext = "saltern/pull-request"
	publicURL   = "https://saltern.example.com"
	byToken     = "token: forge-token"
)

// reviewed is a server whose repository is on a forge.
type reviewed struct {
	*harness
	forge *localForge
	// repo is the forge's repository.
	repo *testsite.Repo
}

func prepareReviews(t *testing.T, kind string) *reviewed {
	t.Helper()
	t.Parallel()
	f := newLocalForge(kind)
	t.Cleanup(func() {
		if f.Close(); f.offences != nil {
			t.Errorf("the forge's rules were broken: %q", f.offences)
		}
	})
	h := prepare(t, smallSite, usualSources, "")
	return &reviewed{h, f, h.Repo}
}

func (r *reviewed) begin(sources, forgeKeys, own string) *reviewed {
	r.configure(sources, fmt.Sprintf("public_url: '%s', forges: [{kind: %s, url: '%s', repository: ops/site, remote: '%s', webhook_secret: hush, %s}], %s",
		publicURL, r.forge.kind, r.forge.URL, r.repo.Bare, forgeKeys, own))
	r.start()
	r.sync()
	return r
}

func onEachForge(t *testing.T, test func(*testing.T, *reviewed)) {
	for _, kind := range []string{"github", "gitlab"} {
		t.Run(kind, func(t *testing.T) { test(t, prepareReviews(t, kind)) })
	}
}

func signed(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func (r *reviewed) deliver() {
	r.t.Helper()
	if got := r.do("", http.MethodPost, "/v1/hooks/"+r.forge.kind, "{}", "X-Hub-Signature-256", signed("hush", "{}"), "X-Gitlab-Token", "hush"); got.status != http.StatusAccepted {
		r.t.Fatalf("the webhook gives %d %s", got.status, got.body)
	}
}

// list opens or updates a pull request without telling the server.
func (r *reviewed) list(p localPull, changes files) string {
	p.source, p.target = fmt.Sprint("change-", p.number), cmp.Or(p.target, "main")
	if r.repo.Git("branch", "--list", p.source) == "" {
		r.repo.Git("branch", p.source, "main")
	}
	r.repo.Git("checkout", "-q", p.source)
	changes.WriteTo(r.t, r.repo.Work)
	r.repo.Git("add", "-A")
	r.repo.Git("commit", "-q", "--allow-empty", "-m", "change")
	r.repo.Git("push", "-q", "--force", "origin", fmt.Sprintf(map[string]string{"github": "HEAD:refs/pull/%d/head", "gitlab": "HEAD:refs/merge-requests/%d/head"}[r.forge.kind], p.number))
	p.head = r.repo.Git("rev-parse", "HEAD")
	r.repo.Git("checkout", "-q", "main")
	r.forge.with(func() {
		r.forge.pulls = append(slices.DeleteFunc(r.forge.pulls, func(old localPull) bool { return old.number == p.number }), p)
	})
	return p.head
}

func (r *reviewed) propose(number int, changes files) string {
	defer r.deliver()
	return r.list(localPull{number: number}, changes)
}

// status waits until a commit's last status has one of the states, and returns it.
func (r *reviewed) status(commit, context string, states ...string) (last fields) {
	r.t.Helper()
	defer func() {
		if r.t.Failed() {
			r.t.Log(last, r.log.String())
		}
	}()
	eventually(r.t, fmt.Sprint(context, " was ", states), func() bool {
		r.forge.with(func() {
			if all := r.forge.statuses[commit+" "+context]; all != nil {
				last = all[len(all)-1]
			}
		})
		return slices.Contains(states, textOf(last, "state"))
	})
	return last
}

func (r *reviewed) fails(commit string) fields {
	r.t.Helper()
	return r.status(commit, pullContext, "failure", "failed")
}

func (r *reviewed) passes(commit string) fields {
	r.t.Helper()
	return r.status(commit, pullContext, "success")
}

// comment waits until our only comment on a pull request holds the first text, and checks that it holds the others.
func (r *reviewed) comment(pull int, wanted ...string) (found localComment) {
	r.t.Helper()
	count := 0
	defer func() {
		if r.t.Failed() {
			r.t.Log(found.Body)
		}
	}()
	eventually(r.t, "the comment held "+wanted[0], func() bool {
		r.forge.with(func() {
			count = 0
			for _, c := range r.forge.comments[pull] {
				if strings.Contains(c.Body, "### saltern") {
					found, count = *c, count+1
				}
			}
		})
		return strings.Contains(found.Body, wanted[0])
	})
	if count != 1 || slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(found.Body, text) }) {
		r.t.Fatalf("there are %d comments, want one with %q", count, wanted)
	}
	return found
}

func (r *reviewed) report(status fields) string {
	r.t.Helper()
	// Whatever must not be in the text must not be on the page either, so both are returned.
	page := strings.TrimPrefix(textOf(status, "target_url"), publicURL)
	shown := r.do("", http.MethodGet, page, "")
	if shown.status != http.StatusOK || strings.Contains(shown.body, `href="minion?`) {
		r.t.Errorf("%s gives %d %s", page, shown.status, shown.body)
	}
	return r.do("", http.MethodGet, strings.Replace(page, "/ui/review?id=", "/v1/reviews/", 1), "").body + shown.body
}

func TestAPullRequestGoesFromFailureToSuccessInOneComment(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *reviewed) {
		r.begin(usualSources, byToken, "")
		r.forge.with(func() {
			for range 130 {
				r.forge.addComment(1, "<!-- saltern 0 --> somebody else's")
			}
		})
		if text := r.report(r.fails(r.propose(1, files{"states/web.sls": brokenWeb}))); !strings.Contains(text, "states/web.sls:3") {
			t.Errorf("the link leads to %s", text)
		}
		first := r.comment(1, "1 new error", "states/web.sls:3", "web1")

		// After a restart, the comment must be found again on the second page.
		r.start()
		fixed := r.propose(1, files{"states/web.sls": smallSite["states/web.sls"], "states/motd.txt": "two\n"})
		r.deliver()
		r.passes(fixed)
		if second := r.comment(1, "2 of 2 minions changed", "/etc/motd", "-one\n+two"); second.ID != first.ID {
			t.Error("the comment was not edited in place")
		}
		r.forge.with(func() { r.forge.comments[1] = nil })
		r.passes(r.propose(1, files{"pillar/own.sls": strings.Replace(smallSite["pillar/own.sls"], "80", "81", 1)}))
		r.comment(1, "port: 81", "port: 80")
	})
}

func TestAPullRequestIsCheckedAgainWhenItsTargetMoves(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *reviewed) {
		r.Push(files{"states/spare.sls": "spare:\n  test.nop: []\n"})
		r.PushBranch("stable", nil)
		r.begin(usualSources, byToken, "")
		head := r.propose(1, files{"states/web.sls": "include: [spare]\n"})
		r.passes(head)
		r.Git("rm", "-q", "states/spare.sls")
		pushed := r.Push(nil)
		r.deliver()
		r.fails(head)
		r.status(pushed, "saltern/push", "success")
		r.comment(1, "1 new error", "spare")

		r.forge.with(func() { r.forge.pulls[0].target = "stable" })
		r.deliver()
		r.passes(head)

		pushed = r.PushBranch("stable", files{"states/web.sls": brokenWeb})
		r.deliver()
		r.status(pushed, "saltern/push", "failure", "failed")
	})
}

func TestAPullRequestShowsItsOwnChangesOnly(t *testing.T) {
	r := prepareReviews(t, "github").begin(usualSources, byToken, "")
	head := r.list(localPull{number: 1}, files{"states/motd.txt": "proposed\n"})
	r.Push(files{"states/web.sls": "merged-meanwhile: test.nop\n"})
	r.sync()
	r.deliver()
	r.passes(head)
	if c := r.comment(1, "-one\n+proposed"); strings.Contains(c.Body, "merged-meanwhile") {
		t.Errorf("the target's change shows in\n%s", c.Body)
	}
	r.Push(files{"states/motd.txt": "rival\n"})
	r.deliver()
	r.comment(1, "Both sides changed states/motd.txt", "-rival\n+proposed")
}

func TestPollingFindsPullRequestsOnEveryPageAndForksNeedLeave(t *testing.T) {
	onEachForge(t, func(t *testing.T, r *reviewed) {
		r.begin(usualSources, byToken, "poll_interval: 1s")
		r.forge.with(func() {
			for n := range 100 {
				r.forge.pulls = append(r.forge.pulls, localPull{number: 100 + n, head: fmt.Sprintf("%040d", n), target: "main", isFork: true})
			}
		})
		fork := r.list(localPull{number: 2, isFork: true}, files{"states/motd.txt": "forked\n"})
		r.passes(r.list(localPull{number: 1}, files{"states/motd.txt": "two\n"}))
		if r.forge.kind == "github" {
			r.status(fork, pullContext, "error")
		}
		r.forge.with(func() {
			if r.forge.pulls = r.forge.pulls[100:]; r.forge.comments[2] != nil {
				t.Error("a fork was compiled")
			}
		})
		r.begin(usualSources, byToken+", forks: true", "")
		r.comment(2, "+forked")
	})
}

func TestPostsSurviveRateLimitsOutagesAndARestart(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *reviewed) {
		r.begin(usualSources, byToken, "")
		failing := func(status int) http.HandlerFunc {
			return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
		}
		r.forge.with(func() {
			r.forge.faults = []http.HandlerFunc{failing(http.StatusConflict), r.forge.rateLimit(false), r.forge.rateLimit(r.forge.kind == "github")}
		})
		r.passes(r.propose(1, files{"states/motd.txt": "two\n"}))

		r.forge.with(func() {
			r.forge.faults = slices.Repeat([]http.HandlerFunc{failing(http.StatusInternalServerError)}, 1000)
		})
		link := textOf(r.passes(r.forge.pulls[0].head), "target_url")
		head := r.propose(1, files{"states/web.sls": brokenWeb})
		eventually(r.t, "the verdict was reached", func() bool { return strings.Contains(r.report(fields{"target_url": link}), "1 new error") })
		r.forge.with(func() { r.forge.isDown, r.forge.faults = true, nil })
		r.start()
		r.sync()
		r.forge.with(func() { r.forge.isDown = false })
		r.fails(head)
		r.comment(1, "1 new error")
	})
}

func TestNoStatusStaysPending(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *reviewed) {
		minions := make([]string, 2000)
		for i := range minions {
			minions[i] = fmt.Sprintf(`"web%d": {"id": "web%[1]d", "os": "Debian"}`, i)
		}
		files{"inventory.json": "{" + strings.Join(minions, ",") + "}"}.WriteTo(r.t, r.dir)
		r.begin(usualSources, byToken, "")
		slow := files{"states/web.sls": "# {{ grains.id }}\n{% for i in range(900) %}{% for j in range(900) %}{% endfor %}{% endfor %}\n" + smallSite["states/web.sls"]}
		superseded := r.propose(1, slow)
		r.status(superseded, pullContext, "pending")
		closed := r.propose(1, nil)
		r.status(superseded, pullContext, "error", "canceled")
		r.status(closed, pullContext, "pending")
		r.forge.with(func() { r.forge.pulls = nil })
		r.deliver()
		r.status(closed, pullContext, "error", "canceled")
		r.passes(r.propose(2, files{"states/motd.txt": "two\n"}))
	})
}

func TestAnAppAddsACheckRunAndALongCommentIsCut(t *testing.T) {
	r := prepareReviews(t, "github")
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must(t, err)
	r.forge.appKey = &key.PublicKey
	files{"app.pem": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))}.WriteTo(t, r.dir)
	r.begin(usualSources, "app_id: 5, installation_id: 7, app_key: app.pem", "")
	var many strings.Builder
	for i := range 400 {
		fmt.Fprintf(&many, "s%d-🧂:\n  file.managed:\n    - name: /etc/%[1]d\n    - source: salt://absent%[1]d\n", i)
	}
	status := r.fails(r.propose(1, files{"states/web.sls": many.String()}))
	r.comment(1, "400 new errors", "This is cut short", textOf(status, "target_url"))
	if !strings.Contains(r.report(status), "absent399") {
		t.Error("the full report lacks the last error")
	}
	r.forge.with(func() {
		if text := fmt.Sprint(r.forge.checks); len(r.forge.checks) != 1 || r.forge.checks[0]["conclusion"] != "failure" || !strings.Contains(text, "path:states/web.sls start_line:4 ") {
			t.Errorf("the check runs are %.3000s", text)
		}
	})
}

func TestThePillarRepositoryIsReviewedToo(t *testing.T) {
	r := prepareReviews(t, "gitlab")
	r.repo = testsite.NewRepo(t)
	r.repo.Push(files{"top.sls": "base:\n  '*': [own]\n", "own.sls": "port: 80\n"})
	r.begin("gitfs_remotes: [REPO: [root: states]]\next_pillar: [git: [main "+r.repo.Bare+": [env: base]]]\n", byToken, "")
	r.fails(r.propose(1, files{"own.sls": "prot: 80\n"}))
	r.comment(1, "1 new error", "states/web.sls:3")
	r.passes(r.propose(1, files{"own.sls": "port: 8080\n"}))
	r.comment(1, "port: 8080")
}

func TestAPullRequestRevealsNoSecret(t *testing.T) {
	r := prepareReviews(t, "github")
	files{"outside.json": `{"web1": {"vault": {"db": "outside-value", "pin": 918273}}, "db1": {}}`}.WriteTo(t, r.dir)
	r.begin(usualSources+"cloud_api_key: setting-value\n", byToken, "pillar: outside.json")
	r.holds("/v1/plans/web1", "outside-value")
	all := "pillar | json ~ pillar.password ~ pillar.vault.db ~ salt['config.get']('cloud_api_key') ~ opts | string"
	var told strings.Builder
	for _, leak := range []string{
		"a:\n  test.nop:\n    - x: {{ pillar.password }} {{ pillar.vault.db }} {{ pillar.vault.pin }} {{ opts.get('cloud_api_key') }}\n",
		"a:\n  test.nop:\n    - x: {{ pillar.password | base64_encode }} {{ pillar.vault.db | base64_encode }} {{ pillar.password | reverse | join }}\n",
		"{{ raise(" + all + ") }}",
		"{{ raise(pillar.password | base64_encode ~ ' ' ~ pillar.vault.db | base64_encode) }}",
		"{{ pillar[pillar.password ~ pillar.vault.db] }}",
		"/etc/x:\n  file.managed:\n    - source: salt://leak.j2\n    - template: jinja\n",
	} {
		head := r.propose(1, files{"states/web.sls": leak, "states/leak.j2": "{{ " + all + " }}"})
		told.WriteString(r.report(r.status(head, pullContext, "success", "failure")) + r.comment(1, head[:12]).Body)
		// The pull request's own branch gets a status and a report too.
		r.Git("push", "-q", "origin", "change-1")
		r.deliver()
		pushed := r.status(head, "saltern/push", "success", "failure")
		told.WriteString(textOf(pushed, "description") + r.report(pushed))
	}
	if !strings.Contains(told.String(), "(hidden ") {
		t.Error("no hidden value shows, so nothing was tried")
	}
	for _, secret := range []string{"secret-of-web1", "outside-value", "918273", "setting-value"} {
		backwards := []byte(secret)
		slices.Reverse(backwards)
		for _, form := range []string{secret, base64.RawStdEncoding.EncodeToString([]byte(secret)), string(backwards)} {
			if strings.Contains(told.String(), form) {
				t.Errorf("%s shows in\n%s", form, &told)
			}
		}
	}
}

func TestTheGenericHookNeedsItsSignature(t *testing.T) {
	h := serve(t, smallSite, "hook_secret: hush")
	head := h.Push(files{"states/motd.txt": "two\n"})
	for _, name := range []string{"generic", "github"} {
		if got := h.do("", http.MethodPost, "/v1/hooks/"+name, "x", "X-Hub-Signature-256", signed("", "x")); got.status != http.StatusBadRequest {
			t.Errorf("a forged delivery to %s gives %d", name, got.status)
		}
	}
	h.do("", http.MethodPost, "/v1/hooks/generic", "x", "X-Hub-Signature-256", signed("hush", "x"))
	eventually(t, "the push was served", func() bool { return h.env("base").Served == head })
}

func TestAnyTwoReleasesCanBeCompared(t *testing.T) {
	h := serve(t, smallSite, "")
	first := h.env("base").Served
	second := h.Push(files{"states/motd.txt": "two\n"})
	h.sync()
	h.Push(files{"states/web.sls": brokenWeb})
	h.sync()
	h.holds("/v1/diff?format=text", "1 new error")
	h.holds("/v1/diff?format=markdown&from="+first+"&to="+second, "-one\n+two")
	h.holds("/v1/diff?from="+second+"&to="+first, `-two\n+one`)
	h.refuses("/v1/diff?from=ffffffff", http.StatusNotFound)
	h.refuses("/v1/reviews/guess", http.StatusNotFound)
}
