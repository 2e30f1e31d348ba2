package httpapi

import (
	"fmt"
	"html"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

// visitor is a browser without a script, that follows no redirect.
type visitor struct {
	*harness
	cookie string
}

func (h *harness) visitor(token string) *visitor {
	h.HTTP.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	v := &visitor{harness: h}
	v.cookie, _, _ = strings.Cut(v.submit("sign-in", "token="+token).header.Get("Set-Cookie"), ";")
	return v
}

func (v *visitor) submit(page, form string, headers ...string) answer {
	return v.do("", http.MethodPost, "/ui/"+page, form, append(headers, "Content-Type", "application/x-www-form-urlencoded", "Cookie", v.cookie)...)
}

// open waits for a page that is being compiled.
func (v *visitor) open(page string) (got answer) {
	eventually(v.t, page+" was compiled", func() bool {
		got = v.do("", http.MethodGet, "/ui/"+page, "", "Cookie", v.cookie)
		return got.status != http.StatusAccepted
	})
	return got
}

var links = regexp.MustCompile(`href="([a-z?][^"#]*)`)

// crawl visits up to most pages of each kind that can be reached from the first, and returns them by address.
func (v *visitor) crawl(most int, first ...string) map[string]string {
	pages, kinds := map[string]string{}, map[string]int{}
	for queue := first; len(queue) > 0; queue = queue[1:] {
		kind, _, _ := strings.Cut(queue[0], "?")
		if _, seen := pages[queue[0]]; seen || kinds[kind] >= most {
			continue
		}
		got := v.open(queue[0])
		if got.header.Get("Content-Type") == "application/octet-stream" {
			got.body = ""
		}
		if pages[queue[0]], kinds[kind] = got.body, kinds[kind]+1; got.status != http.StatusOK {
			v.t.Errorf("%s gives %d: %s", queue[0], got.status, got.body)
		}
		for _, found := range links.FindAllStringSubmatch(got.body, -1) {
			if to := html.UnescapeString(found[1]); to[0] == '?' {
				queue = append(queue, kind+to)
			} else {
				queue = append(queue, to)
			}
		}
	}
	return pages
}

func TestSigningIn(t *testing.T) {
	h := serve(t, smallSite, "public_url: 'https://saltern.example.com'")
	for _, token := range []string{"wrong", h.token(api.RoleMinion, "web1"), h.token(api.RoleFileserver, "")} {
		if v := h.visitor(token); v.cookie != "" || v.open("minion?id=web1").header.Get("Location") != "sign-in?next=minion%3Fid%3Dweb1" {
			t.Errorf("%s signs in", token)
		}
	}
	reader := h.visitor(h.token(api.RoleReadOnly, ""))
	for next, want := range map[string]string{"minion?id=web1": "minion?id=web1", "//example.com": "./", "https://example.com": "./", `\\example.com`: "./", "javascript:x": "./"} {
		got := reader.submit("sign-in", "token="+adminToken+"&next="+url.QueryEscape(next))
		if contains(t, got.header.Get("Set-Cookie"), "HttpOnly", "Secure", "SameSite=Lax"); got.header.Get("Location") != want {
			t.Errorf("%s leads to %s", next, got.header.Get("Location"))
		}
	}
	contains(t, reader.open("").header.Get("Content-Security-Policy"), "default-src 'none'")
	admin, forged := h.visitor(adminToken), &visitor{h, reader.cookie[:len(reader.cookie)-8] + "AAAAAAAA"}
	_, session, _ := strings.Cut(admin.cookie, "=")
	for what, got := range map[string]answer{
		"a reader":             reader.submit("act", "action=freeze"),
		"another site":         admin.submit("act", "action=freeze", "Sec-Fetch-Site", "cross-site"),
		"a neighbouring site":  admin.submit("act", "action=freeze", "Origin", "http://127.0.0.1:1"),
		"a forged cookie":      forged.open("minions"),
		"a session on the API": h.do(session, http.MethodPost, "/v1/freeze", "", "Cookie", admin.cookie),
	} {
		if got.status == http.StatusOK || h.env("base").Freeze != nil {
			t.Errorf("%s gets %d", what, got.status)
		}
	}
	if strings.Contains(reader.open("saltenv").body, "Freeze") || admin.submit("act", "action=freeze&why=testing").status != http.StatusSeeOther {
		t.Error("only an admin is offered a freeze, and gets it")
	}
	contains(t, reader.open("saltenv").body, "Frozen", "by admin: testing")
	if must(t, h.RevokeToken(t.Context(), "read-only-")); reader.open("").status != http.StatusSeeOther {
		t.Error("a session outlives its token")
	}
}

func TestSigningOutEndsEveryCopyOfThatCookieAlone(t *testing.T) {
	h := serve(t, smallSite, "")
	leaver, stayer := h.visitor(adminToken), h.visitor(adminToken)
	for range 2 {
		got := leaver.submit("sign-out", "")
		contains(t, got.header.Get("Location")+got.header.Get("Set-Cookie"), "sign-in", "Max-Age=0")
	}
	if left, stayed := leaver.open("").status, stayer.open("").status; left != http.StatusSeeOther || stayed != http.StatusOK {
		t.Errorf("the cookie that signed out gets %d, and another of its token %d", left, stayed)
	}
}

const markup = `<img/src=x/onerror=alert(1)>"'`

// markedUp puts markup into a branch's name, a grain, a minion's name, a file's name and a state's ID.
func (h *harness) markedUp() {
	h.Push(files{
		"states/top.sls":        "base:\n  '*': [motd, odd]\n  'web*': [web]\n",
		"states/<b>odd<b>.conf": "</pre>" + markup,
		"states/odd.sls": fmt.Sprintf("%q:\n  test.nop:\n    - rack: {{ grains.get('rack') | json }}\n    - hidden: {{ pillar.password | base64_encode }}\n    - require: [file: /etc/motd]\n",
			markup),
	})
	h.PushBranch(markup, files{"states/web.sls": fmt.Sprintf("web:\n  test.nop:\n    - require: [pkg: %q]\n", markup)})
	for _, id := range []string{"web1", "web<b>2"} {
		_, err := h.PatchMinion(h.t.Context(), id, api.MinionPatch{Grains: fmt.Appendf(nil, `{"id": %q, "os": "Debian", "rack": %q, "api_token": "secret-of-a-grain"}`, id, markup)})
		must(h.t, err)
	}
	h.sync()
}

func TestEveryPageKeepsTextAsTextAndSecretsOut(t *testing.T) {
	h := serve(t, smallSite, "previews: {secret_keys: '', hide_encrypted: false}")
	h.markedUp()
	state := api.StateResult{ID: markup, Function: markup, Name: markup + "2", Comment: markup + " secret-of-web1", Failed: true}
	for _, isTest := range []bool{false, true} {
		h.noteRun("web1", api.Run{Outcome: api.RunFailed, Test: isTest, Reason: markup, Failed: 1, Failures: []string{markup}, States: []api.StateResult{state}})
	}
	pages, kinds := h.visitor(adminToken).crawl(40, "", "who?kind=unreached"), map[string]bool{}
	for address, body := range pages {
		kind, _, _ := strings.Cut(address, "?")
		// A diff is a preview, and shows what this server lets previews show. The last is "secret-of" in base64.
		for _, banned := range []string{"<img/src", "<b>odd", "<b>2", "secret-of", "c2VjcmV0LW9m"} {
			if kinds[kind] = true; strings.Contains(body, banned) && ((kind != "diff" && kind != "rollback") || banned[0] == '<') {
				t.Errorf("%s holds %s", address, banned)
			}
		}
	}
	for _, kind := range strings.Fields("saltenv report diff minions minion state who files download rollback pulls audit runs drift") {
		if !kinds[kind] {
			t.Errorf("no link leads to a page of the kind %s", kind)
		}
	}
	contains(t, pages["minion?id=web1"], "&lt;img/src=x", "behind", `id="graph"`)
	contains(t, h.holds("/v1/minions/web1/explain?state="+url.QueryEscape(markup), `"key":"password","value":"\"(hidden `).body, `"file":"pillar/own.sls","line":2`)
}

func TestThePagesOfAHeldPush(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Push(files{"states/a.sls": "/a:\n  file.managed: [source: salt://absent]\n", "states/top.sls": "base:\n  '*': [a, web]\n"})
	h.sync()
	h.act((*api.Client).Promote, api.Action{Force: true}, http.StatusOK)
	h.Push(files{"states/web.sls": "# first line\n{% if grains.os == 'Debian' %}\n" + brokenWeb + "{% endif %}"})
	h.sync()
	v := h.visitor(adminToken)
	report := v.open("report").body
	if contains(t, report, "<i>3</i>web:", `<span class="marked"><i>5</i>`); strings.Index(report, "states/web.sls:5") > strings.Index(report, "states/a.sls:2") {
		t.Error("the new error does not come first")
	}
	for query, want := range map[string]int{"": 2, "severity=warning": 0, "code=source-missing": 1, "file=web": 1, "minion=db*": 1} {
		if got := strings.Count(v.open("report?"+query).body, "<article"); got != want {
			t.Errorf("%q leaves %d diagnostics, want %d", query, got, want)
		}
	}
	for query, want := range map[string][]string{"q=WEB": {"web1"}, "q=G@os:Rocky": {"db1"}, "show=silent": {"db1", "web1"}, "show=behind": nil} {
		var got []string
		for _, found := range regexp.MustCompile(`minion\?id=(\w+)`).FindAllStringSubmatch(v.open("minions?"+query).body, -1) {
			got = append(got, found[1])
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q finds %q", query, got)
		}
	}
	contains(t, v.open("minions?q=G@os").body, "The target is not valid")
	contains(t, v.open("minion?id=web1&release="+h.env("base").HeadRelease).body, "This plan is not served")
	contains(t, v.open("saltenv").body, "The head is held", `class="held"`, "highest 2 errors")
	for _, page := range []string{"nowhere", "minion?id=absent", "state?id=web1&state=absent", "files?path=own.sls", "diff?after=absent", "review?id=guess"} {
		if got := v.open(page); got.status != http.StatusNotFound || !strings.Contains(got.body, `role="alert"`) {
			t.Errorf("%s gives %d", page, got.status)
		}
	}
}

func TestLargeThingsComeInPages(t *testing.T) {
	h := serve(t, smallSite, "promote: always")
	long := strings.Repeat("long ", 100)
	h.Push(files{
		"states/long.txt": strings.Repeat(long+"\n", 500),
		"states/web.sls": "{% for i in range(1500) %}\ns{{ i }}:\n  test.nop: [text: " + long + ", require: [test: 's{{ i // 2 - 1 }}' ]]\n{% endfor %}\ns-1: test.nop\n" +
			"{% include 'more.jinja' %}",
	})
	var more strings.Builder
	for i := range 400 {
		fmt.Fprintf(&more, "f%d:\n  file.managed: [source: salt://absent%[1]d, comment: %s]\n", i, long)
	}
	h.Push(files{"states/more.jinja": more.String()})
	h.sync()
	history, err := h.History(t.Context(), "")
	must(t, err)
	pages := h.visitor(adminToken).crawl(3, "minion?id=web1", "report", "files?path=long.txt", "diff?before="+history[len(history)-1].Release)
	for address, body := range pages {
		if len(body) > 500_000 {
			t.Errorf("%s has %d bytes", address, len(body))
		}
	}
	for _, address := range []string{"minion?id=web1", "report", "files?path=long.txt"} {
		contains(t, pages[address], `rel="next"`)
	}
}

func TestARunningBuildIsShown(t *testing.T) {
	h := serve(t, smallSite, "")
	h.Push(files{"states/web.sls": "{% for i in range(100000) %}{% for j in range(100000) %}{% endfor %}{% endfor %}"})
	v, synced := h.visitor(adminToken), make(chan error, 1)
	go func() { _, err := h.Sync(t.Context()); synced <- err }()
	eventually(t, "the page showed progress", func() bool { return strings.Contains(v.open("").body, "<progress") })
	if must(t, <-synced); strings.Contains(v.open("").body, "<progress") {
		t.Error("it stays once the build is over")
	}
}
