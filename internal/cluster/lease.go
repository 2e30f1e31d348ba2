package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

const leaseKey = "lease"

// lease is the one record whose holder may fetch, gate and post. No clocks are compared: it may be taken once its
// revision has stood still for the lease's time, and every commit of its holder must renew it.
type lease struct {
	// fence orders this replica's writes to it.
	fence sync.Mutex
	// noticed is raised when it is free.
	noticed chan struct{}

	// The store's mu guards these. term names one holding of it, and own the last that this replica has tried for.
	term, replica, own string
	revision           uint64
	changed            time.Time
}

func (l *lease) observe(w *write) {
	if w.sequence <= l.revision {
		return
	}
	if l.term, l.replica, l.revision, l.changed = w.key, string(w.body), w.sequence, time.Now(); l.term == "" && len(l.noticed) == 0 {
		l.noticed <- struct{}{}
	}
}

// Holder names the replica that holds the lease, or is "".
func (s *Store) Holder() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.lease.changed) > s.Lease {
		return ""
	}
	return s.lease.replica
}

// asHolder gives commit the write that renews the lease, which succeeds only if nobody has written it since.
func (s *Store) asHolder(commit func(renewal *write) error) error {
	s.lease.fence.Lock()
	defer s.lease.fence.Unlock()
	s.mu.Lock()
	renewal, held := &write{name: leaseKey, record: record{inline, s.lease.own, []byte(s.Replica)}, sequence: s.lease.revision}, s.lease.own == s.lease.term
	if s.mu.Unlock(); !held || renewal.key == "" {
		return ErrDeposed
	}
	return commit(renewal)
}

// Candidate is what a replica does while it holds the lease.
type Candidate struct {
	// Elected is called once the replica has all that earlier holders wrote. The context ends with the term.
	Elected func(term context.Context)
	// Answer answers other replicas' Ask.
	Answer func(term context.Context, question []byte) []byte
}

// Campaign takes the lease whenever it is free or has lapsed, from now on.
func (s *Store) Campaign(c Candidate) {
	s.loops.Go(func() {
		for s.life.Err() == nil {
			if s.acquire() {
				s.hold(c)
			}
			select {
			case <-s.lease.noticed:
			case <-time.After(s.Lease/20 + jitter(4)):
			case <-s.life.Done():
			}
		}
	})
}

func (s *Store) acquire() bool {
	s.lease.fence.Lock()
	defer s.lease.fence.Unlock()
	if s.Problem() != nil {
		return false
	}
	s.mu.Lock()
	l := &s.lease
	claim := &write{name: leaseKey, record: record{inline, rand.Text(), []byte(s.Replica)}, sequence: l.revision}
	available := l.term == "" || l.term == l.own || time.Since(l.changed) > s.Lease
	if available {
		l.own = claim.key
	}
	s.mu.Unlock()
	return available && s.commit(claim, nil) == nil
}

func (s *Store) hold(c Candidate) {
	term, end := context.WithCancel(s.life)
	defer end()
	// A holder that cannot renew stops before another may start.
	lapse := time.AfterFunc(s.Lease*9/10, end)
	defer lapse.Stop()
	s.mu.Lock()
	id := s.lease.own
	s.mu.Unlock()
	s.loops.Go(func() {
		if s.CatchUp(term) != nil {
			end()
			return
		}
		s.log.Info("took the lease")
		c.Elected(term)
		s.answer(term, id, c.Answer)
	})
	for pause(term, s.Lease/5); term.Err() == nil; pause(term, s.Lease/5) {
		started := time.Now()
		if err := s.CommitAsHolder(); err == nil {
			lapse.Reset(s.Lease*9/10 - time.Since(started))
		} else if errors.Is(err, ErrDeposed) {
			end()
		}
	}
	if s.life.Err() == nil {
		s.log.Warn("lost the lease")
		return
	}
	// Another replica need not wait for it to lapse.
	_ = s.asHolder(func(renewal *write) error {
		renewal.record = record{}
		return s.commit(renewal, nil)
	})
}

func (s *Store) questionSubject(term string) string {
	return strings.Join([]string{"saltern", s.Name, "ask", term}, ".")
}

func (s *Store) answer(term context.Context, id string, answer func(context.Context, []byte) []byte) {
	subscription, err := s.conn.Subscribe(s.questionSubject(id), func(m *nats.Msg) {
		if question, err := s.seal.open("question", m.Data); err == nil && term.Err() == nil {
			s.loops.Go(func() { _ = m.Respond(s.seal.close("answer", answer(term, question))) }) // the asker gives up by itself
		}
	})
	if <-term.Done(); err == nil {
		_ = subscription.Unsubscribe() // without a connection there is none
	}
}

// ErrNoHolder says that no replica answers for the lease just now.
var ErrNoHolder = errors.New("no replica holds the lease just now; try again in a moment")

// Ask puts a question to the holder of the lease. It gives up if that changes.
func (s *Store) Ask(ctx context.Context, question []byte) ([]byte, error) {
	if err := s.Problem(); err != nil {
		return nil, err
	}
	termNow := func() string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.lease.term
	}
	term := termNow()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for ctx.Err() == nil && termNow() == term && s.Holder() != "" {
			pause(ctx, s.Lease/10)
		}
		cancel()
	}()
	reply, err := s.conn.RequestWithContext(ctx, s.questionSubject(term), s.seal.close("question", question))
	if err != nil {
		return nil, ErrNoHolder
	}
	return s.seal.open("answer", reply.Data)
}
