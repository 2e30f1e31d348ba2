package agent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/store"
)

// shelf holds a release's files by hash, in the layout that our fileserver backend reads. No path from a tree reaches the disk, but those of custom modules.
type shelf struct {
	dir       string
	manifests map[string]*api.Manifest
}

func (s *shelf) blob(sum string) string { return filepath.Join(s.dir, "blobs", sum) }

func manifestName(release, saltenv string) string {
	return fmt.Sprintf("%s-%x", release, sha256.Sum256([]byte(saltenv)))
}

const downloadsAtOnce = 8

// add puts a saltenv on the shelf. A file that is there already is checked, and fetched again if it has changed.
func (s *shelf) add(ctx context.Context, m *api.Manifest, fetch func(ctx context.Context, sum string) (io.ReadCloser, error)) error {
	if err := os.MkdirAll(s.blob(""), 0o700); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(downloadsAtOnce)
	seen := map[string]bool{"": true}
	for _, f := range m.Files {
		if seen[f.SHA256] {
			continue
		}
		seen[f.SHA256] = true
		group.Go(func() error {
			if err := s.ensure(ctx, f, fetch); err != nil {
				return fmt.Errorf("cannot get salt://%s: %w", f.Path, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.manifests[m.Saltenv] = m
	index := map[string]string{}
	for name := range s.manifests {
		index[name] = manifestName(m.Release, name)
	}
	return errors.Join(s.write(filepath.Join("manifests", index[m.Saltenv]), m), s.write("index.json", object{"current": index}))
}

func (s *shelf) write(name string, v any) error {
	text, err := json.Marshal(v)
	if err != nil || !filepath.IsLocal(name) {
		return errors.Join(err, fmt.Errorf("cannot write %q", name))
	}
	return store.WriteFile(filepath.Join(s.dir, name), text)
}

func (s *shelf) ensure(ctx context.Context, f api.File, fetch func(context.Context, string) (io.ReadCloser, error)) error {
	if raw, err := hex.DecodeString(f.SHA256); err != nil || len(raw) != sha256.Size {
		return errors.New("the manifest gives it no valid hash")
	}
	if kept, err := os.Open(s.blob(f.SHA256)); err == nil && copyChecked(io.Discard, kept, f) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	from, err := fetch(ctx, f.SHA256)
	if err != nil {
		return err
	}
	// It needs no sync, since every run checks it.
	to, err := os.OpenFile(s.blob(f.SHA256), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return errors.Join(err, from.Close())
	}
	return errors.Join(copyChecked(to, from, f), to.Close())
}

func copyChecked(to io.Writer, from io.ReadCloser, f api.File) error {
	defer func() { _ = from.Close() }()
	hasher := sha256.New()
	if _, err := io.Copy(io.MultiWriter(to, hasher), io.LimitReader(from, f.Size+1)); err != nil {
		return err
	}
	if hex.EncodeToString(hasher.Sum(nil)) != f.SHA256 {
		return errors.New("its contents do not match its hash")
	}
	return nil
}

// customKinds lists the folders that saltutil.sync_all copies to a minion.
var customKinds = strings.Fields(`_beacons _clouds _engines _executors _grains _log_handlers _matchers _modules _output _proxy
	_renderers _returners _sdb _serializers _states _thorium _utils`)

// unpackCode writes the saltenvs' custom modules into one folder, where a later saltenv's win, as when Salt syncs them.
func (s *shelf) unpackCode(dir string, saltenvs []string) error {
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	for _, name := range saltenvs {
		for _, f := range s.manifests[name].Files {
			kind, _, nested := strings.Cut(f.Path, "/")
			if !nested || f.SHA256 == "" || !slices.Contains(customKinds, kind) || !filepath.IsLocal(f.Path) {
				continue
			}
			path := filepath.Join(dir, f.Path)
			text, err := os.ReadFile(s.blob(f.SHA256))
			if err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)); err == nil {
				err = os.WriteFile(path, text, 0o600)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// sweep removes the files that neither the shelf's manifests nor the others name.
func (s *shelf) sweep(others map[string]*api.Manifest) (err error) {
	keep := map[string]bool{}
	for _, manifests := range []map[string]*api.Manifest{s.manifests, others} {
		for _, m := range manifests {
			keep[manifestName(m.Release, m.Saltenv)] = true
			for _, f := range m.Files {
				keep[f.SHA256] = true
			}
		}
	}
	for _, part := range []string{"blobs", "manifests"} {
		entries, listErr := os.ReadDir(filepath.Join(s.dir, part))
		for _, entry := range entries {
			if !keep[entry.Name()] {
				listErr = errors.Join(listErr, os.Remove(filepath.Join(s.dir, part, entry.Name())))
			}
		}
		err = errors.Join(err, listErr)
	}
	return err
}
