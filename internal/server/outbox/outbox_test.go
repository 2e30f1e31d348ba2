package outbox

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/saltern/saltern/internal/forge"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

// flaky is a forge that fails a number of times for one commit.
type flaky struct {
	forge.Forge
	failures int
	told     []string
}

func (f *flaky) SetStatus(_ context.Context, s forge.Status) error {
	if s.Commit == "stuck" && f.failures > 0 {
		f.failures--
		return errors.New("it is down")
	}
	f.told = append(f.told, s.Commit+" "+s.Description)
	return nil
}

func TestPostsOutlastARestartAndAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		durable, err := store.Open(t.TempDir(), store.Key{1})
		testsite.Must(t, err)
		defer func() { testsite.Must(t, durable.Close()) }()
		open := func() *Outbox {
			o, err := Open(&records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)})
			testsite.Must(t, err)
			return o
		}
		o := open()
		for _, s := range []forge.Status{{Commit: "stuck"}, {Commit: "a", Description: "pending"}, {Commit: "b"}, {Commit: "a", Description: "passed"}} {
			testsite.Must(t, o.Queue("main", []*Post{{Status: &s}}, nil))
		}
		writer := &flaky{failures: patience + 2}
		for range 2 {
			open().Poster("main", writer).Deliver(t.Context(), func(error) {})
		}
		if want := []string{"b ", "a passed", "stuck "}; !slices.Equal(writer.told, want) {
			t.Errorf("it is told %q", writer.told)
		}
	})
}
