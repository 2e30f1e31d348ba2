package value

import (
	"strings"
	"testing"
)

func FuzzHiddenTags(f *testing.F) {
	for _, seed := range []string{"", "a: ", Placeholder, hiddenStart, `\ufdd0hidden-t12345`, HiddenMark("x")} {
		f.Add(seed, seed)
	}
	f.Fuzz(func(t *testing.T, before, after string) {
		// The spaces keep the texts from making another tag with a part of this one.
		mark := " " + HiddenMark("secret") + " "
		for _, form := range []string{mark, strings.ToUpper(mark), strings.ReplaceAll(mark, Placeholder, `\ufdd0`)} {
			if got, want := Blank(before+"        "+form+after), Blank(before+"        ")+" "+Placeholder+" "+Blank(after); got != want {
				t.Errorf("it gives %q, want %q", got, want)
			}
		}
	})
}
