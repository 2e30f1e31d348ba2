// Package live checks a tree again and again while it is edited, on disk or in an editor.
//
// Each change gives a new View, which is never changed. It is checked first for a few of the minions
// that the change reaches, and then for all. The next change cancels both.
package live

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/workspace"
)

// Request says what to check.
type Request struct {
	workspace.Request
	// Baseline names a report whose diagnostics are left out, and ReadBaseline reads it.
	Baseline     string
	ReadBaseline func(path string) (*diag.Report, error)
	// IgnorePython and RefuseFetch keep the configuration from choosing a program to run, or a host to ask.
	IgnorePython, RefuseFetch bool
	NoCache                   bool
}

// Session follows one tree.
type Session struct {
	request Request
	// edited and saved hold one signal each. loaded is closed once there is a disk.
	edited, saved, loaded chan struct{}

	mu   sync.Mutex
	disk *disk
	// texts holds the open documents by their real paths, and is replaced at each change. last is the latest to change.
	texts map[string]string
	last  string
	// view is nil after a change.
	view  *View
	views int
	// reference is the latest build that no half-typed text has cut short.
	reference *reference

	publishing sync.Mutex
	publish    func(*Result)
}

// New makes a session. publish is given each result, one at a time and in order.
func New(r Request, publish func(*Result)) *Session {
	return &Session{request: r, publish: publish, edited: make(chan struct{}, 1), saved: make(chan struct{}, 1), loaded: make(chan struct{}), texts: map[string]string{}}
}

func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// change makes one under the lock, and has it checked.
func (s *Session) change(apply func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	apply()
	s.view = nil
	signal(s.edited)
}

// Open puts a text in place of the file at a real path.
func (s *Session) Open(path, text string) {
	s.change(func() {
		s.texts, s.last = maps.Clone(s.texts), path
		s.texts[path] = text
	})
}

// Close goes back to the file on disk.
func (s *Session) Close(path string) {
	s.change(func() {
		s.texts = maps.Clone(s.texts)
		delete(s.texts, path)
	})
	s.Saved()
}

// Saved has the disk looked at now.
func (s *Session) Saved() { signal(s.saved) }

// View returns the tree as it is now. Its error says why the tree cannot be read.
func (s *Session) View(ctx context.Context) (*View, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-s.loaded:
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.view == nil {
		view, err := newView(s.disk, s.texts, s.last, s.reference)
		if err != nil {
			return nil, err
		}
		s.views++
		view.number, s.view = s.views, view
	}
	return s.view, nil
}

// Run checks the tree after each change, until the context ends.
func (s *Session) Run(ctx context.Context) {
	var background sync.WaitGroup
	var checking *View
	done, cancel := make(chan struct{}), func() {}
	defer func() {
		cancel()
		background.Wait()
		if s.disk != nil {
			s.disk.close()
		}
	}()
	background.Go(func() { s.watch(ctx) })
	// again is done, if a change that made no difference to the compile waits for it.
	for again := (chan struct{})(nil); ; {
		isDone := false
		select {
		case <-ctx.Done():
			return
		case <-s.edited:
		case <-again:
			isDone = true
		}
		view, err := s.View(ctx)
		// To open or save a file must not undo a long build.
		if again = nil; err == nil && checking != nil && !isDone && view.compilesAs(checking) {
			again = done
			continue
		}
		cancel()
		round, stop := context.WithCancel(ctx)
		finished := make(chan struct{})
		checking, cancel, done = view, stop, finished
		background.Go(func() {
			defer close(finished)
			s.report(round, func() error {
				if err != nil {
					return err
				}
				return s.check(round, view, func(all func(context.Context) error) {
					background.Go(func() { s.report(ctx, func() error { return all(ctx) }) })
				})
			})
		})
	}
}

// The disk is looked at this often at most, and for a twentieth of the time at most.
const pollInterval, pollShare = 300 * time.Millisecond, 20

// watch polls, which works on every file system and needs no handle for each folder.
func (s *Session) watch(ctx context.Context) {
	current := load(ctx, &s.request, nil)
	s.change(func() { s.disk = current })
	close(s.loaded)
	for wait := pollInterval; ; {
		retry := false
		select {
		case <-ctx.Done():
			return
		case <-s.saved:
			retry = true
		case <-time.After(wait):
		}
		started, before := time.Now(), current
		if current = before.again(ctx, &s.request, retry); current == before {
			wait = max(pollInterval, pollShare*time.Since(started))
			continue
		}
		if s.change(func() { s.disk = current }); current.Workspace != before.Workspace {
			before.close()
		}
	}
}
