package httpapi

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/internal/testsite"
)

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func unpack(t *testing.T, archive string) files {
	t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(archive))
	must(t, err)
	all, reader := files{}, tar.NewReader(unzipped)
	for header, err := reader.Next(); !errors.Is(err, io.EOF); header, err = reader.Next() {
		must(t, err)
		text, err := io.ReadAll(reader)
		must(t, err)
		all[header.Name] = string(text)
	}
	return all
}

func (h *harness) link(name, target string) {
	must(h.t, os.Symlink(target, filepath.Join(h.Work, name)))
}

func TestFiles(t *testing.T) {
	large, text := strings.Repeat("0123456789", 300_000), strings.Repeat("compress me\n", 500)
	h := serve(t, with(smallSite, files{"states/large.bin": large, "states/text": text, "states/empty": "", "states/a b/é#?.sh": "odd", "outside": "beyond the root"}), "")
	old := h.env("base").ServedRelease
	must(t, os.Chmod(filepath.Join(h.Work, "states/text"), 0o700))
	h.link("states/link", "../outside")
	h.link("states/dangling", "../../etc/passwd")
	h.Push(files{"states/motd.txt": "two\n"})
	h.sync()

	h.holds("/v1/manifest", fmt.Sprintf(`{"path":"text","mode":"0755","size":6000,"sha256":%q}`, sumOf(text)))
	h.holds("/v1/manifest", `{"path":"dangling","mode":"0644","size":0,"link":"../../etc/passwd"}`)
	h.refuses("/v1/files/dangling", http.StatusNotFound)
	for path, want := range (files{"large.bin": large, "text": text, "empty": "", "a%20b/%C3%A9%23%3F.sh": "odd", "link": "beyond the root"}) {
		got := h.holds("/v1/files/"+path, want)
		if h.holds("/v1/blobs/"+sumOf(want), want); got.body != want || h.get("/v1/files/"+path, "If-None-Match", got.header.Get("Etag")).status != http.StatusNotModified {
			t.Errorf("%s is not served whole, or not by its ETag", path)
		}
	}
	for path, want := range (files{"large.bin": "234", "text": "mpr"}) {
		if got := h.get("/v1/files/"+path, "Range", "bytes=2-4"); got.status != http.StatusPartialContent || got.body != want {
			t.Errorf("a range of %s gives %d %.20q", path, got.status, got.body)
		}
		if got := h.get("/v1/files/"+path, "Range", "bytes=99999999-"); got.status != http.StatusRequestedRangeNotSatisfiable || !strings.Contains(got.body, `"status":416`) {
			t.Errorf("a range beyond %s gives %d %s", path, got.status, got.body)
		}
	}
	if got := h.get("/v1/files/text", "Accept-Encoding", "gzip"); got.header.Get("Content-Encoding") != "gzip" || len(got.body) > 200 {
		t.Errorf("%d bytes are sent for a text that compresses", len(got.body))
	}
	h.holds("/v1/files/motd.txt?release="+old, "one")
	h.holds("/v1/blobs/"+sumOf("one\n"), "one")
	if all := unpack(t, h.get("/v1/archive").body); all["base/large.bin"] != large || all["base/link"] != "beyond the root" || len(all) != 9 {
		t.Errorf("the archive has %d files", len(all))
	}
}

func TestGitfsSettings(t *testing.T) {
	t.Parallel()
	formula := testsite.NewRepo(t)
	formula.Push(files{"motd.txt": "shadowed", "lib/f.txt": "formula"})
	h := prepare(t, smallSite, `
gitfs_saltenv_blacklist: ['wip/*']
gitfs_fallback: main
gitfs_saltenv: [prod: [ref: v1], docs: [ref: main, root: pillar-docs, mountpoint: 'salt://docs']]
gitfs_root: states
gitfs_remotes:
  - REPO
  - `+formula.Bare+`: [all_saltenvs: main, root: '']
  - `+formula.Bare+`: [all_saltenvs: main, root: lib, mountpoint: 'salt://mounted/here']
file_roots: {base: [local]}
pillar_roots: {base: [local/pillar]}
`, "")
	files{"local/first.txt": "local", "local/pillar/top.sls": "base: {'*': [p]}", "local/pillar/p.sls": "port: 1"}.WriteTo(t, h.dir)
	first := h.Git("rev-parse", "HEAD")
	h.Git("tag", "-a", "-m", "tag", "v1")
	h.Git("tag", "light")
	h.Git("push", "-q", "--tags", "origin")
	h.PushBranch("wip/x", nil)
	h.PushBranch("feat/x", files{"states/motd.txt": "feat/x"})
	good := h.Push(files{"states/motd.txt": "two"})
	h.start()
	h.expect("base", good, "")
	for target, want := range (files{
		"motd.txt": "two", "first.txt": "local", "lib/f.txt": "formula", "mounted/here/f.txt?saltenv=feat/x": "formula", "motd.txt?saltenv=feat/x": "feat/x",
		"motd.txt?saltenv=prod": "one", "motd.txt?saltenv=light": "one", "motd.txt?saltenv=" + first[:9]: "one", "motd.txt?saltenv=unknown": "two",
	}) {
		h.holds("/v1/files/"+target, want)
	}
	h.refuses("/v1/files/motd.txt?saltenv=wip/x", http.StatusNotFound)
	h.refuses("/v1/files/pillar/p.sls", http.StatusNotFound)
	if h.env("v1").Name+h.env("wip/x").Name != "" {
		t.Error("a mapped tag or a blacklisted branch is listed")
	}
	h.DeleteBranch("feat/x")
	h.PushBranch("feat", files{"states/motd.txt": "feat"})
	h.Push(files{"states/web.sls": brokenWeb, "states/motd.txt": "held"})
	h.expect("base", good, "errors")
	h.holds("/v1/files/motd.txt?saltenv=feat", "feat")
	h.holds("/v1/files/motd.txt?saltenv=unknown", "two")
}
