package fleet

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

var must = testsite.Must

func TestWhatIsSavedIsWhatIsOpened(t *testing.T) {
	durable, err := store.Open(t.TempDir(), store.Key{1})
	must(t, err)
	defer func() { must(t, durable.Close()) }()
	journal := &records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}
	open := func() *Fleet {
		f, err := Open(journal, "base", func() {})
		must(t, err)
		return f
	}
	f, follower := open(), open()
	save := func(given []records.Minion, removed ...string) (Counts, error) {
		edit := f.Edit()
		defer edit.End()
		return edit.Save(given, removed, records.Event{Action: "import"})
	}
	given := []records.Minion{{ID: "dev1", Saltenv: "dev", Grains: `{"os":"a"}`, OperatorGrains: `{"os":"b"}`}}
	for i := range 2 * partSize {
		given = append(given, records.Minion{ID: fmt.Sprint("web", i)})
	}
	for _, step := range []struct {
		removed []string
		want    Counts
	}{{nil, Counts{Added: len(given)}}, {nil, Counts{}}, {[]string{"web0"}, Counts{Removed: 1}}} {
		if got, err := save(given, step.removed...); err != nil || got != step.want {
			t.Errorf("want %+v, got %+v, %v", step.want, got, err)
		}
	}
	_, err = save([]records.Minion{{ID: "good"}, {ID: "bad", Grains: "[]"}})
	if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Kind != refusal.Invalid {
		t.Errorf("a bad record gives %v", err)
	}
	must(t, f.NoteRuns(reportOf("dev1", records.Run{Outcome: records.RunSucceeded, Release: "r1"})))
	must(t, f.NoteRuns(reportOf("dev1", records.Run{Outcome: records.RunSucceeded, Release: "r2", Test: true})))
	must(t, follower.Absorb([]string{"dev1"}, []string{"dev1"}))
	for _, other := range []*Fleet{f, open(), follower} {
		dev := other.Roll().BySaltenv["dev"]
		if len(dev) != 1 || dev[0].Grains != `{"os":"b"}` || other.ActivityOf("dev1").Applied != "r1" || (other != follower && other.Assigned()["base"] != 2*partSize-1) {
			t.Errorf("%+v %v", dev, other.Assigned())
		}
	}
	if events, err := journal.Events(10); err != nil || len(events) != 2 {
		t.Errorf("%+v, %v", events, err)
	}
}
