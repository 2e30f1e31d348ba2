package httpapi

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/pipeline"
	"github.com/saltern/saltern/store"
)

// damage spoils the middle of every file below a folder.
func damage(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		for i := len(text) / 4; i < len(text)*3/4; i += 7 {
			text[i] ^= 0x55
		}
		must(t, err)
		must(t, os.Remove(path))
		return os.WriteFile(path, text, 0o600)
	}))
}

func TestTheCacheAndTheMirrorAreDisposable(t *testing.T) {
	h := serve(t, smallSite, "")
	plan := h.get("/v1/plans/web1").body
	h.waitForSavedBuild()
	remove := func(t *testing.T, dir string) { t.Helper(); must(t, os.RemoveAll(dir)) }
	damageTables := func(t *testing.T, dir string) {
		t.Helper()
		tables, _ := filepath.Glob(filepath.Join(dir, "*.sst"))
		packs, _ := filepath.Glob(filepath.Join(dir, "*", "*", "objects", "pack", "*.pack"))
		for _, path := range append(tables, packs...) {
			damage(t, path)
		}
	}
	for i, spoil := range []func(*testing.T, string){damageTables, damage, remove} {
		h.stop()
		spoil(t, filepath.Join(h.dir, "data", "cache"))
		spoil(t, filepath.Join(h.dir, "data", "mirrors"))
		h.start()
		h.holds("/v1/plans/web1", plan)
		h.expect("base", h.Push(files{"states/note": fmt.Sprint("stopped ", i)}), "")
	}
	for i, spoil := range []func(*testing.T, string){damage, remove} {
		spoil(t, filepath.Join(h.dir, "data", "mirrors"))
		remove(t, filepath.Join(h.dir, "data", "cache"))
		h.expect("base", h.Push(files{"states/note": fmt.Sprint("running ", i)}), "")
		h.holds("/v1/files/note", fmt.Sprint("running ", i))
		h.holds("/v1/plans/web1", plan)
	}
}

func TestAReplacedPlanComesFromTheCacheWhole(t *testing.T) {
	h := serve(t, smallSite, "")
	before := h.get("/v1/plans/web1")
	h.expect("base", h.Push(files{"pillar/own.sls": "port: 1"}), "")
	h.holds("/v1/plans/web1?release="+before.header.Get("Saltern-Release"), before.body)
	h.start()
	h.holds("/v1/plans/web1?release="+before.header.Get("Saltern-Release"), before.body)
	h.holds("/metrics", `saltern_plans_total{from="cache"} 1`)
}

func TestAForcePushCannotTakeTheServedRelease(t *testing.T) {
	h := serve(t, smallSite, "")
	served := h.env("base").Served
	files{"states/web.sls": brokenWeb, "states/motd.txt": "rewritten"}.WriteTo(t, h.Work)
	h.Git("commit", "-qa", "--amend", "-m", "rewritten")
	h.Push(nil)
	h.Git("-C", h.Bare, "gc", "-q", "--prune=now")
	h.expect("base", served, "errors")
	h.stop()
	must(t, os.RemoveAll(filepath.Join(h.dir, "data", "mirrors")))
	must(t, os.RemoveAll(filepath.Join(h.dir, "data", "cache")))
	h.start()
	h.expect("base", served, "errors")
	h.holds("/v1/files/motd.txt", "one")
	h.holds("/v1/plans/web1", `"status":"ok"`)
}

func TestATemplateThatNeverEnds(t *testing.T) {
	h := serve(t, smallSite, "")
	good := h.env("base").Served
	endless := files{"states/web.sls": "{{ grains.id }}{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"}
	h.Push(endless)
	h.expect("base", good, "errors")
	h.holds("/v1/report", `"code":"limit"`)

	// With thousands of minions the build would take many minutes, so the fix must overtake it.
	h.expect("base", h.Push(smallSite), "")
	h.importMinions("web", 5000)
	head := h.Push(endless)
	go func() { _, _ = h.Sync(t.Context()) }()
	eventually(t, "the push is being checked", func() bool { return h.env("base").Head == head })
	h.holds("/v1/plans/web-7", `"status":"ok"`)
	h.expect("base", h.Push(smallSite), "")
}

