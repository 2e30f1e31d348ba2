//go:build integration

package httpapi

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/saltern/saltern/httpapi/api"
)

func browseSplitSite(t *testing.T) {
	s := serveSplitSite(t, "")
	b := signedIn(s.harness, adminToken)

	b.step("a source link opens the state's own saltenv", func() {
		b.open("minion?id=db1", "of-staging")
		b.press("web.sls:2")
		b.sees("# staging")
		b.open("state?id=web1&state=of-base", "Why the minion gets it")
		// Pillar's web.sls sets the port, and must not lead to the states' web.sls.
		b.has("td .source a")
		b.press("web.sls:1")
		b.sees("of-base:")
	})
	b.step("a diagnostic shows its own file", func() {
		s.PushBranch("staging", files{"web.sls": "web: # broken staging\n  test.nop:\n    - require: [pkg: absent]\n"})
		s.sync()
		b.open("report", "# broken staging")
		b.has(".head .source", "web.sls:3 in staging")
		s.Git("push", "-qf", "origin", "staging~:staging")
		s.pillar.Push(files{"web.sls": "port: {{ absent }}\n"})
		s.sync()
		b.open("report", "web.sls:1 in the repository site")
		b.lacks("of-base")
		b.has(".head .source a")
	})
	b.step("every commit of a release is named", func() {
		s.act((*api.Client).Freeze, api.Action{}, http.StatusOK)
		commit := commitAs(t, s.pillar, "Other Author", "Move the port", files{"web.sls": "port: 81\n"})[:8]
		s.sync()
		b.open("", commit+" Move the port by Other Author")
		b.sees("Add pillar by Pillar Author")
		b.press("What the head would change")
		b.sees("port: 81")
		if options := strings.Join(b.texts("option:checked"), "\n"); strings.Count(options, "pillar "+commit+": Move the port") != 1 {
			b.t.Errorf("the pickers show\n%s", options)
		}
		s.act((*api.Client).Unfreeze, api.Action{}, http.StatusOK)
		s.sync()
		b.open("saltenv", "What it has served")
		b.has("#history b", "Move the port")
		b.open("audit?q=other+author", commit+" Move the port")
	})
	b.step("who says whom it leaves out", func() {
		s.PushBranch("staging", files{"top.sls": "staging:\n  '*': [web]\n", "web.sls": "of-staging:\n  file.managed:\n    - name: /shared\n    - source: salt://shared.txt?saltenv=base\n"})
		s.Push(files{"old.sls": "old: test.nop\n"})
		s.sync()
		s.assign("db1", "staging")
		s.sync()
		b.open("who?kind=unreached", "none of 2 minions")
		b.has(".places li", "old.sls")
		b.open("who?kind=sls&subject=web", "That leaves out 1 minion of other saltenvs")
		b.press("Ask in staging")
		b.sees("Ask in base")
		b.has(".names a[href$='saltenv=staging']", "db1")
		b.open("who?kind=sls&subject=web&saltenv=stagign", "did you mean 'staging'?")
		b.has("input[name=subject][value=web]", "")
	})
	b.step("removing a saltenv says whom it strands", func() {
		s.Push(files{"top.sls": "base:\n  'web*': [web]\n"})
		s.sync()
		s.DeleteBranch("staging")
		s.sync()
		b.open("saltenv?name=staging", "the branch is deleted")
		b.press("Remove…")
		b.sees("Its 1 minion will get no plan")
		b.press("Remove the saltenv")
		b.sees("There is no saltenv staging")
		b.press("1 minion")
		b.sees("stranded")
		b.press("db1")
		b.sees("saltern minion assign")
	})
}

