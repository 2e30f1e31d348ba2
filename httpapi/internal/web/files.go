package web

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/pipeline"
)

type line struct {
	Number int
	Text   string
	Marked bool
}

const maxLineBytes = 400

// linesOf reads a file for showing, or says why it cannot be shown.
func linesOf(tree *pipeline.Tree, name string) (lines []line, obstacle string) {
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
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text):
		return nil, "It is not text."
	case len(text) == 0:
		return nil, "It is empty."
	}
	for own := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		lines = append(lines, line{Number: len(lines) + 1, Text: strings.TrimRight(own, "\r\n")})
	}
	return lines, ""
}

type fileEntry struct {
	api.File
	Name  string
	IsDir bool
}

type filesPage struct {
	At      place
	Commit  string
	Choices []choice
	Crumbs  []fileEntry
	// A page has either Entries or a File.
	Entries  paged[fileEntry]
	File     *api.File
	Lines    paged[line]
	Obstacle string
}

// Link is the address of a path in the same release.
func (p filesPage) Link(to string) string {
	return link("files", "saltenv", p.At.Saltenv, "release", p.At.Release, "path", to)
}

const linesInPage = 1500

func (s *site) files(v *view) (string, any, error) {
	sides, err := s.Sides(v.query.Get("saltenv"), v.query.Get("release"), v.query.Get("release"))
	if err != nil {
		return "", nil, err
	}
	tree, err := s.Browse(sides[0].Saltenv, sides[0].Release)
	if err != nil {
		return "", nil, err
	}
	wanted, manifest := strings.Trim(v.query.Get("path"), "/"), tree.Manifest()
	v.Title, v.Section = cmp.Or(wanted, "Files"), "files"
	page := filesPage{At: place{Saltenv: tree.Saltenv, Release: tree.Release}, Commit: manifest.Commit, Choices: s.choices(sides)}
	for up := wanted; up != "" && up != "." && up != "/" && len(page.Crumbs) < 50; up = path.Dir(up) {
		page.Crumbs = slices.Insert(page.Crumbs, 0, fileEntry{File: api.File{Path: up}, Name: path.Base(up)})
	}
	if i := slices.IndexFunc(manifest.Files, func(f api.File) bool { return f.Path == wanted }); i >= 0 {
		page.File = &manifest.Files[i]
		page.Lines, page.Obstacle = pagedLines(v, tree, wanted)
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
	lines, obstacle := linesOf(tree, name)
	if number, _ := strconv.Atoi(v.query.Get("line")); number >= 1 && number <= len(lines) {
		// Even the longest lines leave room for this many on a page.
		if lines[number-1].Marked = true; !v.query.Has("from") && number > 250 {
			v.query.Set("from", strconv.Itoa(number-100))
		}
	}
	return pageOf(v, lines, linesInPage, func(l *line) int { return 20 + min(len(l.Text), maxLineBytes) }), obstacle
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
