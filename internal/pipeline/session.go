package pipeline

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"time"

	"github.com/saltern/saltern/httpapi/api"
)

// SessionLifetime is how long a sign-in lasts.
const SessionLifetime = 12 * time.Hour

func (p *Pipeline) sign(text []byte) []byte {
	mac := hmac.New(sha256.New, p.sessionKey[:])
	mac.Write(text)
	return mac.Sum(text[:len(text):len(text)])
}

// NewSession makes a browser's stand-in for a token. It is stored nowhere, so any replica can check it, and it does not open the API.
func (p *Pipeline) NewSession(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return base64.RawURLEncoding.EncodeToString(p.sign(binary.BigEndian.AppendUint64(sum[:], uint64(time.Now().Add(SessionLifetime).Unix()))))
}

// Session returns the token that a session stands for, or nil once either has ended.
func (p *Pipeline) Session(session string) *api.Token {
	const signed = sha256.Size + 8
	raw, err := base64.RawURLEncoding.DecodeString(session)
	if err != nil || len(raw) < signed || !hmac.Equal(raw, p.sign(raw[:signed])) || time.Now().Unix() > int64(binary.BigEndian.Uint64(raw[sha256.Size:])) {
		return nil
	}
	return p.tokens.find(digest(raw))
}
