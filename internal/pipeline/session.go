package pipeline

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 12 * time.Hour

// signOutPrefix holds the sessions that were ended early, in the order in which they would have expired.
const signOutPrefix = "signout/"

// session is what a cookie holds, before its signature.
type session struct {
	Token   digest
	Expires int64
	Nonce   [16]byte
}

func (s *session) signOutKey() string {
	return fmt.Sprintf("%s%020d-%x", signOutPrefix, s.Expires, s.Nonce)
}

func (p *Pipeline) sign(s *session) string {
	text, _ := binary.Append(nil, binary.BigEndian, s) // its size is fixed
	mac := hmac.New(sha256.New, p.sessionKey[:])
	mac.Write(text)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(text))
}

// liveSession returns nil for a cookie that is forged, expired or signed out, or if the store cannot tell.
func (p *Pipeline) liveSession(cookie string) *session {
	var s session
	raw, _ := base64.RawURLEncoding.DecodeString(cookie) // the signature decides
	if _, err := binary.Decode(raw, binary.BigEndian, &s); err != nil || !hmac.Equal([]byte(cookie), []byte(p.sign(&s))) || time.Now().Unix() > s.Expires {
		return nil
	}
	if _, err := p.durable.Get(s.signOutKey()); !errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return &s
}

// NewSession makes a browser's stand-in for a token. Making one stores nothing, so it works on a replica that is cut off. It does not open the API.
func (p *Pipeline) NewSession(secret string) string {
	s := session{Token: sha256.Sum256([]byte(secret)), Expires: time.Now().Add(SessionLifetime).Unix()}
	_, _ = rand.Read(s.Nonce[:]) // it never fails
	return p.sign(&s)
}

// Session returns the token that a session stands for, or nil once either has ended.
func (p *Pipeline) Session(cookie string) *api.Token {
	if s := p.liveSession(cookie); s != nil {
		return p.tokens.find(s.Token)
	}
	return nil
}

// EndSession makes every copy of a cookie useless, on every replica.
func (p *Pipeline) EndSession(ctx context.Context, cookie string) error {
	s := p.liveSession(cookie)
	if s == nil {
		return nil
	}
	return p.Insist(ctx, func() error { return p.durable.Commit(store.Change{Key: s.signOutKey(), Value: []byte{}}) })
}

// forgetSignOuts drops those whose sessions expired a lifetime ago. The margin is for a replica whose clock is behind.
func (p *Pipeline) forgetSignOuts() error {
	keys, err := p.durable.Keys(signOutPrefix)
	if err != nil {
		return err
	}
	oldest := session{Expires: time.Now().Add(-SessionLifetime).Unix()}
	expired, _ := slices.BinarySearch(keys, oldest.signOutKey())
	return p.durable.WriteAll(deletions(keys[:expired]))
}
