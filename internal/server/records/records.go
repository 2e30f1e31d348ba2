// Package records is the format of the durable store, and writes to it with an audit trail.
//
// The prefixes and the JSON of the types are a promise to every later version.
package records

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/saltern/saltern/store"
)

// The prefixes of the records.
const (
	EnvPrefix      = "env/"
	ReleasePrefix  = "release/"
	CatalogPrefix  = "catalog/"
	SnapshotPrefix = "snapshot/"
	// OriginPrefix holds the commits of the snapshot with the same id.
	OriginPrefix   = "origin/"
	MinionPrefix   = "minion/"
	ActivityPrefix = "activity/"
	RunPrefix      = "run/"
	TokenPrefix    = "token/"
	// SignOutPrefix holds the sessions that were ended early, in the order in which they would have expired.
	SignOutPrefix = "signout/"
	AuditPrefix   = "audit/"
	ReviewPrefix  = "review/"
	NoticePrefix  = "notice/"
	PostPrefix    = "post/"
	ImportedKey   = "imported"
)

// Guard is a key that every change of one kind also writes, so that replicas compare it with all others of that kind.
type Guard string

// The guards. Unguarded is for records that stand alone.
const (
	Unguarded   Guard = ""
	EnvsGuard   Guard = "guard/envs"
	TokensGuard Guard = "guard/tokens"
)

// Put encodes a record.
func Put(key string, v any) store.Change {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err) // records hold plain data and JSON that has been checked
	}
	return store.Change{Key: key, Value: text}
}

// PutOrDelete is Put, or a deletion for nil.
func PutOrDelete[T any](key string, v *T) store.Change {
	if v == nil {
		return store.Change{Key: key}
	}
	return Put(key, v)
}

// Deletions returns the changes that delete some keys.
func Deletions(keys []string) (changes []store.Change) {
	for _, key := range keys {
		changes = append(changes, store.Change{Key: key})
	}
	return changes
}

// Scan decodes each record with a prefix.
func Scan[T any](from store.Store, prefix string, visit func(name string, v *T) error) error {
	return from.Scan(prefix, func(key string, text []byte) error {
		var v T
		if err := decode(key, text, &v); err != nil {
			return err
		}
		return visit(key[len(prefix):], &v)
	})
}

// All is Scan for many records, which it decodes on all cores. They come in the order of their keys.
func All[T any](from store.Store, prefix string) (all []*T, err error) {
	const batchSize = 256
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	var batch []store.Change
	flush := func() {
		records, decoded := batch, make([]*T, len(batch))
		for i := range decoded {
			decoded[i] = new(T)
		}
		all, batch = append(all, decoded...), nil
		decoding.Go(func() (err error) {
			for i := 0; i < len(records) && err == nil; i++ {
				err = decode(records[i].Key, records[i].Value, decoded[i])
			}
			return err
		})
	}
	err = from.Scan(prefix, func(key string, text []byte) error {
		if batch = append(batch, store.Change{Key: key, Value: slices.Clone(text)}); len(batch) == batchSize {
			flush()
		}
		return nil
	})
	flush()
	return all, errors.Join(err, decoding.Wait())
}

func decode(key string, text []byte, into any) error {
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("the stored record %q is damaged: %w", key, err)
	}
	return nil
}

// Reread decodes records as they are now. A deleted one is nil.
func Reread[T any](from store.Store, prefix string, names []string) (map[string]*T, error) {
	found := make(map[string]*T, len(names))
	for _, name := range names {
		text, err := from.Get(prefix + name)
		if found[name] = nil; errors.Is(err, store.ErrNotFound) {
			continue
		}
		if found[name] = new(T); err == nil {
			err = json.Unmarshal(text, found[name])
		}
		if err != nil {
			return nil, fmt.Errorf("reading the record %q: %w", prefix+name, err)
		}
	}
	return found, nil
}

// ShortHash is the id of a record with some contents.
func ShortHash(text []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(text)) }

// Making a packer costs more than packing a small record.
var packers = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

// Gzip packs a text.
func Gzip(text []byte) []byte {
	var packed bytes.Buffer
	packer := packers.Get().(*gzip.Writer)
	defer packers.Put(packer)
	packer.Reset(&packed)
	_, _ = packer.Write(text) // a buffer cannot fail
	_ = packer.Close()
	return packed.Bytes()
}

// GetGzipped decodes a record whose JSON is packed.
func GetGzipped(from store.Store, key string, into any) error {
	packed, err := from.Get(key)
	if err != nil {
		return err
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return err
	}
	return json.NewDecoder(text).Decode(into)
}
