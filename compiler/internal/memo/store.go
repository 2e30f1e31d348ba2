package memo

import (
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Store holds immutable things by the fingerprint of what they were made from.
// The zero Store is ready, and safe for concurrent use.
type Store[T any] struct {
	shards [32]struct {
		sync.RWMutex
		things map[value.Sum]T
		_      [32]byte // keeps each shard on a cache line of its own
	}
	// seen remembers lately missed keys, by part of their sum, each with the minion that missed it.
	seen [1 << 13]atomic.Uint64
}

// Find returns the thing under a key.
func (s *Store[T]) Find(key value.Sum) (T, bool) {
	shard := &s.shards[key[0]%uint64(len(s.shards))]
	shard.RLock()
	thing, ok := shard.things[key]
	shard.RUnlock()
	return thing, ok
}

// Put keeps a thing, and returns it or the one that another goroutine put first.
func (s *Store[T]) Put(key value.Sum, thing T) T {
	shard := &s.shards[key[0]%uint64(len(s.shards))]
	shard.Lock()
	defer shard.Unlock()
	if first, ok := shard.things[key]; ok {
		return first
	}
	if shard.things == nil {
		shard.things = map[value.Sum]T{}
	}
	shard.things[key] = thing
	return thing
}

// Get returns the thing under a key, and builds it if need be.
func (s *Store[T]) Get(key value.Sum, build func() T) T {
	if thing, ok := s.Find(key); ok {
		return thing
	}
	return s.Put(key, build())
}

// Recurs reports whether another minion has asked about this key lately. Keeping only what
// recurs leaves out all that is particular to one minion, however often that is compiled.
func (s *Store[T]) Recurs(key value.Sum, minion Asker) bool {
	last := s.seen[key[1]%uint64(len(s.seen))].Swap(key[0]>>32<<32 | uint64(minion))
	return last>>32 == key[0]>>32 && Asker(last) != minion
}

// Asker tells a minion from nearly all others.
type Asker uint32

// Asker returns that of the door's minion.
func (d *Door) Asker() Asker { return Asker(value.SumText(d.id)[0]) }
