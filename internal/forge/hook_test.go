package forge

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestVerify(t *testing.T) {
	// GitHub publishes these three as a test vector.
	const secret, body, digest = "It's a Secret to Everybody", "Hello, World!", "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	signingToken := "whsec_" + base64.StdEncoding.EncodeToString([]byte(secret))
	signedAgo := func(age time.Duration) http.Header {
		mac, sent := hmac.New(sha256.New, []byte(secret)), fmt.Sprint(time.Now().Add(-age).Unix())
		mac.Write([]byte("id." + sent + "." + body))
		return http.Header{"Webhook-Id": {"id"}, "Webhook-Timestamp": {sent}, "Webhook-Signature": {"v1,other v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))}}
	}
	for _, test := range []struct {
		kind, secret, body string
		header             http.Header
		want               bool
	}{
		{"github", secret, body, http.Header{"X-Hub-Signature-256": {"sha256=" + digest}}, true},
		{"github", secret, body + "\n", http.Header{"X-Hub-Signature-256": {"sha256=" + digest}}, false},
		{"github", secret, body, http.Header{"X-Hub-Signature-256": {"sha256=" + digest[:32]}}, false},
		{"github", secret, body, http.Header{"X-Gitlab-Token": {secret}}, false},
		{"gitea", secret, body, http.Header{"X-Gitea-Signature": {digest}}, true},
		{"gitea", secret, body, http.Header{"X-Gitea-Signature": {""}}, false},
		{"forgejo", secret, body, http.Header{"X-Forgejo-Signature": {digest}}, true},
		{"gitlab", secret, body, http.Header{"X-Gitlab-Token": {secret}}, true},
		{"gitlab", secret, body, http.Header{"X-Gitlab-Token": {secret[1:]}}, false},
		{"gitlab", "", body, http.Header{}, false},
		{"gitlab", signingToken, body, signedAgo(0), true},
		{"gitlab", signingToken, "other", signedAgo(0), false},
		{"gitlab", signingToken, body, signedAgo(time.Hour), false},
	} {
		if got, err := Verify(test.kind, test.secret, test.header, strings.NewReader(test.body)); got != test.want || err != nil {
			t.Errorf("%+v gives %v, %v", test, got, err)
		}
	}
}

func TestADescriptionFitsTheStrictestForge(t *testing.T) {
	if got, want := plain("a\n🧂 "+strings.Repeat("é", 200)), "a ? "+strings.Repeat("é", 135)+"…"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
