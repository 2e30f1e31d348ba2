package lsp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/testsite"
)

func TestUnsavedTextIsChecked(t *testing.T) {
	e := edit(t, shop())
	e.replace(webConfig, "- run", "- rnu")
	e.expect(webConfig + ":15 error [unknown-function] there is no state function cmd.rnu; did you mean 'run'? / 1 minion: web2")
	e.close(webConfig)
	e.expect()

	e.replace(webInstall, "web-package", "package")
	e.expect(webConfig+":10 error [requisite-missing]", webInstall+":2 warning [] the unsaved changes bring 1 error into other files, such as "+webConfig+":10")
	e.save(webInstall)
	e.expect(webConfig + ":10 error [requisite-missing]")
	e.replace(webConfig, "web-package", "package")
	e.expect()

	e.replace("states/top.sls", "- db", "- db\n    - fresh")
	e.expect("states/top.sls:6 error [sls-missing]")
	e.set("states/fresh.sls", "a:\n  test.npo: []\n")
	e.expect("states/fresh.sls:2 error [unknown-function]")
}

func TestWithoutAnInventoryOrSettings(t *testing.T) {
	files := shop()
	delete(files, "saltern.yaml")
	e := edit(t, files)
	e.replace(webConfig, "file.managed", "file.managd")
	e.until("the typo", func() bool { return strings.Contains(e.marks(), webConfig+":5 error [unknown-function]") })
	e.until("word of the inventory", func() bool { return strings.Contains(strings.Join(e.messages, ""), "there are no minions") })

	empty := edit(t, testsite.Files{"a/b/c.sls": "", "other.yaml": ""})
	empty.open("other.yaml")
	empty.open("a/b/c.sls")
	empty.expect("a/b/c.sls:1 error [] not checked: found neither saltern.yaml nor a Salt tree")
	testsite.Files{"saltern.yaml": "file_roots: {base: [a]}\n"}.WriteTo(t, empty.dir)
	empty.expect()
	empty.open("stray.sls")
	empty.expect("stray.sls:1 note [] not checked: the file lies outside")
}

func TestTheDiskIsFollowed(t *testing.T) {
	e := edit(t, shop())
	e.settle(webConfig)
	write := func(name, text string) { testsite.Files{name: text}.WriteTo(t, e.dir) }
	must(t, os.Remove(filepath.Join(e.dir, "states/web/files/Fedora.conf")))
	e.expect(webConfig + ":7 error [source-missing]")
	write("inventory.json", `{"web1": {"os": "Debian"}, "db1": {"os": "Debian"}}`)
	e.expect()
	write("states/db.sls", "a:\n  test.npo: []\n")
	e.expect("states/db.sls:2 error [unknown-function]")
	write("saltern.yaml", strings.Replace(shop()["saltern.yaml"], "}\nsaltern: {", "}\nsaltern: {severity: {unknown-function: warning}, ", 1))
	e.expect("states/db.sls:2 warning [unknown-function]")

	write("saltern.yaml", strings.Replace(shop()["saltern.yaml"], "{inventory", "{invetnory", 1))
	e.open("saltern.yaml")
	e.expect("saltern.yaml:3 error [] ", webConfig+":1 error [] not checked: in ")
	if fixes := e.actions("saltern.yaml", protocol.CodeActionKindQuickFix); len(fixes) != 1 || fixes[0].Title != "Change 'invetnory' to 'inventory'" {
		t.Errorf("%+v", fixes)
	}
	write("saltern.yaml", shop()["saltern.yaml"])
	must(t, os.Remove(filepath.Join(e.dir, "states/db.sls")))
	e.expect("states/top.sls:5 error [sls-missing]")
}

func TestTheBaselineIsLeftOut(t *testing.T) {
	files := shop()
	files["states/db.sls"] += "old:\n  test.npo: []\n"
	e := edit(t, files, func(r *live.Request) {
		r.ReadBaseline = func(string) (*diag.Report, error) {
			return &diag.Report{Diagnostics: []diag.Diagnostic{{Severity: diag.Error, Code: diag.UnknownFunction, Place: diag.Place{File: "states/db.sls"}, State: "old"}}}, nil
		}
	})
	e.replace(webConfig, "- run", "- rnu")
	e.expect(webConfig + ":15 error")
}