func browseAsOperator(t *testing.T) {
	h := serve(t, smallSite, "promote: always")
	h.importMinions("web", 39)
	h.Push(files{"states/web.sls": "{{ absent }}"})
	h.sync()
	broken := h.env("base").ServedRelease
	h.Push(smallSite)
	h.sync()
	b := signedIn(h, h.token(api.RoleAdmin, ""))

	b.step("a rollback warns first and shows its harm afterwards", func() {
		b.open("saltenv", "What it has served")
		b.press("Roll back")
		b.sees("That release would break the plans of 40 of 41 minions")
		evaluate[string](b, `document.querySelector("[name=why]").value = "я".repeat(600)`)
		b.press("Serve this and pin it")
		b.sees("The served release fails to compile for 40 of 41 minions")
		b.sees("Errors in the served release")
		if h.env("base").ServedRelease != broken {
			b.t.Error("another release is served")
		}
		b.has("#history .served", "served")
		b.press("Unfreeze…")
		b.sees("This ends the rollback's pin. If the head has no new errors, it is then served at once")
		b.open("", "40 served plans failed")
		b.press("See why")
		b.sees("Show the head's")
		b.press("and 32 more")
		b.sees("web-38")
	})
	h.act((*api.Client).Freeze, api.Action{}, http.StatusOK)
	h.act((*api.Client).Promote, api.Action{Force: true}, http.StatusOK)
	h.act((*api.Client).Unfreeze, api.Action{}, http.StatusOK)

	b.step("a branch is shown as it is", func() {
		h.PushBranch("behind", files{"states/motd.txt": "of the branch\n"})
		h.PushBranch("empty", files{"states/top.sls": "base: {}\n"})
		h.PushBranch("broken", files{"states/web.sls": brokenWeb})
		h.Push(files{"states/web.sls": "later: test.nop\n"})
		h.sync()
		b.open("saltenv?name=broken", "require names pkg: absent")
		b.open("report?saltenv=empty", "41 minions would lose every state")
		b.has("h1 .badge", "failed")
		b.open("", "empties 41 minions")
		b.press("Diff from base")
		b.sees("+of the branch")
		b.lacks("later")
	})
	b.step("a live page goes on under a selection, the focus and an open form", func() {
		b.open("saltenv", "What it has served")
		b.press("Freeze…")
		b.do(chromedp.KeyEvent(kb.Tab + "half a reas"))
		commitAs(t, h.Repo, "Some Author", "First live change", files{"states/motd.txt": "live\n"})
		h.sync()
		b.sees("First live change")
		if typed := evaluate[string](b, "document.activeElement.value"); typed != "half a reas" {
			b.t.Errorf("the form holds %q", typed)
		}
		evaluate[bool](b, `document.querySelector("main a[href^=report]").focus(), getSelection().selectAllChildren([...document.querySelectorAll("h2")].at(-1)), true`)
		commitAs(t, h.Repo, "Some Author", "Second live change", files{"states/web.sls": "{{ absent }}"})
		h.sync()
		b.sees("Errors in the served release")
		if kept := evaluate[string](b, `document.activeElement.textContent + ", " + getSelection()`); strings.TrimSpace(kept) != "Report, What it has served" {
			b.t.Errorf("the focus and the selection are %q", kept)
		}
	})
	b.step("an action after the sign-in has ended says that nothing was done", func() {
		b.open("saltenv", "What it has served")
		b.press("Freeze…")
		// The page would notice by itself at its next look.
		evaluate[bool](b, `delete document.querySelector("main").dataset.live, window.fetch = () => new Promise(() => {}), true`)
		must(t, h.RevokeToken(t.Context(), "admin-"))
		b.press("Stop promotion")
		b.sees("nothing was done")
		b.do(chromedp.SendKeys("#token", adminToken+kb.Enter))
		b.sees("What it has served")
	})
}

