package httpapi

import (
	"net/http"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/testsite"
)

const pushContext = "saltern/push"

// says waits until the text of a commit's last status starts in some way, and checks its state.
func (r *reviewed) says(commit, context, state, start string) {
	r.t.Helper()
	var last fields
	defer func() {
		if r.t.Failed() {
			r.t.Log(last)
		}
	}()
	eventually(r.t, context+" said "+start, func() bool {
		last = r.status(commit, context, "pending", "success", "failure", "error")
		return strings.HasPrefix(textOf(last, "description"), start)
	})
	if last["state"] != state {
		r.t.Fatalf("its state is not %s", state)
	}
}

func TestANewBranchAtAHeldTipLeavesItsFailure(t *testing.T) {
	r := prepareReviews(t, "github").begin(usualSources, byToken, "")
	held := r.Push(files{"states/web.sls": brokenWeb})
	r.sync()
	r.says(held, pushContext, "failure", "held: ")
	r.Git("push", "-q", "origin", "main:refs/heads/a-copy")
	// Branches are judged in the order of their names.
	later := r.PushBranch("later", nil)
	r.sync()
	r.status(later, pushContext, "success")
	r.says(held, pushContext, "failure", "held: ")
}

func TestAMergeQueueGetsThePullRequestsStatus(t *testing.T) {
	r := prepareReviews(t, "github").begin(usualSources, byToken, "")
	head := r.propose(1, files{"states/motd.txt": "two\n"})
	r.passes(head)
	good := r.PushBranch("gh-readonly-queue/main/pr-1-"+head, files{"states/motd.txt": "two\n"})
	bad := r.PushBranch("gh-readonly-queue/main/pr-2-"+good, files{"states/web.sls": brokenWeb})
	r.deliver()
	r.passes(good)
	r.fails(bad)
	r.comment(1, head[:12])
}

func TestARefusedPostIsShownAndSentOnceItIsAllowed(t *testing.T) {
	onEachForge(t, func(_ *testing.T, r *reviewed) {
		r.begin(usualSources, byToken, "")
		r.forge.with(func() { r.forge.forbids = func(r *http.Request) bool { return r.Method != http.MethodGet } })
		head := r.propose(1, files{"states/web.sls": brokenWeb})
		v := r.visitor(adminToken)
		eventually(r.t, "the verdict was reached", func() bool { return strings.Contains(v.open("pulls").body, "1 new error") })
		eventually(r.t, "the refusal was shown", func() bool { return strings.Contains(r.get("/v1/envs").body, "the token may lack a permission") })
		r.holds("/metrics", "saltern_failing_tasks 1")
		contains(r.t, v.open("pulls").body, "Resource not accessible")
		r.forge.with(func() { r.forge.forbids = nil })
		r.fails(head)
		r.comment(1, "1 new error")
		eventually(r.t, "the refusal was over", func() bool { return strings.Contains(r.get("/metrics").body, "saltern_failing_tasks 0") })
	})
}

func TestABranchWithoutAPillarenvIsCheckedWithBases(t *testing.T) {
	for name, pillar := range map[string]string{
		"git":     "ext_pillar: [git: [main PILLAR: [env: base], staging PILLAR]]\n",
		"__env__": "ext_pillar: [git: [__env__ PILLAR]]\n",
		"folders": "pillar_roots: {base: [WORK], staging: [WORK]}\n",
	} {
		t.Run(name, func(t *testing.T) {
			r, own := prepareReviews(t, "github"), testsite.NewRepo(t)
			own.Push(files{"top.sls": smallSite["pillar/top.sls"], "own.sls": "port: 80\n"})
			own.PushBranch("staging", files{"own.sls": "port: 80\nonly_in_staging: x\n"})
			r.Push(files{"states/top.sls": strings.Replace(smallSite["states/top.sls"], "base", "{{ saltenv }}", 1)})
			r.begin("gitfs_remotes: [REPO: [root: states]]\npillarenv_from_saltenv: true\n"+strings.NewReplacer("PILLAR", own.Bare, "WORK", own.Work).Replace(pillar), byToken, "")
			r.status(r.env("base").Head, pushContext, "success")
			good, bad := r.PushBranch("good", files{"states/motd.txt": "two\n"}), r.PushBranch("bad", files{"states/web.sls": brokenWeb})
			r.sync()
			r.says(good, pushContext, "success", "passed: ")
			r.says(bad, pushContext, "failure", "failed: states/web.sls:3")
			if name != "folders" {
				staging := r.PushBranch("staging", files{"states/web.sls": "{{ pillar.only_in_staging }}: test.nop\n"})
				r.sync()
				r.says(staging, pushContext, "success", "passed: ")
			}
		})
	}
}

func TestAFormulasBranchIsNotCalledPassed(t *testing.T) {
	r := prepareReviews(t, "github")
	r.repo = testsite.NewRepo(t)
	first := r.repo.Push(files{"ntp/init.sls": "ntp: pkg.installed\n"})
	r.begin(strings.Replace(usualSources, "]]\n", "], "+r.repo.Bare+"]\n", 1), byToken, "")
	r.status(first, pushContext, "success")
	pushed := r.repo.PushBranch("chrony", files{"ntp/init.sls": "chrony: pkg.installed\n"})
	r.sync()
	r.says(pushed, pushContext, "success", "unverified: no new errors, but there is no top file")
}

func TestACommitPushedDuringAPinSaysThatItIsNotServed(t *testing.T) {
	r := prepareReviews(t, "github").begin(usualSources, byToken, "")
	r.Push(files{"states/motd.txt": "two\n"})
	r.sync()
	r.act((*api.Client).Rollback, api.Action{}, http.StatusOK)
	pushed := r.Push(files{"states/motd.txt": "three\n"})
	r.sync()
	r.says(pushed, pushContext, "success", "not served: a rollback by admin has pinned it; passed")
	r.act((*api.Client).Unfreeze, api.Action{}, http.StatusOK)
	r.says(pushed, pushContext, "success", "passed: ")
}

func TestAForcePushIsAuditedAsOne(t *testing.T) {
	t.Parallel()
	pillar := testsite.NewRepo(t)
	pillar.Push(files{"top.sls": smallSite["pillar/top.sls"], "own.sls": "port: 80\n"})
	h := prepare(t, smallSite, "gitfs_remotes: [REPO: [root: states]]\next_pillar: [git: [__env__ "+pillar.Bare+"]]\n", "")
	h.start()
	for count, repo := range []*testsite.Repo{h.Repo, pillar} {
		dropped := repo.Push(files{"README": "one\n"})
		h.sync()
		if audit := h.get("/v1/audit").body; strings.Count(audit, "force-push") != count {
			t.Fatalf("a plain push gives %s", audit)
		}
		repo.Git("reset", "-q", "--hard", "HEAD^")
		forced := repo.Push(files{"README": "two\n"})
		h.start()
		h.sync()
		h.holds("/v1/audit", `"action":"force-push","subject":"base","detail":"`+forced[:12]+" takes the place of "+dropped[:12])
	}
}
