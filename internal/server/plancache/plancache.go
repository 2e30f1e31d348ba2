// Package plancache keeps results in the disposable cache: saved builds, and the plans that were compiled on request.
package plancache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/part"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// In the cache, all that a plan depends on leads to its ETag; an ETag leads to the plan's
// status, diagnostics and list of parts; and each part, and each base of parts, is stored once.
const (
	inputsPrefix = "i"
	planPrefix   = "m"
	partPrefix   = "p"
	basePrefix   = "b"
	// A part is named by this much of its hash.
	partKeyBytes = 12
)

// Get returns nil unless the whole plan is there and has the ETag that it is stored under.
func Get(cache *store.Cache, key string) *plan.Encoded {
	etag := string(cache.Get(key))
	text := cache.Get(planPrefix + etag)
	count, width := binary.Uvarint(text)
	if width <= 0 || count > uint64(len(text)-width)/partKeyBytes {
		return nil
	}
	names, rest := text[width:][:count*partKeyBytes], text[width:][count*partKeyBytes:]
	e := &plan.Encoded{}
	if json.Unmarshal(rest, &[]any{&e.Status, &e.Diagnostics}) != nil {
		return nil
	}
	for name := range slices.Chunk(names, partKeyBytes) {
		piece := cachedPart(cache, name)
		if piece == nil {
			return nil
		}
		e.Parts = append(e.Parts, piece)
	}
	if ETag(e) != etag {
		return nil
	}
	return e
}

// cachedPart reads a part, which is stored after the name of its base, or after zeros.
func cachedPart(cache *store.Cache, name []byte) *part.Part {
	stored := cache.Get(partPrefix + string(name))
	if len(stored) < partKeyBytes {
		return nil
	}
	if [partKeyBytes]byte(stored) == [partKeyBytes]byte{} {
		return part.New(stored[partKeyBytes:])
	}
	base := cache.Get(basePrefix + string(stored[:partKeyBytes]))
	return part.NewBase(base).Restore(stored[partKeyBytes:])
}

// Put stores a plan under a key, and those of its parts that are not there yet.
func Put(cache *store.Cache, key string, e *plan.Encoded) error {
	etag, text := ETag(e), binary.AppendUvarint(nil, uint64(len(e.Parts)))
	changes := []store.Change{{Key: key, Value: []byte(etag)}}
	add := func(key string, value []byte) {
		if !bytes.Equal(cache.Get(key), value) {
			changes = append(changes, store.Change{Key: key, Value: value})
		}
	}
	for _, p := range e.Parts {
		name, base := p.SHA256[:partKeyBytes], make([]byte, partKeyBytes)
		if p.Base != nil {
			base = p.Base.SHA256[:partKeyBytes]
			add(basePrefix+string(base), p.Base.Data)
		}
		add(partPrefix+string(name), slices.Concat(base, p.Data))
		text = append(text, name...)
	}
	rest, _ := json.Marshal([]any{e.Status, e.Diagnostics}) // plain data cannot fail
	return cache.Put(append(changes, store.Change{Key: planPrefix + etag, Value: append(text, rest...)}))
}

// Key is that of the plan which follows from some inputs.
func Key(inputs ...string) string {
	hasher := sha256.New()
	for _, text := range inputs {
		hasher.Write(binary.AppendUvarint(nil, uint64(len(text))))
		hasher.Write([]byte(text))
	}
	return inputsPrefix + string(hasher.Sum(nil)[:16])
}

// ETag identifies a plan with its diagnostics.
func ETag(e *plan.Encoded) string {
	diagnostics, _ := json.Marshal(e.Diagnostics) // plain data cannot fail
	return `"` + records.ShortHash(append(diagnostics, e.Digest()...)) + `"`
}
