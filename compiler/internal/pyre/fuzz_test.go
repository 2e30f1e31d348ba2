package pyre

import (
	"testing"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/internal/value"
)

// FuzzTranslate checks that any pattern compiles or raises, and that an escaped text matches itself.
func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{`(?P<n>a+)(?=b)(?P=n)\Z`, `[[:a]\d{,3}`, `(?ix) a \g<1>`, `\`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		_ = value.Catch(func() { Compile(pattern, Flags{}, false).Replace("aab", pattern) })
		if utf8.ValidString(pattern) && len(pattern) < 1000 && !Match(Escape(pattern), pattern) {
			t.Fatalf("%q does not match its own text", Escape(pattern))
		}
	})
}
