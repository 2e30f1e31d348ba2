package releases

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// Roots says what a sweep must keep. Its functions are asked anew at each step, since pushes go on.
type Roots struct {
	Releases func() []string
	// Snapshots lists those that no release holds yet.
	Snapshots func() []string
}

// Sweep deletes the records and the files that the roots do not reach.
func (l *Library) Sweep(roots Roots, commit func([]store.Change) error) error {
	// Reading the snapshots is slow, so it is done once before pushes are kept waiting.
	m := newMarks()
	if unreached, err := l.mark(m, roots.Releases(), false); err != nil || unreached == nil {
		return err
	}
	if _, err := l.mark(m, roots.Releases(), true); err != nil {
		return err
	}
	defer l.store.Reclaim()
	defer l.Intake().End()
	l.forgetUnlisted()
	for _, id := range roots.Snapshots() {
		if err := l.markSnapshot(m, id, true); err != nil {
			return err
		}
	}
	unreached, err := l.mark(m, roots.Releases(), true)
	if err != nil {
		return err
	}
	for id := range l.byID.Range {
		if !m.releases[id.(string)] {
			l.byID.Delete(id)
		}
	}
	l.catalogs.Clear()
	l.origins.Clear()
	maps.DeleteFunc(l.stored, func(id string, _ bool) bool { return !m.snapshots[id] })
	maps.DeleteFunc(l.blobs, func(_ string, b blob) bool { return !m.blobs[b.sum] })
	// Records go before the blobs that they name, so a crash in between leaves nothing dangling.
	if err := commit(records.Deletions(unreached)); err != nil {
		return err
	}
	return l.store.SweepBlobs(m.blobs)
}

// BlobsOf holds the hashes of some snapshots' files. swept says that one of the snapshots is gone.
func (l *Library) BlobsOf(snapshots []string) (blobs map[string]bool, swept bool, err error) {
	m := newMarks()
	for _, id := range snapshots {
		if err := l.markSnapshot(m, id, true); errors.Is(err, store.ErrNotFound) {
			swept = true
		} else if err != nil {
			return nil, swept, err
		}
	}
	delete(m.blobs, "")
	return m.blobs, swept, nil
}

// StoredBlobs is BlobsOf for every stored snapshot.
func (in Intake) StoredBlobs() (map[string]bool, error) {
	in.library.forgetUnlisted()
	keys, err := in.library.store.Keys(records.SnapshotPrefix)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		keys[i] = strings.TrimPrefix(key, records.SnapshotPrefix)
	}
	blobs, _, err := in.library.BlobsOf(keys)
	return blobs, err
}

func newMarks() *marks { return &marks{snapshots: map[string]bool{}, blobs: map[string]bool{}} }

// marks is what must stay.
type marks struct{ releases, snapshots, blobs map[string]bool }

// mark finds what some releases reach, and returns the keys of the releases and snapshots that they do not.
func (l *Library) mark(m *marks, roots []string, withBlobs bool) (unreached []string, err error) {
	m.releases = map[string]bool{}
	for _, id := range roots {
		m.releases[id] = true
	}
	delete(m.releases, "")
	reached := map[string]bool{}
	for id := range m.releases {
		r, err := l.Release(id)
		if err != nil {
			return nil, err
		}
		snapshots := r.pillarSnapshots()
		if r.Catalog == "" || !reached[records.CatalogPrefix+r.Catalog] {
			snapshots = slices.AppendSeq(snapshots, maps.Values(r.States))
		}
		reached[records.ReleasePrefix+id], reached[records.CatalogPrefix+r.Catalog] = true, true
		for _, id := range snapshots {
			reached[records.SnapshotPrefix+id], reached[records.OriginPrefix+id] = true, true
			if err := l.markSnapshot(m, id, withBlobs); err != nil {
				return nil, err
			}
		}
	}
	for _, prefix := range []string{records.ReleasePrefix, records.CatalogPrefix, records.SnapshotPrefix, records.OriginPrefix} {
		keys, err := l.store.Keys(prefix)
		if err != nil {
			return nil, err
		}
		unreached = append(unreached, slices.DeleteFunc(keys, func(key string) bool {
			return reached[key] || m.snapshots[strings.TrimPrefix(key, prefix)]
		})...)
	}
	return unreached, nil
}

func (l *Library) markSnapshot(m *marks, id string, withBlobs bool) error {
	if !withBlobs || m.snapshots[id] {
		return nil
	}
	s, err := l.readSnapshot(id)
	if err != nil {
		return err
	}
	for _, f := range s.Files {
		m.blobs[f.SHA256] = true
	}
	m.snapshots[id] = true
	return nil
}
