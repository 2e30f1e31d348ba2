package builds

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/wake"
)

// Lane is one of the loops that build, and its order of work. It is safe for concurrent use.
type Lane struct {
	Wake wake.Signal
	// TakesTurns says that a slow build gives way to other saltenvs.
	TakesTurns bool

	mu sync.Mutex
	// building is the saltenv whose head is being built.
	building string
	cancel   context.CancelCauseFunc
	// interrupted is the saltenv whose build was last given up, and that therefore comes last.
	interrupted string
	// cancelled counts the builds given up in a row.
	cancelled int
	// No build starts before pause is closed.
	pause <-chan struct{}
	// wanted holds the idle saltenvs whose reports are waited for.
	wanted map[string]bool
	// heard is the saltenvs that the lane is working from.
	heard map[string]*records.Env
}

// ErrSuperseded ends a build that is no longer of use.
var ErrSuperseded = errors.New("a newer push came")

// A head's build goes on for this long after a newer push. It doubles each time
// that it was not enough, so a stream of pushes cannot keep everything from being served.
const grace = 2 * time.Second

// Supersede wakes the lane, and has it give up a slow build of a head that has moved. With urgent, it gives up any slow build.
func (l *Lane) Supersede(moves map[string]records.Pointer, urgent bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, moved := moves[l.building]; (moved || urgent) && l.cancel != nil {
		cancel := l.cancel
		time.AfterFunc(grace<<min(l.cancelled, 10), func() { cancel(ErrSuperseded) })
	}
	l.Wake.Raise()
}

// GiveWay drops the present build for one that a person waits for, but not time after time. The lane takes it up again once that is over.
func (l *Lane) GiveWay(over <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancelled > 1 {
		return
	}
	if l.pause = over; l.cancel != nil {
		l.cancel(ErrSuperseded)
	}
}

// Run does a build that a newer head of the saltenv makes pointless.
func (l *Lane) Run(ctx context.Context, saltenv string, build func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	l.mu.Lock()
	l.building, l.cancel = saltenv, cancel
	pause := l.pause
	l.mu.Unlock()
	if pause != nil {
		select {
		case <-pause:
		case <-ctx.Done():
		}
	}
	err := build(ctx)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.building, l.cancel, l.cancelled = "", nil, l.cancelled+1; !errors.Is(err, ErrSuperseded) {
		// Another saltenv's quick build must not reset the time that a slow one is given.
		if l.interrupted == "" || l.interrupted == saltenv || !l.TakesTurns {
			l.cancelled, l.interrupted = 0, ""
		} else {
			l.cancelled--
		}
	} else {
		l.interrupted = saltenv
	}
	return err
}

// InTurn puts the usual saltenv first, and one whose build was too slow last.
func (l *Lane) InTurn(names []string, usual string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	rank := map[string]int{usual: -1}
	rank[l.interrupted] = 1
	slices.SortStableFunc(names, func(a, b string) int { return rank[a] - rank[b] })
	return names
}

// Hear keeps the releases of the saltenvs that now gives from being swept, until the next Hear or Rest.
func (l *Lane) Hear(now func() map[string]*records.Env) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.heard = now()
}

// Rest lets go of the releases.
func (l *Lane) Rest() { l.Hear(func() map[string]*records.Env { return nil }) }

// Held lists the releases that the lane may yet serve.
func (l *Lane) Held() (ids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.heard {
		ids = append(ids, e.Head, e.Served)
	}
	return ids
}

// Want wakes the lane, and with wanted asks for a saltenv's report.
func (l *Lane) Want(saltenv string, wanted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.wanted == nil {
		l.wanted = map[string]bool{}
	}
	l.wanted[saltenv] = l.wanted[saltenv] || wanted
	l.Wake.Raise()
}

// TakeWanted reports whether a saltenv's report has been asked for since the last call.
func (l *Lane) TakeWanted(saltenv string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer delete(l.wanted, saltenv)
	return l.wanted[saltenv]
}
