//go:build integration && unix

package httpapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// gitea is a real Gitea on loopback, with one administrator, ops.
type gitea struct {
	t          *testing.T
	url, token string
	// newToken makes one with some scopes.
	newToken func(scopes string) string
}

const giteaSettings = `RUN_USER = %s
RUN_MODE = prod
WORK_PATH = %s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %d
ROOT_URL = http://127.0.0.1:%[3]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[2]s/gitea.db
[security]
INSTALL_LOCK = true
[webhook]
ALLOWED_HOST_LIST = loopback
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
`

// unprivileged is a folder and a Gitea for a user other than root, as whom Gitea refuses to run.
type unprivileged struct {
	t                  *testing.T
	dir, program, user string
	credential         *syscall.Credential
}

func newUnprivileged(t *testing.T) unprivileged {
	program, err := exec.LookPath(cmp.Or(os.Getenv("SALTERN_TEST_GITEA"), "gitea"))
	if err != nil {
		t.Fatalf("put gitea on the PATH, or name it in SALTERN_TEST_GITEA: %v", err)
	}
	// Not t.TempDir, whose parent another user cannot enter.
	dir, err := os.MkdirTemp("", "gitea-")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	account, err := user.Current()
	must(t, err)
	u := unprivileged{t: t, dir: dir, program: filepath.Join(dir, "bin", "gitea")}
	if account.Uid == "0" {
		account, err = user.Lookup("nobody")
		must(t, err)
		uid, _ := strconv.Atoi(account.Uid)
		gid, _ := strconv.Atoi(account.Gid)
		u.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	// The other user may not reach the program where it is.
	code, err := os.ReadFile(program)
	must(t, errors.Join(err, os.Mkdir(filepath.Dir(u.program), 0o755), os.WriteFile(u.program, code, 0o755)))
	u.user = account.Username
	u.own(dir)
	return u
}

func (u unprivileged) own(path string) {
	if u.credential != nil {
		must(u.t, os.Chown(path, int(u.credential.Uid), int(u.credential.Gid)))
	}
}

func (u unprivileged) become(cmd *exec.Cmd) {
	cmd.Env, cmd.SysProcAttr = append(cmd.Env, "USER="+u.user), &syscall.SysProcAttr{Credential: u.credential}
}

func startGitea(t *testing.T) *gitea {
	u := newUnprivileged(t)
	port, settings := freePort(t), filepath.Join(u.dir, "app.ini")
	must(t, os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, u.user, u.dir, port), 0o600))
	u.own(settings)
	command := func(args string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), u.program, append([]string{"-c", settings, "-w", u.dir}, strings.Fields(args)...)...)
		cmd.Dir, cmd.Env = u.dir, []string{"HOME=" + u.dir, "PATH=" + os.Getenv("PATH")}
		u.become(cmd)
		return cmd
	}
	g := &gitea{t: t, url: fmt.Sprint("http://127.0.0.1:", port)}
	run := func(args string) string {
		out, err := command(args).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	g.newToken = func(scopes string) string {
		return run("admin user generate-access-token --username ops --raw --token-name " + scopes + " --scopes " + scopes)
	}
	run("migrate")
	run("admin user create --admin --username ops --password long-enough-1 --email ops@example.com --must-change-password=false")
	g.token = g.newToken("all")
	web := command("web")
	must(t, web.Start())
	t.Cleanup(func() { _ = web.Wait() }) // the test's context has ended it
	eventually(t, "Gitea answered", func() bool { return g.try(http.MethodGet, "/version", nil, nil) == nil })
	return g
}

