// Package store keeps a server's data in Badger, encrypted: a Durable store whose
// writes are synced before they are acknowledged, and a Cache that may be thrown away.
package store

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/dgraph-io/badger/v4"
)

// Errors that callers tell apart.
var (
	ErrNotFound = errors.New("not found")
	ErrFull     = errors.New("the disk is nearly full")
	// ErrDamaged says that the records cannot be read.
	ErrDamaged = errors.New("the store is damaged")
	// ErrDamagedFile says that a large blob's file did not match its hash. Adding the blob again mends it.
	ErrDamagedFile = errors.New("the file is cut short or altered, and has been set aside")

	errLocked   = errors.New("another saltern is using it")
	errWrongKey = errors.New("it was encrypted with another secret key")
)

// Key encrypts the stores and their backups.
type Key [32]byte

// LoadKey reads a key from a file. With create, it makes the file if there is none.
func LoadKey(path string, create bool) (key Key, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && create {
		_, _ = rand.Read(key[:]) // it never fails
		return key, WriteFile(path, []byte(hex.EncodeToString(key[:])+"\n"))
	}
	if err != nil {
		return key, fmt.Errorf("cannot read the secret key: %w", err)
	}
	raw, err := hex.DecodeString(strings.TrimSpace(string(text)))
	if err != nil || len(raw) != len(key) {
		return key, fmt.Errorf("the secret key %s must hold 64 hexadecimal digits", path)
	}
	return Key(raw), nil
}

// WriteFile writes a private file whole or not at all, and syncs it.
func WriteFile(path string, text []byte) error {
	return writeFile(filepath.Dir(path), func(f *os.File) (string, error) {
		_, err := f.Write(text)
		return filepath.Base(path), err
	})
}

const partialPrefix = ".partial-"

// writeFile has fill write a file and then name it.
func writeFile(dir string, fill func(*os.File) (name string, err error)) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, partialPrefix)
	if err != nil {
		return err
	}
	name, err := fill(file)
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(dir, name))
	}
	if err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return syncDir(dir)
}

// Badger writes through mapped files, so a full disk kills the process instead of
// failing a write. This much is kept free for its logs and compactions.
const reserve = 64 << 20

// measureFree is replaced by tests.
var measureFree = freeBytes

func checkRoom(dir string, bytes int64) error {
	if free, known := measureFree(dir); known && free < reserve+2*bytes {
		return fmt.Errorf("%w: %d MiB are free, and saltern keeps %d in reserve", ErrFull, free>>20, reserve>>20)
	}
	return nil
}

// CheckRoom returns ErrFull if a folder's disk is down to the space that a store keeps in reserve.
// Whatever else writes much to that disk should ask as it goes.
func CheckRoom(dir string) error { return checkRoom(dir, 0) }

// Opening and closing each write a table. They may use the reserve, so that a server can restart and go on serving.
const roomToFlush = 16 << 20

func checkRoomToFlush(dir string) error {
	if free, known := measureFree(dir); known && free < roomToFlush {
		return fmt.Errorf("%w: %d MiB are free, and it takes %d to start or stop and %d to accept changes", ErrFull, free>>20, roomToFlush>>20, reserve>>20)
	}
	return nil
}

// smallTables keeps values in the tables: compaction frees those, where the value log's collector often does not.
func smallTables(dir string, key Key) badger.Options {
	return badger.DefaultOptions(dir).WithLogger(nil).WithEncryptionKey(key[:]).
		WithMemTableSize(8 << 20).WithNumMemtables(2).WithBlockCacheSize(8 << 20).WithIndexCacheSize(8 << 20).
		WithValueLogFileSize(32 << 20).WithNumCompactors(2).WithNumLevelZeroTables(2).WithNumLevelZeroTablesStall(6).
		WithDetectConflicts(false).WithMetricsEnabled(false)
}

func openBadger(options badger.Options) (db *badger.DB, err error) {
	dir := options.Dir
	if err := os.MkdirAll(dir, 0o700); errors.Is(err, syscall.ENOSPC) {
		return nil, fmt.Errorf("%w: %w", ErrFull, err)
	} else if err != nil {
		return nil, err
	}
	defer survive(&err)
	if err := checkRoomToFlush(dir); err != nil {
		return nil, err
	}
	if err := verifyTables(options); err != nil {
		return nil, err
	}
	// A crash can leave an empty log, which fails one open and is gone by the next.
	for range 3 {
		db, err = badger.Open(options)
		switch {
		case err == nil:
			return db, nil
		case errors.Is(err, badger.ErrEncryptionKeyMismatch):
			return nil, errWrongKey
		case strings.Contains(err.Error(), "directory lock"):
			return nil, errLocked
		}
	}
	return nil, err
}

// survive turns Badger's panic at a damaged table into an error.
func survive(err *error) {
	if raised := recover(); raised != nil {
		*err = fmt.Errorf("%w: %.200v", ErrDamaged, raised)
	}
}

func get(db *badger.DB, key string) (value []byte, err error) {
	defer survive(&err)
	err = db.View(func(txn *badger.Txn) error {
		item, err := txn.Get([]byte(key))
		if err == nil {
			value, err = item.ValueCopy(nil)
		}
		return err
	})
	if errors.Is(err, badger.ErrKeyNotFound) {
		err = ErrNotFound
	}
	return value, err
}

// Change sets a key, or deletes it if Value is nil.
type Change struct {
	Key   string
	Value []byte
}

type writer interface {
	Set(key, value []byte) error
	Delete(key []byte) error
}

func apply(to writer, changes []Change) (err error) {
	for i := 0; i < len(changes) && err == nil; i++ {
		if c := changes[i]; c.Value == nil {
			err = to.Delete([]byte(c.Key))
		} else {
			err = to.Set([]byte(c.Key), c.Value)
		}
	}
	return err
}

func sizeOf(changes []Change) (bytes int64) {
	for _, c := range changes {
		bytes += int64(len(c.Key) + len(c.Value))
	}
	return bytes
}

func writeBatch(db *badger.DB, changes []Change) error {
	if err := checkRoom(db.Opts().Dir, sizeOf(changes)); err != nil {
		return err
	}
	batch := db.NewWriteBatch()
	defer batch.Cancel()
	if err := apply(batch, changes); err != nil {
		return err
	}
	return batch.Flush()
}
