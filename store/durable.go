package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// FormatVersion is that of the durable store and its backups.
const FormatVersion = 1

// Keys that start with a NUL are the store's own.
const (
	versionKey = "\x00version"
	blobPrefix = "\x00blob/"
)

// Durable holds records by key and blobs by hash. It is safe for concurrent use.
type Durable struct {
	db       *badger.DB
	key      Key
	largeDir string
	// checks holds a *fileCheck for each large blob that has been read.
	checks *sync.Map
}

// Open opens or makes the store in a folder. It refuses one of a later format.
func Open(dir string, key Key) (*Durable, error) {
	db, err := openBadger(smallTables(filepath.Join(dir, "records"), key).WithSyncWrites(true))
	if err != nil {
		return nil, openError(dir, err)
	}
	d := &Durable{db: db, key: key, largeDir: filepath.Join(dir, "files"), checks: new(sync.Map)}
	version, err := d.Get(versionKey)
	if errors.Is(err, ErrNotFound) {
		err = d.Commit(Change{versionKey, []byte(strconv.Itoa(FormatVersion))})
	} else if err == nil && string(version) != strconv.Itoa(FormatVersion) {
		err = fmt.Errorf("it has format %s, and this saltern reads format %d; use a newer saltern", version, FormatVersion)
	}
	if err != nil {
		return nil, errors.Join(openError(dir, err), db.Close())
	}
	partial, _ := filepath.Glob(filepath.Join(d.largeDir, partialPrefix+"*"))
	for _, name := range partial {
		_ = os.Remove(name) // left by a crash, and tried again at the next start
	}
	return d, nil
}

func openError(dir string, err error) error {
	remedy := ""
	switch {
	case errors.Is(err, ErrFull):
		remedy = "; free some space (the folders cache and mirrors may be deleted) and start again"
	case errors.Is(err, ErrDamaged):
		remedy = "; move the folder away, and then run `saltern restore` with a backup, or start without it"
	}
	return fmt.Errorf("cannot open the store in %s: %w%s", dir, err, remedy)
}

// Close ends the store's use. On a full disk, where Badger would crash as it closes, it returns
// ErrFull and the folder stays locked until the process ends. Every write is in Badger's log already.
func (d *Durable) Close() error {
	if err := checkRoomToFlush(d.db.Opts().Dir); err != nil {
		return fmt.Errorf("the store was left open, and has lost nothing: %w", err)
	}
	return d.db.Close()
}

// Get returns a record, or ErrNotFound.
func (d *Durable) Get(key string) ([]byte, error) { return get(d.db, key) }

// Scan visits the records whose keys start with a prefix, in order. A value is valid only during its visit.
func (d *Durable) Scan(prefix string, visit func(key string, value []byte) error) error {
	return d.scan(prefix, func(item *badger.Item) error {
		return item.Value(func(value []byte) error { return visit(string(item.Key()), value) })
	})
}

// Keys lists the keys that start with a prefix, in order.
func (d *Durable) Keys(prefix string) (keys []string, err error) {
	err = d.scan(prefix, func(item *badger.Item) error {
		keys = append(keys, string(item.Key()))
		return nil
	})
	return keys, err
}

func (d *Durable) scan(prefix string, visit func(*badger.Item) error) (err error) {
	defer survive(&err)
	return d.db.View(func(txn *badger.Txn) (err error) {
		items := txn.NewIterator(badger.IteratorOptions{Prefix: []byte(prefix)})
		defer items.Close()
		for items.Rewind(); items.Valid() && err == nil; items.Next() {
			err = visit(items.Item())
		}
		return err
	})
}

// Commit makes all the changes or none. Several must stay within MaxChanges and MaxBytes.
func (d *Durable) Commit(changes ...Change) error {
	if err := checkRoom(d.db.Opts().Dir, sizeOf(changes)); err != nil {
		return err
	}
	return d.db.Update(func(txn *badger.Txn) error { return apply(txn, changes) })
}

// WriteAll makes any number of changes. After an error or a crash, only some may have been made.
func (d *Durable) WriteAll(changes []Change) error { return writeBatch(d.db, changes) }

// Reclaim frees what it can of the space that large deleted values held.
func (d *Durable) Reclaim() {
	for checkRoom(d.db.Opts().Dir, 0) == nil && d.db.RunValueLogGC(0.5) == nil {
		continue
	}
}
