package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/dgraph-io/badger/v4"
)

// Cache is a bounded store whose contents may vanish at any time. A fault in it reads as a miss.
// It is safe for concurrent use.
type Cache struct {
	dir   string
	key   Key
	limit int64

	mu sync.RWMutex
	// db is nil if the cache is off, or could not be opened.
	db    *badger.DB
	bytes int64
	epoch int
}

// OpenCache opens the cache in a folder, and starts it anew if it is damaged. A limit of 0 turns it off.
// The error says why it is empty or off; the Cache can be used all the same.
func OpenCache(dir string, key Key, limit int64) (*Cache, error) {
	c := &Cache{dir: dir, key: key, limit: limit}
	if limit == 0 {
		return c, os.RemoveAll(dir)
	}
	c.bytes = bytesIn(dir)
	switch err := c.open(); {
	case errors.Is(err, errLocked):
		return c, err
	case err != nil:
		return c, errors.Join(fmt.Errorf("the cache is started anew: %.200w", err), c.restart())
	}
	return c, nil
}

// open puts large values into the log, since to compact them takes many times their size in memory. Only emptying the cache frees them.
func (c *Cache) open() (err error) {
	c.db, err = openBadger(smallTables(c.dir, c.key).WithMemTableSize(2 << 20).WithBlockCacheSize(2 << 20).WithValueThreshold(64 << 10).WithValueLogFileSize(4 << 20))
	return err
}

func bytesIn(dir string) (bytes int64) {
	entries, _ := os.ReadDir(dir) // opening it tells what is wrong
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && (filepath.Ext(entry.Name()) == ".sst" || filepath.Ext(entry.Name()) == ".vlog") {
			bytes += info.Size()
		}
	}
	return bytes
}

// Bytes is about how much has been put since the cache was emptied. What has been replaced still counts.
func (c *Cache) Bytes() int64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.bytes
}

// Empty throws everything away.
func (c *Cache) Empty() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.limit == 0 {
		return nil
	}
	return c.restart()
}

// FreeMemory opens the cache anew. Until then, all that has been written or read stays mapped.
func (c *Cache) FreeMemory() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.db == nil {
		return nil
	}
	if err := checkRoomToFlush(c.dir); err != nil {
		return err
	}
	if c.close() != nil || c.open() != nil {
		return c.restart()
	}
	return nil
}

func (c *Cache) restart() (err error) {
	if err := checkRoomToFlush(filepath.Dir(c.dir)); err != nil && c.db != nil {
		return err
	}
	_ = c.close() // it is being thrown away
	c.bytes, c.epoch = 0, c.epoch+1
	if err = os.RemoveAll(c.dir); err == nil {
		err = checkRoom(filepath.Dir(c.dir), 0)
	}
	if err == nil {
		err = c.open()
	}
	return err
}

func (c *Cache) close() (err error) {
	defer survive(&err)
	db := c.db
	if c.db = nil; db == nil {
		return nil
	}
	// Badger retries a flush for ever if its folder has been deleted.
	return errors.Join(os.MkdirAll(c.dir, 0o700), db.Close())
}

// Close ends the cache's use.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = 0
	if err := checkRoomToFlush(c.dir); err != nil && c.db != nil {
		c.db = nil
		return err
	}
	return c.close()
}

// Get returns a value, or nil.
func (c *Cache) Get(key string) []byte {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.db == nil {
		return nil
	}
	value, _ := get(c.db, key)
	return value
}

// Epoch changes whenever the cache has been emptied.
func (c *Cache) Epoch() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.epoch
}

// Put stores values. When they would pass the limit, or the folder is gone, the cache is emptied first.
func (c *Cache) Put(changes []Change) (err error) {
	size := sizeOf(changes)
	c.mu.Lock()
	if size > c.limit {
		c.mu.Unlock()
		return nil
	}
	if _, gone := os.Stat(filepath.Join(c.dir, badger.ManifestFilename)); gone != nil || c.db == nil || c.bytes+size > c.limit {
		err = c.restart()
	}
	c.bytes += size
	c.mu.Unlock()
	c.mu.RLock()
	defer c.mu.RUnlock()
	if err != nil || c.db == nil {
		return err
	}
	return writeBatch(c.db, changes)
}
