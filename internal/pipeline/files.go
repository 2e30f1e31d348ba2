package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
	"github.com/saltern/saltern/internal/server/saltenvs"
	"github.com/saltern/saltern/store"
)

// Tree is one saltenv's files in one release. Whatever is read through it comes from that release.
type Tree struct {
	Release, Saltenv string
	// Promoted is closed when some served release is replaced.
	Promoted <-chan struct{}

	p       *Pipeline
	release *releases.Release
	files   *releases.Snapshot
	pinned  bool
}

// Tree finds a saltenv's served release, or the release that is named.
func (p *Pipeline) Tree(saltenv, releaseID string) (*Tree, error) {
	return p.TreeFor("", saltenv, releaseID)
}

// TreeFor is Tree for a minion, which a rollout may have reached.
func (p *Pipeline) TreeFor(minion, saltenv, releaseID string) (t *Tree, err error) {
	s := p.saltenvs.Now()
	t = &Tree{p: p, Promoted: s.Promoted, pinned: releaseID != ""}
	if t.release, err = p.find(s, saltenv, cmp.Or(releaseID, p.canaryRelease(s, minion, saltenv))); err != nil {
		return nil, err
	}
	return t, t.open(saltenv)
}

func (t *Tree) open(saltenv string) (err error) {
	t.Release, t.Saltenv = t.release.ID, cmp.Or(saltenv, t.release.Saltenv)
	id := t.release.States[t.Saltenv]
	if id == "" {
		return api.Problemf(http.StatusNotFound, "the release %s has no saltenv %.100q", t.Release, t.Saltenv)
	}
	t.files, err = t.p.releases.Snapshot(id)
	return err
}

// canaryRelease is the one that a rollout gives a minion in place of a saltenv's served one, or "".
func (p *Pipeline) canaryRelease(s *saltenvs.State, minion, saltenv string) string {
	if e := s.Envs[cmp.Or(saltenv, p.usual)]; e != nil && e.ReleaseFor(minion) != e.Served {
		return e.Rollout.Release
	}
	return ""
}

// find returns the release that is named, or else a saltenv's served one. A head that was never served cannot be named.
func (p *Pipeline) find(s *saltenvs.State, saltenv, releaseID string) (*releases.Release, error) {
	if releaseID != "" {
		r, err := p.releases.Release(releaseID)
		if err != nil || r.Unlisted {
			return r, err
		}
		if e := s.Envs[r.Saltenv]; e == nil || !e.HasGiven(releaseID) {
			return nil, api.Problemf(http.StatusNotFound, "the release %s has not been served, or is no longer kept", releaseID)
		}
		return r, nil
	}
	name := cmp.Or(saltenv, p.usual)
	e, err := s.ServedEnv(name)
	if err == nil {
		return p.releases.Release(e.Served)
	}
	if known := s.Envs[name]; known == nil || known.Head == "" {
		if r, failure := p.unlisted(name); r != nil || failure != nil {
			return r, failure
		}
	}
	return nil, err
}

// unlisted makes a release for what Salt serves without listing it: a commit id, or a name that falls back.
func (p *Pipeline) unlisted(name string) (*releases.Release, error) {
	if p.leads() || len(name) > 255 {
		return p.fetcher.Unlisted(name)
	}
	ctx, cancel := context.WithTimeout(p.life, 30*time.Second)
	defer cancel()
	answer, err := p.askHolder(ctx, "unlisted", name)
	if err != nil || answer.Release == nil {
		return nil, err
	}
	in := p.releases.Intake()
	defer in.End()
	return in.KeepUnlisted(answer.Release), nil
}

func shownFile(e *releases.Entry) api.File {
	f := api.File{Path: e.Path, Mode: "0644", Size: e.Size, SHA256: e.SHA256, Link: e.Link}
	if e.Executable {
		f.Mode = "0755"
	}
	return f
}

// Manifest lists the files.
func (t *Tree) Manifest() *api.Manifest {
	m := &api.Manifest{Release: t.Release, Saltenv: t.Saltenv, Files: make([]api.File, len(t.files.Files)), EmptyDirs: t.files.EmptyDirs, Options: t.release.NodeOptions()}
	if t.Saltenv == t.release.Saltenv {
		m.Commit = t.release.Commit
	}
	for i := range t.files.Files {
		m.Files[i] = shownFile(&t.files.Files[i])
	}
	return m
}

