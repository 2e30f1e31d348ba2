package pipeline

import (
	"crypto/sha256"
	"slices"
	"testing"
	"time"

	"github.com/saltern/saltern/store"
)

func TestOnlyALiveSessionStandsForItsToken(t *testing.T) {
	p, _ := openSmall(t)
	live := p.NewSession("secret")
	expired := p.sign(&session{Token: sha256.Sum256([]byte("secret")), Expires: time.Now().Add(-time.Minute).Unix()})
	for cookie, isGood := range map[string]bool{live: true, expired: false, "": false, live[:20]: false, live + "A": false, live + "\n": false, p.NewSession("unknown"): false} {
		if got := p.Session(cookie); (got != nil) != isGood {
			t.Errorf("%q gives %+v", cookie, got)
		}
	}
}

func TestASweepForgetsOnlySignOutsThatCanNoLongerMatter(t *testing.T) {
	p, _ := openSmall(t)
	var keys []string
	for _, left := range []time.Duration{-2 * SessionLifetime, -time.Minute, time.Hour} {
		keys = append(keys, (&session{Expires: time.Now().Add(left).Unix()}).signOutKey())
		must(t, p.durable.Commit(store.Change{Key: keys[len(keys)-1], Value: []byte{}}))
	}
	must(t, p.sweep())
	kept, err := p.durable.Keys(signOutPrefix)
	if must(t, err); !slices.Equal(kept, keys[1:]) {
		t.Errorf("of %v it keeps %v", keys, kept)
	}
}
