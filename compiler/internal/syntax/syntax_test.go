package syntax

import (
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/internal/source"
)

// In each text, ^ stands before the byte at fault. A text without one is accepted.
var cases = map[Format][]string{
	JSON: {
		"", "\ufeff{\"a\": 1}\r\n", "{\"a\": 1}\n{\"a\": 2}\n", "{\n  // note\n  \"a\": 1,\n}", "{\"a\": {{ other.tool }}}",
		`{"a": 1^,}`, "\ufeff[1^,\r\n]", `{"a": ^True}`, `{^'a': 1}`, "{\"a\": 1\n ^\"b\": 2}", `{"a": 1}^}`, "{\"a\": [1^]\n\n", `{"a": ^hunter22}`,
	},
	YAML: {
		"", "a: 1\n---\nb: !Ref c\n", "\ufeffa: 1\r\n", "a: &x 1\nb: *x\n", "{% if other %}\na: 1\n",
		"a: 1\nb: c^: d\n", "a: ^*hunter22\n", "a: 1\n---\nb:\n  - c\n ^- d\n",
	},
	TOML: {"", "\ufeff[a]\r\nb = 1\r\n", "a = ^hunter22\n", "hunter22 = 1\n^hunter22 = 2\n"},
}

func TestCheck(t *testing.T) {
	for format, texts := range cases {
		for _, marked := range texts {
			got := -1
			f := Check(format, strings.Replace(marked, "^", "", 1), func(offset int) source.Pos { return source.Pos{Offset: int32(offset)} })
			if f != nil {
				got = int(f.At.Offset)
			}
			if got != strings.Index(marked, "^") || (f != nil && strings.Contains(f.Message+f.Hint, "hunter")) {
				t.Errorf("as %s, %q gives %+v", format, marked, f)
			}
		}
	}
}

func TestDeepNestingDoesNotCrash(t *testing.T) {
	for format, start := range map[Format]string{JSON: "", YAML: "", TOML: "a = "} {
		if f := Check(format, start+strings.Repeat("[", MaxSize-10), func(int) source.Pos { return source.Pos{} }); f == nil && format != JSON {
			t.Errorf("%s accepts brackets that are never closed", format)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for format, texts := range cases {
		for _, text := range texts {
			f.Add(uint8(format), text)
		}
	}
	f.Fuzz(func(t *testing.T, format uint8, text string) {
		Check(Format(format%4), text, func(offset int) source.Pos {
			if offset < 0 || offset > len(text) {
				t.Errorf("the offset %d is outside the text", offset)
			}
			return source.Pos{}
		})
	})
}
