// Package standin defines the texts that take the place of secrets.
package standin

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// Text starts the stand-in for a gpg block, which is safe to print anywhere in YAML.
const Text = "stand-in"

// DigestSize is the number of hex digits that tell one secret from another.
const DigestSize = 6

// For returns a stand-in that changes when a digest does, and tells nothing else.
func For(digest []byte) string { return fmt.Sprintf("%s-%.3x", Text, digest) }

// key lets a digest show that its value changed, without telling anything else about it.
var key = []byte(rand.Text())

// Digest returns that of a secret. It is the same throughout one process.
func Digest(secret string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(secret))
	return fmt.Sprintf("%.3x", mac.Sum(nil))
}

// Is reports whether a text is a stand-in.
func Is(text string) bool {
	return strings.HasPrefix(text, Text+"-") && len(text) == len(Text)+1+DigestSize
}

var anywhere = regexp.MustCompile(Text + `-[0-9a-f]{6}`)

// Replace replaces each stand-in in a text with what its digest gives.
func Replace(text string, with func(digest string) string) string {
	if !strings.Contains(text, Text) {
		return text
	}
	return anywhere.ReplaceAllStringFunc(text, func(found string) string { return with(found[len(Text)+1:]) })
}
