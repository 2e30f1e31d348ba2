package pipeline

import (
	"context"
	"errors"
	"sync"
	"time"
)

// errands holds work that outlasts the request which asked for it.
type errands struct {
	mu    sync.Mutex
	byKey map[string]*errand
}

type errand struct {
	over   chan struct{}
	result any
	err    error
}

// ErrUnfinished says that work goes on, and that asking again will find it further.
var ErrUnfinished = errors.New("it is still being compiled")

// A result is kept this long, for the next look at it. Only so many are kept or worked on.
const errandKept, maxErrands = 15 * time.Second, 8

// Errand starts work unless that of the same key has been, and waits for it for as long as the context allows.
func Errand[T any](ctx context.Context, p *Pipeline, key string, work func(context.Context) (T, error)) (result T, _ error) {
	p.errands.mu.Lock()
	e := p.errands.byKey[key]
	if e == nil && len(p.errands.byKey) >= maxErrands {
		for other, old := range p.errands.byKey {
			if isClosed(old.over) {
				delete(p.errands.byKey, other)
			}
		}
	}
	if e == nil && len(p.errands.byKey) < maxErrands {
		e = &errand{over: make(chan struct{})}
		p.errands.byKey[key] = e
		p.loops.Go(func() {
			e.result, e.err = work(p.life)
			close(e.over)
			time.AfterFunc(errandKept, func() { p.errands.forget(key, e) })
		})
	}
	if p.errands.mu.Unlock(); e == nil {
		return result, ErrUnfinished
	}
	select {
	case <-e.over:
		if e.err != nil {
			p.errands.forget(key, e)
		}
		return e.result.(T), e.err
	case <-ctx.Done():
		return result, ErrUnfinished
	}
}

func (all *errands) forget(key string, e *errand) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byKey[key] == e {
		delete(all.byKey, key)
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
