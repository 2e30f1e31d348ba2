package forge

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MaxDelivery is the largest webhook that any of the forges sends.
const MaxDelivery = 25 << 20

// Verify reports whether a delivery comes from someone who has the secret. The
// body is hashed as it streams and is never parsed: a delivery is only a hint to look.
func Verify(kind, secret string, header http.Header, body io.Reader) (bool, error) {
	if secret == "" {
		return false, nil
	}
	if kind == "gitlab" && header.Get("Webhook-Signature") != "" && strings.HasPrefix(secret, "whsec_") {
		return verifySigned(secret, header, body)
	}
	if kind == "gitlab" {
		given, wanted := sha256.Sum256([]byte(header.Get("X-Gitlab-Token"))), sha256.Sum256([]byte(secret))
		return hmac.Equal(given[:], wanted[:]), nil
	}
	text := strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256=")
	if kind == "gitea" || kind == "forgejo" {
		text = cmp.Or(header.Get("X-Gitea-Signature"), header.Get("X-Forgejo-Signature"))
	}
	given, err := hex.DecodeString(text)
	if err != nil || len(given) != sha256.Size {
		return false, nil
	}
	mac := hmac.New(sha256.New, []byte(secret))
	_, err = io.Copy(mac, body)
	return err == nil && hmac.Equal(given, mac.Sum(nil)), err
}

// verifySigned follows the Standard Webhooks scheme of newer GitLabs.
func verifySigned(secret string, header http.Header, body io.Reader) (bool, error) {
	key, keyErr := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	sent, _ := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	isRecent := time.Since(time.Unix(sent, 0)).Abs() <= 5*time.Minute
	mac := hmac.New(sha256.New, key)
	_, err := io.Copy(mac, io.MultiReader(strings.NewReader(header.Get("Webhook-Id")+"."+header.Get("Webhook-Timestamp")+"."), body))
	wanted := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	matches := slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(given string) bool { return hmac.Equal([]byte(given), []byte(wanted)) })
	return err == nil && keyErr == nil && isRecent && matches, err
}
