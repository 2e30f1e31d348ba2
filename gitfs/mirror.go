package gitfs

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// ErrEmpty says that a remote has no branches.
var ErrEmpty = errors.New("the repository is empty; push a commit to it")

// Mirror is a disposable copy of a remote's objects. It belongs to one goroutine; its Views do not.
//
// Refs are not kept as git's files but taken whole from the remote's
// advertisement, so there is no lock to go stale, nothing to prune, and
// no moment at which a ref is missing.
type Mirror struct {
	// CheckRoom, if set, is asked after each MiB of a download, and stops it by returning an error.
	CheckRoom func() error

	remote Remote
	dir    string
	// view is of the last fetch, and generation names the folder that holds its packs.
	view       *View
	generation string
	damaged    bool
	// minimal says that the folder holds nothing but one whole fetch, and shrinking that the next is to make it so.
	minimal, shrinking bool
	wanted             []string
	trees              treeCache
}

// Each fetch leaves a pack, and each pack slows every read. Past this many, the mirror is fetched anew.
const maxPacks = 64

// The file that lists commits whose history is all there.
const tipsFile = "tips"

// NewMirror makes a mirror in a folder, and takes up what an earlier one left there.
func NewMirror(dir string, remote Remote) *Mirror {
	m := &Mirror{remote: remote, dir: dir}
	entries, _ := os.ReadDir(dir) // without them, the first fetch is a whole one
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), tipsFile)); err == nil {
			m.generation = entry.Name()
		}
	}
	return m
}

// Want has later fetches bring these refs too, such as refs/pull/7/head.
func (m *Mirror) Want(refs []string) { m.wanted = refs }

// Discard has the next fetch start from nothing. Call it when a View cannot be read.
func (m *Mirror) Discard() { m.damaged = true }

// Shrink has the next fetch delete the mirror before it downloads, which frees what force-pushes left
// behind; earlier Views cannot be read after that. It reports false, and does nothing, if there is nothing to free.
func (m *Mirror) Shrink() bool {
	m.shrinking = !m.minimal
	return m.shrinking
}

// Fetch brings the mirror up to date. It returns the same View for as long as no ref moves.
func (m *Mirror) Fetch(ctx context.Context) (*View, error) {
	packs, _ := filepath.Glob(filepath.Join(m.dir, m.generation, "objects", "pack", "*.pack"))
	fresh := m.damaged || m.shrinking || len(packs) == 0 || len(packs) >= maxPacks
	view, err := m.fetch(ctx, fresh)
	if _, unreachable := errors.AsType[unreachableError](err); err != nil && !fresh && !unreachable && !isFull(err) && ctx.Err() == nil {
		view, err = m.fetch(ctx, true)
	}
	if err != nil && ctx.Err() != nil {
		// go-git reports the context's error, or only the broken stream that came of it.
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, fetchError{m.remote.String(), err}
	}
	return view, nil
}

// fetchError is one line without credentials, whatever the server answered.
type fetchError struct {
	remote string
	cause  error
}

func (e fetchError) Unwrap() error { return e.cause }

func (e fetchError) Error() string {
	return fmt.Sprintf("cannot fetch %s: %.300s", e.remote, userInfo.ReplaceAllString(strings.Join(strings.Fields(e.cause.Error()), " "), "$1"))
}

// unreachableError is a failure before any object was asked for, which a fresh mirror would not cure.
type unreachableError struct{ error }

func (e unreachableError) Unwrap() error { return e.error }

// noRoomError is CheckRoom's refusal.
type noRoomError struct{ error }

func (e noRoomError) Unwrap() error { return e.error }

// isFull tells the failures that a second copy of the mirror would only make worse.
func isFull(err error) bool {
	_, refused := errors.AsType[noRoomError](err)
	return refused || errors.Is(err, syscall.ENOSPC)
}

