// Package standin defines the texts that take the place of secrets.
package standin

import (
	"fmt"
	"strings"
)

// Text stands for a secret that cannot change in a push. It is safe to print anywhere in YAML.
const Text = "stand-in"

// For returns a stand-in that changes when a digest does, and tells nothing else.
func For(digest []byte) string { return fmt.Sprintf("%s-%.3x", Text, digest) }

// Is reports whether a text is a stand-in.
func Is(text string) bool {
	return text == Text || (strings.HasPrefix(text, Text+"-") && len(text) == len(Text)+7)
}
