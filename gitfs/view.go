package gitfs

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// View is a remote as one fetch found it. It is safe for concurrent use.
type View struct {
	DefaultBranch string
	// Branches and Tags give each name's commit.
	Branches, Tags map[string]string
	// Extra gives the commit of each ref that was asked for with Want.
	Extra map[string]string
	// Skipped lists the refs that cannot be used, sorted by name. They are not in Tags.
	Skipped []SkippedRef

	tips []plumbing.Hash
	// merged holds the commits, by their trees, and the trees that Merge has made up.
	merged map[plumbing.Hash]*object.Tree
	// go-git's storage is not safe for concurrent use.
	mu      *sync.Mutex
	storage *filesystem.Storage
	trees   *treeCache
}

// SkippedRef is a ref that a View leaves out.
type SkippedRef struct {
	// Name is in full, such as refs/tags/signing-key, and Object is the id that it leads to.
	Name, Object string
	Reason       string
}

func newView(advertised *packp.AdvRefs, wanted []string) *View {
	v := &View{Branches: map[string]string{}, Tags: map[string]string{}, Extra: map[string]string{}, mu: new(sync.Mutex)}
	for _, name := range wanted {
		if tip, ok := advertised.References[name]; ok {
			v.Extra[name], v.tips = tip.String(), append(v.tips, tip)
		}
	}
	for name, tip := range advertised.References {
		if branch, ok := strings.CutPrefix(name, "refs/heads/"); ok {
			v.Branches[branch], v.tips = tip.String(), append(v.tips, tip)
		} else if tag, ok := strings.CutPrefix(name, "refs/tags/"); ok {
			if peeled, annotated := advertised.Peeled[name]; annotated {
				v.Tags[tag] = peeled.String()
			} else {
				v.Tags[tag] = tip.String()
			}
			v.tips = append(v.tips, tip)
		}
	}
	plumbing.HashesSort(v.tips)
	v.tips = slices.Compact(v.tips)
	var candidates []string
	for _, symref := range advertised.Capabilities.Get(capability.SymRef) {
		candidates = append(candidates, strings.TrimPrefix(symref, "HEAD:refs/heads/"))
	}
	// A bare repository's HEAD often names a branch that was never pushed.
	if candidates = append(candidates, "main", "master"); len(v.Branches) == 1 {
		candidates = slices.AppendSeq(candidates, maps.Keys(v.Branches))
	}
	if i := slices.IndexFunc(candidates, func(name string) bool { return v.Branches[name] != "" }); i >= 0 {
		v.DefaultBranch = candidates[i]
	}
	return v
}

// hasRefsOf reports whether a view has the very refs that a later one, which has skipped none yet, was offered.
func (v *View) hasRefsOf(offered *View) bool {
	tags := maps.Clone(v.Tags)
	for _, ref := range v.Skipped {
		tags[strings.TrimPrefix(ref.Name, "refs/tags/")] = ref.Object
	}
	return v.DefaultBranch == offered.DefaultBranch && maps.Equal(v.Branches, offered.Branches) && maps.Equal(tags, offered.Tags) && maps.Equal(v.Extra, offered.Extra)
}

// skipOddTags drops the tags that lead to a blob or a tree, as git allows. Those that an earlier view had are not looked up again.
func (v *View) skipOddTags(earlier *View) error {
	for _, tag := range slices.Sorted(maps.Keys(v.Tags)) {
		id := v.Tags[tag]
		if earlier != nil && earlier.Tags[tag] == id {
			continue
		}
		target, err := v.storage.EncodedObject(plumbing.AnyObject, plumbing.NewHash(id))
		if err != nil {
			return fmt.Errorf("reading the tag %s: %w", tag, err)
		}
		if kind := target.Type(); kind != plumbing.CommitObject {
			delete(v.Tags, tag)
			v.Skipped = append(v.Skipped, SkippedRef{"refs/tags/" + tag, id, fmt.Sprintf("it names a %s, not a commit", kind)})
		}
	}
	return nil
}

// commitByID expands a full or short commit id, or returns "".
func (v *View) commitByID(id string) (found string) {
	if len(id) < 7 || len(id) > 40 || strings.Trim(id, "0123456789abcdef") != "" {
		return ""
	}
	prefix, _ := hex.DecodeString(id[:len(id)&^1])
	v.mu.Lock()
	defer v.mu.Unlock()
	hashes, _ := v.storage.HashesWithPrefix(prefix)
	for _, hash := range hashes {
		if _, err := object.GetCommit(v.storage, hash); err != nil || !strings.HasPrefix(hash.String(), id) {
			continue
		}
		if found != "" && found != hash.String() {
			return ""
		}
		found = hash.String()
	}
	return found
}

// File is a file of a commit.
type File struct {
	// Path is within the saltenv, and Origin within the repository.
	Path, Origin string
	// Blob is git's id of the contents, and Target the path in the repository that holds them.
	// Both are "" for a symlink that leads to no file.
	Blob, Target string
	Executable   bool
	// Link is a symlink's text.
	Link string
}

// Limits on a tree. A few objects can describe billions of paths.
const (
	maxEntries  = 1_000_000
	maxDepth    = 100
	maxLinkHops = 16
)

// ErrTooLarge says that a commit passes a limit. The mirror is sound, and other commits can be read.
var ErrTooLarge = fmt.Errorf("the tree passes the limit of %d entries or %d levels", maxEntries, maxDepth)

type lister struct {
	*View
	top     *object.Tree
	files   []File
	entries int
}

