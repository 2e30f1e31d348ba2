package httpapi

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"time"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

func (s *server) tree(c *call) (*pipeline.Tree, error) {
	saltenv, release := c.param("saltenv"), c.param("release")
	if saltenv+release == "" && c.token.Role == api.RoleMinion {
		saltenv = s.p.SaltenvOf(c.token.Minion)
	}
	return s.p.TreeFor(c.token.Minion, saltenv, release)
}

func (s *server) file(c *call) error {
	return s.serveFile(c, (*pipeline.Tree).File, c.vars["path"])
}

func (s *server) blob(c *call) error {
	return s.serveFile(c, (*pipeline.Tree).WithSum, c.vars["sha256"])
}

func (s *server) serveFile(c *call, find func(*pipeline.Tree, string) (api.File, error), name string) error {
	tree, err := s.tree(c)
	if err != nil {
		return err
	}
	f, err := find(tree, name)
	if err != nil || c.unchanged(`"`+f.SHA256+`"`, tree.Release) {
		return err
	}
	plain, packed, err := tree.Small(f)
	if err != nil {
		return err
	}
	header := c.w.Header()
	header["Content-Type"], header["X-Content-Type-Options"], header["Accept-Ranges"] = octetStreams, noSniff, bytesRanges
	if plain == nil || c.r.Header["Range"] != nil || c.r.Header["If-Match"] != nil {
		return serveStream(c, tree, f, plain)
	}
	if len(plain) >= minPacked {
		if header["Vary"] = byEncoding; c.acceptsGzip() && packed() != nil {
			plain, header["Content-Encoding"] = packed(), gzipped
		}
	}
	header["Content-Length"] = []string{strconv.Itoa(len(plain))}
	_, _ = c.w.Write(plain) // the client is gone
	return nil
}

func serveStream(c *call, tree *pipeline.Tree, f api.File, plain []byte) error {
	var content io.ReadSeeker = bytes.NewReader(plain)
	if plain == nil {
		stream, err := tree.Open(f)
		if err != nil {
			return err
		}
		defer func() { _ = stream.Close() }()
		content = stream
	}
	w := &refusalCatcher{ResponseWriter: c.w}
	if http.ServeContent(w, c.r, "", time.Time{}, content); w.status != 0 {
		return api.Problemf(w.status, "the range or condition does not fit the file, which has %d bytes", f.Size)
	}
	return nil
}

// refusalCatcher keeps back ServeContent's plain-text errors, so that they can be answered as problems.
type refusalCatcher struct {
	http.ResponseWriter
	status int
}

func (w *refusalCatcher) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		w.status = status
	} else {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *refusalCatcher) Write(text []byte) (int, error) {
	if w.status != 0 {
		return len(text), nil
	}
	return w.ResponseWriter.Write(text)
}

// ReadFrom keeps sendfile within reach.
func (w *refusalCatcher) ReadFrom(from io.Reader) (int64, error) {
	return io.Copy(w.ResponseWriter, from)
}

func (s *server) manifest(c *call) error {
	poller, err := c.poller()
	var tree *pipeline.Tree
	for again := err == nil; again && err == nil; {
		if tree, err = s.tree(c); err == nil {
			again, err = s.again(c, &poller, `"`+tree.Release+`"`, tree.Promoted, nil)
		}
	}
	if err != nil || c.unchanged(`"`+tree.Release+`"`, tree.Release) {
		return err
	}
	plain, packed := tree.ManifestJSON()
	if c.acceptsGzip() && packed != nil {
		header := c.w.Header()
		header["Content-Type"], header["Content-Encoding"], header["Vary"] = []string{"application/json"}, gzipped, byEncoding
		_, _ = c.w.Write(packed) // the client is gone
		return nil
	}
	return c.text("application/json", plain)
}

func (s *server) archive(c *call) error {
	tree, err := s.tree(c)
	if err != nil {
		return err
	}
	family, err := tree.Family()
	if err != nil || c.unchanged(`"`+tree.Release+`"`, tree.Release) {
		return err
	}
	c.w.Header().Set("Content-Type", "application/gzip")
	return c.packed(func(to io.Writer) error {
		archive := tar.NewWriter(to)
		for _, member := range family {
			for _, f := range member.Manifest().Files {
				if err := addToArchive(archive, member, f); err != nil {
					return err
				}
			}
		}
		return archive.Close()
	})
}

// addToArchive writes a symlink as the file that it leads to, so nothing in an archive can point outside it.
func addToArchive(archive *tar.Writer, tree *pipeline.Tree, f api.File) error {
	name := tree.Saltenv + "/" + f.Path
	if f.SHA256 == "" || !filepath.IsLocal(name) {
		return nil
	}
	mode, _ := strconv.ParseInt(f.Mode, 8, 32) // a manifest's modes are octal
	content, err := tree.Open(f)
	if err != nil {
		return err
	}
	if err = archive.WriteHeader(&tar.Header{Name: name, Size: f.Size, Mode: mode, ModTime: time.Unix(0, 0)}); err == nil {
		_, err = io.Copy(archive, content)
	}
	return errors.Join(err, content.Close())
}
