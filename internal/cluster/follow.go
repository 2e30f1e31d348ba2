package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/saltern/saltern/store"
)

// Follower is told which keys have changed in the replica's copy. If it fails, it is told again.
type Follower func(keys []string) error

// The marker of a deletion is kept this long. A replica that has been away for a good part of that reads everything again.
const keepMarkers = 24 * time.Hour

// Follow keeps the replica's copy current from now on. It returns once that has caught up, or with the reason why it has not when the context ends.
// With create, it makes the buckets if NATS has none.
func (s *Store) Follow(ctx context.Context, create bool, follower Follower) error {
	unusable := make(chan error, 1)
	s.loops.Go(func() {
		for f := (&following{Store: s, follower: follower, create: create}); s.life.Err() == nil; pause(s.life, s.Lease/20) {
			err := f.run()
			if _, final := errors.AsType[UnusableError](err); final && len(unusable) == 0 {
				unusable <- err
			}
			if err != nil && s.life.Err() == nil {
				s.setProblem(err)
			}
		}
	})
	for err := s.Problem(); err != nil; err = s.Problem() {
		select {
		case err = <-unusable:
			return err
		case <-ctx.Done():
			return err
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (s *Store) setProblem(err error) {
	s.mu.Lock()
	before := s.problem
	s.problem = err
	s.mu.Unlock()
	if before == nil && err != nil {
		s.log.Warn("cut off from NATS: the last release is still served, and changes are refused", "cause", err)
	} else if before != nil && err == nil {
		s.log.Info("in step with the cluster")
	}
}

// patience is how long NATS may take to answer.
func (s *Store) patience() time.Duration { return min(s.Lease, 5*time.Second) }

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

func jitter(attempt int) time.Duration { return rand.N(time.Duration(attempt) * 5 * time.Millisecond) }

// following is the one goroutine that reads the stream.
type following struct {
	*Store
	follower Follower
	create   bool
	// current is when the replica last had all that the stream had.
	current time.Time
}

func (s *Store) lastSequence(ctx context.Context) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, s.patience())
	defer cancel()
	stream, err := s.js.Stream(ctx, "KV_"+s.Name)
	if err != nil {
		return 0, err
	}
	// Without a leader, any server answers with what it happens to have.
	if info := stream.CachedInfo(); info.Cluster != nil && info.Cluster.Leader == "" && len(info.Cluster.Replicas) > 0 {
		return 0, errors.New("the NATS servers have no leader")
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// run reads until the stream goes silent for longer than the lease's renewals allow. The server that was sending may have died.
func (f *following) run() error {
	if !f.conn.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(f.life, 2*f.patience())
	defer cancel()
	if f.bound.Load() == nil {
		if err := f.connect(ctx, f.create); err != nil {
			return err
		}
	}
	goal, err := f.lastSequence(ctx)
	if err != nil {
		return err
	}
	from, whole := f.reached(), time.Since(f.current) > keepMarkers/4
	if goal < from {
		return errors.New("the stream has gone back; if its data was replaced, restart this replica")
	}
	if whole {
		from = 0
	} else if goal == from {
		f.setProblem(nil)
	}
	consumer, err := f.bound.Load().records.CreateConsumer(ctx, jetstream.ConsumerConfig{
		DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: from + 1, AckPolicy: jetstream.AckNonePolicy,
		MemoryStorage: true, Replicas: 1, InactiveThreshold: max(2*f.Lease, time.Minute),
	})
	if err != nil {
		// It may have been put on a server that has just died, which says nothing of the stream.
		f.log.Debug("cannot read the stream", "cause", err)
		if whole || goal > from {
			return err
		}
		return nil
	}
	messages, err := consumer.Messages()
	if err != nil {
		return err
	}
	defer messages.Stop()
	return f.read(messages, goal, whole)
}

func (f *following) read(messages jetstream.MessagesContext, goal uint64, whole bool) error {
	gathered := map[string]*write{}
	for count := uint64(1); ; count++ {
		ctx, cancel := context.WithTimeout(f.life, f.Lease/2)
		message, err := messages.Next(jetstream.NextContext(ctx))
		if cancel(); err != nil {
			return nil
		}
		about, err := message.Metadata()
		// After a gap, reading starts again from the last position.
		if err != nil || about.Sequence.Consumer != count {
			return err
		}
		if err := f.gather(gathered, message, about.Sequence.Stream); err != nil {
			return err
		}
		// The server that sends may itself lag behind the goal.
		if about.Sequence.Stream < goal || message.Headers().Get(moreHeader) != "" || (about.NumPending > 0 && len(gathered) < store.MaxChanges) {
			continue
		}
		if err := f.takeIn(slices.Collect(maps.Values(gathered)), about.Sequence.Stream, whole); err != nil {
			return err
		}
		gathered, whole, f.current = map[string]*write{}, false, time.Now()
		f.setProblem(nil)
	}
}

func (f *following) gather(into map[string]*write, message jetstream.Msg, sequence uint64) error {
	w := &write{name: strings.TrimPrefix(message.Subject(), f.subject("")), sequence: sequence}
	if w.name != leaseKey && !strings.HasPrefix(w.name, recordsPrefix) {
		return nil
	}
	text, err := f.seal.open(w.name, message.Data())
	if err == nil {
		w.record, err = decodeRecord(text)
	}
	if err != nil {
		return fmt.Errorf("the record %s was not written by saltern with this secret key: %w", message.Subject(), err)
	}
	into[w.name] = w
	return nil
}

// takeIn copies writes and tells the follower. If they are the whole stream, what the copy has and the stream lacks is deleted.
func (f *following) takeIn(writes []*write, position uint64, whole bool) (err error) {
	var keys []string
	if whole {
		if keys, err = f.dropOthers(writes); err != nil {
			return err
		}
	}
	f.mu.Lock()
	writes = slices.DeleteFunc(writes, func(w *write) bool { return f.entries[w.name] != nil && f.entries[w.name].seen >= w.sequence })
	f.mu.Unlock()
	for _, w := range writes {
		if w.kind != deletion {
			w.value = append([]byte{}, w.body...)
		}
		if w.kind == inObject {
			if w.value, err = f.getValue(string(w.body)); err != nil {
				return err
			}
		}
		if w.name != leaseKey {
			keys = append(keys, w.key)
		}
	}
	if err = f.copyIn(writes); err == nil && keys != nil {
		err = f.follower(keys)
	}
	if err != nil {
		return err
	}
	f.markSeen(writes)
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.moved)
	f.position, f.moved = position, make(chan struct{})
	return nil
}

func (f *following) dropOthers(writes []*write) (dropped []string, err error) {
	kept := map[string]bool{}
	for _, w := range writes {
		kept[w.key] = true
	}
	f.applying.Lock()
	defer f.applying.Unlock()
	var changes []store.Change
	keys, err := f.Durable.Keys("")
	for _, key := range keys {
		if kept[key] || store.IsOwnKey(key) {
			continue
		}
		// The stream keeps only a key's last revision, so one that was rewritten during the read is still to come.
		switch exists, err := f.inStream(key); {
		case err != nil:
			return nil, err
		case !exists:
			dropped, changes = append(dropped, key), append(changes, store.Change{Key: key})
		}
	}
	f.mu.Lock()
	for _, key := range dropped {
		delete(f.entries, recordsPrefix+f.seal.name(key))
	}
	f.mu.Unlock()
	return dropped, errors.Join(err, f.Durable.WriteAll(changes))
}

func (s *Store) inStream(key string) (bool, error) {
	ctx, cancel := context.WithTimeout(s.life, s.patience())
	defer cancel()
	_, err := s.bound.Load().records.GetLastMsgForSubject(ctx, s.subject(recordsPrefix+s.seal.name(key)))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) reached() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.position
}

// barrier lets all who catch up at one time share a question to NATS. Each gets the answer to one that was asked after it came.
type barrier struct {
	asking bool
	next   *question
}

type question struct {
	answered chan struct{}
	sequence uint64
	err      error
}

// CatchUp returns once the replica has all that had been committed, anywhere, when it was called.
func (s *Store) CatchUp(ctx context.Context) error {
	if err := s.Problem(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*s.patience())
	defer cancel()
	q := s.askSequence()
	for wait := q.answered; ; {
		select {
		case <-wait:
		case <-ctx.Done():
			return fmt.Errorf("%w: it has not caught up in time", ErrCutOff)
		}
		if q.err != nil {
			return fmt.Errorf("%w: %w", ErrCutOff, q.err)
		}
		s.mu.Lock()
		position := s.position
		wait = s.moved
		if s.mu.Unlock(); position >= q.sequence {
			return nil
		}
	}
}

func (s *Store) askSequence() *question {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.barrier.next == nil {
		s.barrier.next = &question{answered: make(chan struct{})}
	}
	if !s.barrier.asking {
		s.barrier.asking = true
		go s.answerQuestions()
	}
	return s.barrier.next
}

func (s *Store) answerQuestions() {
	for {
		s.mu.Lock()
		q := s.barrier.next
		s.barrier = barrier{asking: q != nil}
		if s.mu.Unlock(); q == nil {
			return
		}
		q.sequence, q.err = s.lastSequence(s.life)
		close(q.answered)
	}
}