func (g *gitea) try(method, path string, body fields, into any) error {
	encoded, _ := json.Marshal(body)
	request, err := http.NewRequestWithContext(g.t.Context(), method, g.url+"/api/v1"+path, bytes.NewReader(encoded))
	must(g.t, err)
	request.Header = http.Header{"Authorization": {"token " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if text, _ := io.ReadAll(response.Body); response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s gives %d %s", method, path, response.StatusCode, text)
	} else if into != nil {
		return json.Unmarshal(text, into)
	}
	return nil
}

const giteaRepo = "/repos/ops/site"

// lastStatus returns the one that Gitea shows, or nil.
func (g *gitea) lastStatus(commit, context string) fields {
	var combined struct{ Statuses []fields }
	must(g.t, g.try(http.MethodGet, giteaRepo+"/commits/"+commit+"/status", nil, &combined))
	for _, s := range combined.Statuses {
		if s["context"] == context {
			return s
		}
	}
	return nil
}

// status waits for a commit's status, and returns its link.
func (g *gitea) status(commit, context, want string) (link string) {
	g.t.Helper()
	var last fields
	eventually(g.t, context+" was "+want, func() bool {
		last = g.lastStatus(commit, context)
		return last["status"] == want
	})
	return textOf(last, "target_url")
}

func (g *gitea) onlyComment(want string) localComment {
	g.t.Helper()
	var comments []localComment
	if must(g.t, g.try(http.MethodGet, giteaRepo+"/issues/1/comments", nil, &comments)); len(comments) != 1 || !strings.Contains(comments[0].Body, want) {
		g.t.Fatalf("the comments are %+v, want one with %q", comments, want)
	}
	return comments[0]
}

func (g *gitea) hook(server string) {
	must(g.t, g.try(http.MethodPost, giteaRepo+"/hooks", fields{
		"type": "gitea", "active": true, "events": []string{"push", "delete", "pull_request"},
		"config": fields{"url": server + "/v1/hooks/gitea", "content_type": "json", "secret": "hush"},
	}, nil))
}

func (g *gitea) open(branch, target string) {
	eventually(g.t, "Gitea knew the branch", func() bool {
		return g.try(http.MethodPost, giteaRepo+"/pulls", fields{"head": branch, "base": target, "title": "Merge " + branch}, nil) == nil
	})
}

func (g *gitea) countStatuses(commit string) (count int) {
	var all []fields
	must(g.t, g.try(http.MethodGet, giteaRepo+"/statuses/"+commit+"?limit=50", nil, &all))
	for _, s := range all {
		if s["context"] == pullContext {
			count++
		}
	}
	return count
}

func TestGitea(t *testing.T) {
	g := startGitea(t)
	must(t, g.try(http.MethodPost, "/user/repos", fields{"name": "site", "private": true, "default_branch": "main"}, nil))
	h, remote := prepare(t, smallSite, usualSources, ""), g.url+"/ops/site.git"
	h.Git("remote", "set-url", "origin", strings.Replace(remote, "//", "//ops:"+g.token+"@", 1))
	h.Push(nil)
	// It polls once an hour, so only Gitea's webhooks can move anything.
	restart := func(token string) {
		h.configure(
			strings.NewReplacer("REPO", remote, "root:", "user: ops, password: "+g.token+", root:").Replace("gitfs_remotes: ['REPO': [root: states]]\next_pillar: [git: ['__env__ REPO': [root: pillar]]]\n"),
			fmt.Sprintf("public_url: '%s', forges: [{kind: gitea, url: '%s', repository: ops/site, token: %s, webhook_secret: hush}]", publicURL, g.url, token))
		h.start()
		h.sync()
	}
	restart(g.token)
	defer func() {
		if t.Failed() {
			t.Log(h.log.String())
		}
	}()
	g.hook(h.URL)

	broken := h.PushBranch("change", files{"states/web.sls": brokenWeb})
	g.open("change", "main")
	link := g.status(broken, pullContext, "failure")
	g.status(broken, "saltern/push", "failure")
	first := g.onlyComment("states/web.sls:3")
	h.holds(strings.TrimPrefix(link, publicURL), "requisite-missing")

	fixed := h.PushBranch("change", files{"states/web.sls": "web:\n  test.nop:\n    - port: 8443\n"})
	g.status(fixed, pullContext, "success")
	if second := g.onlyComment("+     port: 8443"); second.ID != first.ID {
		t.Error("the comment was not edited in place")
	}

	// A push to the target that changes no plan tells the pull request nothing. Gitea keeps every status that is posted.
	posted, readme := g.countStatuses(fixed), h.Push(files{"README": "words\n"})
	g.status(readme, pushContext, "success")
	// Pull requests are checked in the order of their numbers, so the first has been by the time that this one has.
	h.PushBranch("staging", files{"states/spare.sls": "spare: test.nop\n"})
	shared := h.PushBranch("shared", files{"states/web.sls": "include: [spare]\n"})
	g.open("shared", "main")
	g.status(shared, pullContext, "failure")
	if now := g.countStatuses(fixed); now != posted {
		t.Errorf("a README on the target took the pull request from %d statuses to %d", posted, now)
	}

	// The same commit passes for staging, which has the SLS, but the forge has one status for both.
	g.open("shared", "staging")
	eventually(t, "both were judged", func() bool {
		return strings.Contains(textOf(g.lastStatus(shared, pullContext), "description"), "the worst of 2")
	})
	g.status(shared, pullContext, "failure")
	must(t, g.try(http.MethodPatch, giteaRepo+"/pulls/2", fields{"state": "closed"}, nil))
	g.status(shared, pullContext, "success")

	// What a token may not post is shown, and kept until there is one that may.
	shows := func(text string) {
		v := h.visitor(adminToken)
		eventually(t, "the page said "+text, func() bool { return strings.Contains(v.open("pulls").body, text) })
		h.holds("/v1/envs", text)
	}
	restart("wrong")
	shows("the token is wrong or has expired")
	restart(g.newToken("read:repository,read:issue"))
	unposted := h.PushBranch("shared", files{"states/web.sls": brokenWeb})
	eventually(t, "the verdict was reached", func() bool {
		h.sync()
		return strings.Contains(h.visitor(adminToken).open("pulls").body, "1 new error")
	})
	shows("the token may lack a permission")
	restart(g.token)
	g.status(unposted, pullContext, "failure")
	g.hook(h.URL)

	eventually(t, "it could be merged", func() bool {
		return g.try(http.MethodPost, giteaRepo+"/pulls/1/merge", fields{"Do": "merge", "delete_branch_after_merge": true}, nil) == nil
	})
	eventually(t, "the new plan was served", func() bool { return strings.Contains(h.get("/v1/plans/web1").body, "8443") })
	g.status(h.env("base").Served, "saltern/push", "success")
	eventually(t, "the branch's saltenv went", func() bool { return h.env("change").Head == "" })
}