// File finds a file by its path, which is a plain key: no other spelling of it is understood.
func (t *Tree) File(path string) (api.File, error) {
	if e := t.files.File(path); e != nil {
		return shownFile(e), nil
	}
	return api.File{}, api.Problemf(http.StatusNotFound, "there is no file %.300q in the saltenv %s", path, t.Saltenv)
}

// Family returns the tree and those of the other saltenvs that its highstate reads, all from its release.
func (t *Tree) Family() ([]*Tree, error) {
	family := []*Tree{t}
	e := t.p.saltenvs.Now().Envs[t.release.Saltenv]
	for i := 0; e != nil && i < len(e.Reads); i++ {
		if id := t.release.States[e.Reads[i]]; id != "" && e.Reads[i] != t.Saltenv {
			other := *t
			var err error
			if other.files, err = t.p.releases.Snapshot(id); err != nil {
				return nil, err
			}
			other.Saltenv, family = e.Reads[i], append(family, &other)
		}
	}
	return family, nil
}

// A plan's files are asked for soon after the plan, so only this many replaced releases are searched.
const maxSearched = 20

// WithSum finds a file by its hash among the state files of the release, or, unless it is pinned, of those that it replaced.
func (t *Tree) WithSum(sum string) (api.File, error) {
	e, err := t.entryWithSum(sum)
	if err != nil {
		return api.File{}, err
	}
	return shownFile(e), nil
}

func (t *Tree) entryWithSum(sum string) (*releases.Entry, error) {
	if e := t.files.WithSum(sum); e != nil {
		return e, nil
	}
	ids := []string{t.Release}
	if e := t.p.saltenvs.Now().Envs[t.release.Saltenv]; e != nil && !t.pinned {
		for _, entry := range e.History[:min(len(e.History), maxSearched)] {
			ids = append(ids, entry.Release)
		}
	}
	for _, id := range slices.Compact(ids) {
		older, err := t.p.Tree("", id)
		if id == "" || err != nil {
			continue
		}
		family, err := older.Family()
		if err != nil {
			return nil, err
		}
		for _, member := range family {
			if e := member.files.WithSum(sum); e != nil {
				return e, nil
			}
		}
	}
	return nil, api.Problemf(http.StatusNotFound, "the saltenv %s has no file with that hash", t.Saltenv)
}

// content is a small file in memory.
type content struct {
	plain []byte
	// packed is nil if gzip does not pay.
	packed func() []byte
}

const maxContentBytes = 16 << 20

// Small returns a file's bytes, and a way to get them gzipped. It returns nil for a file that must be streamed.
func (t *Tree) Small(f api.File) (plain []byte, packed func() []byte, err error) {
	if f.Size > store.LargeBlob {
		return nil, nil, nil
	}
	c, err := t.p.contents.Get(f.SHA256, maxContentBytes, func() (*content, int, error) {
		text, err := t.p.durable.ReadBlob(f.SHA256)
		if text == nil {
			text = []byte{}
		}
		return &content{text, sync.OnceValue(func() []byte { return pack(text) })}, 200 + len(text), err
	})
	return c.plain, c.packed, err
}

func pack(text []byte) []byte {
	if len(text) < 1024 {
		return nil
	}
	if packed := records.Gzip(text); len(packed) <= len(text)*9/10 {
		return packed
	}
	return nil
}

// Open streams a file. One that is damaged or lost is stored again first.
func (t *Tree) Open(f api.File) (io.ReadSeekCloser, error) {
	stream, err := t.p.durable.OpenBlob(f.SHA256)
	if !errors.Is(err, store.ErrDamagedFile) && !errors.Is(err, fs.ErrNotExist) {
		return stream, err
	}
	if e, _ := t.entryWithSum(f.SHA256); e != nil {
		t.p.fetcher.Mend(*e, err)
	}
	return t.p.durable.OpenBlob(f.SHA256)
}

// ManifestJSON returns the manifest encoded, and gzipped if that pays. A whole fleet asks for it at once.
func (t *Tree) ManifestJSON() (plain, packed []byte) {
	c, _ := t.p.contents.Get(t.Release+t.Saltenv, maxContentBytes, func() (*content, int, error) {
		text := records.Put("", t.Manifest()).Value
		return &content{text, sync.OnceValue(func() []byte { return pack(text) })}, len(text), nil
	})
	return c.plain, c.packed()
}