func TestACheckoutCannotHaveAnythingRun(t *testing.T) {
	t.Setenv("SALTERN_PYTHON", "")
	files := shop()
	files["saltern.yaml"] = strings.Replace(files["saltern.yaml"], "{inventory", "{python: ./python, inventory", 1)
	files["python"] = "#!/bin/sh\ntouch \"$0.ran\"\n"
	e := edit(t, files)
	script := filepath.Join(e.dir, "python")
	must(t, os.Chmod(script, 0o700))
	e.settle(webConfig)
	e.until("word of the Python", func() bool { return strings.Contains(strings.Join(e.messages, ""), "is not run") })
	if has(e.dir, "python.ran") {
		t.Fatal("the checkout's Python was run")
	}
	own := editIn(t, e.dir, func(r *live.Request) { r.Python = script })
	own.open(webConfig)
	if own.until("the user's own Python", func() bool { return strings.Contains(own.marks(), "is no Python") }); !has(e.dir, "python.ran") {
		t.Error("the user's Python was not run")
	}

	formulas := testsite.NewRepo(t)
	formulas.Push(testsite.Files{"far.sls": "a:\n  test.npo: []\n"})
	files = shop()
	files["saltern.yaml"] += "gitfs_remotes: ['" + formulas.Bare + "']\n"
	files["states/top.sls"] += "    - far\n"
	wary, trusting := edit(t, files), edit(t, files, func(r *live.Request) { r.RefuseFetch = false })
	wary.open(webConfig)
	wary.until("a refusal", func() bool { return strings.Contains(wary.marks(), "start `saltern lsp` with --fetch") })
	trusting.open(webConfig)
	trusting.expect("states/top.sls:6 error [unknown-function] in far.sls:2: there is no state function test.npo")
}

func TestPositions(t *testing.T) {
	const text = "'é😀': {test.npo: []}\nb:\n  test.nop:\n    - {name: 😀𝒳, require: [{test: 'é😀'}, {test: ü-missing}]}\n"
	for form, saved := range map[string]string{"LF": text, "CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": byteOrderMark + text} {
		files := shop()
		files["states/db.sls"] = strings.Replace(saved, "{name: 😀𝒳, require: [{test: 'é😀'}, {test: ü-missing}]}", "require: [{test: 'é😀'}, {test: ü-missing}]", 1)
		link := filepath.Join(t.TempDir(), "link")
		must(t, os.Symlink(files.WriteTo(t, t.TempDir()), link))
		e := editIn(t, link)
		// The file is marked while it is closed, and in the same places once it is open.
		for _, open := range []string{webConfig, "states/db.sls"} {
			e.settle(open)
			e.expect("states/db.sls:1 error [unknown-function]", "states/db.sls:4 error [requisite-missing]")
			var marked []string
			_ = e.record(func() {
				for _, d := range e.latest["states/db.sls"].Diagnostics {
					_, word, _ := e.cut("states/db.sls", d.Range)
					marked = append(marked, word)
				}
			})
			if !slices.Equal(marked, []string{"test.npo", "ü-missing"}) {
				t.Errorf("%s: %q are marked", form, marked)
			}
		}
		if got := e.definition("states/db.sls", "{test: 'é😀‸'}"); got != "states/db.sls:1 é😀" {
			t.Errorf("%s: it leads to %q", form, got)
		}
	}
}

func fleet(count int) testsite.Files {
	files := testsite.Site()
	files["saltern.yaml"], files["inventory.json"] = shop()["saltern.yaml"], testsite.Inventory(testsite.Fleet(count))
	return files
}

// since lists all that has been published from some point in the history on.
func (e *editor) since(start int) (lines []string) {
	_ = e.record(func() {
		for _, p := range e.history[start:] {
			lines = append(lines, strings.Join(e.describe(p), "\n"))
		}
	})
	return lines
}

func (e *editor) now() (point int) {
	_ = e.record(func() { point = len(e.history) })
	return point
}

func TestASampleIsNoPassAndClearsNothingThatHolds(t *testing.T) {
	const name = "states/ssh/service.sls"
	files, minions := fleet(300), testsite.Fleet(300)
	rare := fmt.Sprintf("{%% if grains.id in ['%s', '%s'] %%}\nrare:\n  test.npo: []\n{%% endif %%}\n", minions[101].ID, minions[203].ID)
	files[name] += rare
	e := edit(t, files)
	e.settle(name)
	e.expect(name + ":10 error [unknown-function]")

	start := e.now()
	e.set(name, "# moved\n"+files[name])
	e.settle(name)
	if all := e.since(start); !strings.Contains(all[0], "checked for 8 of 300 minions so far") ||
		slices.ContainsFunc(all, func(marks string) bool { return !strings.Contains(marks, ":11 error [unknown-function]") }) {
		t.Errorf("after an edit that mends nothing: %q", all)
	}

	// This mends it for the minion in the sample, but not for the other.
	start = e.now()
	e.replace(name, minions[101].ID, "nobody")
	e.settle(name)
	if all := e.since(start); !strings.Contains(all[0], ":11 hint [unknown-function] may be mended") || !strings.Contains(all[len(all)-1], ":11 error [unknown-function]") {
		t.Errorf("after an edit that mends half: %q", all)
	}
	e.replace(name, "test.npo", "test.nop")
	e.expect()
}