// Files lists a location. A root that the commit lacks is empty, and submodules are left out.
func (v *View) Files(at Location) ([]File, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	l := lister{View: v}
	var err error
	l.top, err = v.topOf(at.Commit)
	var root *object.TreeEntry
	if err == nil {
		root, err = l.find(at.Root)
	}
	if err == nil && root != nil && root.Mode == filemode.Dir {
		err = l.walkRoot(root.Hash, at)
	}
	if err != nil {
		return nil, fmt.Errorf("reading commit %.12s: %w", at.Commit, err)
	}
	return l.files, nil
}

func (v *View) topOf(id string) (*object.Tree, error) {
	if made := v.merged[plumbing.NewHash(id)]; made != nil {
		return made, nil
	}
	commit, err := object.GetCommit(v.storage, plumbing.NewHash(id))
	if err != nil {
		return nil, err
	}
	return v.tree(commit.TreeHash)
}

// treeCache is shared by a mirror's views, since a push changes few of a commit's trees.
type treeCache struct {
	mu      sync.Mutex
	known   map[plumbing.Hash]*object.Tree
	entries int
	// tooLarge has the ids of the roots that pass a limit as its keys.
	tooLarge sync.Map
}

const maxCachedEntries = 200_000

func (v *View) tree(id plumbing.Hash) (*object.Tree, error) {
	if made := v.merged[id]; made != nil {
		return made, nil
	}
	c := v.trees
	c.mu.Lock()
	defer c.mu.Unlock()
	if known := c.known[id]; known != nil {
		return known, nil
	}
	tree, err := object.GetTree(v.storage, id)
	if err != nil {
		return nil, err
	}
	if c.entries += len(tree.Entries); c.known == nil || c.entries > maxCachedEntries {
		c.known, c.entries = map[plumbing.Hash]*object.Tree{}, 0
	}
	// The copy does not keep this view's storage alive.
	c.known[id] = &object.Tree{Hash: id, Entries: tree.Entries}
	return c.known[id], nil
}

// find returns the entry at a path, or nil. Unlike go-git's look-up, it tells an absent path from a damaged tree.
func (l *lister) find(file string) (*object.TreeEntry, error) {
	entry := &object.TreeEntry{Mode: filemode.Dir, Hash: l.top.Hash}
	for name := range strings.FieldsFuncSeq(file, func(r rune) bool { return r == '/' }) {
		if entry.Mode != filemode.Dir {
			return nil, nil
		}
		tree, err := l.tree(entry.Hash)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(tree.Entries, func(e object.TreeEntry) bool { return e.Name == name })
		if i < 0 {
			return nil, nil
		}
		entry = &tree.Entries[i]
	}
	return entry, nil
}

// walkRoot remembers a tree that is too large, or each poll would walk it to the limit again.
func (l *lister) walkRoot(id plumbing.Hash, at Location) error {
	if _, known := l.trees.tooLarge.Load(id); known {
		return ErrTooLarge
	}
	err := l.walk(id, at.Root, at.Mountpoint, 0)
	if errors.Is(err, ErrTooLarge) {
		l.trees.tooLarge.Store(id, nil)
	}
	return err
}

func (l *lister) walk(id plumbing.Hash, origin, mounted string, depth int) error {
	tree, err := l.tree(id)
	if err != nil {
		return err
	}
	if l.entries += len(tree.Entries); l.entries > maxEntries || depth > maxDepth {
		return ErrTooLarge
	}
	for _, entry := range tree.Entries {
		f := File{Path: path.Join(mounted, entry.Name), Origin: path.Join(origin, entry.Name)}
		switch {
		case entry.Name == "" || entry.Name == "." || entry.Name == ".." || strings.Contains(entry.Name, "/") || entry.Mode == filemode.Submodule:
		case entry.Mode == filemode.Dir:
			err = l.walk(entry.Hash, f.Origin, f.Path, depth+1)
		default:
			err = l.follow(&f, &entry)
			l.files = append(l.files, f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// follow finds a file's contents. As in Salt, a symlink may leave the root but not the repository.
func (l *lister) follow(f *File, entry *object.TreeEntry) error {
	at := f.Origin
	for hops := 0; entry.Mode == filemode.Symlink; hops++ {
		var text bytes.Buffer
		if err := l.copyBlob(&text, entry.Hash, 4096); err != nil {
			return err
		}
		if hops == 0 {
			f.Link = text.String()
		}
		if at = path.Join(path.Dir(at), text.String()); hops == maxLinkHops || path.IsAbs(text.String()) {
			return nil
		}
		var err error
		if entry, err = l.find(at); entry == nil {
			return err
		}
	}
	if entry.Mode.IsFile() {
		f.Blob, f.Target, f.Executable = entry.Hash.String(), at, entry.Mode == filemode.Executable
	}
	return nil
}

// Size returns the length of a blob.
func (v *View) Size(blob string) (int64, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.storage.EncodedObjectSize(plumbing.NewHash(blob))
}

// Copy writes a blob's contents, and checks them against its id.
func (v *View) Copy(to io.Writer, blob string) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.copyBlob(to, plumbing.NewHash(blob), -1)
}

func (v *View) copyBlob(to io.Writer, id plumbing.Hash, limit int64) error {
	blob, err := v.storage.EncodedObject(plumbing.BlobObject, id)
	if err != nil {
		return fmt.Errorf("reading blob %.12s: %w", id, err)
	}
	if limit >= 0 && blob.Size() > limit {
		return nil
	}
	reader, err := blob.Reader()
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }()
	hasher := plumbing.NewHasher(plumbing.BlobObject, blob.Size())
	if _, err = io.Copy(io.MultiWriter(to, hasher), reader); err == nil && hasher.Sum() != id {
		err = fmt.Errorf("blob %.12s is damaged", id)
	}
	return err
}