// numbered is a site in which every file and plan tells which push it came from.
func numbered(n int) files {
	return files{"states/motd.txt": fmt.Sprint(n), "states/other.txt": fmt.Sprint(n), "pillar/own.sls": fmt.Sprint("port: ", n)}
}

func TestPinnedReadsNeverMixReleases(t *testing.T) {
	h := serve(t, with(smallSite, numbered(0)), "poll_interval: 5ms")
	var done atomic.Bool
	var readers sync.WaitGroup
	var seen sync.Map
	read := func(body io.ReadCloser, err error) string {
		if err != nil {
			return err.Error()
		}
		defer func() { _ = body.Close() }()
		text, _ := io.ReadAll(body)
		return string(text)
	}
	for range 3 {
		readers.Go(func() {
			for !done.Load() {
				p, err := h.Plan(t.Context(), "web1", "", "", 0)
				if err != nil {
					t.Error(err)
					return
				}
				byPath, byHash := read(h.File(t.Context(), "", p.Release, "other.txt")), read(h.Blob(t.Context(), "", "", p.Files[0].SHA256))
				if seen.Store(byPath, nil); string(p.Pillar) != `{"port":`+byPath+`}` || byHash != byPath {
					t.Errorf("one read saw %s, %s and %s", p.Pillar, byPath, byHash)
					return
				}
			}
		})
	}
	var last string
	for n := range 200 {
		last = h.Push(numbered(n + 1))
	}
	h.expect("base", last, "")
	done.Store(true)
	readers.Wait()
	count := 0
	for range seen.Range {
		count++
	}
	if count < 5 {
		t.Errorf("the readers saw only %d releases", count)
	}
}

func TestTheStoreStaysBounded(t *testing.T) {
	h := serve(t, smallSite, "keep_releases: 2, keep_for: 1ms")
	large := func(n int) string { return strings.Repeat(fmt.Sprint(n), 2*store.LargeBlob) }
	var releases []string
	for n := range 6 {
		h.expect("base", h.Push(with(numbered(n), files{"states/large": large(n)})), "")
		releases = append(releases, h.env("base").ServedRelease)
	}
	eventually(t, "old files are swept", func() bool {
		kept, _ := os.ReadDir(filepath.Join(h.dir, "data", "store", "files"))
		return len(kept) == 3
	})
	h.refuses("/v1/manifest?release="+releases[2], http.StatusNotFound)
	h.holds("/v1/files/large?release="+releases[3], large(3))
	// Contents that were swept are stored again when they come back.
	h.expect("base", h.Push(with(numbered(0), files{"states/large": large(0)})), "")
	h.start()
	h.holds("/v1/files/large", large(0))
	h.holds("/v1/plans/web1", `"port":0`)
}

func TestABackupRestoresWithoutTheRemote(t *testing.T) {
	h := serve(t, with(smallSite, files{"states/large": strings.Repeat("x", 2*store.LargeBlob)}), "secret_key: kept.key")
	token := h.token(api.RoleMinion, "web1")
	h.act(freeze, api.Action{}, http.StatusOK)
	plan, backup := h.get("/v1/plans/web1").body, h.get("/v1/backup").body
	h.stop()
	must(t, os.RemoveAll(filepath.Join(h.dir, "data")))
	must(t, os.RemoveAll(h.Bare))
	c, err := config.Load(filepath.Join(h.dir, "saltern.yaml"))
	must(t, err)
	key, err := pipeline.LoadKey(c, false)
	must(t, err)
	must(t, store.Restore(pipeline.StoreDir(c), key, strings.NewReader(backup)))
	h.start()
	if got := h.do(token, http.MethodGet, "/v1/plans/web1", ""); got.body != plan || h.env("base").Freeze == nil {
		t.Errorf("got %s", got.body)
	}
	h.holds("/v1/files/large", "xxx")
}
