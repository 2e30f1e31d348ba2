package pillar

import (
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/typing"
	"github.com/saltern/saltern/compiler/internal/value"
)

// file is a rendered pillar SLS. It is shared and never changed.
type file struct {
	// data is nil if the file is not a mapping.
	data     *value.Dict
	includes []include
	findings []*finding.Finding
	// open says that the file may hold more than is known.
	open bool
}

type include struct {
	name, key string
	defaults  *value.Dict
	at        source.Loc
}

func (f *file) fail(at source.Loc, message, hint string) {
	f.findings = append(f.findings, finding.Fatal(diag.SLSStructure, at.Pos(), "%s", message).WithHint(hint))
}

// Inspect returns what is wrong with a rendered pillar file on its own.
func Inspect(doc *render.Document) []*finding.Finding { return parsed(doc).findings }

func parsed(doc *render.Document) *file {
	return render.Derived(doc, func() *file {
		if doc.Versions() != nil {
			return parseVersions(doc)
		}
		return parse(doc)
	})
}

func parse(doc *render.Document) *file {
	f := &file{}
	root, ok := doc.Value.(*value.Dict)
	if f.open = value.IsUnknown(doc.Value); f.open {
		return f
	} else if !ok {
		f.fail(doc.Start(), "a pillar file must be a mapping, but this one is a "+value.TypeName(doc.Value), "put its contents under a key; a key needs a colon and then a space")
		return f
	}
	var clean value.Value
	if doc.Like != nil && parsed(doc.Like).findings == nil {
		clean = doc.Like.Value
	}
	f.data, f.findings = root, typing.CheckChanged(root, clean, doc.At)
	position := root.Find("include")
	if position < 0 {
		return f
	}
	at := doc.At.At(root.Mark(position).Key)
	f.data = root.Copy(0)
	names, _ := f.data.Delete("include")
	list, ok := names.(*value.List)
	if f.open = value.IsUnknown(names); f.open {
		return f
	} else if !ok {
		f.fail(at, "include must be a list of SLS names", "start each name with a hyphen")
		return f
	}
	for i, item := range list.Items {
		inc := include{at: at.At(list.Mark(i).Val)}
		if raised := value.Catch(func() { inc.read(item) }); raised != nil && raised.Kind == value.UnknownError {
			f.open = true
			continue
		} else if raised != nil {
			f.fail(inc.at, "an include is an SLS name, or one that maps to defaults and key", "indent defaults and key four spaces past the hyphen")
			continue
		}
		f.includes = append(f.includes, inc)
	}
	return f
}

func (inc *include) read(item value.Value) {
	entry, ok := item.(*value.Dict)
	if !ok || entry.Len() == 0 {
		if inc.name, ok = value.Pattern(item); !ok {
			inc.name = value.Text(item)
		}
		return
	}
	first := entry.Entries()[0]
	options := value.Mapping(first.Val)
	inc.name, inc.defaults = value.Text(first.Key), value.NewDict(0)
	if defaults := options.At("defaults"); defaults != nil {
		inc.defaults = value.Mapping(defaults)
	}
	if key := options.At("key"); value.Truth(key) {
		inc.key = value.Text(key)
	}
}
