package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/fb"
	"github.com/dgraph-io/badger/v4/options"
	"github.com/dgraph-io/badger/v4/pb"
	"github.com/dgraph-io/badger/v4/table"
	"github.com/dgraph-io/badger/v4/y"
	"github.com/dgraph-io/ristretto/v2"
	"google.golang.org/protobuf/proto"
)

// verifyTables checks a Badger folder without changing it. Badger opens and compacts
// tables in goroutines of its own, where a panic at a damaged one would end the process.
func verifyTables(o badger.Options) error {
	listed, err := listedTables(o)
	if err == nil {
		err = checkNoneUnlisted(o.Dir, listed)
	}
	if err != nil || len(listed) == 0 {
		return err
	}
	keys, err := badger.OpenKeyRegistry(badger.KeyRegistryOptions{Dir: o.Dir, ReadOnly: true, EncryptionKey: o.EncryptionKey})
	if errors.Is(err, badger.ErrEncryptionKeyMismatch) {
		return errWrongKey
	}
	if err != nil {
		return damaged(badger.KeyRegistryFileName, err)
	}
	// Badger cannot read an encrypted table without a cache for its index.
	indexes, err := ristretto.NewCache(&ristretto.Config[uint64, *fb.TableIndex]{NumCounters: 1000, MaxCost: o.IndexCacheSize, BufferItems: 64})
	if err != nil {
		return err
	}
	defer indexes.Close()
	for id, entry := range listed {
		key, err := keys.DataKey(entry.KeyID)
		if err != nil {
			return damaged(badger.KeyRegistryFileName, err)
		}
		name := table.NewFilename(id, o.Dir)
		text, err := os.ReadFile(name)
		if err == nil {
			err = verifyTable(text, id, &table.Options{BlockSize: o.BlockSize, Compression: entry.Compression, DataKey: key, IndexCache: indexes, ChkMode: options.OnBlockRead})
		}
		if err == nil {
			continue
		}
		// Only a process that has the folder open drops a table meanwhile.
		now, listErr := listedTables(o)
		if _, stillListed := now[id]; listErr == nil && !stillListed {
			return errLocked
		}
		return damaged(filepath.Base(name), err)
	}
	return nil
}

// damaged blames a file's contents, unless the system refused to read them.
func damaged(file string, cause error) error {
	if errors.Is(cause, fs.ErrPermission) {
		return cause
	}
	return fmt.Errorf("%w: %s is missing, cut short or altered (%.100w)", ErrDamaged, file, cause)
}

func listedTables(o badger.Options) (map[uint64]badger.TableManifest, error) {
	file, err := os.Open(filepath.Join(o.Dir, badger.ManifestFilename))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	manifest, _, err := badger.ReplayManifestFile(file, o.ExternalMagicVersion, o)
	if err != nil {
		return nil, damaged(badger.ManifestFilename, err)
	}
	return manifest.Tables, nil
}

// checkNoneUnlisted finds a manifest that has lost its end. Badger would delete the newer
// tables without a word, taking them for leftovers of a crash. But a crash also leaves a lock or a log.
func checkNoneUnlisted(dir string, listed map[uint64]badger.TableManifest) error {
	entries, err := os.ReadDir(dir)
	var newestListed, newest uint64
	for id := range listed {
		newestListed = max(newestListed, id)
	}
	for _, entry := range entries {
		if entry.Name() == "LOCK" || filepath.Ext(entry.Name()) == ".mem" {
			return nil
		}
		if id, isTable := table.ParseFileID(entry.Name()); isTable {
			newest = max(newest, id)
		}
	}
	if newest > newestListed {
		return damaged(badger.ManifestFilename, fmt.Errorf("it does not list %s", table.IDToFilename(newest)))
	}
	return err
}

func verifyTable(text []byte, id uint64, o *table.Options) (err error) {
	// Badger exits, instead of panicking, at some lengths in a footer, so that is checked here first.
	rest, sum := cutSized(text)
	_, index := cutSized(rest)
	var want pb.Checksum
	if len(index) == 0 || proto.Unmarshal(sum, &want) != nil || y.VerifyChecksum(index, &want) != nil {
		return errors.New("its index does not match its checksum")
	}
	defer func() {
		if recover() != nil {
			err = errors.New("a block cannot be decoded")
		}
	}()
	opened, err := table.OpenInMemoryTable(text, id, o)
	if err != nil || opened.VerifyChecksum() != nil {
		return errors.New("a block does not match its checksum")
	}
	return nil
}

// cutSized takes a field, which its length follows, off the end of a table. It returns nil if that does not fit.
func cutSized(text []byte) (rest, field []byte) {
	end := len(text) - 4
	if end < 0 || int64(binary.BigEndian.Uint32(text[end:])) > int64(end) {
		return nil, nil
	}
	start := end - int(binary.BigEndian.Uint32(text[end:]))
	return text[:start], text[start:end]
}