func TestHalfTypedTextDoesNotFlood(t *testing.T) {
	files := shop()
	files["states/db.sls"] += "old:\n  test.npo: []\n"
	for i := range 30 {
		files[fmt.Sprintf("states/web/site%d.sls", i)] = fmt.Sprintf("{%% from 'web/map.jinja' import web %%}\ns%d:\n  test.nop:\n    - name: {{ web.package }}%[1]d\n    - require: [pkg: web-package]\n", i)
	}
	files["states/web/init.sls"] += "  - web.site*\n"
	e := edit(t, files)
	e.settle(webConfig)
	var parsed []string
	for _, name := range []string{webInstall, "states/web/map.jinja", "pillar/site.sls", "states/top.sls"} {
		for end := range len(files[name]) + 1 {
			e.set(name, files[name][:end])
			e.settle(name)
			e.hover(name, files[name][:max(end-1, 0)]+"‸")
			e.complete(name, files[name][:end]+"‸")
			e.definition(name, files[name][:end]+"‸")
			var marks string
			_ = e.record(func() { marks = e.marks() })
			lines := strings.Split(marks, "\n")
			others := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return line == "" || strings.HasPrefix(line, name) })
			// After a syntax error, other files keep what they had, and get nothing more.
			isUnparsed := strings.Contains(marks, "-syntax]")
			if len(lines) > 24 || strings.Contains(marks, "saltern failed") || (isUnparsed && len(others) != len(parsed)) {
				t.Fatalf("%q gives:\n%s", files[name][:end], marks)
			} else if !isUnparsed && !strings.Contains(marks, "[sls-") && !strings.Contains(marks, "[top-") && !strings.Contains(marks, "[jinja-") {
				parsed = others
			}
		}
	}
	e.replace(webInstall, "web-package", "package")
	e.until("a count of the rest", func() bool {
		return strings.Contains(e.marks(), "bring 31 errors into other files") && strings.Contains(e.marks(), "save to see 21 more")
	})
	e.save(webInstall)
	e.until("all of them", func() bool { return strings.Count(e.marks(), "[requisite-missing]") == 31 })
	e.set(webInstall, files[webInstall])
	e.save(webInstall)
	e.expect("states/db.sls:17 error")
	e.replace("pillar/site.sls", "web:", "{{ web:")
	e.expect("pillar/site.sls:", "states/db.sls:17 error")
}

func TestBadMessagesDoNotEndTheServer(t *testing.T) {
	e := edit(t, shop())
	must(t, e.conn.Notify(t.Context(), protocol.MethodTextDocumentDidChange, []int{1}))
	must(t, e.conn.Notify(t.Context(), "unheard/of", []int{1}))
	if _, err := e.conn.Call(t.Context(), protocol.MethodTextDocumentHover, []int{1}, nil); err == nil {
		t.Error("a hover without a place has an answer")
	}
	far := e.at(webConfig, "‸{")
	far.Position = protocol.Position{Line: 1 << 30, Character: 1 << 30}
	_, err := e.server.Hover(t.Context(), &protocol.HoverParams{TextDocumentPositionParams: far})
	must(t, err)

	near, other := jsonrpc2.NewChannelStreamPair(4)
	conn, client := jsonrpc2.NewConn(near, jsonrpc2.WithCodec(codec{})), jsonrpc2.NewConn(other)
	s := &server{ctx: t.Context(), client: protocol.ClientDispatcher(conn)}
	conn.Go(t.Context(), s.guard(func(context.Context, *jsonrpc2.Request) (any, error) { panic("a fault") }))
	client.Go(t.Context(), jsonrpc2.MethodNotFoundHandler)
	for range 2 {
		must(t, client.Notify(t.Context(), "any", nil))
		if _, err := client.Call(t.Context(), "any", nil, nil); err == nil || !strings.Contains(err.Error(), "saltern failed: a fault") {
			t.Error(err)
		}
	}
	must(t, client.Close())
}

// BenchmarkKeystroke times an edit until its first diagnostics, through the protocol, with a typo that every other edit mends.
func BenchmarkKeystroke(b *testing.B) {
	e := edit(b, fleet(10_000))
	for _, c := range [][4]string{
		{"role", "states/web/service.sls", "service.running", "service.runing"},
		{"common", "states/ssh/service.sls", "service.running", "service.runing"},
		{"map", "states/ssh/map.jinja", "filter_by'](defaults", "filter_by'](defalts"},
		{"pillar", "pillar/ssh.sls", "ssh:", "{{ grians.os }}ssh:"},
	} {
		b.Run(c[0], func(b *testing.B) {
			name, keystrokes := c[1], 0
			e.settle(name)
			right := e.texts[name]
			for b.Loop() {
				keystrokes++
				text, hasTypo := fmt.Sprintf("%s{# %d #}\n", right, keystrokes), keystrokes%2 == 1
				if hasTypo {
					text = strings.Replace(text, c[2], c[3], 1)
				}
				e.set(name, text)
				e.until("the first diagnostics", func() bool {
					return e.answered(name, false) && hasTypo == strings.Contains(e.marks(), "did you mean")
				})
			}
			e.set(name, right)
			e.settle(name)
		})
	}
}
