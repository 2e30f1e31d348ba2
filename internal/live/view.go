package live

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/site"
	"github.com/saltern/saltern/internal/workspace"
)

// View is the tree at one moment, with the open documents in place of their files.
type View struct {
	Files []*File

	// number counts the session's views.
	number    int
	disk      *disk
	release   *compiler.Release
	reference *reference
	// texts holds what is compiled for the open documents, and saved what they have on disk, by their real paths. last is the latest to change.
	texts, saved map[string]string
	last         string
	// unsaved holds the files whose texts differ from those on disk, by name.
	unsaved        map[string]*File
	byName, byDisk map[string]*File
	// Derived keeps what others work out from the view.
	Derived sync.Map
}

// File is a file of a saltenv or a pillarenv.
type File struct {
	site.File
	Env      string
	IsPillar bool
	// Text is what is compiled, or "" for a file that cannot be read or is too large to edit.
	Text func() string
}

const byteOrderMark = "\ufeff"

func newView(d *disk, open map[string]string, last string, r *reference) (v *View, err error) {
	if d.err != nil {
		return nil, d.err
	}
	v = &View{disk: d, reference: r, texts: maps.Clone(open), last: last, unsaved: map[string]*File{}, byName: map[string]*File{}, byDisk: map[string]*File{}}
	if v.saved, err = v.savedTexts(); err != nil {
		return nil, err
	}
	overlay := v.overlay(v.texts)
	for _, root := range d.roots {
		listing, err := overlay.List(root.Tree)
		if err != nil {
			return nil, err
		}
		for _, own := range listing.Files {
			if own.Copy != nil {
				v.add(&File{File: own, Env: root.Name, IsPillar: root.IsPillar})
			}
		}
	}
	v.release, err = overlay.Release(d.Release.Saltenv, d.Minions)
	return v, err
}

// savedTexts returns what the open documents have on disk. An editor keeps a byte order mark to itself, so that is put back.
func (v *View) savedTexts() (map[string]string, error) {
	saved := map[string]string{}
	for _, root := range v.disk.roots {
		listing, err := root.List()
		if err != nil {
			return nil, err
		}
		for i := range listing.Files {
			f := &listing.Files[i]
			if text, isOpen := v.texts[f.OnDisk]; isOpen && f.Copy != nil {
				if saved[f.OnDisk] = v.disk.text(f); strings.HasPrefix(saved[f.OnDisk], byteOrderMark) && !strings.HasPrefix(text, byteOrderMark) {
					v.texts[f.OnDisk] = byteOrderMark + text
				}
			}
		}
	}
	return saved, nil
}

func (v *View) add(f *File) {
	d := v.disk
	f.Text = func() string { return d.text(&f.File) }
	if text, isOpen := v.texts[f.OnDisk]; isOpen {
		if f.Text = func() string { return text }; text != v.saved[f.OnDisk] {
			v.unsaved[f.Name] = f
		}
	}
	v.Files = append(v.Files, f)
	// Pillar may lie within the states' folder.
	if known := v.byName[f.Name]; known == nil || (f.OnDisk != "" && (known.OnDisk == "" || f.IsPillar)) {
		v.byName[f.Name] = f
	}
	if known := v.byDisk[f.OnDisk]; known == nil || (f.IsPillar && !known.IsPillar) || (f.IsPillar == known.IsPillar && known.Link != "") {
		v.byDisk[f.OnDisk] = f
	}
}

const maxText = 4 << 20

func (d *disk) text(f *site.File) string {
	if known, ok := d.texts.Load(f.Version); ok {
		return known.(string)
	}
	var text strings.Builder
	if size, err := f.Size(); err != nil || size > maxText || f.Copy(&text) != nil {
		return ""
	}
	known, _ := d.texts.LoadOrStore(f.Version, text.String())
	return known.(string)
}

func (v *View) overlay(texts map[string]string) *site.Overlay {
	return &site.Overlay{State: v.disk.sources, Texts: texts, Kept: v.disk.kept}
}

// At returns the file at a real path, or nil.
func (v *View) At(path string) *File { return v.byDisk[path] }

// Of returns the file on disk that a place is in, or nil.
func (v *View) Of(place diag.Place) *File {
	if f := v.byName[place.File]; f != nil && f.OnDisk != "" && place.Repository == "" {
		return f
	}
	return nil
}

// Path is that of a file that diagnostics name, as it is reached from the configuration's folder.
func (v *View) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(v.Dir(), name)
}

// Workspace is the settings and the minions.
func (v *View) Workspace() *workspace.Workspace { return v.disk.Workspace }

// Dir is where the paths of diagnostics start.
func (v *View) Dir() string { return v.disk.Config.Dir }

// Settings is the path of the configuration, or "".
func (v *View) Settings() string { return v.disk.Config.Path }

// Minions lists the inventory, sorted by ID.
func (v *View) Minions() []compiler.Minion { return v.disk.Minions }

// Minion finds one by its ID.
func (v *View) Minion(id string) (compiler.Minion, bool) {
	i, found := slices.BinarySearchFunc(v.disk.Minions, id, func(m compiler.Minion, id string) int { return strings.Compare(m.ID, id) })
	if !found {
		return compiler.Minion{}, false
	}
	return v.disk.Minions[i], true
}

// Knows reports whether the Readers of an assistant are those among all minions.
func (v *View) Knows() bool { return v.reference != nil && v.reference.only == nil }

// Assist returns the compiler for questions, with other texts for some files.
func (v *View) Assist(others map[*File]string) (a assist.Compiler, err error) {
	release, options := v.release, v.disk.Options
	if len(others) > 0 {
		texts := maps.Clone(v.texts)
		for f, text := range others {
			texts[f.OnDisk] = text
		}
		if release, err = v.overlay(texts).Release(release.Saltenv, v.disk.Minions); err != nil {
			return nil, err
		}
	}
	options.StandIns = v.disk.Config.StandIns
	return v.disk.compiler.Assist(release, options, cmp.Or(v.reference, &reference{}).build)
}

// Settled returns the latest view that no half-typed text has kept from compiling.
func (v *View) Settled() *View {
	if v.reference == nil {
		return v
	}
	return v.reference.view
}

// changedSince names the files that were added, removed or changed, the latest edited first.
func (v *View) changedSince(before *View) (names []string) {
	for name, f := range v.byName {
		switch old := before.byName[name]; {
		case old != nil && old.Version == f.Version && f.Version != "":
		case old != nil && (old.Version == "" || f.Version == "") && old.Text() == f.Text():
		default:
			names = append(names, name)
		}
	}
	for name := range before.byName {
		if v.byName[name] == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	if i := slices.IndexFunc(names, func(name string) bool { return v.byName[name] != nil && v.byName[name].OnDisk == v.last }); i > 0 {
		names[0], names[i] = names[i], names[0]
	}
	return names
}

func (v *View) compilesAs(other *View) bool {
	return v.disk.Workspace == other.disk.Workspace && len(v.changedSince(other)) == 0
}

// detached returns the same view without its reference.
func (v *View) detached() *View {
	return &View{Files: v.Files, number: v.number, disk: v.disk, release: v.release, texts: v.texts, saved: v.saved, last: v.last, unsaved: v.unsaved, byName: v.byName, byDisk: v.byDisk}
}
