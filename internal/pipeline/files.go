package pipeline

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/saltern/saltern/gitfs"
	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// Tree is one saltenv's files in one release. Whatever is read through it comes from that release.
type Tree struct {
	Release, Saltenv string
	// Promoted is closed when some served release is replaced.
	Promoted <-chan struct{}

	p       *Pipeline
	release *release
	files   *snapshot
	pinned  bool
}

// Tree finds a saltenv's served release, or the release that is named.
func (p *Pipeline) Tree(saltenv, releaseID string) (t *Tree, err error) {
	s := p.state.Load()
	t = &Tree{p: p, Promoted: s.promoted, pinned: releaseID != ""}
	if t.release, err = p.find(s, saltenv, releaseID); err != nil {
		return nil, err
	}
	return t, t.open(saltenv)
}

func (t *Tree) open(saltenv string) (err error) {
	t.Release, t.Saltenv = t.release.id, cmp.Or(saltenv, t.release.Saltenv)
	id := t.release.States[t.Saltenv]
	if id == "" {
		return api.Problemf(http.StatusNotFound, "the release %s has no saltenv %.100q", t.Release, t.Saltenv)
	}
	t.files, err = t.p.snapshot(id)
	return err
}

// find returns the release that is named, or else a saltenv's served one. A head that was never served cannot be named.
func (p *Pipeline) find(s *state, saltenv, releaseID string) (*release, error) {
	if releaseID != "" {
		r, err := p.release(releaseID)
		if err != nil || r.unlisted {
			return r, err
		}
		if e := s.envs[r.Saltenv]; e == nil || !slices.ContainsFunc(e.History, func(entry api.Promotion) bool { return entry.Release == releaseID }) {
			return nil, api.Problemf(http.StatusNotFound, "the release %s has not been served, or is no longer kept", releaseID)
		}
		return r, nil
	}
	name := cmp.Or(saltenv, p.usual)
	e, err := s.servedEnv(name)
	if err == nil {
		return p.release(e.Served)
	}
	if known := s.envs[name]; known == nil || known.Head == "" {
		if r, failure := p.unlisted(s, name); r != nil || failure != nil {
			return r, failure
		}
	}
	return nil, err
}

// Each costs a stored snapshot until the next sweep.
const maxUnlisted = 256

// unlisted makes a release for what Salt serves without listing it: a commit id, or a name that falls back.
func (p *Pipeline) unlisted(s *state, name string) (*release, error) {
	if p.leads() || len(name) > 255 {
		return p.unlistedHere(s, name)
	}
	ctx, cancel := context.WithTimeout(p.life, 30*time.Second)
	defer cancel()
	answer, err := p.askHolder(ctx, "unlisted", name)
	if err != nil || answer.Release == nil {
		return nil, err
	}
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	return p.keepUnlisted(answer.Release), nil
}

func (p *Pipeline) unlistedHere(s *state, name string) (*release, error) {
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	c := p.sources.fresh()
	// A replica that lags may ask for a listed saltenv, whose head has to pass the gate.
	if c == nil || len(name) > 255 || slices.Contains(c.Saltenvs, name) {
		return nil, nil
	}
	p.rememberStored()
	tree := c.States(name)
	if tree == nil {
		return nil, nil
	}
	id, commit := "", tree.Commit
	// A fallback must not get round the gate, so it gets what the saltenv of its branch serves.
	if e := s.envs[c.FallbackOf(name)]; e != nil {
		if _, err := s.servedEnv(e.Name); err != nil {
			return nil, err
		}
		served, err := p.release(e.Served)
		if err != nil {
			return nil, err
		}
		id, commit = served.States[e.Name], served.Commit
	} else {
		var err error
		if id, err = p.ingest(tree, false); errors.Is(err, gitfs.ErrTooLarge) {
			return nil, api.Problemf(http.StatusNotFound, "the saltenv %.100q is skipped: %v", name, err)
		} else if err != nil {
			return nil, err
		}
	}
	own := &catalog{c.State, maps.Clone(c.snapshots), map[string]string{name: commit}, c.term, nil}
	own.snapshots[name] = id
	r, err := p.newRelease(own, name)
	if err != nil {
		return nil, err
	}
	r.Names = append(slices.Clip(r.Names), name)
	return p.keepUnlisted(r), nil
}

