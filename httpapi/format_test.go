package httpapi

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// format1 prepares a server beside what testdata/format1 holds. Its remote has that data's last commits.
func format1(t *testing.T) (*harness, files) {
	t.Helper()
	packed, err := os.ReadFile("../testdata/format1/site.tar.gz")
	must(t, err)
	old, archive := files{}, tar.NewReader(strings.NewReader(gunzipped(t, packed)))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		must(t, err)
		if header.Typeflag == tar.TypeReg {
			text, err := io.ReadAll(archive)
			must(t, err)
			old[header.Name] = string(text)
		}
	}
	h := prepare(t, smallSite, usualSources, "")
	old.WriteTo(t, h.dir)
	h.Git("fetch", "-q", filepath.Join(h.dir, "repo.bundle"), "refs/heads/*:refs/heads/*")
	h.Git("push", "-qf", "origin", "three:refs/heads/main", "one:refs/heads/dev")
	return h, old
}

func gunzipped(t *testing.T, packed []byte) string {
	t.Helper()
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	must(t, err)
	text, err := io.ReadAll(reader)
	must(t, err)
	return string(text)
}

func decodedAs[T any](t *testing.T, text string) (v T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &v))
	return v
}

func (h *harness) storeAndKey() (string, store.Key) {
	h.t.Helper()
	key, err := store.LoadKey(filepath.Join(h.dir, "data", "secret.key"), false)
	must(h.t, err)
	return filepath.Join(h.dir, "data", "store"), key
}

// includesJSON reports whether got has all that want has. Later versions may add fields.
func includesJSON(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name := range want {
			if !includesJSON(fields[name], want[name]) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		return slices.EqualFunc(items, want, includesJSON)
	}
	return reflect.DeepEqual(got, want)
}

func TestFormat1IsRead(t *testing.T) {
	for _, from := range []string{"data folder", "backup"} {
		t.Run(from, func(t *testing.T) {
			t.Parallel()
			h, old := format1(t)
			if from == "backup" {
				dir, key := h.storeAndKey()
				must(t, os.RemoveAll(dir))
				must(t, store.Restore(dir, key, strings.NewReader(old["saltern.bak"])))
			}
			h.start()
			h.sync()
			h.answersAsBefore(old)
			h.servesOldFiles(old)
			h.knowsOldTokens(old)
			h.act((*api.Client).Unfreeze, api.Action{}, http.StatusOK)
			h.expect("base", decodedAs[api.Status](t, old["answers/envs.json"]).Envs[0].Head, "")
			h.holds("/v1/files/motd.txt", "three")
		})
	}
}

func (h *harness) answersAsBefore(old files) {
	h.t.Helper()
	for route, field := range map[string]string{"history": "history", "tokens": "tokens", "manifest": "files"} {
		got, want := h.get("/v1/"+route).body, old["answers/"+route+".json"]
		if !includesJSON(decodedAs[map[string]any](h.t, got)[field], decodedAs[map[string]any](h.t, want)[field]) {
			h.t.Errorf("%s gives %s, want %s", route, got, want)
		}
	}
	for _, want := range decodedAs[api.Status](h.t, old["answers/envs.json"]).Envs {
		got := h.env(want.Name)
		if got.HeadRelease != want.HeadRelease || got.ServedRelease != want.ServedRelease || got.Served != want.Served || !reflect.DeepEqual(got.Freeze, want.Freeze) {
			h.t.Errorf("got %+v with %+v, want %+v with %+v", got, got.Freeze, want, want.Freeze)
		}
	}
	events, err := h.Audit(h.t.Context(), 100)
	must(h.t, err)
	for _, want := range decodedAs[map[string][]api.Event](h.t, old["answers/audit.json"])["events"] {
		if !slices.ContainsFunc(events, func(got api.Event) bool { return reflect.DeepEqual(got, want) }) {
			h.t.Errorf("the audit trail lacks %+v", want)
		}
	}
}

