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
func Inspect(doc *render.Document) []*finding.Finding {
	return render.Derived(doc, func() *file { return parse(doc) }).findings
}

func parse(doc *render.Document) *file {
	f := &file{}
	root, ok := doc.Value.(*value.Dict)
	if !ok {
		f.fail(doc.Start(), "a pillar file must be a mapping, but this one is a "+value.TypeName(doc.Value), "put its contents under a key; a key needs a colon and then a space")
		return f
	}
	f.data, f.findings = root, typing.Check(root, doc.At)
	position := root.Find("include")
	if position < 0 {
		return f
	}
	at := doc.At.At(root.Mark(position).Key)
	f.data = root.Copy(0)
	names, _ := f.data.Delete("include")
	list, ok := names.(*value.List)
	if !ok {
		f.fail(at, "include must be a list of SLS names", "start each name with a hyphen")
		return f
	}
	for i, item := range list.Items {
		inc := include{at: at.At(list.Mark(i).Val)}
		if value.Catch(func() { inc.read(item) }) != nil {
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
		inc.name = value.Text(item)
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
