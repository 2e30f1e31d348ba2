//go:build integration

package httpapi

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/saltern/saltern/httpapi/api"
)

// browser is a real Chromium.
type browser struct {
	t       *testing.T
	ctx     context.Context
	console lockedBuffer
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath(cmp.Or(os.Getenv("SALTERN_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("put chromium on the PATH, or name it in SALTERN_TEST_CHROMIUM: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.UserDataDir(filepath.Join(t.TempDir(), "profile")))
	ctx, timeOut := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stop := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
	t.Cleanup(func() { _ = chromedp.Cancel(ctx); stop(); timeOut() })
	b.do(chromedp.EmulateViewport(1200, 800))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			_, _ = b.console.Write([]byte(message.Text + "\n"))
		}
	}()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	must(b.t, err)
	return result
}

// sees waits until the page shows a text. It then checks that no text has become markup, and that the page fits a phone.
func (b *browser) sees(text string) {
	b.t.Helper()
	eventually(b.t, "the page showed "+text, func() bool {
		shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		return strings.Contains(shown, text)
	})
	if evaluate[bool](b, `document.querySelector("main img") != null`) {
		b.t.Errorf("the page with %q has markup from the tree", text)
	}
	b.do(chromedp.EmulateViewport(360, 700))
	if width := evaluate[int](b, "document.documentElement.scrollWidth"); width > 360 {
		b.t.Errorf("the page with %q is %d pixels wide on a phone", text, width)
	}
	b.do(chromedp.EmulateViewport(1200, 800))
}

// press tabs to the first control whose text starts so, and presses Enter.
func (b *browser) press(text string) {
	b.t.Helper()
	for range 200 {
		if b.do(chromedp.KeyEvent(kb.Tab)); strings.HasPrefix(evaluate[string](b, `document.activeElement.matches("a, button, summary") ? document.activeElement.textContent : ""`), text) {
			b.do(chromedp.KeyEvent(kb.Enter))
			return
		}
	}
	b.t.Fatalf("the keyboard does not reach %q in\n%s", text, evaluate[string](b, "document.body.innerText"))
}

// TestBrowser goes by keyboard alone.
func TestBrowser(t *testing.T) {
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
	b.do(chromedp.KeyEvent(kb.Tab + markup + kb.Enter))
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
