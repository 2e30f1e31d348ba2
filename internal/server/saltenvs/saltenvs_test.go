package saltenvs

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

func TestAChangeShowsOnlyOnceItIsDurable(t *testing.T) {
	durable, err := store.Open(t.TempDir(), store.Key{1})
	testsite.Must(t, err)
	defer func() { testsite.Must(t, durable.Close()) }()
	journal := &records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler), AsHolder: func(...store.Change) error { return store.ErrConflict }}
	open := func() *Board {
		b, err := Open(journal, func(change func() error) error { return change() })
		testsite.Must(t, err)
		return b
	}
	b := open()
	first, serve := b.Now(), func(e *Edit) error { e.Env("base").Served = "r1"; return nil }
	if err := b.Update(serve); !errors.Is(err, store.ErrConflict) || b.Now() != first {
		t.Errorf("a change that failed gives %v and %+v", err, b.Now())
	}
	testsite.Must(t, b.Operate(serve))
	<-first.Promoted
	if e, err := open().Now().ServedEnv("base"); err != nil || e.Served != "r1" || len(first.Envs) != 0 {
		t.Errorf("%+v, %v", e, err)
	}
}
