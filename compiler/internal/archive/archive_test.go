package archive

import (
	"bytes"
	"reflect"
	"testing"
)

type sample struct {
	text   string
	number int
	hashes []uint32
	data   []byte
	own    *sample
	shared *sample
}

func codeSample(c *Coder, s *sample) {
	String(c, &s.text)
	Int(c, &s.number)
	List(c, &s.hashes, Uint32)
	Bytes(c, &s.data)
	Optional(c, &s.own, codeSample)
	Shared(c, &s.shared, codeSample)
}

func (s *sample) code(c *Coder) { codeSample(c, s) }

func written(t testing.TB, fill func(*Writer)) []byte {
	t.Helper()
	var out bytes.Buffer
	w := NewWriter(&out)
	if fill(w); w.Close() != nil {
		t.Fatal("it is not written")
	}
	return out.Bytes()
}

func newSample() *sample {
	return &sample{"text", -1, []uint32{1 << 31}, []byte{0}, &sample{data: []byte{1}}, &sample{text: "shared", data: []byte{2}}}
}

func TestAnEntryOpensWithItsOwnKeyAlone(t *testing.T) {
	r := NewReader(written(t, func(w *Writer) {
		w.Add("a", "label", Key{1}, newSample().code)
		w.Add("b", "label", Key{2}, newSample().code)
	}))
	var a, b sample
	if label, _ := r.Label("b"); label != "label" || !r.Open("a", Key{1}, a.code) || !r.Open("b", Key{2}, b.code) || !reflect.DeepEqual(&a, newSample()) {
		t.Fatalf("got %q and %+v", label, a)
	}
	if a.shared != b.shared || a.own == b.own {
		t.Error("equal objects must be shared, and nothing else")
	}
	if r.Open("a", Key{2}, new(sample).code) || r.Open("c", Key{1}, new(sample).code) || r.Open("a", Key{1}, func(*Coder) {}) {
		t.Error("it opens with another key, under another name, or as another type")
	}
}

func FuzzReader(f *testing.F) {
	f.Add(written(f, func(w *Writer) { w.Add("a", "label", Key{}, newSample().code) }))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got sample
		if NewReader(data).Open("a", Key{}, got.code) && !reflect.DeepEqual(&got, newSample()) {
			t.Errorf("it opens as %+v", got)
		}
		// The same bytes within an entry get past the cipher, to the coder.
		NewReader(written(t, func(w *Writer) { w.Add("a", "", Key{}, func(c *Coder) { Fixed(c, data) }) })).Open("a", Key{}, new(sample).code)
	})
}
