package lsp

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/site"
)

// document is a file that the editor has open.
type document struct {
	uri uri.URI
	// path has its symlinks resolved.
	path, text string
	version    int32
	tree       *tree
}

// tree is a folder that is checked as `saltern check` would check it there.
type tree struct {
	dir     string
	session *live.Session
	// result is the latest, published what the editor has of it by file, and told what it has been told in messages.
	result    *live.Result
	published map[uri.URI]string
	told      map[string]bool
}

func has(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

// rootOf finds the folder to check a file from: the nearest with a configuration, else the editor's folder, else the checkout.
func (s *server) rootOf(path string) string {
	var above []string
	for dir := filepath.Dir(path); len(above) == 0 || dir != above[len(above)-1]; dir = filepath.Dir(dir) {
		above = append(above, dir)
	}
	for _, isRoot := range []func(string) bool{
		func(dir string) bool { return has(dir, config.DefaultName) },
		func(dir string) bool {
			return slices.ContainsFunc(s.folders, func(folder string) bool { return site.RealPath(folder) == site.RealPath(dir) })
		},
		func(dir string) bool { return has(dir, ".git") },
		func(dir string) bool { return has(dir, "top.sls") },
	} {
		if i := slices.IndexFunc(above, isRoot); i >= 0 {
			return above[i]
		}
	}
	return above[0]
}

// treeOf returns the tree that a file is part of, and starts it if need be. The caller holds the lock.
func (s *server) treeOf(path string) *tree {
	dir, resolved := s.rootOf(path), site.RealPath(path)
	for _, t := range s.trees {
		holds := t.result != nil && t.result.View != nil && t.result.View.At(resolved) != nil
		if holds || s.request.Config != "" || site.RealPath(t.dir) == site.RealPath(dir) {
			return t
		}
	}
	t, request := &tree{dir: dir, published: map[uri.URI]string{}, told: map[string]bool{}}, s.request
	request.Dir = dir
	request.Tell = func(text string) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.tellOnce(t, protocol.MessageTypeInfo, text)
	}
	t.session = live.New(request, func(r *live.Result) {
		s.mu.Lock()
		defer s.mu.Unlock()
		t.result = r
		s.publish(t)
	})
	s.trees = append(s.trees, t)
	s.running.Go(func() { t.session.Run(s.ctx) })
	return t
}

func (s *server) tellOnce(t *tree, level protocol.MessageType, text string) {
	if !t.told[text] {
		t.told[text] = true
		s.show(level, text)
	}
}

func (s *server) DidOpen(_ context.Context, p *protocol.DidOpenTextDocumentParams) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := p.TextDocument.URI
	if !name.IsFile() || strings.HasPrefix(filepath.Base(filepath.Dir(name.FsPath())), renderFolder) || s.isShutDown {
		return nil
	}
	d := &document{uri: name, path: site.RealPath(name.FsPath()), text: p.TextDocument.Text, version: p.TextDocument.Version, tree: s.treeOf(name.FsPath())}
	s.documents[name], s.active = d, name
	d.tree.session.Open(d.path, d.text)
	// An editor may drop the diagnostics of a file that it closes.
	delete(d.tree.published, name)
	s.publish(d.tree)
	return nil
}

func (s *server) DidChange(_ context.Context, p *protocol.DidChangeTextDocumentParams) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := s.documents[p.TextDocument.URI]
	if d == nil {
		return nil
	}
	for _, change := range p.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangeWholeDocument:
			d.text = change.Text
		case *protocol.TextDocumentContentChangePartial:
			lines := newLines(d.text, false)
			start := lines.offset(change.Range.Start)
			d.text = d.text[:start] + change.Text + d.text[max(start, lines.offset(change.Range.End)):]
		}
	}
	d.version, s.active = p.TextDocument.Version, d.uri
	d.tree.session.Open(d.path, d.text)
	return nil
}

func (s *server) DidSave(context.Context, *protocol.DidSaveTextDocumentParams) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.trees {
		t.session.Saved()
	}
	return nil
}

func (s *server) DidClose(_ context.Context, p *protocol.DidCloseTextDocumentParams) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.documents[p.TextDocument.URI]; d != nil {
		delete(s.documents, d.uri)
		// The file may be open under another name too.
		if other := s.opened(d.path); other != nil {
			d.tree.session.Open(d.path, other.text)
		} else {
			d.tree.session.Close(d.path)
		}
	}
	return nil
}

// opened returns the document of a real path, or nil. The caller holds the lock.
func (s *server) opened(path string) *document {
	var found *document
	for _, d := range s.documents {
		if d.path == path && (found == nil || d.uri == s.active) {
			found = d
		}
	}
	return found
}

// page is a file as the editor sees it.
type page struct {
	uri uri.URI
	*lines
}

// pageOf names a file as the editor does if it has it open, and else by its way from the tree's folder. The caller holds the lock.
func (s *server) pageOf(v *live.View, f *live.File) page {
	if d := s.opened(f.OnDisk); d != nil {
		return page{d.uri, newLines(f.Text(), !strings.HasPrefix(d.text, byteOrderMark))}
	}
	return page{uri.File(v.Path(f.Name)), newLines(f.Text(), true)}
}