func (h *harness) servesOldFiles(old files) {
	h.t.Helper()
	for _, f := range decodedAs[api.Manifest](h.t, old["answers/manifest.json"]).Files {
		if got := h.get("/v1/files/" + f.Path); f.SHA256 != "" && fmt.Sprintf("%x", sha256.Sum256([]byte(got.body))) != f.SHA256 {
			h.t.Errorf("%s gives %d %.100s", f.Path, got.status, got.body)
		}
	}
	history := decodedAs[struct{ History []api.Promotion }](h.t, old["answers/history.json"]).History
	for i, want := range []string{"two", "three", "two", "one"} {
		h.holds("/v1/files/motd.txt?release="+history[i].Release, want)
	}
	h.holds("/v1/files/motd.txt?saltenv=dev", "one")
	h.holds("/v1/plans/web1", `"port":2`)
	h.holds("/v1/minions/web1", `"role":"web"`)
}

func (h *harness) knowsOldTokens(old files) {
	h.t.Helper()
	for _, c := range []struct {
		token, target string
		status        int
	}{
		{"reader", "/v1/history", http.StatusOK},
		{"reader", "/v1/tokens", http.StatusForbidden},
		{"web1", "/v1/plans/web1", http.StatusOK},
		{"web1", "/v1/plans/db1", http.StatusForbidden},
		{"revoked", "/v1/envs", http.StatusUnauthorized},
	} {
		secret := decodedAs[api.Token](h.t, old["answers/"+c.token+".json"]).Secret
		if got := h.do(secret, http.MethodGet, c.target, ""); got.status != c.status {
			h.t.Errorf("%+v gives %d %s", c, got.status, got.body)
		}
	}
}

// storedRecords reads a stopped server's records, with the snapshots unpacked.
func (h *harness) storedRecords() map[string]string {
	h.t.Helper()
	d, err := store.Open(h.storeAndKey())
	must(h.t, err)
	records := map[string]string{}
	err = d.Scan("", func(key string, value []byte) error {
		if records[key] = string(value); strings.HasPrefix(key, "snapshot/") {
			records[key] = gunzipped(h.t, value)
		}
		return nil
	})
	must(h.t, errors.Join(err, d.Close()))
	return records
}

var jsonFieldName = regexp.MustCompile(`"\w+":`)

// keepsFields reports whether got has the fields of want, in their order.
func keepsFields(got, want string) bool {
	rest := jsonFieldName.FindAllString(got, -1)
	for _, name := range jsonFieldName.FindAllString(want, -1) {
		i := slices.Index(rest, name)
		if i < 0 {
			return false
		}
		rest = rest[i+1:]
	}
	return true
}

// The test repeats the steps of testdata/format1/make.sh on an empty store, and compares the records.
func TestFormat1IsWritten(t *testing.T) {
	t.Parallel()
	h, _ := format1(t)
	want := h.storedRecords()
	must(t, os.RemoveAll(filepath.Join(h.dir, "data", "store")))
	h.Git("push", "-qf", "origin", "one:refs/heads/main", ":refs/heads/dev")
	h.start()
	h.sync()
	for _, refs := range []string{"one:refs/heads/dev", "two:refs/heads/main", "three:refs/heads/main"} {
		h.Git("push", "-q", "origin", refs)
		h.sync()
	}
	h.act((*api.Client).Rollback, api.Action{Why: "three is bad"}, http.StatusOK)
	_, err := h.PatchMinion(t.Context(), "web1", api.MinionPatch{OperatorGrains: []byte(`{"role": "web"}`), Pillar: []byte(`{"outside": true}`)})
	must(t, err)
	for _, token := range []api.Token{{Name: "reader", Role: api.RoleReadOnly}, {Name: "web1", Role: api.RoleMinion, Minion: "web1"}} {
		_, err := h.CreateToken(t.Context(), token)
		must(t, err)
	}
	h.sync()
	h.stop()
	got := h.storedRecords()
	for _, key := range slices.Sorted(maps.Keys(want)) {
		kind, _, _ := strings.Cut(key, "/")
		same := got[key] == want[key]
		// A release's id is the hash of its JSON, so that and what it names must be the same to the byte.
		// Other records hold times and secrets, some in their keys too, and may gain fields.
		if kind != "release" && kind != "snapshot" && !store.IsOwnKey(key) {
			for other, text := range got {
				same = same || ((other == key || (got[key] == "" && strings.HasPrefix(other, kind+"/"))) && keepsFields(text, want[key]))
			}
		}
		if !same {
			t.Errorf("the record %q is\n%.2000s\nand was\n%.2000s", key, got[key], want[key])
		}
	}
}
