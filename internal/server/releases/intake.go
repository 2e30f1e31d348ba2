package releases

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/store"
)

// Intake is the right to store what no pointer reaches yet. One goroutine has it at a time, and no sweep runs meanwhile.
type Intake struct{ library *Library }

// Intake waits for that right.
func (l *Library) Intake() Intake {
	l.intake.Lock()
	return Intake{l}
}

// End gives the right up.
func (in Intake) End() { in.library.intake.Unlock() }

// Reset forgets what is stored, since another replica may have swept. It then learns from a release, if there is one, which contents need not be read again.
func (in Intake) Reset(from string) {
	l := in.library
	l.forgetUnlisted()
	clear(l.stored)
	clear(l.blobs)
	// Failing here only costs reading the contents.
	if r, err := l.Release(from); err == nil {
		if files, err := l.Snapshot(r.States[r.Saltenv]); err == nil {
			for _, f := range files.Files {
				l.blobs[f.Version] = blob{f.SHA256, f.Size}
			}
		}
	}
}

// Write makes releases durable, with any other records that they need.
func (in Intake) Write(made []*Release, with []store.Change) error {
	with = slices.Clip(with)
	for _, r := range made {
		with = append(with, r.Seal())
	}
	if err := in.library.store.WriteAll(with); err != nil {
		return err
	}
	for _, r := range made {
		in.library.byID.Store(r.ID, r)
	}
	return nil
}

// Each costs a stored snapshot until the next sweep.
const maxUnlisted = 256

// KeepUnlisted lets a release that is not stored be found by its id for a while.
func (in Intake) KeepUnlisted(r *Release) *Release {
	l := in.library
	r.Unlisted = true
	if r.Seal(); len(l.unlisted) >= maxUnlisted {
		l.forgetUnlisted()
	}
	if !slices.Contains(l.unlisted, r.ID) {
		l.unlisted = append(l.unlisted, r.ID)
	}
	l.byID.Store(r.ID, r)
	return r
}

func (l *Library) forgetUnlisted() {
	for _, id := range l.unlisted {
		l.byID.Delete(id)
	}
	l.unlisted = nil
}

// StoreAgain writes a state file whose stored copy is damaged. It must not be given pillar, which it would store unencrypted.
func (in Intake) StoreAgain(sum string, f site.File) error {
	// Another request may have done it meanwhile.
	if whole, err := in.library.store.OpenBlob(sum); err == nil {
		return whole.Close()
	}
	blobs := in.library.store.NewBlobWriter()
	_, err := addBlob(blobs, f, false)
	return errors.Join(err, blobs.Flush())
}

// UnreadableError is a failure of a source, as opposed to one of the store.
type UnreadableError struct{ error }

func (e UnreadableError) Unwrap() error { return e.error }

// Ingest makes a tree durable, unless it is already, and returns its snapshot's id.
// A snapshot of states never holds a file from under a pillar root.
func (in Intake) Ingest(tree *site.Tree, isPillar bool) (string, error) {
	l := in.library
	key, err := tree.Key()
	if err != nil {
		return "", err
	}
	id := records.ShortHash(fmt.Append(nil, isPillar, key))
	if l.stored[id] {
		return id, nil
	}
	if _, err = l.store.Get(records.SnapshotPrefix + id); errors.Is(err, store.ErrNotFound) {
		err = l.writeSnapshot(id, tree, isPillar)
	} else if err == nil {
		err = l.renewOrigins(id, tree)
	}
	l.stored[id] = err == nil
	return id, err
}

// IngestPillar is Ingest for each environment of each layer.
func (in Intake) IngestPillar(layers [][]site.Env) ([]Layer, error) {
	stored := make([]Layer, len(layers))
	for i, envs := range layers {
		for _, e := range envs {
			id, err := in.Ingest(e.Tree, true)
			if err != nil {
				return nil, err
			}
			stored[i] = append(stored[i], Pillarenv{e.Name, id})
		}
	}
	return stored, nil
}

func (l *Library) writeSnapshot(id string, tree *site.Tree, isPillar bool) (err error) {
	listing, err := tree.List()
	if errors.Is(err, gitfs.ErrTooLarge) {
		return err
	}
	if err != nil {
		return UnreadableError{err}
	}
	origins, err := originsRecord(id, tree, listing)
	if err != nil {
		return err
	}
	s, blobs := &Snapshot{EmptyDirs: listing.EmptyDirs, Files: make([]Entry, 0, len(listing.Files))}, l.store.NewBlobWriter()
	isFlushed := false
	defer func() {
		// After any other failure of its commit, the record may have been written.
		if err != nil && (!isFlushed || errors.Is(err, store.ErrFull)) {
			blobs.Abort()
		}
	}()
	added := map[string]blob{}
	for _, f := range listing.Files {
		if f.Secret && !isPillar {
			continue
		}
		b, known := l.blobs[f.Version]
		if !known && f.Version != "" {
			if b, known = added[f.Version]; !known {
				if b, err = addBlob(blobs, f, isPillar); err != nil {
					return fmt.Errorf("storing %s: %w", f.Name, err)
				}
				if !isPillar || b.size <= store.MaxSecretBlob {
					added[f.Version] = b
				}
			}
		}
		s.Files = append(s.Files, Entry{f.Path, f.Name, f.Version, b.sum, b.size, f.Executable, f.Link})
	}
	slices.SortFunc(s.Files, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	if err := blobs.Flush(); err != nil {
		return err
	}
	isFlushed = true
	if err := l.store.Commit(origins, store.Change{Key: records.SnapshotPrefix + id, Value: records.Gzip(append(records.Put("", s).Value, '\n'))}); err != nil {
		return err
	}
	maps.Copy(l.blobs, added)
	_, err = l.loaded.Get(id, maxLoadedFiles, func() (*Snapshot, int, error) { return s, len(s.Files) + 1, nil })
	return err
}

// blob is contents that the store has.
type blob struct {
	sum  string
	size int64
}

func addBlob(blobs *store.BlobWriter, f site.File, secret bool) (b blob, err error) {
	if b.size, err = f.Size(); err != nil {
		return b, UnreadableError{err}
	}
	// No render can read so large a file of pillar, and it must not lie on disk unencrypted.
	if secret && b.size > store.MaxSecretBlob {
		return blob{sum: fmt.Sprintf("%x", sha256.Sum256([]byte(f.Version))), size: b.size}, nil
	}
	b.sum, err = blobs.Add(b.size, secret, func(to io.Writer) error {
		if err := f.Copy(to); err != nil {
			return UnreadableError{err}
		}
		return nil
	})
	return b, err
}
