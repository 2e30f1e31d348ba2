package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/saltern/saltern/store"
)

// Import copies the store that Open was given into a cluster that has no data, and only reads that store.
// Replicas wait until it has finished. If it is cut short, it can be run again.
func (s *Store) Import(ctx context.Context) (records, files int, err error) {
	// NATS may be starting too.
	revision, err := s.beginImport(ctx)
	for deadline := time.Now().Add(30 * time.Second); err != nil; revision, err = s.beginImport(ctx) {
		if _, final := errors.AsType[UnusableError](err); final || ctx.Err() != nil || time.Now().After(deadline) {
			return 0, 0, fmt.Errorf("cannot import into the cluster: %w", err)
		}
		pause(ctx, 200*time.Millisecond)
	}
	blobs, err := s.Blobs()
	if err == nil {
		err = s.upload(blobs)
	}
	if err == nil {
		records, err = s.importRecords(ctx)
	}
	if err == nil {
		_, err = s.writeFormat(ctx, strconv.Itoa(store.FormatVersion), revision)
	}
	return records, len(blobs), err
}

func (s *Store) beginImport(ctx context.Context) (uint64, error) {
	if !s.conn.IsConnected() {
		return 0, s.Problem()
	}
	ctx, cancel := context.WithTimeout(ctx, s.patience())
	defer cancel()
	b, err := s.bind(ctx, true)
	if err != nil {
		return 0, err
	}
	format, revision, err := s.readFormat(ctx, b)
	if err == nil && format != "" && format != importing {
		err = UnusableError("it has data already, and nothing was changed; choose another name under cluster, or delete its buckets")
	}
	if err == nil {
		revision, err = s.writeFormat(ctx, importing, revision)
	}
	if s.bound.Store(b); err == nil {
		err = b.records.Purge(ctx, jetstream.WithPurgeSubject(s.subject(recordsPrefix+">")))
	}
	return revision, err
}

func (s *Store) importRecords(ctx context.Context) (int, error) {
	keys, err := s.Keys("")
	if keys = slices.DeleteFunc(keys, store.IsOwnKey); err != nil {
		return 0, err
	}
	return len(keys), eachAtOnce(ctx, keys, func(key string) error {
		value, err := s.Get(key)
		if err != nil {
			return err
		}
		w, err := s.prepareWrite(store.Change{Key: key, Value: append([]byte{}, value...)})
		if err == nil {
			_, err = s.js.PublishMsg(ctx, &nats.Msg{Subject: s.subject(w.name), Data: s.seal.close(w.name, w.encode())})
		}
		return err
	})
}
