// Package tree holds the files of saltenvs and pillarenvs, and finds SLS files by name.
package tree

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Fault is a panic that carries a failure to read the tree. It is no mistake of the tree's author.
type Fault struct{ Err error }

// IgnoreFault is deferred by a function that can do without the tree if that cannot be read.
func IgnoreFault() {
	if raised := recover(); raised != nil {
		if _, isFault := raised.(Fault); !isFault {
			panic(raised)
		}
	}
}

// MaxText is the size of the largest file that is read as a template or as data.
const MaxText = 16 << 20

// File is one file. Its contents are read when first needed.
type File struct {
	// Path is relative to the root, and Name is what users are shown.
	Path, Name string
	Repository string
	MayBeLink  bool
	Measure    func() (int64, error)
	Copy       func(to io.Writer) error
	// Hash returns the SHA-256 of the contents. If it is nil, they are read.
	Hash func() ([sha256.Size]byte, error)

	// A failure to read is not remembered, so a later build tries again.
	source atomic.Pointer[source.File]
	sums   atomic.Pointer[sums]
	// measured is one more than the size.
	measured atomic.Int64
}

type sums struct {
	digest [sha256.Size]byte
	id     value.Sum
}

// Size is the length of the contents.
func (f *File) Size() int64 {
	if f.measured.Load() == 0 {
		size, err := f.Measure()
		f.check(err)
		f.measured.Store(size + 1)
	}
	return f.measured.Load() - 1
}

// Inline makes a file of a text.
func Inline(name, text string) *File {
	f := &File{Name: name, Copy: func(to io.Writer) error {
		_, err := io.WriteString(to, text)
		return err
	}}
	f.measured.Store(int64(len(text)) + 1)
	return f
}

// Source returns the file's text. It raises a LimitError for a file past MaxText.
func (f *File) Source() *source.File {
	if f.Size() > MaxText {
		panic(value.Errorf(value.LimitError, "%s is larger than the limit of %d MiB for a template", f.Name, MaxText>>20))
	}
	if f.source.Load() == nil {
		var text strings.Builder
		text.Grow(int(f.Size()))
		f.check(f.Copy(&text))
		f.source.CompareAndSwap(nil, source.NewStored(f.Name, f.Repository, text.String()))
	}
	return f.source.Load()
}

func (f *File) check(err error) {
	if err != nil {
		panic(Fault{fmt.Errorf("reading %s: %w", f.Name, err)})
	}
}

// Start is the file's first character.
func (f *File) Start() source.Pos {
	if f.Size() > MaxText {
		return source.Pos{File: &source.File{Name: f.Name}}
	}
	return source.Pos{File: f.Source()}
}

// A file up to this size is kept once it has been read for its hash, since it is about to be rendered.
const keptText = 256 << 10

func (f *File) hash() *sums {
	if known := f.sums.Load(); known != nil {
		return known
	}
	s := &sums{}
	var err error
	switch {
	case f.Hash != nil:
		s.digest, err = f.Hash()
	case f.Size() <= keptText:
		s.digest = sha256.Sum256([]byte(f.Source().Text))
	default:
		hasher := sha256.New()
		err = f.Copy(hasher)
		hasher.Sum(s.digest[:0])
	}
	f.check(err)
	s.id = value.SumBytes(s.digest[:]).Then(value.SumText(f.Repository + f.Name)).Then(value.SumText(f.Path))
	f.sums.Store(s)
	return s
}

// SHA256 is the digest of the contents.
func (f *File) SHA256() [sha256.Size]byte { return f.hash().digest }

// ID identifies the file's names and contents. It is zero for a nil file.
func (f *File) ID() value.Sum {
	if f == nil {
		return value.Sum{}
	}
	return f.hash().id
}

// Tree is the files of one environment.
type Tree struct {
	files map[string]*File
	// Files is sorted by path, and Dirs and SLSNames by themselves.
	Files          []*File
	Dirs, SLSNames []string
	// Listing identifies the paths, whatever their contents.
	Listing value.Sum

	indexed sync.Once
	names   *Names
	naming  sync.Once
	byName  map[[2]string]*File
}

