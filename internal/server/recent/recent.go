// Package recent is a cache in memory.
package recent

import (
	"fmt"
	"sync"

	"golang.org/x/sync/singleflight"
)

// Cache keeps what has been used lately, in two generations of a bounded cost each.
type Cache[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]costed[V]
	cost       int
	// loading keeps those who miss a key at once from each making its value.
	loading singleflight.Group
}

type costed[V any] struct {
	value V
	cost  int
}

// Get returns the value of a key, and has load make it if need be.
func (r *Cache[K, V]) Get(key K, limit int, load func() (value V, cost int, err error)) (V, error) {
	r.mu.Lock()
	entry, isYoung := r.young[key]
	isOld := false
	if !isYoung {
		entry, isOld = r.old[key]
	}
	r.mu.Unlock()
	if isYoung {
		return entry.value, nil
	}
	if !isOld {
		loaded, err, _ := r.loading.Do(fmt.Sprintf("%#v", key), func() (any, error) {
			value, cost, err := load()
			return costed[V]{value, cost}, err
		})
		if entry = loaded.(costed[V]); err != nil {
			return entry.value, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, isKept := r.young[key]; isKept {
		return entry.value, nil
	}
	if r.cost += entry.cost; r.young == nil || r.cost > limit {
		r.old, r.young, r.cost = r.young, map[K]costed[V]{}, entry.cost
	}
	r.young[key] = entry
	return entry.value, nil
}
