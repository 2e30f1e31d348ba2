// Package syntax tells whether a file that a state deploys is valid JSON, YAML or TOML.
//
// A deployed file may hold secrets from pillar, so no message quotes any of it.
package syntax

import (
	"encoding/json"
	"errors"
	"io"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/yaml"
)

// Format is a data format. The zero Format is any other kind of file.
type Format uint8

// The formats.
const (
	JSON Format = iota + 1
	YAML
	TOML
)

func (f Format) String() string { return [...]string{"text", "JSON", "YAML", "TOML"}[f] }

// MaxSize is the size of the largest file that is parsed.
const MaxSize = 1 << 20

// Named returns the format of an extension or a serializer.
func Named(name string) Format {
	switch strings.ToLower(name) {
	case "json":
		return JSON
	case "yaml", "yml":
		return YAML
	case "toml":
		return TOML
	}
	return 0
}

// Of tells a file's format by its path on the minion.
func Of(destination string) Format {
	extension := path.Ext(destination)
	_, own, isSalts := strings.Cut(destination, "/etc/salt/")
	if isSalts && (own == "minion" || own == "master" || own == "grains" || (extension == ".conf" && (path.Dir(own) == "minion.d" || path.Dir(own) == "master.d"))) {
		return YAML
	}
	return Named(strings.TrimPrefix(extension, "."))
}

// fault is where a parser stopped. other is an earlier byte that may be the cause, or -1.
type fault struct {
	offset, other int
	reason, hint  string
}

// Check parses a text. locate traces one of its bytes to the place that wrote it. It returns nil if all is well.
func Check(format Format, text string, locate func(offset int) source.Pos) *finding.Finding {
	if format == 0 || len(text) > MaxSize || !utf8.ValidString(text) {
		return nil
	}
	body := strings.TrimPrefix(text, "\ufeff")
	found := [...]func(string) *fault{JSON: jsonFault, YAML: yamlFault, TOML: tomlFault}[format](body)
	if found == nil {
		return nil
	}
	// A parser that runs out of text stops after the last line.
	found.offset = max(min(found.offset, len(strings.TrimRight(body, " \t\r\n"))-1), 0)
	if isTemplate(body, found.offset) || (found.other >= 0 && isTemplate(body, found.other)) {
		return nil
	}
	skipped := len(text) - len(body)
	f := finding.New(diag.FileSyntax, locate(skipped+found.offset), "the deployed file is not valid %s at its line %d: %s", format, 1+strings.Count(body[:found.offset], "\n"), found.reason)
	if f.Hint = found.hint; f.Hint == "" {
		f.Hint = "saltern files writes the file as the minion gets it"
	}
	if found.other >= 0 {
		f.Also(locate(skipped+found.other), "the mistake may start here")
	}
	return f
}

// isTemplate reports whether a byte's line has a tag for some other tool to fill in.
func isTemplate(text string, offset int) bool {
	line, _, _ := strings.Cut(text[strings.LastIndexByte(text[:min(offset, len(text))], '\n')+1:], "\n")
	return strings.Contains(line, "{{") || strings.Contains(line, "{%") || strings.Contains(line, "<%")
}

// jsonFault accepts a series of values, as in a log, and gives up at a comment, which some programs allow.
func jsonFault(text string) *fault {
	decoder := json.NewDecoder(strings.NewReader(text))
	var skipped json.RawMessage
	var err error
	start := 0
	for err == nil {
		start, err = int(decoder.InputOffset()), decoder.Decode(&skipped)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	// Unlike a decoder, Unmarshal counts its offset from the start of what it is given.
	var wrong *json.SyntaxError
	if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(json.Unmarshal([]byte(text[start:]), &skipped), &wrong) {
		return &fault{offset: len(text), other: -1, reason: "it ends before a bracket or a quote is closed"}
	}
	at := start + int(wrong.Offset) - 1
	before, rest := len(strings.TrimRight(text[:at], " \t\r\n"))-1, text[at:]
	switch {
	case strings.HasPrefix(rest, "//") || strings.HasPrefix(rest, "/*") || (rest[0] == '#' && (before < 0 || strings.Contains(text[before:at], "\n"))):
		return nil
	case strings.Contains(wrong.Error(), "max depth"):
		return nil
	case before >= 0 && text[before] == ',' && (rest[0] == '}' || rest[0] == ']'):
		return &fault{before, at, "a comma follows the last item", "remove it; in a loop, write the comma under `if not loop.last`, or print the whole value with | tojson"}
	case rest[0] == '\'' || strings.HasPrefix(rest, "True") || strings.HasPrefix(rest, "False") || strings.HasPrefix(rest, "None"):
		return &fault{at, -1, "a value is written as Python prints it", "print it with | tojson, or use double quotes, true, false and null"}
	case strings.Contains(wrong.Error(), "after object key:value pair") || strings.Contains(wrong.Error(), "after array element"):
		return &fault{at, before, "a comma or a closing bracket is expected", ""}
	}
	return &fault{at, before, "this character cannot stand here", ""}
}

func yamlFault(text string) *fault {
	problem, reason := yaml.Syntax(text)
	if reason == "" {
		return nil
	}
	return &fault{offset: int(problem.Offset), other: int(problem.Other), reason: reason}
}

func tomlFault(text string) *fault {
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if err == nil {
		return nil
	}
	found := &fault{other: -1, reason: "a key, a value or a table's header cannot be read", hint: "put text in quotes, and write true and false in lower case; | tojson does both"}
	if strings.Contains(err.Error(), "already") {
		found.reason, found.hint = "a key or a table is defined twice", "remove one"
	}
	var located *toml.DecodeError
	if errors.As(err, &located) {
		row, column := located.Position()
		for line := range strings.Lines(text) {
			if row--; row == 0 {
				found.offset += min(column, len(line)) - 1
				break
			}
			found.offset += len(line)
		}
	}
	return found
}
