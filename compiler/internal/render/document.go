package render

import (
	"encoding/binary"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/partial"
	"github.com/saltern/saltern/compiler/internal/saltlib"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// Document is rendered data. It is frozen and shared.
type Document struct {
	Value   Value
	Aliased bool
	// At is the start of the text that the marks in Value refer to.
	At source.Loc

	// Like, if set, is a document of the same file, with the same keys in the same places. The two share each container
	// that is equal, so what is known of that holds here too.
	Like    *Document
	pattern *yaml.Pattern

	// ownFormat is the format of the text, if the document is one minion's own.
	ownFormat string
	// Open says that the file may hold more than the document shows.
	Open bool
	// versions is set if the text holds unknowns. Then others holds a document for each version, and the rest is the first one's.
	versions *finding.Versions
	others   []*Document
	in       finding.VersionSet
	// common is what is true of all versions.
	common  func() Value
	once    sync.Once
	derived any
}

// Derived returns what the next stage makes of the document, which is built once.
func Derived[T any](d *Document, build func() T) T {
	d.once.Do(func() { d.derived = build() })
	return d.derived.(T)
}

// Start is where the document's first key or item stands.
func (d *Document) Start() source.Loc {
	at := 0
	for line := range strings.Lines(d.At.Text.Text) {
		if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' && trimmed != "---" {
			return d.At.At(int32(at + strings.Index(line, trimmed)))
		}
		at += len(line)
	}
	return d.At
}

// document parses rendered text, unless another render gave the same text from the same places.
func (h *host) document(key value.Sum, format string, output []byte, segments []source.Segment) (*Document, int) {
	if h.request.Branch != 0 || h.isMarked(output) {
		return h.partialDocument(format, &source.Text{Text: string(output), Segments: segments})
	}
	h.scratch = h.scratch[:0]
	var last *source.File
	for _, s := range segments {
		if s.File != last {
			last, h.scratch = s.File, append(h.scratch, s.File.Name...)
			h.scratch = binary.LittleEndian.AppendUint64(h.scratch, s.File.Sum())
		}
		h.scratch = binary.LittleEndian.AppendUint64(h.scratch, uint64(s.Offset)<<32|uint64(s.Start))
	}
	shape := key.Then(value.SumBytes(binary.LittleEndian.AppendUint32(h.scratch, uint32(len(output)))))
	key = shape.Then(value.SumBytes(output))
	if known, ok := h.Cache.documents.Find(key); ok {
		return known, 0
	}
	doc := h.readDocument(shape, format, string(output), segments)
	size := 2 * parsedGrowth * len(output)
	if !h.Cache.documents.Recurs(key, h.door.Asker()) {
		doc.ownFormat = format
		return doc, size
	}
	h.Cache.results.Budget.Spend(size)
	return h.Cache.documents.Put(key, doc), 0
}

// readDocument parses a text. Of one whose shape has been seen before, it reads only the values that differ.
func (h *host) readDocument(shape value.Sum, format, output string, segments []source.Segment) *Document {
	c := h.Cache
	like, isKnown := c.patterns.Find(shape)
	if !isKnown && format == "yaml" && c.patterns.Recurs(shape, h.door.Asker()) {
		if pattern := yaml.NewPattern(output); pattern != nil {
			c.Spend(2 * parsedGrowth * len(output))
			like = &Document{Value: pattern.Root(), At: source.Loc{Text: &source.Text{Text: output, Segments: slices.Clone(segments)}}, pattern: pattern}
		}
		like = c.patterns.Put(shape, like)
	}
	if like != nil {
		if root := like.pattern.Load(output); root != nil {
			return &Document{Value: root, At: source.Loc{Text: &source.Text{Text: output, Segments: like.At.Text.Segments}}, Like: like}
		}
	}
	text := &source.Text{Text: output, Segments: slices.Clone(segments)}
	parsed := parseData(format, text, yaml.Renderer)
	return &Document{Value: parsed.Value, Aliased: parsed.Aliased, At: source.Loc{Text: text}}
}

func parseData(format string, text *source.Text, dialect yaml.Dialect) (parsed yaml.Document) {
	raised := value.Catch(func() {
		if format == "yaml" {
			parsed = yaml.Load(text.Text, dialect)
			return
		}
		parsed.Value = partial.ParseJSON(text.Text)
	})
	if raised != nil {
		panic(saltlib.Locate(raised, text.Text, text))
	}
	if !value.Truth(parsed.Value) {
		parsed.Value = value.NewDict(0)
	}
	return parsed
}
