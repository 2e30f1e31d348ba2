//go:build integration

package httpapi

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a real Chromium.
type browser struct {
	t        *testing.T
	ctx      context.Context
	console  lockedBuffer
	server   string
	pictures int
}

func startBrowser(t *testing.T) *browser {
	program, err := exec.LookPath(cmp.Or(os.Getenv("SALTERN_TEST_CHROMIUM"), "chromium"))
	if err != nil {
		t.Fatalf("put chromium on the PATH, or name it in SALTERN_TEST_CHROMIUM: %v", err)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.UserDataDir(filepath.Join(t.TempDir(), "profile")))
	ctx, timeOut := context.WithTimeout(context.Background(), 10*time.Minute)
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
	var shown string
	defer func() {
		if !strings.Contains(shown, text) {
			b.t.Logf("the page shows\n%.3000s", shown)
		}
	}()
	eventually(b.t, "the page showed "+text, func() bool {
		shown, _ = chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		return strings.Contains(shown, text)
	})
	if b.photograph(); evaluate[bool](b, `document.querySelector("main img") != null`) {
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

// signedIn starts a browser at a server's first page.
func signedIn(h *harness, token string) *browser {
	b := startBrowser(h.t)
	b.server = h.URL
	b.open("sign-in", "An admin can make you one")
	b.do(chromedp.SendKeys("#token", token+kb.Enter))
	b.sees("Branches without minions")
	return b
}

// step is a subtest that goes on in the same browser.
func (b *browser) step(name string, test func()) {
	parent := b.t
	defer func() { b.t = parent }()
	parent.Run(name, func(t *testing.T) { b.t = t; test() })
}

func (b *browser) open(page, text string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.server + "/ui/" + page))
	b.sees(text)
}

// texts returns what the elements of a selector show.
func (b *browser) texts(selector string) []string {
	b.t.Helper()
	return evaluate[[]string](b, fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.innerText ?? e.textContent)", selector))
}

func (b *browser) has(selector string, want ...string) {
	b.t.Helper()
	if got := b.texts(selector); !slices.Equal(got, want) {
		b.t.Errorf("%s shows %q, want %q", selector, got, want)
	}
}

func (b *browser) lacks(text string) {
	b.t.Helper()
	if shown := b.texts("body")[0]; strings.Contains(shown, text) {
		b.t.Errorf("the page shows %q in\n%.3000s", text, shown)
	}
}

// photograph saves the page in the folder that SALTERN_TEST_SCREENSHOTS names, if it is set.
func (b *browser) photograph() {
	dir := os.Getenv("SALTERN_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	must(b.t, err)
	b.pictures++
	must(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", strings.ReplaceAll(b.t.Name(), "/", "-"), b.pictures)), picture, 0o600))
}
