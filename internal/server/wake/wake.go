// Package wake wakes loops.
package wake

// Signal wakes a loop. Calls that come while it is busy count as one.
type Signal chan struct{}

// New makes a signal.
func New() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
