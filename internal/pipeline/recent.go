package pipeline

import "sync"

// recent keeps what has been used lately, in two generations of a bounded cost each.
type recent[K comparable, V any] struct {
	mu         sync.Mutex
	young, old map[K]costed[V]
	cost       int
}

type costed[V any] struct {
	value V
	cost  int
}

// get returns the value of a key, and has load make it if need be.
func (r *recent[K, V]) get(key K, limit int, load func() (value V, cost int, err error)) (V, error) {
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
		var err error
		if entry.value, entry.cost, err = load(); err != nil {
			return entry.value, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.cost += entry.cost; r.young == nil || r.cost > limit {
		r.old, r.young, r.cost = r.young, map[K]costed[V]{}, entry.cost
	}
	r.young[key] = entry
	return entry.value, nil
}
