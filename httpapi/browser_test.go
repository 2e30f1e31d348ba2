//go:build integration

package httpapi

import (
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/saltern/saltern/httpapi/api"
)

func TestBrowser(t *testing.T) {
	t.Run("by keyboard alone", browseByKeyboard)
	t.Run("two saltenvs and a pillar repository", browseSplitSite)
	t.Run("operating", browseAsOperator)
	t.Run("long and many", browseLargeThings)
	t.Run("searching", browseSearches)
	t.Run("pull requests", browsePulls)
	t.Run("a rollout", browseRollout)
}

func browseByKeyboard(t *testing.T) {
	h := serve(t, smallSite, "")
	first := h.env("base").Served
	h.markedUp()
	b := startBrowser(t)
	b.do(chromedp.Navigate(h.URL))
	b.sees("Sign in")
	b.do(chromedp.KeyEvent("wrong" + kb.Enter))
	b.sees("not known here")
	b.do(chromedp.KeyEvent(adminToken + kb.Enter))
	b.sees(markup)
	if cookies := evaluate[string](b, "document.cookie"); cookies != "" {
		t.Errorf("a script can read %s", cookies)
	}

	// The open page follows a push by itself.
	served := h.env("base").Served
	h.Push(files{"states/web.sls": brokenWeb, "states/motd.txt": "two " + markup + "\n"})
	h.expect("base", served, "errors")
	b.sees("The head is held")
	b.press("Report")
	b.sees("- require: [pkg: absent]")
	b.press("states/web.sls:3")
	b.sees("Who gets it")
	if line := evaluate[string](b, `document.querySelector(":target").innerText`); !strings.Contains(line, "absent") {
		t.Errorf("the link leads to %q", line)
	}
	b.press("Saltenvs")
	b.sees("Branches without minions")
	b.press("What the head would change")
	b.sees("+two " + markup)
	b.do(chromedp.Navigate(h.URL + "/ui/report?saltenv=" + url.QueryEscape(markup)))
	b.sees("require names pkg: " + markup)

	b.press("Minions")
	b.sees("Name or target")
	b.sees("web<b>2")
	b.do(chromedp.SendKeys("#search", "G@os:Debian and *1"+kb.Enter))
	b.sees("1 of 3")
	b.press("web1")
	b.sees("Plan, in run order")
	if boxes := evaluate[int](b, `document.querySelectorAll("#graph rect").length`); boxes != 2 {
		t.Errorf("the graph has %d states", boxes)
	}
	b.press("Grains")
	b.sees("rack\n\"<img/src=x")
	b.press(markup)
	b.sees("pillar/own.sls:2")

	b.press("Saltenvs")
	b.sees("Branches without minions")
	b.press("base")
	b.sees("What it has served")
	b.press("Roll back")
	b.sees("Served afterwards")
	b.do(chromedp.SendKeys("[name=why]", markup+kb.Enter))
	b.sees("Pinned by a rollback")
	if e := h.env("base"); e.Served != first || *e.Freeze != (api.Freeze{Pinned: true, By: "admin", Why: markup, At: e.Freeze.At}) {
		t.Errorf("after the rollback it serves %.8s with %+v", e.Served, e.Freeze)
	}
	b.press("Sign out")
	b.sees("An admin can make you one")
	b.do(chromedp.Navigate(h.URL + "/ui/minions"))
	if b.sees("An admin can make you one"); strings.Contains(b.console.String(), "Content Security Policy") || strings.Contains(b.console.String(), "Uncaught") {
		t.Errorf("the console has\n%s", b.console.String())
	}
}
