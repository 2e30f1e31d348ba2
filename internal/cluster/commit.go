package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/saltern/saltern/store"
)

// A larger value goes to the object store, since NATS takes a megabyte at most.
const maxInline = 256 << 10

// moreHeader marks each message of a commit but the last, so that a replica never takes in half of one.
const moreHeader = "Saltern-More"

const recordsPrefix = "r."

// write is a record on its way to or from the stream. name is the last part of its subject.
type write struct {
	name string
	record
	// value is nil for a deletion.
	value    []byte
	sequence uint64
}

// Commit makes all the changes or none. It fails with store.ErrConflict if another replica has changed one of their keys meanwhile.
func (s *Store) Commit(changes ...store.Change) error { return s.commit(nil, changes) }

// CommitAsHolder is Commit that also fails once another replica has taken the lease, whether or not this one has noticed.
func (s *Store) CommitAsHolder(changes ...store.Change) error {
	return s.asHolder(func(renewal *write) error { return s.commit(renewal, changes) })
}

// WriteAll makes any number of changes, whatever others have made. After an error, only some may have been made.
func (s *Store) WriteAll(changes []store.Change) error {
	for part := range slices.Chunk(changes, store.MaxChanges/4) {
		if err := s.Insist(s.life, func() error { return s.Commit(part...) }); err != nil {
			return err
		}
	}
	return nil
}

const maxAttempts = 20

// Insist repeats a change that has met a conflict, each time after catching up. The caller must hold no lock that its follower needs.
func (s *Store) Insist(ctx context.Context, change func() error) error {
	err := change()
	for attempt := 1; errors.Is(err, store.ErrConflict) && attempt < maxAttempts; attempt++ {
		pause(ctx, jitter(attempt))
		if err = s.CatchUp(ctx); err == nil {
			err = change()
		}
	}
	return err
}

func (s *Store) commit(renewal *write, changes []store.Change) error {
	if err := s.Problem(); err != nil {
		return err
	}
	var writes []*write
	at := map[string]int{}
	for _, c := range changes {
		w, err := s.prepareWrite(c)
		if err != nil {
			return err
		}
		// A batch may hold each subject only once.
		if i, repeated := at[c.Key]; repeated {
			writes[i] = w
		} else {
			at[c.Key], writes = len(writes), append(writes, w)
		}
	}
	if renewal != nil {
		writes = append(writes, renewal)
	}
	if len(writes) == 0 {
		return nil
	}
	if err := s.publish(writes); err != nil {
		return err
	}
	if err := s.copyIn(writes); err != nil {
		return fmt.Errorf("%w: %w", ErrUncertain, err)
	}
	s.markSeen(writes)
	return nil
}

func (s *Store) prepareWrite(c store.Change) (*write, error) {
	w := &write{name: recordsPrefix + s.seal.name(c.Key), record: record{inline, c.Key, c.Value}, value: c.Value}
	if c.Value == nil {
		w.kind = deletion
	} else if len(c.Value) > maxInline {
		sum, err := s.putValue(c.Value)
		w.kind, w.body = inObject, []byte(sum)
		return w, err
	}
	return w, nil
}

// publish sends a batch, and gives each write its sequence. A write that has one already expects that instead of the one last seen.
func (s *Store) publish(writes []*write) error {
	messages := make([]*nats.Msg, len(writes))
	s.mu.Lock()
	for i, w := range writes {
		if e := s.entries[w.name]; e != nil && w.name != leaseKey {
			w.sequence = e.seen
		}
		messages[i] = &nats.Msg{Subject: s.subject(w.name), Header: nats.Header{jetstream.ExpectedLastSubjSeqHeader: {strconv.FormatUint(w.sequence, 10)}}}
	}
	s.mu.Unlock()
	for i, w := range writes {
		if messages[i].Data = s.seal.close(w.name, w.encode()); w.kind == deletion {
			messages[i].Header.Set("KV-Operation", "DEL")
		}
		if i < len(writes)-1 {
			messages[i].Header.Set(moreHeader, "1")
		}
	}
	// Closing must not cut off the giving up of the lease.
	ctx, cancel := context.WithTimeout(context.Background(), s.patience())
	defer cancel()
	ack, err := jetstreamext.PublishMsgBatch(ctx, s.js, messages, jetstreamext.BatchFlowControl{AckTimeout: s.patience()})
	if err != nil {
		return s.explain(ctx, err, writes)
	}
	for i, w := range writes {
		w.sequence = ack.Sequence - uint64(len(writes)-1-i)
	}
	return nil
}

// NATS gives the first of these codes for a revision that differs, and the second while another write to the key is under way.
const wrongSequence, writeUnderWay, tooManyBatches = 10071, 10164, 10210

func (s *Store) explain(ctx context.Context, err error, writes []*write) error {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	switch {
	case refused && slices.Contains([]jetstream.ErrorCode{wrongSequence, writeUnderWay, tooManyBatches}, refusal.ErrorCode):
		s.forgetPurged(ctx, writes)
		return store.ErrConflict
	case refused || errors.Is(err, nats.ErrNoResponders) || errors.Is(err, nats.ErrReconnectBufExceeded):
		return fmt.Errorf("%w: %w", ErrCutOff, err)
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}

// forgetPurged drops the revision of a deletion whose marker is gone, since the key then counts as never written.
func (s *Store) forgetPurged(ctx context.Context, writes []*write) {
	for _, w := range writes {
		s.mu.Lock()
		e := s.entries[w.name]
		suspect := e != nil && e.deleted
		s.mu.Unlock()
		if !suspect {
			continue
		}
		_, err := s.bound.Load().records.GetLastMsgForSubject(ctx, s.subject(w.name))
		s.mu.Lock()
		if errors.Is(err, jetstream.ErrMsgNotFound) && e.deleted && e.copied == w.sequence {
			delete(s.entries, w.name)
		}
		s.mu.Unlock()
	}
}

// copyIn writes to the replica's copy whatever is newer than it has.
func (s *Store) copyIn(writes []*write) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	var fresh []*write
	s.mu.Lock()
	for _, w := range writes {
		if e := s.entries[w.name]; w.name != leaseKey && (e == nil || e.copied < w.sequence) {
			fresh = append(fresh, w)
		}
	}
	s.mu.Unlock()
	var changes []store.Change
	bytes := 0
	for _, w := range fresh {
		if old, err := s.Durable.Get(w.key); (err == nil) != (w.value != nil) || !slices.Equal(old, w.value) {
			changes, bytes = append(changes, store.Change{Key: w.key, Value: w.value}), bytes+len(w.key)+len(w.value)
		}
	}
	var err error
	if len(changes) > store.MaxChanges || bytes > store.MaxBytes {
		err = s.Durable.WriteAll(changes)
	} else if changes != nil {
		err = s.Durable.Commit(changes...)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := 0; err == nil && i < len(fresh); i++ {
		w := fresh[i]
		if s.entries[w.name] == nil {
			s.entries[w.name] = &entry{}
		}
		e := s.entries[w.name]
		if e.copied, e.deleted, e.object = w.sequence, w.kind == deletion, ""; w.kind == inObject {
			e.object = string(w.body)
		}
	}
	return err
}

// markSeen lets later commits rest on these revisions.
func (s *Store) markSeen(writes []*write) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range writes {
		if e := s.entries[w.name]; w.name == leaseKey {
			s.lease.observe(w)
		} else if e != nil {
			e.seen = max(e.seen, w.sequence)
		}
	}
}
