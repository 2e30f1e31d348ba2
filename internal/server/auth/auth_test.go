package auth

import (
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

var must = testsite.Must

// withKeeper runs a test on a real store, with a clock that jumps.
func withKeeper(t *testing.T, test func(*testing.T, *Keeper)) {
	synctest.Test(t, func(t *testing.T) {
		durable, err := store.Open(t.TempDir(), store.Key{1})
		must(t, err)
		defer func() { must(t, durable.Close()) }()
		k, err := Open(&records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}, store.Key{1}, "secret")
		must(t, err)
		test(t, k)
	})
}

func TestOnlyALiveSessionStandsForItsToken(t *testing.T) {
	withKeeper(t, func(t *testing.T, k *Keeper) {
		expired := k.sign(&session{Token: sha256.Sum256([]byte("secret")), Expires: time.Now().Add(-time.Minute).Unix()})
		live, ended := k.NewSession("secret"), k.NewSession("secret")
		must(t, k.EndSession(ended))
		for cookie, isGood := range map[string]bool{
			live: true, expired: false, ended: false, "": false, live[:20]: false, live + "A": false, live + "\n": false, k.NewSession("unknown"): false,
		} {
			if got := k.Session(cookie); (got != nil) != isGood {
				t.Errorf("%q gives %+v", cookie, got)
			}
		}
	})
}

func TestASweepForgetsOnlyWhatCanNoLongerMatter(t *testing.T) {
	withKeeper(t, func(t *testing.T, k *Keeper) {
		var keys []string
		for _, left := range []time.Duration{-2 * SessionLifetime, -time.Minute, time.Hour} {
			keys = append(keys, (&session{Expires: time.Now().Add(left).Unix()}).signOutKey())
			must(t, k.journal.Store.Commit(store.Change{Key: keys[len(keys)-1], Value: []byte{}}))
		}
		_, _, err := k.Create("admin", records.Token{Name: "brief", Role: records.RoleReadOnly, Expires: time.Now().Add(time.Second)})
		must(t, err)
		time.Sleep(2 * time.Second)
		must(t, k.Sweep())
		kept, err := k.journal.Store.Keys(records.SignOutPrefix)
		if must(t, err); !slices.Equal(kept, keys[1:]) || len(k.Tokens()) != 1 {
			t.Errorf("of %v it keeps %v, and the tokens %v", keys, kept, k.Tokens())
		}
	})
}

func TestAJoinTokenEnrolsOnce(t *testing.T) {
	withKeeper(t, func(t *testing.T, k *Keeper) {
		join, secret, err := k.Create("admin", records.Token{Name: "join", Role: records.RoleJoin, Minion: "web*"})
		must(t, err)
		enrol := func(id string, known bool) error {
			_, err := k.Enrol(join, Enrolment{id, fmt.Sprintf("%x", sha256.Sum256([]byte(id))), known})
			return err
		}
		if enrol("db1", false) == nil || enrol("web1", true) == nil || enrol("web2", false) != nil || enrol("web3", false) == nil {
			t.Error("it enrols the wrong minions")
		}
		again, err := Open(k.journal, store.Key{1}, "secret")
		if must(t, err); again.Authenticate(secret) != nil || again.Authenticate("web2") == nil || !again.IsEnrolled("web2") {
			t.Errorf("after a restart there are %+v", again.Tokens())
		}
	})
}
