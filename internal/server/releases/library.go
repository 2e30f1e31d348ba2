package releases

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/recent"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/store"
)

// Library is the stored releases. It is safe for concurrent use.
type Library struct {
	// Mend, if set, is asked to store a damaged file again.
	Mend func(e Entry, cause error)

	store                   store.Store
	byID, catalogs, origins sync.Map
	loaded                  recent.Cache[string, *Snapshot]
	files                   recent.Cache[[5]string, *compiler.File]

	// intake guards the rest.
	intake sync.Mutex
	// stored and blobs remember the snapshots, and the versions of contents, that are durable.
	stored map[string]bool
	blobs  map[string]blob
	// unlisted holds the ids of the releases of commit ids and fallbacks, which no pointer reaches.
	unlisted []string
}

// The bounds of a generation, in files.
const maxLoadedFiles, maxSharedFiles = 60_000, 60_000

// NewLibrary reads from a store.
func NewLibrary(from store.Store) *Library {
	return &Library{store: from, stored: map[string]bool{}, blobs: map[string]blob{}}
}

// Forget drops a release from memory, since another replica has changed its record.
func (l *Library) Forget(id string) { l.byID.Delete(id) }

// Release reads one.
func (l *Library) Release(id string) (*Release, error) {
	if known, ok := l.byID.Load(id); ok {
		return known.(*Release), nil
	}
	text, err := l.store.Get(records.ReleasePrefix + id)
	if errors.Is(err, store.ErrNotFound) {
		return nil, refusal.NotFound.Errorf("there is no release %.40q; a replaced one is kept only for a while", id)
	}
	r := &Release{ID: id}
	if err == nil {
		err = json.Unmarshal(text, r)
	}
	if err == nil && r.Catalog != "" {
		err = l.readCatalog(r)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the release %s: %w", id, err)
	}
	l.byID.Store(id, r)
	return r, nil
}

func (l *Library) readCatalog(r *Release) error {
	known, ok := l.catalogs.Load(r.Catalog)
	if !ok {
		text, err := l.store.Get(records.CatalogPrefix + r.Catalog)
		shared := &sharedCatalog{}
		if err = cmp.Or(err, json.Unmarshal(text, shared)); err != nil {
			return err
		}
		known, _ = l.catalogs.LoadOrStore(r.Catalog, shared)
	}
	r.States, r.Names = known.(*sharedCatalog).States, known.(*sharedCatalog).Names
	return nil
}

// ForCompiler returns a release as the compiler takes it.
func (l *Library) ForCompiler(r *Release) *compiler.Release {
	out := &compiler.Release{Settings: r.Settings.Salt, Saltenv: r.Pin(), States: compiler.Roots{
		Names: r.Names, Open: func(name string) (*compiler.Snapshot, error) { return l.forCompiler(r.States[name]) },
	}}
	l.addPillar(out, r)
	return out
}

func (l *Library) readSnapshot(id string) (*Snapshot, error) {
	s := &Snapshot{}
	if err := records.GetGzipped(l.store, records.SnapshotPrefix+id, s); err != nil {
		return nil, fmt.Errorf("reading the snapshot %s: %w", id, err)
	}
	return s, nil
}

// Snapshot reads one.
func (l *Library) Snapshot(id string) (*Snapshot, error) {
	return l.loaded.Get(id, maxLoadedFiles, func() (*Snapshot, int, error) {
		s, err := l.readSnapshot(id)
		if err != nil {
			return nil, 0, err
		}
		return s, len(s.Files) + 1, nil
	})
}

// forCompiler shares unchanged files between snapshots, so that each is read and compared once.
func (l *Library) forCompiler(id string) (*compiler.Snapshot, error) {
	s, err := l.Snapshot(id)
	if err != nil {
		return nil, err
	}
	origins, err := l.originsOf(id)
	if err != nil {
		return nil, err
	}
	s.compiling.Do(func() {
		files := make([]*compiler.File, 0, len(s.Files))
		for _, e := range s.Files {
			if e.SHA256 == "" {
				continue
			}
			origin := origins.of(e.Path)
			file, _ := l.files.Get([5]string{e.Path, e.Name, e.SHA256, e.Link, origin.InDiagnostics()}, maxSharedFiles, func() (*compiler.File, int, error) {
				return l.compilerFile(e, origin), 1, nil
			})
			files = append(files, file)
		}
		s.compiled = compiler.NewSnapshot(files, s.EmptyDirs)
	})
	return s.compiled, nil
}

func (l *Library) compilerFile(e Entry, origin Commit) *compiler.File {
	name, size := e.SHA256, e.Size
	return compiler.NewFile(compiler.FileInfo{
		Path: e.Path, Name: e.Name, Repository: origin.InDiagnostics(), Size: func() (int64, error) { return size, nil },
		// A snapshot does not say which of a folder's files lie in a linked folder.
		MayBeLink: e.Link != "" || origin.ID == "",
		Copy: func(to io.Writer) error {
			text, err := l.store.ReadBlob(name)
			if errors.Is(err, store.ErrDamagedFile) && l.Mend != nil {
				l.Mend(e, err)
				text, err = l.store.ReadBlob(name)
			}
			if err == nil {
				_, err = to.Write(text)
			}
			return err
		},
		Hash: func() (sum [sha256.Size]byte, err error) {
			_, err = hex.Decode(sum[:], []byte(name))
			return sum, err
		},
	})
}