func browseLargeThings(t *testing.T) {
	long := strings.Repeat("long ", 120)
	text := func(last string) string {
		return "/etc/text:\n  file.managed:\n    - contents: |\n" + strings.Repeat("        a line of some forty letters, or a few more\n", 9) + "        " + last + " line\n" +
			"run:\n  cmd.run:\n    - name: echo " + long + last + "\n" +
			"both:\n  pkg.installed:\n    - names: [a-long-name-of-a-package-number-one, a-long-name-of-a-package-number-two]\n  service.running:\n    - require: [pkg: both]\n"
	}
	var wide, grains strings.Builder
	for i := range 700 {
		fmt.Fprintf(&wide, "%s%d.\n", long, i+1)
		fmt.Fprintf(&grains, `"grain%03d": %[1]d, `, i)
	}
	h := serve(t, smallSite, "")
	h.Push(files{
		"states/web.sls": text("old"), "states/wide.txt": wide.String()[:250_000], "states/Makefile": "all:\n\ttrue\n", "states/latin.txt": "caf\xe9\n",
		"states/binary": "\x00\x01", "states/large.txt": strings.Repeat("x", 300_000),
	})
	h.sync()
	h.PushBranch("late", files{"states/web.sls": text("new")})
	longName := strings.Repeat("name", 60)
	for _, id := range []string{"web1", longName} {
		_, err := h.PatchMinion(t.Context(), id, api.MinionPatch{Grains: []byte(`{` + grains.String() + `"id": "` + id + `"}`)})
		must(t, err)
	}
	h.sync()
	b := signedIn(h, adminToken)

	b.step("a diff shows a late change", func() {
		b.press("Diff from base")
		b.sees("new line")
		b.has("mark", "old", "new", "old", "new")
	})
	b.step("a long value and every grain can be read", func() {
		b.open("minion?id=web1", "Plan, in run order")
		b.press("Grains")
		b.sees("grain699")
		b.open("state?id=web1&state=/etc/text", "Arguments")
		b.press("Show it whole")
		b.sees("old line")
	})
	b.step("the states of one ID can be told apart", func() {
		b.open("minion?id=web1", "Requisites")
		b.has("#graph text:not(.function)", "a-long-n…ckage-number-one", "a-long-n…ckage-number-two", "both")
		evaluate[bool](b, `document.querySelector(".plan li:last-child a[href^=state]").click(), true`)
		b.sees("Why the minion gets it")
		b.has("h1", "service.running both")
	})
	b.step("any file can be had", func() {
		b.open("files?path=latin.txt", "café")
		b.open("files?path=Makefile", "true")
		b.has("pre .tab", "\t")
		for path, content := range map[string]string{"binary": "\x00\x01", "large.txt": strings.Repeat("x", 300_000)} {
			b.open("files?path="+path, sumOf(content))
			address := evaluate[string](b, `document.querySelector("a[href^=download]").getAttribute("href")`)
			if got := h.visitor(adminToken).open(address); got.body != content || !strings.HasPrefix(got.header.Get("Content-Disposition"), "attachment") {
				b.t.Errorf("%s gives %d bytes with %v", address, len(got.body), got.header)
			}
		}
	})
	b.step("paging back through long lines skips none", func() {
		b.open("files?path=wide.txt&from=400", "long 401.")
		b.press("← Previous")
		b.sees("long 400.")
	})
	b.step("a long name leaves the table whole", func() {
		b.open("minions", longName)
		if evaluate[bool](b, `(e => e.scrollWidth > e.clientWidth)(document.querySelector(".scroll"))`) {
			b.t.Error("the table is wider than the page")
		}
	})
	b.step("an address that is no page gets a styled one", func() {
		for _, address := range []string{"no/such/page", "../absent/page"} {
			b.open(address, "There is no such page.")
			b.has("header .brand", "saltern")
			if evaluate[string](b, `getComputedStyle(document.body).margin`) != "0px" {
				b.t.Errorf("%s has no style", address)
			}
		}
	})
}

func browseSearches(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Push(files{"pillar/own.sls": "port: 80\nweb: {port: 80}\n"})
	h.sync()
	b := signedIn(h, adminToken)

	b.step("what people type is understood", func() {
		b.open("minions?q=os:Rocky", "Read as the target G@os:Rocky")
		b.has("td:first-child", "db1")
		b.open("minions?q=web1,db1", "2 of 2")
		b.open("minions?q=web.port", "No minion fits")
		b.press("who has the key web:port")
		b.sees("It reaches 2 of 2 minions")
		b.open("who?kind=pillar&subject=web.port", "Did you mean web:port?")
	})
	b.step("a search follows an import at once", func() {
		b.open("minions?q=G@os:x", "0 of 2")
		h.importMinions("new", 3)
		b.open("minions?q=G@os:x", "Name or target")
		b.has("td:first-child", "new-0", "new-1", "new-2")
	})
	b.step("the audit trail can be filtered back to its start", func() {
		h.act((*api.Client).Freeze, api.Action{Why: "the oldest reason"}, http.StatusOK)
		for range 1000 {
			h.act((*api.Client).Freeze, api.Action{}, http.StatusOK)
		}
		b.open("audit", "Next →")
		b.do(chromedp.SendKeys("[name=q]", "Oldest"+kb.Enter))
		b.sees("Why: the oldest reason")
		if when := b.texts("td time"); len(when) != 1 || !strings.HasSuffix(when[0], " UTC") {
			b.t.Errorf("its time is %q", when)
		}
	})
}

func browsePulls(t *testing.T) {
	r := prepareReviews(t, "github").begin(usualSources, byToken, "")
	r.fails(r.propose(1, files{"states/web.sls": brokenWeb}))
	r.passes(r.propose(2, files{"states/motd.txt": "two\n"}))
	b := signedIn(r.harness, adminToken)
	b.open("pulls", "#2 on github")
	b.has("td .badge", "passed", "failed")
	b.has("td a[href^=http]", "#2 on github", "#1 on github")
	b.press("Change 2")
	b.sees("+two")
}
