package httpapi

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

func (h *harness) storedFile(text string) string {
	return filepath.Join(h.dir, "data", "store", "files", fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
}

func TestADamagedFileIsStoredAgain(t *testing.T) {
	large := strings.Repeat("0123456789", store.LargeBlob/5)
	h := serve(t, with(smallSite, files{"states/large": large}), "")
	path := h.storedFile(large)
	spoilAndGet := func(target string) {
		t.Helper()
		for name, spoil := range map[string]func() error{
			"cut short": func() error { return os.Truncate(path, 1000) },
			"altered":   func() error { damage(t, path); return nil },
			"lost":      func() error { return os.Remove(path) },
		} {
			h.start()
			h.sync()
			must(t, spoil())
			if got := h.get(target); got.body != large {
				t.Fatalf("a file that is %s gives %d with %d bytes", name, got.status, len(got.body))
			}
		}
	}
	spoilAndGet("/v1/files/large")
	// Only the mirror's history has the file of a replaced release.
	h.expect("base", h.Push(files{"states/large": "small"}), "")
	spoilAndGet("/v1/blobs/" + filepath.Base(path))
}

func TestADamagedFileOfAFolderIsStoredAgainOrRefused(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("x", 2*store.LargeBlob)
	h := prepare(t, smallSite, "file_roots: {base: [salt]}\n", "")
	files{"salt/top.sls": "base: {'*': [a]}", "salt/a.sls": "a: test.nop", "salt/large": large}.WriteTo(t, h.dir)
	h.start()
	h.sync()
	must(t, os.Truncate(h.storedFile(large), 1000))
	h.holds("/v1/files/large", large)
	h.act((*api.Client).Freeze, api.Action{}, http.StatusOK)
	must(t, os.Remove(filepath.Join(h.dir, "salt", "large")))
	h.sync()
	must(t, os.Truncate(h.storedFile(large), 1000))
	h.refuses("/v1/files/large", http.StatusInternalServerError)
}

func TestOneOddRefStopsNoOtherSaltenv(t *testing.T) {
	h := serve(t, smallSite, "")
	dev := h.PushBranch("dev", files{"states/motd.txt": "dev"})
	h.expect("dev", dev, "")
	deep := strings.Repeat("d/", 110) + "f"
	h.Git("push", "-q", "origin", h.Git("rev-parse", "HEAD:states/web.sls")+":refs/tags/signing-key")
	h.PushBranch("deep", files{"states/" + deep: "x"})
	h.PushBranch("deep-pillar", files{"pillar/" + deep: "x"})
	h.PushBranch("dev", files{"states/" + deep: "x"})
	h.expect("base", h.Push(files{"states/motd.txt": "two"}), "")
	h.expect("dev", dev, "")
	for _, name := range []string{"deep", "deep-pillar", "dev"} {
		h.holds("/v1/envs", `\"`+name+`\" is skipped`)
	}
	h.refuses("/v1/manifest?saltenv=deep", http.StatusNotFound)
	h.refuses("/v1/manifest?saltenv=signing-key", http.StatusNotFound)
	if log := h.log.String(); !strings.Contains(log, "it names a blob") || strings.Contains(log, "fetched anew") {
		t.Error(log)
	}
	for _, name := range []string{"deep", "deep-pillar", "dev"} {
		h.DeleteBranch(name)
	}
	h.sync()
	if got := h.get("/v1/envs").body; strings.Contains(got, "is skipped") {
		t.Error(got)
	}
}
