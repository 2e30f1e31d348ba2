package store

import (
	"errors"
	"io"
)

// Store is what a server needs of its durable data. Durable is one, and a cluster's is another.
type Store interface {
	Get(key string) ([]byte, error)
	Scan(prefix string, visit func(key string, value []byte) error) error
	Keys(prefix string) ([]string, error)
	Commit(changes ...Change) error
	WriteAll(changes []Change) error

	NewBlobWriter() *BlobWriter
	ReadBlob(sum string) ([]byte, error)
	OpenBlob(sum string) (io.ReadSeekCloser, error)
	SweepBlobs(keep map[string]bool) error

	Backup(to io.Writer) error
	Reclaim()
	Close() error
}

// ErrConflict says that a commit was not made, since another replica had changed one of its keys.
var ErrConflict = errors.New("another replica changed the same record at the same time")

// A commit of several changes must stay within these.
const (
	MaxChanges = 900
	MaxBytes   = 768 << 10
)

// IsOwnKey reports whether a key is one that the store keeps for itself.
func IsOwnKey(key string) bool { return key != "" && key[0] == 0 }
