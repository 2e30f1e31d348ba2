package auth

import (
	"sync"

	"golang.org/x/time/rate"
)

// Limit is how often a second each token may do something, with bursts of ten times that. It is safe for concurrent use.
type Limit struct {
	PerSecond int
	byToken   sync.Map
}

// Allows spends one of a token's turns, if it has any.
func (l *Limit) Allows(token string) bool {
	limiter, known := l.byToken.Load(token)
	if !known {
		limiter, _ = l.byToken.LoadOrStore(token, rate.NewLimiter(rate.Limit(l.PerSecond), 10*l.PerSecond))
	}
	return limiter.(*rate.Limiter).Allow()
}
