package pipeline

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/glob"
	"github.com/saltern/saltern/internal/inventory"
)

// A join token lasts this long, unless it is made with a time of its own.
const joinLifetime = 24 * time.Hour

// Enrol trades a join token for a minion's own. The agent makes that secret and sends only its hash, so a lost answer loses nothing.
func (p *Pipeline) Enrol(join *api.Token, e api.Enrolment) (*api.Token, error) {
	raw, err := hex.DecodeString(e.SecretSHA256)
	if err != nil || len(raw) != sha256.Size {
		return nil, api.Problemf(http.StatusBadRequest, "secret_sha256 must be 64 hexadecimal digits")
	}
	if err := inventory.CheckID(e.Minion); err != nil {
		return nil, api.Problemf(http.StatusBadRequest, "%v", err)
	}
	if join.Minion != e.Minion && !glob.Match(join.Minion, e.Minion) {
		return nil, api.Problemf(http.StatusForbidden, "the join token is for %q, and this minion is %q", join.Minion, e.Minion)
	}
	if _, err := p.inventory.get(e.Minion); err == nil && join.Minion != e.Minion {
		return nil, refused("%q is in the inventory, so only a join token for exactly that name enrols it", e.Minion)
	}
	p.tokens.writing.Lock()
	defer p.tokens.writing.Unlock()
	sum, own := digest(raw), &api.Token{Name: e.Minion, Role: api.RoleMinion, Minion: e.Minion, Created: time.Now().UTC()}
	spent, unused := p.tokens.names[join.Name]
	switch {
	case !unused || p.tokens.bySum[spent].Role != api.RoleJoin || !p.tokens.bySum[spent].Created.Equal(join.Created):
		return nil, api.Problemf(http.StatusUnauthorized, "the join token has been used")
	case p.tokens.enrolled[e.Minion] > 0:
		return nil, refused("%q has a token already; revoke it to enrol the minion again", e.Minion)
	case p.tokens.bySum[sum] != nil:
		return nil, refused("that secret is in use")
	}
	if _, taken := p.tokens.names[own.Name]; taken && own.Name != join.Name {
		own.Name += "-" + e.SecretSHA256[:8]
	}
	if _, taken := p.tokens.names[own.Name]; taken && own.Name != join.Name {
		return nil, refused("the name %q is taken", own.Name)
	}
	return own, p.changeTokens(map[digest]*api.Token{spent: nil, sum: own}, api.Event{By: join.Name, Action: "enrol", Subject: e.Minion})
}

// isEnrolled reports whether a minion has a token of its own.
func (p *Pipeline) isEnrolled(id string) bool {
	p.tokens.mu.RLock()
	defer p.tokens.mu.RUnlock()
	return p.tokens.enrolled[id] > 0
}
