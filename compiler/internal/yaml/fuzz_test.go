package yaml

import (
	"fmt"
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

// describe writes a value with its types, order and marks.
func describe(v Value) string {
	text := ""
	switch v := v.(type) {
	case *value.Dict:
		for i, e := range v.Entries() {
			text += fmt.Sprint(v.Mark(i), value.Repr(e.Key), describe(e.Val))
		}
	case *value.List:
		for i, item := range v.Items {
			text += fmt.Sprint(v.Mark(i), describe(item))
		}
	default:
		return value.Repr(v)
	}
	return value.TypeName(v) + "(" + text + ")"
}

// FuzzPattern changes bytes of a text, and holds what a pattern reads of it equal to a whole parse.
func FuzzPattern(f *testing.F) {
	for _, seed := range append(seeds, "a: x\n  y\nb: # c\n# d\nc:\n- no\n- [on, 01, \"\\n\"]\n- k: |\n    t\n  l:\n    u\n    v\n") {
		for at := range len(seed) {
			f.Add(seed, uint(at), "n1x"[at%3], uint(at*7), byte('o'))
		}
	}
	f.Fuzz(func(t *testing.T, old string, at uint, c byte, alsoAt uint, alsoC byte) {
		var pattern *Pattern
		if value.Catch(func() { pattern = NewPattern(old) }) != nil || pattern == nil {
			return
		}
		before, text := describe(pattern.Root()), []byte(old)
		if text[at%uint(len(text))] = c; isAlphanumeric(text[alsoAt%uint(len(text))]) {
			text[alsoAt%uint(len(text))] = alsoC
		}
		var patched *value.Dict
		var whole Value
		raised := value.Catch(func() { whole = Load(string(text), Renderer).Value })
		if value.Catch(func() { patched = pattern.Load(string(text)) }) != nil && raised == nil {
			t.Fatal("only the pattern raises")
		}
		if patched != nil && (raised != nil || describe(patched) != describe(whole)) {
			t.Fatalf("%q is read as %s, and whole as %s, %v", text, describe(patched), describe(whole), raised)
		}
		if describe(pattern.Root()) != before {
			t.Fatal("the pattern has changed")
		}
	})
}

func TestAPatternSharesWhatIsEqual(t *testing.T) {
	pattern := NewPattern("same: [1, 2]\nown:\n  - name: web01\n  - {port: 80}\n")
	patched := pattern.Load("same: [1, 2]\nown:\n  - name: app17\n  - {port: no}\n")
	if got := string(value.Compact.Append(nil, patched)); got != `{"same":[1,2],"own":[{"name":"app17"},{"port":false}]}` {
		t.Errorf("got %s", got)
	}
	if patched.At("same") != pattern.Root().At("same") {
		t.Error("the list that is equal was read anew")
	}
}

// FuzzReload holds the short cut equal to a dump and a load, for any data that YAML can give.
func FuzzReload(f *testing.F) {
	for _, seed := range append(seeds, "{b: '<<', a: ['=', '', ' x', 1e+30, -0.0, .inf], '=': {'1': '2001-01-01'}}", "{'<<': {a: 1}}", `["\0\u2028 \t\x85"]`) {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, ordered bool) {
		dialect, data := Filter, Value(nil)
		if ordered {
			dialect = Renderer
		}
		if value.Catch(func() { data = value.Thaw(Load(text, dialect).Value) }) != nil {
			return
		}
		if copied, _, ok := Reload(data); ok {
			written := "\n  " + Dump(data, Style{Flow: true}) + "\n"
			if read := Load(written, Filter).Value; value.Repr(read) != value.Repr(copied) || value.HasAliases(copied) {
				t.Fatalf("%q is read as %s, and handed over as %s", written, value.Repr(read), value.Repr(copied))
			}
		}
	})
}
