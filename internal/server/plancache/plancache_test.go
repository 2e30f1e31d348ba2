package plancache

import (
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
	batch := new(Batch).Add(Key("a", "bc"), first).Add(Key("ab", "c"), second)
	if testsite.Must(t, batch.Flush(cache)); batch.Parts() != 2 || ETag(Get(cache, Key("ab", "c"))) != ETag(second) {
		t.Errorf("%d parts are written", batch.Parts())
	}
	testsite.Must(t, cache.Put([]store.Change{{Key: partPrefix + string(own.SHA256[:partKeyBytes]), Value: make([]byte, 20)}}))
	if Get(cache, Key("ab", "c")) != nil || Get(cache, Key("a", "bc")) == nil || Get(cache, Key("abc")) != nil {
		t.Error("a damaged part must cost its own plans, and no others")
	}
}
