package saltlib

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// DataProblem is the Cause of an error in YAML or JSON whose origins are known.
type DataProblem struct {
	yaml.Problem
	Text *source.Text
}

// Locate ties an error from parsing text to the text's origins, if there are any.
func Locate(raised *value.Error, text string, origin *source.Text) *value.Error {
	problem, ok := raised.Cause.(yaml.Problem)
	if offset, isJSON := raised.Cause.(value.TextOffset); isJSON {
		problem, ok = yaml.Problem{Offset: int32(offset), Other: -1}, true
	}
	if ok {
		traced := &source.Text{Text: strings.Clone(text)}
		if origin != nil {
			traced.Segments = slices.Clone(origin.Segments)
		}
		raised.Cause = DataProblem{problem, traced}
	}
	return raised
}
