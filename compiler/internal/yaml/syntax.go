package yaml

import (
	"errors"
	"io"
	"strings"

	successor "go.yaml.in/yaml/v4"
	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Syntax checks a text that is meant for any program, so it may have several documents and tags of its own.
// The reason is "" if the text parses, and quotes none of it.
func Syntax(text string) (at Problem, reason string) {
	var isPlain bool
	if value.Catch(func() { _, isPlain = loadPlain(text, Stock) }) == nil && isPlain {
		return at, ""
	}
	var err error
	for decoder := yaml.NewDecoder(strings.NewReader(text)); err == nil; {
		err = decoder.Decode(new(yaml.Node))
	}
	if errors.Is(err, io.EOF) {
		return at, ""
	}
	err = nil
	for decoder := successor.NewDecoder(strings.NewReader(text)); err == nil; {
		err = decoder.Decode(new(successor.Node))
	}
	var located *successor.LoadError
	if !errors.As(err, &located) {
		return at, ""
	}
	lines := newLineIndex(text)
	at = Problem{Offset: lines.offset(located.Mark.Line, located.Mark.Column), Other: -1}
	if located.ContextMark.Line > 0 {
		at.Other = lines.offset(located.ContextMark.Line, located.ContextMark.Column)
	}
	if strings.Contains(located.Message, "anchor") {
		return at, "a value starts with *, and there is no such anchor"
	}
	return at, located.Message
}