// New makes a tree. Of two files with one path, the first counts.
func New(files []*File, emptyDirs []string) *Tree {
	t := &Tree{files: make(map[string]*File, len(files))}
	dirs := map[string]bool{}
	addDirs := func(dir string) {
		for ; dir != "." && dir != "/" && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir], t.Dirs = true, append(t.Dirs, dir)
		}
	}
	for _, f := range files {
		if t.files[f.Path] != nil {
			continue
		}
		t.files[f.Path], t.Files = f, append(t.Files, f)
		addDirs(path.Dir(f.Path))
		if strings.HasSuffix(f.Path, ".sls") {
			t.SLSNames = append(t.SLSNames, SLSName(f.Path))
		}
	}
	for _, dir := range emptyDirs {
		addDirs(dir)
	}
	slices.SortFunc(t.Files, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	slices.Sort(t.Dirs)
	slices.Sort(t.SLSNames)
	t.SLSNames = slices.Compact(t.SLSNames)
	t.Listing = value.SumText(strings.Join(t.Paths(""), "\x00")).Then(value.SumText(strings.Join(t.Dirs, "\x00")))
	return t
}

// Empty has no files.
var Empty = New(nil, nil)

// SLSName is the dotted name of an SLS file.
func SLSName(file string) string {
	name, isInit := strings.CutSuffix(file, "/init.sls")
	if !isInit {
		name = strings.TrimSuffix(file, ".sls")
	}
	return strings.ReplaceAll(name, "/", ".")
}

// Clean normalises a path within a tree.
func Clean(file string) string {
	if file == "" || file[0] == '.' || file[0] == '/' || file[len(file)-1] == '/' ||
		strings.Contains(file, "//") || strings.Contains(file, "/.") || strings.Contains(file, `\`) {
		return strings.TrimPrefix(path.Clean(strings.ReplaceAll(file, `\`, "/")), "/")
	}
	return file
}

// File returns the file at a clean path, or nil.
func (t *Tree) File(file string) *File { return t.files[file] }

// Named returns the file that diagnostics show by a name and a repository, or nil.
func (t *Tree) Named(name, repository string) *File {
	t.naming.Do(func() {
		t.byName = make(map[[2]string]*File, len(t.Files))
		for _, f := range t.Files {
			t.byName[[2]string{f.Name, f.Repository}] = f
		}
	})
	return t.byName[[2]string{name, repository}]
}

// search returns the position of the first file whose path does not sort before the given one.
func (t *Tree) search(file string) int {
	i, _ := slices.BinarySearchFunc(t.Files, file, func(f *File, p string) int { return strings.Compare(f.Path, p) })
	return i
}

// Under returns the files whose paths start with prefix.
func (t *Tree) Under(prefix string) []*File {
	first := t.search(prefix)
	end := first
	for end < len(t.Files) && strings.HasPrefix(t.Files[end].Path, prefix) {
		end++
	}
	return t.Files[first:end]
}

// Paths returns the paths that start with prefix.
func (t *Tree) Paths(prefix string) []string {
	var paths []string
	for _, f := range t.Under(prefix) {
		paths = append(paths, f.Path)
	}
	return paths
}

// HasDir reports whether a clean path is a directory.
func (t *Tree) HasDir(dir string) bool {
	_, found := slices.BinarySearch(t.Dirs, dir)
	return found || (dir == "." && len(t.Files) > 0)
}

// ParseURL splits salt://path?saltenv=name. ok is false for any other URL.
func ParseURL(url string) (file, saltenv string, ok bool) {
	if file, ok = strings.CutPrefix(url, "salt://"); !ok {
		return "", "", false
	}
	if before, _, legacy := strings.Cut(file, "?env="); legacy {
		return Clean(before), "", true
	}
	file, saltenv, _ = strings.Cut(file, "?saltenv=")
	return Clean(strings.TrimPrefix(file, "|")), saltenv, true
}
