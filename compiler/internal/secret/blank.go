package secret

import "strings"

// Blank returns the text that was scanned, with Mask in place of each secret value.
func (s *Source) Blank(text string) string {
	var out strings.Builder
	copied := 0
	for _, secret := range s.spans {
		if strings.TrimSpace(text[secret.start:secret.end]) != "" {
			out.WriteString(text[copied:secret.start] + " " + Mask)
			copied = secret.end
		}
	}
	return out.String() + text[copied:]
}
