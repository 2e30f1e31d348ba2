package auth

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 12 * time.Hour

// session is what a cookie holds, before its signature.
type session struct {
	Token   digest
	Expires int64
	Nonce   [16]byte
}

func (s *session) signOutKey() string {
	return fmt.Sprintf("%s%020d-%x", records.SignOutPrefix, s.Expires, s.Nonce)
}

func (k *Keeper) sign(s *session) string {
	text, _ := binary.Append(nil, binary.BigEndian, s) // its size is fixed
	mac := hmac.New(sha256.New, k.sessionKey[:])
	mac.Write(text)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(text))
}

// liveSession returns nil for a cookie that is forged, expired or signed out, or if the store cannot tell.
func (k *Keeper) liveSession(cookie string) *session {
	var s session
	raw, _ := base64.RawURLEncoding.DecodeString(cookie) // the signature decides
	if _, err := binary.Decode(raw, binary.BigEndian, &s); err != nil || !hmac.Equal([]byte(cookie), []byte(k.sign(&s))) || time.Now().Unix() > s.Expires {
		return nil
	}
	if _, err := k.journal.Store.Get(s.signOutKey()); !errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return &s
}

// NewSession makes a browser's stand-in for a token. Making one stores nothing, so it works on a replica that is cut off. It does not open the API.
func (k *Keeper) NewSession(secret string) string {
	s := session{Token: sha256.Sum256([]byte(secret)), Expires: time.Now().Add(SessionLifetime).Unix()}
	_, _ = rand.Read(s.Nonce[:]) // it never fails
	return k.sign(&s)
}

// Session returns the token that a session stands for, or nil once either has ended.
func (k *Keeper) Session(cookie string) *records.Token {
	if s := k.liveSession(cookie); s != nil {
		return k.find(s.Token)
	}
	return nil
}

// EndSession makes every copy of a cookie useless, on every replica.
func (k *Keeper) EndSession(cookie string) error {
	s := k.liveSession(cookie)
	if s == nil {
		return nil
	}
	return k.journal.Store.Commit(store.Change{Key: s.signOutKey(), Value: []byte{}})
}

// forgetSignOuts drops those whose sessions expired a lifetime ago. The margin is for a replica whose clock is behind.
func (k *Keeper) forgetSignOuts() error {
	keys, err := k.journal.Store.Keys(records.SignOutPrefix)
	if err != nil {
		return err
	}
	oldest := session{Expires: time.Now().Add(-SessionLifetime).Unix()}
	expired, _ := slices.BinarySearch(keys, oldest.signOutKey())
	return k.journal.Store.WriteAll(records.Deletions(keys[:expired]))
}
