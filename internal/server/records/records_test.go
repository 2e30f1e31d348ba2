package records

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

func newJournal(t *testing.T) *Journal {
	durable, err := store.Open(t.TempDir(), store.Key{1})
	testsite.Must(t, err)
	t.Cleanup(func() { testsite.Must(t, durable.Close()) })
	return &Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}
}

func TestEachPartOfALargeCommitIsGuarded(t *testing.T) {
	j, written := newJournal(t), 0
	j.AsHolder = func(batch ...store.Change) error {
		if written += len(batch) - 1; batch[0].Key != string(EnvsGuard) {
			t.Errorf("a part starts with %s", batch[0].Key)
		}
		return j.Store.Commit(batch...)
	}
	changes := make([]store.Change, 2*store.MaxChanges)
	for i := range changes {
		changes[i] = Put(fmt.Sprint(EnvPrefix, i), Env{})
	}
	if testsite.Must(t, j.CommitAsHolder(EnvsGuard, changes, Event{})); written != len(changes)+1 {
		t.Errorf("it writes %d", written)
	}
}

func TestADamagedEventIsNotPassedOver(t *testing.T) {
	j := newJournal(t)
	testsite.Must(t, j.Commit(Unguarded, nil, Event{Action: "first"}, Event{Action: "second"}))
	if events, err := j.Events(1); err != nil || len(events) != 1 || events[0].Action != "second" {
		t.Errorf("%+v, %v", events, err)
	}
	testsite.Must(t, j.Store.Commit(store.Change{Key: AuditPrefix + "9", Value: []byte("{")}))
	if _, err := j.Events(10); err == nil {
		t.Error("there is no error")
	}
}

func TestTheStoredJSON(t *testing.T) {
	at := time.Unix(0, 0).UTC()
	for want, record := range map[string]any{
		`{"name":"a","role":"join","minion":"b","expires":"1970-01-01T00:00:00Z"}`: Token{Name: "a", Role: RoleJoin, Minion: "b", Expires: at},
		`{"at":"1970-01-01T00:00:00Z","by":"a","action":"b","subject":"c"}`:        Event{At: at, By: "a", Action: "b", Subject: "c"},
		`{"name":"a","head":"","head_commit":"","served":"","served_commit":"","moves":0,"judged":0,"hold":{"reason":"frozen","detail":""},` +
			`"freeze":{"pinned":true,"by":"","why":"","at":"1970-01-01T00:00:00Z"}}`: Env{Name: "a", Hold: &Hold{Reason: HeldFrozen}, Freeze: &Freeze{Pinned: true, At: at}},
	} {
		if got := string(Put("", record).Value); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}
