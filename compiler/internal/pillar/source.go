package pillar

import (
	"strings"

	"github.com/saltern/saltern/compiler/internal/render"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Source is what one file adds to a minion's pillar.
type Source struct {
	// Data is the file's own, under the keys that its includers put it.
	Data *value.Dict

	doc  *render.Document
	keys string
}

func (c *compiler) noteSource(doc *render.Document, data *value.Dict) {
	if data != nil {
		keys := strings.Join(c.nesting, ":")
		c.onSource(Source{nest(data, keys), doc, keys})
	}
}

// Locate finds the deepest key of a path that the file spells out.
func (s Source) Locate(path string) source.Loc {
	at, within := s.doc.Start(), s.doc.Value
	if s.keys != "" {
		path = strings.TrimPrefix(path, s.keys+":")
	}
	for key := range strings.SplitSeq(path, ":") {
		d, isDict := within.(*value.Dict)
		if !isDict || d.Find(key) < 0 {
			break
		}
		at, within = at.At(d.Mark(d.Find(key)).Key), d.At(key)
	}
	return at
}
