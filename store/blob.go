package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// LargeBlob is the size past which a blob that is no secret is kept as a plain file, to be streamed.
const LargeBlob = 256 << 10

// MaxSecretBlob is the size of the largest blob that is kept encrypted.
const MaxSecretBlob = 16 << 20

// Blob describes stored contents. Secret ones are kept encrypted, whatever their size.
type Blob struct {
	Sum    string
	Size   int64
	Secret bool
}

// BlobWriter adds blobs in batches. They are durable once Flush has returned.
type BlobWriter struct {
	// AfterFlush, if set, is given the blobs that each Flush has made durable, and may fail it.
	AfterFlush func([]Blob) error

	added []Blob
	// created lists the large blobs that the store did not have before.
	created []string
	store   *Durable
	pending []Change
	bytes   int
}

// NewBlobWriter starts a batch.
func (d *Durable) NewBlobWriter() *BlobWriter { return &BlobWriter{store: d} }

// Add stores what write writes, which is size bytes, and returns its SHA-256 in hexadecimal.
func (w *BlobWriter) Add(size int64, secret bool, write func(io.Writer) error) (sum string, err error) {
	hasher := sha256.New()
	if secret && size > MaxSecretBlob {
		return "", fmt.Errorf("it is larger than the limit of %d MiB for pillar", MaxSecretBlob>>20)
	}
	if size > LargeBlob && !secret {
		if err := checkRoom(w.store.db.Opts().Dir, size/2); err != nil {
			return "", err
		}
		return w.addLarge(size, write)
	}
	text := bytes.NewBuffer(make([]byte, 0, size+1))
	if err := write(io.MultiWriter(text, hasher)); err != nil {
		return "", err
	}
	sum = hex.EncodeToString(hasher.Sum(nil))
	w.pending, w.added = append(w.pending, Change{blobPrefix + sum, text.Bytes()}), append(w.added, Blob{sum, size, secret})
	if w.bytes += text.Len(); w.bytes > 8<<20 {
		err = w.Flush()
	}
	return sum, err
}

func (w *BlobWriter) addLarge(size int64, write func(io.Writer) error) (sum string, err error) {
	dir, hasher, isNew := w.store.largeDir, sha256.New(), false
	err = writeFile(dir, func(f *os.File) (string, error) {
		err := write(io.MultiWriter(f, hasher))
		sum = hex.EncodeToString(hasher.Sum(nil))
		_, absent := os.Stat(filepath.Join(dir, sum))
		isNew = errors.Is(absent, fs.ErrNotExist)
		return sum, err
	})
	if err != nil {
		return sum, err
	}
	// A blob that replaces a damaged file is one that records name already.
	if wasDamaged := os.Remove(filepath.Join(dir, sum+damagedSuffix)) == nil; isNew && !wasDamaged {
		w.created = append(w.created, sum)
	}
	w.added = append(w.added, Blob{sum, size, false})
	return sum, nil
}

// Abort deletes the large blobs that this writer was the first to add, so that a batch that
// did not fit does not keep the disk full. No record may name them, and no other writer may have added them.
func (w *BlobWriter) Abort() {
	for _, sum := range w.created {
		_ = os.Remove(filepath.Join(w.store.largeDir, sum)) // a sweep takes what stays
	}
	w.pending, w.added, w.created, w.bytes = nil, nil, nil, 0
}

// Flush makes the blobs durable.
func (w *BlobWriter) Flush() error {
	pending, added := w.pending, w.added
	if w.pending, w.added, w.bytes = nil, nil, 0; pending != nil {
		if err := w.store.WriteAll(pending); err != nil {
			return err
		}
	}
	if added == nil || w.AfterFlush == nil {
		return nil
	}
	return w.AfterFlush(added)
}

// HasBlob reports whether a blob is stored.
func (d *Durable) HasBlob(sum string) bool {
	if !isSum(sum) {
		return false
	}
	if _, err := os.Stat(filepath.Join(d.largeDir, sum)); err == nil {
		return true
	}
	keys, _ := d.Keys(blobPrefix + sum)
	return len(keys) > 0
}

// Blobs lists all that are stored.
func (d *Durable) Blobs() (all []Blob, err error) {
	large, err := d.largeBlobs()
	for _, sum := range large {
		info, err := os.Stat(filepath.Join(d.largeDir, sum))
		if err != nil {
			return nil, err
		}
		all = append(all, Blob{sum, info.Size(), false})
	}
	scanErr := d.Scan(blobPrefix, func(key string, value []byte) error {
		all = append(all, Blob{key[len(blobPrefix):], int64(len(value)), true})
		return nil
	})
	return all, errors.Join(err, scanErr)
}

func isSum(sum string) bool {
	return len(sum) == 2*sha256.Size && strings.Trim(sum, "0123456789abcdef") == ""
}

// ReadBlob returns a blob's contents, checked against its hash.
func (d *Durable) ReadBlob(sum string) ([]byte, error) {
	text, err := d.Get(blobPrefix + sum)
	if errors.Is(err, ErrNotFound) && isSum(sum) {
		text, err = d.readLarge(sum)
	} else if actual := sha256.Sum256(text); err == nil && hex.EncodeToString(actual[:]) != sum {
		err = ErrDamaged
	}
	if err != nil {
		return nil, readingError(sum, err)
	}
	return text, nil
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// OpenBlob returns a blob as a stream, checked against its hash.
func (d *Durable) OpenBlob(sum string) (io.ReadSeekCloser, error) {
	if isSum(sum) {
		file, err := d.openLarge(sum)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, readingError(sum, err)
		}
	}
	text, err := d.ReadBlob(sum)
	return inMemory{bytes.NewReader(text)}, err
}

func (d *Durable) largeBlobs() (sums []string, err error) {
	entries, err := os.ReadDir(d.largeDir)
	for _, entry := range entries {
		if isSum(entry.Name()) {
			sums = append(sums, entry.Name())
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return sums, err
}

// SweepBlobs deletes the blobs that are not to be kept. No blob may be added meanwhile.
func (d *Durable) SweepBlobs(keep map[string]bool) error {
	entries, err := os.ReadDir(d.largeDir)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	for _, entry := range entries {
		if sum := strings.TrimSuffix(entry.Name(), damagedSuffix); isSum(sum) && !keep[sum] {
			err = errors.Join(err, os.Remove(filepath.Join(d.largeDir, entry.Name())))
			d.checks.Delete(sum)
		}
	}
	keys, listErr := d.Keys(blobPrefix)
	var dropped []Change
	for _, key := range keys {
		if !keep[key[len(blobPrefix):]] {
			dropped = append(dropped, Change{Key: key})
		}
	}
	return errors.Join(err, listErr, d.WriteAll(dropped))
}
