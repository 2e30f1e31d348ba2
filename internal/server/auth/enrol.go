package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/inventory"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
)

// A join token lasts this long, unless it is made with a time of its own.
const joinLifetime = 24 * time.Hour

// Enrolment is a minion's request for a token.
type Enrolment struct {
	Minion, SecretSHA256 string
	InInventory          bool
}

// Enrol trades a join token for a minion's own; a master's token, which vouches for any name, is not spent.
// The agent makes that secret and sends only its hash, so a lost answer loses nothing.
func (k *Keeper) Enrol(join *records.Token, e Enrolment) (*records.Token, error) {
	raw, err := hex.DecodeString(e.SecretSHA256)
	if err != nil || len(raw) != sha256.Size {
		return nil, refusal.Invalid.Errorf("secret_sha256 must be 64 hexadecimal digits")
	}
	if err := inventory.CheckID(e.Minion); err != nil {
		return nil, refusal.Invalid.Errorf("%v", err)
	}
	if !join.Enrols && join.Minion != e.Minion && !glob.Match(join.Minion, e.Minion) {
		return nil, refusal.Forbidden.Errorf("the join token is for %q, and this minion is %q", join.Minion, e.Minion)
	}
	if !join.Enrols && e.InInventory && join.Minion != e.Minion {
		return nil, refusal.Conflict.Errorf("%q is in the inventory, so only a join token for exactly that name enrols it", e.Minion)
	}
	k.writing.Lock()
	defer k.writing.Unlock()
	sum, own := digest(raw), &records.Token{Name: e.Minion, Role: records.RoleMinion, Minion: e.Minion, Created: time.Now().UTC()}
	spent, unused := k.names[join.Name]
	switch {
	case !unused || k.bySum[spent].Role != join.Role || !k.bySum[spent].Created.Equal(join.Created):
		return nil, refusal.Unauthenticated.Errorf("the join token has been used")
	case k.enrolled[e.Minion] > 0:
		return nil, refusal.Conflict.Errorf("%q has a token already; revoke it to enrol the minion again", e.Minion)
	case k.bySum[sum] != nil:
		return nil, refusal.Conflict.Errorf("that secret is in use")
	}
	changed := map[digest]*records.Token{sum: own}
	if !join.Enrols {
		changed[spent] = nil
	}
	isTaken := func(name string) bool {
		_, exists := k.names[name]
		return exists && (name != join.Name || join.Enrols)
	}
	if isTaken(own.Name) {
		own.Name += "-" + e.SecretSHA256[:8]
	}
	if isTaken(own.Name) {
		return nil, refusal.Conflict.Errorf("the name %q is taken", own.Name)
	}
	return own, k.change(changed, records.Event{By: join.Name, Action: "enrol", Subject: e.Minion})
}

// IsEnrolled reports whether a minion has a token of its own.
func (k *Keeper) IsEnrolled(id string) bool {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.enrolled[id] > 0
}
