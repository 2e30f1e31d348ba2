package glob

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestMatchAsFnmatch(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"a*", "a/b.c"}: true, {"?", "é"}: true, {"[!a-c]x", "dx"}: true, {"[!a-c]x", "bx"}: false,
		{"[]]", "]"}: true, {"[a", "[a"}: true, {`\*`, `\x`}: true, {"A", "a"}: false,
	} {
		if Match(pair[0], pair[1]) != want {
			t.Errorf("%q on %q is not %t", pair[0], pair[1], want)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add("a*[b-d]?", "axxcz")
	f.Fuzz(func(t *testing.T, pattern, name string) {
		if valid := utf8.ValidString(pattern) && utf8.ValidString(name); Match(pattern, name) && valid && !strings.HasPrefix(name, Prefix(pattern)) {
			t.Fatalf("a match does not start with %q", Prefix(pattern))
		}
	})
}
