package pipeline

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// snapshot is the files of one saltenv or pillarenv, sorted by path. It is never changed.
type snapshot struct {
	Files     []entry  `json:"files"`
	EmptyDirs []string `json:"empty_dirs,omitempty"`

	compiling, indexing sync.Once
	compiled            *compiler.Snapshot
	bySum               map[string]*entry
}

type entry struct {
	Path string `json:"path"`
	Name string `json:"name"`
	// Version is the source's own name for the contents, which saves reading them again.
	Version string `json:"version,omitempty"`
	// SHA256 is "" for a symlink that leads to no file.
	SHA256     string `json:"sha256,omitempty"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable,omitempty"`
	Link       string `json:"link,omitempty"`
}

// snapshots holds what has been read from the store lately.
type snapshots struct {
	loaded   recent[string, *snapshot]
	files    recent[[3]string, *compiler.File]
	contents recent[string, *content]
}

// The bounds of a generation, in files.
const maxLoadedFiles, maxSharedFiles = 60_000, 60_000

func shortHash(text []byte) string { return fmt.Sprintf("%.12x", sha256.Sum256(text)) }

func (s *snapshot) file(path string) *entry {
	i, found := slices.BinarySearchFunc(s.Files, path, func(e entry, path string) int { return strings.Compare(e.Path, path) })
	if !found || s.Files[i].SHA256 == "" {
		return nil
	}
	return &s.Files[i]
}

func (s *snapshot) withSum(sum string) *entry {
	s.indexing.Do(func() {
		s.bySum = make(map[string]*entry, len(s.Files))
		for i := range s.Files {
			s.bySum[s.Files[i].SHA256] = &s.Files[i]
		}
		delete(s.bySum, "")
	})
	return s.bySum[sum]
}

func (p *Pipeline) readSnapshot(id string) (*snapshot, error) {
	packed, err := p.durable.Get(snapshotPrefix + id)
	var text *gzip.Reader
	if err == nil {
		text, err = gzip.NewReader(bytes.NewReader(packed))
	}
	s := &snapshot{}
	if err == nil {
		err = json.NewDecoder(text).Decode(s)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the snapshot %s: %w", id, err)
	}
	return s, nil
}

func (p *Pipeline) snapshot(id string) (*snapshot, error) {
	return p.snapshots.loaded.get(id, maxLoadedFiles, func() (*snapshot, int, error) {
		s, err := p.readSnapshot(id)
		if err != nil {
			return nil, 0, err
		}
		return s, len(s.Files) + 1, nil
	})
}

// forCompiler shares unchanged files between snapshots, so that each is read and compared once.
func (p *Pipeline) forCompiler(id string) (*compiler.Snapshot, error) {
	s, err := p.snapshot(id)
	if err != nil {
		return nil, err
	}
	s.compiling.Do(func() {
		files := make([]*compiler.File, 0, len(s.Files))
		for _, e := range s.Files {
			if e.SHA256 == "" {
				continue
			}
			file, _ := p.snapshots.files.get([3]string{e.Path, e.Name, e.SHA256}, maxSharedFiles, func() (*compiler.File, int, error) {
				return p.compilerFile(e), 1, nil
			})
			files = append(files, file)
		}
		s.compiled = compiler.NewSnapshot(files, s.EmptyDirs)
	})
	return s.compiled, nil
}

