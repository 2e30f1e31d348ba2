package yaml

import (
	"testing"

	"github.com/saltern/saltern/compiler/internal/value"
)

var seeds = []string{
	"a: 1\nb:\n  - x\n  - {k: v, l: [1, 2.5, ~]}\n", "- 'it''s'\n- \"q\\n\\u00e9\"\n- a\n  b\n", "k: |+\n  l1\n   l2\n\nf: >-\n  a\n\n  b\n",
	"a: &x {p: 1}\nb:\n  <<: *x\n", "? k\n: 0644\nt: 1:30 # c\n", "---\nu: [http://x/?a=1]\n\t# c\n", "a:\n- b:\n  - c\n  d: e\n- - f\n",
}

// FuzzPlain holds the quick reader equal to the general one, in values and in positions.
func FuzzPlain(f *testing.F) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var general Document
		raised := value.Catch(func() { general = loadGeneral(text, Renderer) })
		var quick Value
		accepted := false
		if value.Catch(func() { quick, accepted = loadPlain(text, Renderer) }) != nil && raised == nil {
			t.Fatal("only the quick reader raises")
		}
		switch {
		case !accepted:
		case raised != nil:
			t.Fatalf("the quick reader gives %s, and the general one: %s", value.Repr(quick), raised.Message)
		case value.Repr(quick) != value.Repr(general.Value):
			t.Fatalf("the quick reader gives %s, and the general one %s", value.Repr(quick), value.Repr(general.Value))
		}
		if d, ok := quick.(*value.Dict); ok && accepted {
			for i := range d.Len() {
				if a, b := d.Mark(i).Key, general.Value.(*value.Dict).Mark(i).Key; a != b {
					t.Fatalf("key %d is at %d or at %d", i, a, b)
				}
			}
		}
	})
}

// FuzzDump checks that any text comes back from being written, in both styles.
func FuzzDump(f *testing.F) {
	for _, seed := range append(seeds, "yes", "-", "a=b", "1e3", " x", "a: b") {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = string([]rune(text))
		for _, flow := range []bool{true, false} {
			data := value.DictOf(text, value.NewList([]Value{text, 1}))
			written := Dump(data, Style{Flow: flow})
			var read Value
			if raised := value.Catch(func() { read = Load(written+"\n", Filter).Value }); raised != nil || !value.Equal(read, data) {
				t.Fatalf("%q is written as %q, and read as %s, %v", text, written, value.Repr(read), raised)
			}
		}
	})
}
