// Package plancache keeps plans in the disposable cache, with each part that they share stored once.
package plancache

import (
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

// Batch gathers entries, and leaves out those that it has written before.
type Batch struct {
	changes        []store.Change
	written, bases map[[partKeyBytes]byte]bool
	etags          map[string]bool
}

// Add puts a plan under a key.
func (b *Batch) Add(key string, e *plan.Encoded) *Batch {
	etag := ETag(e)
	if b.written == nil {
		b.written, b.bases, b.etags = map[[partKeyBytes]byte]bool{}, map[[partKeyBytes]byte]bool{}, map[string]bool{}
	}
	if b.changes = append(b.changes, store.Change{Key: key, Value: []byte(etag)}); b.etags[etag] {
		return b
	}
	text := binary.AppendUvarint(nil, uint64(len(e.Parts)))
	for _, p := range e.Parts {
		text = append(text, p.SHA256[:partKeyBytes]...)
		b.addPart(p)
	}
	rest, _ := json.Marshal([]any{e.Status, e.Diagnostics}) // plain data cannot fail
	b.etags[etag], b.changes = true, append(b.changes, store.Change{Key: planPrefix + etag, Value: append(text, rest...)})
	return b
}

func (b *Batch) addPart(p *part.Part) {
	name, base := [partKeyBytes]byte(p.SHA256[:]), [partKeyBytes]byte{}
	if b.written[name] {
		return
	}
	if p.Base != nil {
		if base = [partKeyBytes]byte(p.Base.SHA256[:]); !b.bases[base] {
			b.bases[base], b.changes = true, append(b.changes, store.Change{Key: basePrefix + string(base[:]), Value: p.Base.Data})
		}
	}
	b.written[name], b.changes = true, append(b.changes, store.Change{Key: partPrefix + string(name[:]), Value: slices.Concat(base[:], p.Data)})
}

// Pending counts the entries that are not written yet.
func (b *Batch) Pending() int { return len(b.changes) }

// Parts counts the parts that the batch remembers.
func (b *Batch) Parts() int { return len(b.written) }

// Flush writes what has been added.
func (b *Batch) Flush(cache *store.Cache) error {
	changes := b.changes
	b.changes = nil
	return cache.Put(changes)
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
