package web

import (
	"bytes"
	"cmp"
	"mime"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

type line struct {
	Number int
	Text   string
	Marked bool
}

// linesOf reads a file for showing. remark says why there are no lines, or what they do not show.
func linesOf(tree *pipeline.Tree, name string) (lines []line, remark string) {
	f, err := tree.File(name)
	if err != nil {
		return nil, "It is a link that leads to no file."
	}
	text, _, err := tree.Small(f)
	switch {
	case err != nil:
		return nil, "It cannot be read from the store."
	case text == nil:
		return nil, "It is too large to show here."
	case bytes.IndexByte(text, 0) >= 0:
		return nil, "It is not text."
	case len(text) == 0:
		return nil, "It is empty."
	case !utf8.Valid(text):
		text, _ = charmap.ISO8859_1.NewDecoder().Bytes(text) // each byte is a character
		remark = "It is not UTF-8, and is shown as Latin-1."
	case bytes.Contains(text, []byte("\r\n")):
		remark = "It has Windows line endings."
	}
	for own := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		lines = append(lines, line{Number: len(lines) + 1, Text: strings.TrimSuffix(strings.TrimSuffix(own, "\n"), "\r")})
	}
	return lines, remark
}

type fileEntry struct {
	api.File
	Name  string
	IsDir bool
}

type filesPage struct {
	Tree    *pipeline.Tree
	Release release
	Choices []choice
	Crumbs  []fileEntry
	// A page has either Entries or a File.
	Entries            paged[fileEntry]
	File               *api.File
	Lines              paged[line]
	Remark, Repository string
}

// Link is the address of a path in the same release.
func (p filesPage) Link(to string) string { return fileLink(p.Tree, "files", to) }

// Download is the address of the file's bytes.
func (p filesPage) Download() string { return fileLink(p.Tree, "download", p.File.Path) }

const linesInPage = 1500

// browse opens the files that an address names. With the parameter of, they are one saltenv's as another's release reads them.
func (s *site) browse(v *view) (*pipeline.Tree, error) {
	saltenv, owner := v.query.Get("saltenv"), v.query.Get("of")
	sides, err := s.Sides(cmp.Or(owner, saltenv), v.query.Get("release"), v.query.Get("release"))
	if err != nil {
		return nil, err
	}
	tree, err := s.Browse(sides[0].Saltenv, sides[0].Release)
	if err != nil || owner == "" {
		return tree, err
	}
	return tree.Beside(saltenv)
}

func (s *site) download(v *view) (string, any, error) {
	tree, err := s.browse(v)
	if err != nil {
		return "", nil, err
	}
	f, err := tree.File(v.query.Get("path"))
	if err != nil {
		return "", nil, err
	}
	content, err := tree.Open(f)
	if err != nil {
		return "", nil, err
	}
	defer func() { _ = content.Close() }()
	v.w.Header().Set("Content-Type", "application/octet-stream")
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(f.Path)}))
	http.ServeContent(v.w, v.r, "", time.Time{}, content)
	return "", nil, nil
}

func (s *site) files(v *view) (string, any, error) {
	tree, err := s.browse(v)
	if err != nil {
		return "", nil, err
	}
	wanted, manifest := strings.Trim(v.query.Get("path"), "/"), tree.Manifest()
	v.Title, v.Section = cmp.Or(wanted, "Files"), "files"
	own := api.Manifest{Saltenv: tree.Owner(), Release: tree.Release}
	page := filesPage{Tree: tree, Release: s.release(own.Saltenv, own.Release, ""), Choices: s.choices([2]api.Manifest{own, own})}
	for up := wanted; up != "" && up != "." && up != "/" && len(page.Crumbs) < 50; up = path.Dir(up) {
		page.Crumbs = slices.Insert(page.Crumbs, 0, fileEntry{File: api.File{Path: up}, Name: path.Base(up)})
	}
	if i := slices.IndexFunc(manifest.Files, func(f api.File) bool { return f.Path == wanted }); i >= 0 {
		page.File, page.Repository = &manifest.Files[i], tree.RepositoryOf(wanted)
		page.Lines, page.Remark = pagedLines(v, tree, wanted)
		return "files", page, nil
	}
	entries := entriesOf(manifest, wanted)
	if entries == nil && wanted != "" && !slices.Contains(manifest.EmptyDirs, wanted) {
		return "", nil, api.Problemf(http.StatusNotFound, "this release of %s has no file or folder %.300q", tree.Saltenv, wanted)
	}
	page.Entries = pageOf(v, entries, 500, func(e *fileEntry) int { return 50 + len(e.Path) + len(e.Name) })
	return "files", page, nil
}

func pagedLines(v *view, tree *pipeline.Tree, name string) (paged[line], string) {
	lines, remark := linesOf(tree, name)
	weigh := func(l *line) int { return 20 + len(l.Text) + 8*strings.Count(l.Text, "\t") }
	if number, _ := strconv.Atoi(v.query.Get("line")); number >= 1 && number <= len(lines) {
		if lines[number-1].Marked = true; !v.query.Has("from") && startBefore(lines, number-1, linesInPage, weigh) > 0 {
			v.query.Set("from", strconv.Itoa(startBefore(lines, number-1, 100, weigh)))
		}
	}
	return pageOf(v, lines, linesInPage, weigh), remark
}

// entriesOf lists a folder, its folders first.
func entriesOf(m *api.Manifest, dir string) []fileEntry {
	var dirs, files []fileEntry
	prefix, seen := strings.TrimPrefix(dir+"/", "/"), map[string]bool{}
	add := func(f api.File) {
		rest, within := strings.CutPrefix(f.Path, prefix)
		switch name, _, isDir := strings.Cut(rest, "/"); {
		case !within || name == "" || seen[name]:
		case isDir:
			seen[name], dirs = true, append(dirs, fileEntry{api.File{Path: prefix + name}, name, true})
		default:
			files = append(files, fileEntry{f, name, false})
		}
	}
	for _, f := range m.Files {
		add(f)
	}
	for _, empty := range m.EmptyDirs {
		add(api.File{Path: empty + "/"})
	}
	return append(dirs, files...)
}
