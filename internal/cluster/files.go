package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/saltern/saltern/store"
)

const transfersAtOnce = 8

// transferTime allows for a megabyte a second.
func (s *Store) transferTime(bytes int64) time.Duration {
	return 2*s.patience() + time.Duration(bytes>>20)*time.Second
}

// header starts each object, within its encryption.
type header struct {
	Size   int64
	Secret bool
}

func (s *Store) put(b store.Blob, content io.Reader) error {
	ctx, cancel := context.WithTimeout(s.life, s.transferTime(b.Size))
	defer cancel()
	sealed, sealing := io.Pipe()
	defer func() { _ = sealed.Close() }()
	go func() {
		plain, err := s.seal.closeStream(sealing)
		if err == nil {
			if err = binary.Write(plain, binary.BigEndian, header{b.Size, b.Secret}); err == nil {
				_, err = io.Copy(plain, content)
			}
			err = errors.Join(err, plain.Close())
		}
		sealing.CloseWithError(err)
	}()
	if _, err := s.bound.Load().files.Put(ctx, jetstream.ObjectMeta{Name: s.seal.name(b.Sum)}, sealed); err != nil {
		return fmt.Errorf("%w: storing a file: %w", ErrCutOff, err)
	}
	return nil
}

// get hands an object's contents to use, which must check them against their hash.
func (s *Store) get(sum string, use func(header, io.Reader) error) error {
	b := s.bound.Load()
	if b == nil || !s.conn.IsConnected() {
		return ErrCutOff
	}
	ctx, cancel := context.WithTimeout(s.life, s.patience())
	defer cancel()
	info, err := b.files.GetInfo(ctx, s.seal.name(sum))
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return fmt.Errorf("the file %.12s: %w", sum, store.ErrNotFound)
	}
	if err != nil {
		return err
	}
	ctx, cancel = context.WithTimeout(s.life, s.transferTime(int64(info.Size)))
	defer cancel()
	sealed, err := b.files.Get(ctx, info.Name)
	if err != nil {
		return err
	}
	defer func() { _ = sealed.Close() }()
	var h header
	plain, err := s.seal.openStream(sealed)
	if err == nil {
		err = binary.Read(plain, binary.BigEndian, &h)
	}
	if err != nil {
		return fmt.Errorf("reading the file %.12s from NATS: %w", sum, err)
	}
	return use(h, plain)
}

func sumOf(value []byte) string {
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:])
}

func (s *Store) putValue(value []byte) (string, error) {
	b := store.Blob{Sum: sumOf(value), Size: int64(len(value)), Secret: true}
	return b.Sum, s.put(b, bytes.NewReader(value))
}

func (s *Store) getValue(sum string) (value []byte, err error) {
	err = s.get(sum, func(_ header, from io.Reader) (err error) {
		if value, err = io.ReadAll(from); err == nil && sumOf(value) != sum {
			err = errors.New("a large record is damaged in NATS")
		}
		return err
	})
	return value, err
}

// NewBlobWriter starts a batch, whose blobs are in the cluster once Flush has returned.
func (s *Store) NewBlobWriter() *store.BlobWriter {
	w := s.Durable.NewBlobWriter()
	w.AfterFlush = func(blobs []store.Blob) error {
		if err := s.Problem(); err != nil {
			return err
		}
		return s.upload(blobs)
	}
	return w
}

func (s *Store) upload(blobs []store.Blob) error {
	return eachAtOnce(s.life, blobs, func(b store.Blob) error {
		content, err := s.Durable.OpenBlob(b.Sum)
		if err != nil {
			return err
		}
		return errors.Join(s.put(b, content), content.Close())
	})
}

// eachAtOnce does a few items at a time, each distinct one once, until one fails.
func eachAtOnce[T comparable](ctx context.Context, items []T, do func(T) error) error {
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(transfersAtOnce)
	seen := map[T]bool{}
	for _, item := range items {
		if !seen[item] && failed.Err() == nil {
			seen[item] = true
			group.Go(func() error { return do(item) })
		}
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// Stock copies the blobs that the replica lacks. One that the cluster lacks too has been swept, and is passed over.
func (s *Store) Stock(sums []string) error {
	return eachAtOnce(s.life, sums, func(sum string) error {
		if err := s.download(sum); !errors.Is(err, store.ErrNotFound) {
			return err
		}
		return nil
	})
}

func (s *Store) download(sum string) error {
	if s.HasBlob(sum) {
		return nil
	}
	return s.get(sum, func(h header, from io.Reader) error {
		w := s.Durable.NewBlobWriter()
		got, err := w.Add(h.Size, h.Secret, func(to io.Writer) error { _, err := io.Copy(to, from); return err })
		if err == nil && got != sum {
			return fmt.Errorf("the file %.12s is damaged in NATS", sum)
		}
		return errors.Join(err, w.Flush())
	})
}

// ReadBlob returns a blob's contents, from the cluster if the replica lacks them.
func (s *Store) ReadBlob(sum string) ([]byte, error) {
	if err := s.download(sum); err != nil {
		return nil, err
	}
	return s.Durable.ReadBlob(sum)
}

// OpenBlob is ReadBlob as a stream.
func (s *Store) OpenBlob(sum string) (io.ReadSeekCloser, error) {
	if err := s.download(sum); err != nil {
		return nil, err
	}
	return s.Durable.OpenBlob(sum)
}

// SweepBlobs deletes the blobs that are not to be kept, and old markers of deleted records. It needs the lease.
func (s *Store) SweepBlobs(keep map[string]bool) error {
	if err := s.CatchUp(s.life); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.life, 10*time.Minute)
	defer cancel()
	files, kept := s.bound.Load().files, map[string]bool{}
	objects, err := files.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return err
	}
	for sum := range keep {
		kept[s.seal.name(sum)] = true
	}
	s.mu.Lock()
	for _, e := range s.entries {
		if e.object != "" {
			kept[s.seal.name(e.object)] = true
		}
	}
	s.mu.Unlock()
	for _, listed := range objects {
		if kept[listed.Name] || time.Since(listed.ModTime) < s.grace {
			continue
		}
		// It may have been stored again since it was listed.
		now, err := files.GetInfo(ctx, listed.Name)
		if err == nil && now.NUID == listed.NUID {
			if err = s.CommitAsHolder(); err == nil {
				err = files.Delete(ctx, listed.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	return errors.Join(s.Durable.SweepBlobs(keep), s.purgeMarkers(ctx, keepMarkers))
}

func (s *Store) purgeMarkers(ctx context.Context, olderThan time.Duration) error {
	bucket, err := s.js.KeyValue(ctx, s.Name)
	if err != nil {
		return err
	}
	return bucket.PurgeDeletes(ctx, jetstream.DeleteMarkersOlderThan(olderThan))
}
