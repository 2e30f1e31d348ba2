package plancache

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
	"github.com/saltern/saltern/internal/testsite"
	"github.com/saltern/saltern/store"
)

func TestAPlanComesBackWholeOrNotAtAll(t *testing.T) {
	cache, err := store.OpenCache(t.TempDir(), store.Key{1}, 1<<26)
	testsite.Must(t, err)
	defer func() { testsite.Must(t, cache.Close()) }()
	shared, own := part.New([]byte(`"states":[],`)), part.New([]byte(`"pillar":{}`))
	first, second := &plan.Encoded{Status: plan.OK, Parts: []*part.Part{shared}}, &plan.Encoded{Status: plan.OK, Parts: []*part.Part{shared, own}}
	testsite.Must(t, Put(cache, Key("a", "bc"), first))
	testsite.Must(t, Put(cache, Key("ab", "c"), second))
	if ETag(Get(cache, Key("ab", "c"))) != ETag(second) {
		t.Error("another plan came back")
	}
	testsite.Must(t, cache.Put([]store.Change{{Key: partPrefix + string(own.SHA256[:partKeyBytes]), Value: make([]byte, 20)}}))
	if Get(cache, Key("ab", "c")) != nil || Get(cache, Key("a", "bc")) == nil || Get(cache, Key("abc")) != nil {
		t.Error("a damaged part must cost its own plans, and no others")
	}
}

func TestABlobReplacesALongerOneAndOutlastsFreeMemory(t *testing.T) {
	cache, err := store.OpenCache(t.TempDir(), store.Key{1}, 1<<26)
	testsite.Must(t, err)
	defer func() { testsite.Must(t, cache.Close()) }()
	for _, size := range []int{3*pieceBytes + 1, pieceBytes, 5, 0} {
		text := bytes.Repeat([]byte{byte(size)}, size)
		written, err := WriteBlob(cache, "blob", func(to io.Writer) error { _, err := to.Write(text); return err })
		testsite.Must(t, errors.Join(err, cache.FreeMemory()))
		if got := ReadBlob(cache, "blob"); !bytes.Equal(got, text) || written != int64(size) {
			t.Errorf("of %d bytes, %d are written and %d come back", size, written, len(got))
		}
	}
}