func (m *Mirror) connect(ctx context.Context) (transport.UploadPackSession, *packp.AdvRefs, error) {
	a, err := m.remote.access()
	if err != nil {
		return nil, nil, err
	}
	type result struct {
		session transport.UploadPackSession
		refs    *packp.AdvRefs
		err     error
	}
	// An SSH handshake does not heed the context.
	done := make(chan result)
	go func() {
		var r result
		if r.session, r.err = openSession(a.endpoint, a.auth); r.err == nil {
			if r.refs, r.err = r.session.AdvertisedReferencesContext(ctx); r.err != nil {
				_ = r.session.Close()
			}
		}
		select {
		case done <- r:
		case <-ctx.Done():
			if r.err == nil {
				_ = r.session.Close()
			}
		}
	}()
	select {
	case r := <-done:
		if r.err == nil {
			limitAcks(a.endpoint, r.refs.Capabilities)
		}
		return r.session, r.refs, explain(r.err)
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
}

func (m *Mirror) fetch(ctx context.Context, fresh bool) (*View, error) {
	session, advertised, err := m.connect(ctx)
	if err != nil {
		return nil, unreachableError{err}
	}
	defer func() { _ = session.Close() }()
	view := newView(advertised, m.wanted)
	if len(view.Branches) == 0 {
		return nil, unreachableError{ErrEmpty}
	}
	m.keepDefaultBranch(view)
	if old := m.view; !fresh && old != nil && old.hasRefsOf(view) {
		return old, nil
	}
	if m.shrinking {
		m.removeAllBut()
		m.generation, m.shrinking = "", false
	}
	m.minimal = m.generation == ""
	generation := m.generation
	if fresh {
		generation = strconv.FormatInt(time.Now().UnixNano(), 10)
	}
	dir := filepath.Join(m.dir, generation)
	if err = m.download(ctx, session, advertised, dir, view.tips); err == nil {
		// A handle does not see packs that came after it was opened.
		view.storage, view.trees = openStorage(dir), &m.trees
		err = view.skipOddTags(m.view)
	}
	if err != nil {
		if removePartialPacks(dir); fresh {
			_ = os.RemoveAll(dir)
		}
		return nil, err
	}
	if fresh {
		m.removeAllBut(generation, m.generation)
	}
	m.view, m.generation, m.damaged = view, generation, false
	return view, nil
}

// removePartialPacks deletes what failed downloads left. go-git keeps such a file open, so only emptying it frees its space.
func removePartialPacks(dir string) {
	partial, _ := filepath.Glob(filepath.Join(dir, "objects", "pack", "tmp_pack_*"))
	for _, name := range partial {
		_, _ = os.Truncate(name, 0), os.Remove(name) // what stays goes with its generation
	}
}

func openStorage(dir string) *filesystem.Storage {
	return filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(16*cache.MiByte), filesystem.Options{LargeObjectThreshold: 4 << 20})
}

// download fetches what the tips need beyond those that are known to be whole.
func (m *Mirror) download(ctx context.Context, session transport.UploadPackSession, advertised *packp.AdvRefs, dir string, tips []plumbing.Hash) error {
	if err := os.MkdirAll(filepath.Join(dir, "objects", "pack"), 0o700); err != nil {
		return err
	}
	request := packp.NewUploadPackRequestFromCapabilities(advertised.Capabilities)
	if advertised.Capabilities.Supports(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress) // it takes no value, so it cannot fail
	}
	listed, _ := os.ReadFile(filepath.Join(dir, tipsFile))
	whole := map[plumbing.Hash]bool{}
	for _, id := range strings.Fields(string(listed)) {
		whole[plumbing.NewHash(id)] = true
		request.Haves = append(request.Haves, plumbing.NewHash(id))
	}
	request.Wants = slices.DeleteFunc(slices.Clone(tips), func(tip plumbing.Hash) bool { return whole[tip] })
	if len(request.Wants) > 0 {
		if err := m.receive(ctx, session, request, dir); err != nil {
			return err
		}
	}
	var text strings.Builder
	for _, tip := range tips {
		text.WriteString(tip.String() + "\n")
	}
	if err := os.WriteFile(filepath.Join(dir, tipsFile+".new"), []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, tipsFile+".new"), filepath.Join(dir, tipsFile))
}

func (m *Mirror) receive(ctx context.Context, session transport.UploadPackSession, request *packp.UploadPackRequest, dir string) error {
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	pack := bufferedPack(response, request.Capabilities)
	// A ref that moves to a commit we have already gets a pack without objects, which go-git cannot store.
	if header, err := pack.Peek(12); err == nil && string(header[8:]) == "\x00\x00\x00\x00" {
		_, _ = io.Copy(io.Discard, pack)
		return nil
	}
	if err = packfile.UpdateObjectStorage(openStorage(dir), &guardedReader{from: pack, checkRoom: m.CheckRoom}); err == nil {
		return nil
	}
	// Closing waits for a local git to exit, which it never does while its output lies unread.
	if endpoint, invalid := transport.NewEndpoint(m.remote.URL); invalid == nil && endpoint.Protocol == "file" {
		_, _ = io.Copy(io.Discard, response)
	}
	return err
}

// guardedReader ends a download before it fills the disk.
type guardedReader struct {
	from      io.Reader
	checkRoom func() error
	unchecked int
}

func (r *guardedReader) Read(p []byte) (int, error) {
	if r.checkRoom != nil && r.unchecked >= 1<<20 {
		if err := r.checkRoom(); err != nil {
			return 0, noRoomError{err}
		}
		r.unchecked = 0
	}
	n, err := r.from.Read(p)
	r.unchecked += n
	return n, err
}

func bufferedPack(response io.Reader, capabilities *capability.List) *bufio.Reader {
	switch {
	case capabilities.Supports(capability.Sideband64k):
		response = sideband.NewDemuxer(sideband.Sideband64k, response)
	case capabilities.Supports(capability.Sideband):
		response = sideband.NewDemuxer(sideband.Sideband, response)
	}
	return bufio.NewReader(response)
}

// removeAllBut spares the generation before the newest too, since its Views may still be read.
func (m *Mirror) removeAllBut(kept ...string) {
	entries, _ := os.ReadDir(m.dir)
	for _, entry := range entries {
		if !slices.Contains(kept, entry.Name()) {
			_ = os.RemoveAll(filepath.Join(m.dir, entry.Name())) // what stays is tried again next time
		}
	}
}
