package releases

import (
	"errors"
	"testing"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

var must = testsite.Must

// A release's id is the hash of this text, so no field may move.
func TestTheStoredJSON(t *testing.T) {
	r := &Release{Saltenv: "base", Commit: "c", States: map[string]string{"base": "s"}, Names: []string{"base"}, Pillar: []Layer{{{"base", "p"}}}}
	const want = `{"saltenv":"base","commit":"c","pinned":false,"settings":{"salt":"","salt_version":0,"version_from_grains":false,"replace_pillar":false},` +
		`"states":{"base":"s"},"names":["base"],"pillar":[[{"name":"base","snapshot":"p"}]]}`
	if got := r.Seal(); string(got.Value) != want || got.Key != "release/"+records.ShortHash([]byte(want)) {
		t.Errorf("%s: %s", got.Key, got.Value)
	}
}

func TestASweepFreesOnlyWhatNothingReaches(t *testing.T) {
	durable, err := store.Open(t.TempDir(), store.Key{1})
	must(t, err)
	defer func() { must(t, durable.Close()) }()
	l := NewLibrary(durable)
	add := func(files testsite.Files) (*Release, *Snapshot) {
		c, err := config.Parse("file_roots: {base: [.]}", files.WriteTo(t, t.TempDir()))
		must(t, err)
		now, err := site.New(c, "").Fetch(t.Context())
		must(t, err)
		in := l.Intake()
		defer in.End()
		id, err := in.Ingest(now.States("base"), false)
		must(t, err)
		r := &Release{Saltenv: "base", States: map[string]string{"base": id}}
		must(t, in.Write([]*Release{r}, nil))
		s, err := l.Snapshot(id)
		must(t, err)
		return r, s
	}
	old, oldFiles := add(testsite.Files{"both": "same", "own": "old"})
	kept, _ := add(testsite.Files{"both": "same", "own": "new"})
	must(t, l.Sweep(Roots{func() []string { return []string{kept.ID} }, func() []string { return nil }}, durable.WriteAll))
	_, err = l.Release(old.ID)
	if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Kind != refusal.NotFound {
		t.Errorf("the old release gives %v", err)
	}
	if _, err := NewLibrary(durable).Release(kept.ID); err != nil || !durable.HasBlob(oldFiles.File("both").SHA256) || durable.HasBlob(oldFiles.File("own").SHA256) {
		t.Errorf("the wrong files are kept, or %v", err)
	}
}
