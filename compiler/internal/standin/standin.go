// Package standin defines the texts that take the place of secrets.
package standin

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
)

// Text stands for a secret that cannot change in a push. It is safe to print anywhere in YAML.
const Text = "stand-in"

// For returns a stand-in that changes when a digest does, and tells nothing else.
func For(digest []byte) string { return fmt.Sprintf("%s-%.3x", Text, digest) }

// key lets a stand-in show that its value changed, without telling anything else about it.
var key = []byte(rand.Text())

// Of returns the stand-in for a secret. It is the same throughout one process.
func Of(secret string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(secret))
	return For(mac.Sum(nil))
}

// Is reports whether a text is a stand-in.
func Is(text string) bool {
	return text == Text || (strings.HasPrefix(text, Text+"-") && len(text) == len(Text)+7)
}
