package render

import (
	"bytes"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/syntax"
)

// checkFormat parses a managed file's output, unless some of it is unknown.
func (h *host) checkFormat(format syntax.Format, file *source.File, output []byte, segments []source.Segment) {
	if format == 0 || h.isMarked(output) {
		return
	}
	// The segments still count a header that has been taken out of the output.
	removed := 0
	if strings.HasPrefix(file.Text, "#jinja2:") && !bytes.HasPrefix(output, []byte("#jinja2:")) {
		removed = strings.IndexByte(file.Text, '\n') + 1
	}
	text := &source.Text{Text: string(output), Segments: segments}
	if f := syntax.Check(format, text.Text, func(offset int) source.Pos { return source.Loc{Text: text, Offset: int32(removed + offset)}.Pos() }); f != nil {
		h.findings = append(h.findings, f)
	}
}