func (p *Pipeline) compilerFile(e entry) *compiler.File {
	name, size := e.SHA256, e.Size
	return compiler.NewFile(compiler.FileInfo{
		Path: e.Path, Name: e.Name, Size: func() (int64, error) { return size, nil },
		Copy: func(to io.Writer) error {
			text, err := p.durable.ReadBlob(name)
			if errors.Is(err, store.ErrDamagedFile) {
				p.mendFile(e, err)
				text, err = p.durable.ReadBlob(name)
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

// mendFile stores a large state file again from the sources, if they still have it. It must not be given pillar, which it would store unencrypted.
func (p *Pipeline) mendFile(e entry, cause error) {
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	// Another request may have mended it meanwhile, and a replica gets it from the cluster.
	if whole, err := p.durable.OpenBlob(e.SHA256); err == nil {
		_ = whole.Close()
		return
	}
	c := p.sources.fresh()
	if c == nil {
		return
	}
	if f, found := c.FileOfVersion(e.Version); found {
		blobs := p.durable.NewBlobWriter()
		_, err := addBlob(blobs, f, false)
		if err = errors.Join(err, blobs.Flush()); err != nil {
			p.log.Error("a damaged file cannot be stored again", "path", e.Path, "cause", err)
			return
		}
		p.log.Warn("a damaged file was stored again", "path", e.Path, "cause", cause)
	}
}

// unreadableError is a failure of a source, as opposed to one of the store.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

// ingest makes a tree durable, unless it is already, and returns its snapshot's id.
// A snapshot of states never holds a file from under a pillar root. The caller holds sources.mu.
func (p *Pipeline) ingest(tree *site.Tree, isPillar bool) (string, error) {
	key, err := tree.Key()
	if err != nil {
		return "", err
	}
	id := shortHash(fmt.Append(nil, isPillar, key))
	if p.sources.stored[id] {
		return id, nil
	}
	if _, err = p.durable.Get(snapshotPrefix + id); errors.Is(err, store.ErrNotFound) {
		err = p.writeSnapshot(id, tree, isPillar)
	}
	p.sources.stored[id] = err == nil
	return id, err
}

func (p *Pipeline) writeSnapshot(id string, tree *site.Tree, isPillar bool) error {
	listing, err := tree.List()
	if errors.Is(err, gitfs.ErrTooLarge) {
		return err
	}
	if err != nil {
		return unreadableError{err}
	}
	s, blobs := &snapshot{EmptyDirs: listing.EmptyDirs, Files: make([]entry, 0, len(listing.Files))}, p.durable.NewBlobWriter()
	added := map[string]blob{}
	for _, f := range listing.Files {
		if f.Secret && !isPillar {
			continue
		}
		b, known := p.sources.blobs[f.Version]
		if !known && f.Version != "" {
			if b, known = added[f.Version]; !known {
				if b, err = addBlob(blobs, f, isPillar); err != nil {
					blobs.Abort()
					return fmt.Errorf("storing %s: %w", f.Name, err)
				}
				if !isPillar || b.size <= store.MaxSecretBlob {
					added[f.Version] = b
				}
			}
		}
		s.Files = append(s.Files, entry{f.Path, f.Name, f.Version, b.sum, b.size, f.Executable, f.Link})
	}
	slices.SortFunc(s.Files, func(a, b entry) int { return strings.Compare(a.Path, b.Path) })
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed) // the level is valid
	if err := errors.Join(json.NewEncoder(packer).Encode(s), packer.Close(), blobs.Flush()); err != nil {
		blobs.Abort()
		return err
	}
	if err := p.durable.Commit(store.Change{Key: snapshotPrefix + id, Value: packed.Bytes()}); err != nil {
		// After any other failure, the record may have been written.
		if errors.Is(err, store.ErrFull) {
			blobs.Abort()
		}
		return err
	}
	maps.Copy(p.sources.blobs, added)
	_, err = p.snapshots.loaded.get(id, maxLoadedFiles, func() (*snapshot, int, error) { return s, len(s.Files) + 1, nil })
	return err
}

// blob is contents that the store has.
type blob struct {
	sum  string
	size int64
}

func addBlob(blobs *store.BlobWriter, f site.File, secret bool) (b blob, err error) {
	if b.size, err = f.Size(); err != nil {
		return b, unreadableError{err}
	}
	// No render can read so large a file of pillar, and it must not lie on disk unencrypted.
	if secret && b.size > store.MaxSecretBlob {
		return blob{sum: fmt.Sprintf("%x", sha256.Sum256([]byte(f.Version))), size: b.size}, nil
	}
	b.sum, err = blobs.Add(b.size, secret, func(to io.Writer) error {
		if err := f.Copy(to); err != nil {
			return unreadableError{err}
		}
		return nil
	})
	return b, err
}