// keepUnlisted lets a release be found by its id for a while. The caller holds sources.mu.
func (p *Pipeline) keepUnlisted(r *release) *release {
	r.unlisted = true
	if r.seal(); len(p.sources.unlisted) >= maxUnlisted {
		p.forgetUnlisted()
	}
	p.sources.unlisted[r.id] = r
	p.releases.Store(r.id, r)
	return r
}

func (p *Pipeline) forgetUnlisted() {
	for id := range p.sources.unlisted {
		p.releases.Delete(id)
	}
	clear(p.sources.unlisted)
}

func (e *entry) shown() api.File {
	f := api.File{Path: e.Path, Mode: "0644", Size: e.Size, SHA256: e.SHA256, Link: e.Link}
	if e.Executable {
		f.Mode = "0755"
	}
	return f
}

// Manifest lists the files.
func (t *Tree) Manifest() *api.Manifest {
	m := &api.Manifest{Release: t.Release, Saltenv: t.Saltenv, Files: make([]api.File, len(t.files.Files)), EmptyDirs: t.files.EmptyDirs, Options: t.release.nodeOptions()}
	if t.Saltenv == t.release.Saltenv {
		m.Commit = t.release.Commit
	}
	for i := range t.files.Files {
		m.Files[i] = t.files.Files[i].shown()
	}
	return m
}

// File finds a file by its path, which is a plain key: no other spelling of it is understood.
func (t *Tree) File(path string) (api.File, error) {
	if e := t.files.file(path); e != nil {
		return e.shown(), nil
	}
	return api.File{}, api.Problemf(http.StatusNotFound, "there is no file %.300q in the saltenv %s", path, t.Saltenv)
}

// Family returns the tree and those of the other saltenvs that its highstate reads, all from its release.
func (t *Tree) Family() ([]*Tree, error) {
	family := []*Tree{t}
	e := t.p.state.Load().envs[t.release.Saltenv]
	for i := 0; e != nil && i < len(e.Reads); i++ {
		if id := t.release.States[e.Reads[i]]; id != "" && e.Reads[i] != t.Saltenv {
			other := *t
			var err error
			if other.files, err = t.p.snapshot(id); err != nil {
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
	return e.shown(), nil
}

func (t *Tree) entryWithSum(sum string) (*entry, error) {
	if e := t.files.withSum(sum); e != nil {
		return e, nil
	}
	releases := []string{t.Release}
	if e := t.p.state.Load().envs[t.release.Saltenv]; e != nil && !t.pinned {
		for _, entry := range e.History[:min(len(e.History), maxSearched)] {
			releases = append(releases, entry.Release)
		}
	}
	for _, id := range slices.Compact(releases) {
		older, err := t.p.Tree("", id)
		if id == "" || err != nil {
			continue
		}
		family, err := older.Family()
		if err != nil {
			return nil, err
		}
		for _, member := range family {
			if e := member.files.withSum(sum); e != nil {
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
	c, err := t.p.snapshots.contents.get(f.SHA256, maxContentBytes, func() (*content, int, error) {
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
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, _ = packer.Write(text) // a buffer cannot fail
	if _ = packer.Close(); packed.Len() > len(text)*9/10 {
		return nil
	}
	return packed.Bytes()
}

// Open streams a file. One that is damaged or lost is stored again first.
func (t *Tree) Open(f api.File) (io.ReadSeekCloser, error) {
	stream, err := t.p.durable.OpenBlob(f.SHA256)
	if !errors.Is(err, store.ErrDamagedFile) && !errors.Is(err, fs.ErrNotExist) {
		return stream, err
	}
	if e, _ := t.entryWithSum(f.SHA256); e != nil {
		t.p.mendFile(*e, err)
	}
	return t.p.durable.OpenBlob(f.SHA256)
}

// ManifestJSON returns the manifest encoded, and gzipped if that pays. A whole fleet asks for it at once.
func (t *Tree) ManifestJSON() (plain, packed []byte) {
	c, _ := t.p.snapshots.contents.get(t.Release+t.Saltenv, maxContentBytes, func() (*content, int, error) {
		text := record("", t.Manifest()).Value
		return &content{text, sync.OnceValue(func() []byte { return pack(text) })}, len(text), nil
	})
	return c.plain, c.packed()
}
