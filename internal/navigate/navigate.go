// Package navigate answers an editor's questions about a view: where a name is defined and used, what it
// stands for, and what could be typed. The outline says where the names are, and the compiler what Jinja makes of them.
package navigate

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/assist"
	"github.com/saltern/saltern/internal/live"
	"github.com/saltern/saltern/internal/outline"
)

// Location is some bytes of a file's Text.
type Location struct {
	File *live.File
	outline.Span
}

// Navigator answers for one request.
type Navigator struct {
	ctx      context.Context
	view     *live.View
	compiler assist.Compiler
	// values holds what the expressions that have been evaluated so far give.
	values map[Location][]string
	// err is the first failure to read the tree.
	err error
}

// New makes a navigator.
func New(ctx context.Context, view *live.View) (*Navigator, error) {
	a, err := view.Assist(nil)
	return &Navigator{ctx: ctx, view: view, compiler: a, values: map[Location][]string{}}, err
}

// Err says what has kept the answers so far from being whole.
func (n *Navigator) Err() error { return n.err }

// derived works something out once for a view.
func derived[T any](v *live.View, key any, compute func() T) T {
	once, known := v.Derived.Load(key)
	if !known {
		once, _ = v.Derived.LoadOrStore(key, sync.OnceValue(compute))
	}
	return once.(func() T)()
}

// writesStates finds a state in a file of macros.
var writesStates = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^ +[a-z_]+\.[a-z_]+:\s*\n +- `) })

func (n *Navigator) roleOf(f *live.File) outline.Role {
	switch isSLS := path.Ext(f.Path) == ".sls"; {
	case f.Path == n.compiler.StateTop() || path.Base(f.Path) == "top.sls":
		return outline.Top
	case isSLS && f.IsPillar:
		return outline.Pillar
	case isSLS || (!f.IsPillar && writesStates().MatchString(f.Text())):
		return outline.States
	}
	return outline.Template
}

func (n *Navigator) outline(f *live.File) *outline.Outline {
	return derived(n.view, f, func() *outline.Outline {
		if text := f.Text(); f.OnDisk != "" && !strings.Contains(text, "\x00") {
			return outline.Scan(text, n.roleOf(f))
		}
		return outline.Scan("", outline.Template)
	})
}

// eachMention visits those of some kinds, in each file on disk once.
func (n *Navigator) eachMention(visit func(*live.File, *outline.Mention), kinds ...outline.Kind) {
	for _, f := range n.view.Files {
		if f.OnDisk == "" || n.view.At(f.OnDisk) != f || n.ctx.Err() != nil {
			continue
		}
		for _, m := range n.outline(f).Mentions {
			if slices.Contains(kinds, m.Kind) {
				visit(f, m)
			}
		}
	}
}

// The minions that stand for all those that read a file are this many.
const typicalMinions = 8

// Typical picks some minions that read a file, and that differ in what else they read.
func (n *Navigator) Typical(f *live.File, most int) []string {
	return live.Typical(n.compiler.Readers(f.Name), most)
}

func (n *Navigator) subjects(ids []string) (subjects []assist.Subject) {
	for _, id := range ids {
		if m, ok := n.view.Minion(id); ok {
			subjects = append(subjects, assist.Subject{Minion: assist.Minion(m)})
		}
	}
	return subjects
}

// typicalSubjects is some minions that read a file, and the file on its own.
func (n *Navigator) typicalSubjects(f *live.File) []assist.Subject {
	return append(n.subjects(n.Typical(f, typicalMinions)), assist.Subject{File: f.Name})
}

// survey compiles subjects in a view, with other texts for some files.
func (n *Navigator) survey(v *live.View, texts map[*live.File]string, subjects []assist.Subject, visit func(assist.Subject, assist.Outcome) bool) {
	a, err := v.Assist(texts)
	if err == nil {
		err = a.Survey(n.ctx, subjects, visit)
	}
	n.err = cmp.Or(n.err, err)
}

// Offset finds a diagnostic's place in a text.
func Offset(text string, place diag.Place) (offset int) {
	for line := 1; line < place.Line && strings.Contains(text[offset:], "\n"); line++ {
		offset += strings.IndexByte(text[offset:], '\n') + 1
	}
	for column := 1; column < place.Column && offset < len(text) && text[offset] != '\n' && !strings.HasPrefix(text[offset:], "\r\n"); column++ {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset
}

// locate returns the mention of a kind at a place, or else the bare place.
func (n *Navigator) locate(place diag.Place, kind outline.Kind) (Location, bool) {
	f := n.view.Of(place)
	if f == nil {
		return Location{}, false
	}
	offset := Offset(f.Text(), place)
	for _, m := range n.outline(f).Mentions {
		// A place is that of the opening quote, if there is one.
		if m.Kind == kind && (m.Holds(offset) || m.Start == offset+1) {
			return Location{f, m.Span}, true
		}
	}
	return Location{f, outline.Span{Start: offset, End: offset}}, true
}

// sorted orders locations, and drops the repeats and those that an editor cannot open.
func sorted(all []Location) []Location {
	all = slices.DeleteFunc(all, func(l Location) bool { return l.File.OnDisk == "" })
	order := func(a, b Location) int { return cmp.Or(strings.Compare(a.File.OnDisk, b.File.OnDisk), a.Start-b.Start) }
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b Location) bool { return order(a, b) == 0 })
}

// Render returns a file after Jinja, with its secrets hidden.
func (n *Navigator) Render(f *live.File, minion assist.Minion) (assist.Rendering, error) {
	return n.compiler.Render(n.ctx, assist.Subject{Minion: minion}, f.Name)
}
