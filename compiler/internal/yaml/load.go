// Package yaml reads and writes YAML as Salt does.
//
// yaml.v3 parses to nodes; scalar typing, merges and duplicate keys follow
// Salt's loader. Documents in the plain subset that most trees use take a
// quicker route, which a fuzz test holds equal to the general one. Errors are
// raised as in package value.
package yaml

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	successor "go.yaml.in/yaml/v4"
	"gopkg.in/yaml.v3"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Value is a Python value.
type Value = value.Value

// Dialect is one of the loaders that Salt has.
type Dialect uint8

const (
	// Renderer reads SLS files. Its mappings are OrderedDicts.
	Renderer Dialect = iota
	// Filter is load_yaml. Its result shares nothing, even where the text has aliases.
	Filter
	// Stock is PyYAML's own, with octal numbers, timestamps and repeated keys.
	Stock
)

// Document is a parsed text. Its containers carry marks.
type Document struct {
	Value Value
	// Aliased says that some container is reachable by two routes.
	Aliased bool
	// Size counts the values as if each alias were written out. It is zero if there can be no aliases.
	Size int
}

// Problem is the Cause of an error in a text. Offsets are -1 if unknown.
type Problem struct {
	Offset int32
	// Other is where the construct began, or where a repeated key first stands.
	Other int32
	// Repeated is set for a key that is given twice.
	Repeated bool
}

func problem(offset, other int32, format string, args ...any) *value.Error {
	e := value.Errorf(value.ValueError, format, args...)
	e.Cause = Problem{Offset: offset, Other: other}
	return e
}

// Load parses a text of one document.
func Load(text string, dialect Dialect) Document {
	if v, ok := loadPlain(text, dialect); ok {
		return Document{Value: v}
	}
	return loadGeneral(text, dialect)
}

// LoadRepeats is Load for a text in which a key may be repeated, as by both sides of a condition. repeated
// hears of each, and the later entry gets a key of its own: an unknown whose text is the key.
func LoadRepeats(text string, dialect Dialect, repeated func(key Value, at Problem)) Document {
	if v, ok := loadPlain(text, dialect); ok {
		return Document{Value: v}
	}
	return (&builder{dialect: dialect, repeated: repeated}).load(text)
}

func loadGeneral(text string, dialect Dialect) Document {
	return (&builder{dialect: dialect}).load(text)
}

func (b *builder) load(text string) Document {
	b.lines, b.anchors, b.built = newLineIndex(text), map[string]*yaml.Node{}, map[*yaml.Node]built{}
	root := b.parse(text)
	if root == nil {
		return Document{}
	}
	b.checkTabs(text)
	b.check(root, false, 0)
	v := b.build(root, 0)
	return Document{v, b.aliased, b.size}
}

func (b *builder) parse(text string) *yaml.Node {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err == nil {
		if err = decoder.Decode(&second); err == nil {
			panic(problem(b.offset(&second), -1, "a second YAML document starts here, and Salt reads only one").WithHint("remove the --- line"))
		}
		if errors.Is(err, io.EOF) {
			return first.Content[0]
		}
	}
	return b.reparse(text, err)
}

// reparse gives a text that yaml.v3 rejects to its successor, which knows where
// an error is, and accepts as Salt does "?" in brackets, "\/" and %YAML 1.2.
func (b *builder) reparse(text string, rejection error) *yaml.Node {
	decoder := successor.NewDecoder(strings.NewReader(text))
	var first, second successor.Node
	err := decoder.Decode(&first)
	if err == nil {
		err = decoder.Decode(&second)
		if errors.Is(err, io.EOF) && len(first.Content) == 1 {
			// The successor also accepts what Salt does not, so the rest must still pass yaml.v3.
			if rejection = rejects(withoutExcused(text)); rejection == nil {
				return convert(first.Content[0], map[*successor.Node]*yaml.Node{})
			}
		}
	}
	var located *successor.LoadError
	if errors.As(err, &located) && located.Mark.Line > 0 {
		began := int32(-1)
		if located.ContextMark.Line > 0 {
			began = b.lines.offset(located.ContextMark.Line, located.ContextMark.Column)
		}
		panic(problem(b.lines.offset(located.Mark.Line, located.Mark.Column), began, "%s", located.Message))
	}
	parts := regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`).FindStringSubmatch(rejection.Error())
	if parts == nil {
		panic(problem(0, -1, "%v", rejection))
	}
	at := int32(max(strings.IndexFunc(text, func(r rune) bool { return !isReadable(r) }), 0))
	if line, err := strconv.Atoi(parts[1]); err == nil {
		at = b.lines.offset(line, 1)
	}
	// yaml.v3 names the line where the construct began, and the tab is further on.
	if tab := leadingTab().FindStringIndex(text[at:]); tab != nil && (strings.Contains(parts[2], "tab") || strings.Contains(parts[2], "any token")) {
		at += int32(tab[1] - 1)
	}
	panic(problem(at, -1, "%s", parts[2]))
}

func isReadable(r rune) bool {
	return r == '\t' || r == '\n' || r == '\r' || (r >= ' ' && r < 0x7f) || r == 0x85 || (r >= 0xa0 && r < 0xfffe) || r > 0xffff
}

func convert(n *successor.Node, done map[*successor.Node]*yaml.Node) *yaml.Node {
	if n == nil || done[n] != nil {
		return done[n]
	}
	made := &yaml.Node{
		Kind: yaml.Kind(n.Kind), Style: yaml.Style(n.Style), Tag: n.Tag, Value: n.Value,
		Anchor: n.Anchor, Line: n.Line, Column: n.Column,
	}
	done[n] = made
	made.Alias = convert(n.Alias, done)
	for _, child := range n.Content {
		made.Content = append(made.Content, convert(child, done))
	}
	return made
}

// lineIndex turns the parser's lines and columns into byte offsets.
type lineIndex struct {
	text   string
	starts []int32
	// The last answer is kept, so that a walk along one long line stays linear.
	line, column int
	at           int32
}

func newLineIndex(text string) *lineIndex {
	index := &lineIndex{text: text, starts: []int32{int32(len(text) - len(strings.TrimPrefix(text, "\ufeff")))}}
	for i, r := range text {
		if r == '\n' || r == 0x85 || r == 0x2028 || r == 0x2029 || (r == '\r' && !strings.HasPrefix(text[i:], "\r\n")) {
			index.starts = append(index.starts, int32(i+utf8.RuneLen(r)))
		}
	}
	return index
}

func (x *lineIndex) offset(line, column int) int32 {
	if line != x.line {
		x.line, x.column, x.at = line, 1, x.starts[max(0, min(line, len(x.starts))-1)]
	}
	for ; x.column < column && int(x.at) < len(x.text); x.column++ {
		_, size := utf8.DecodeRuneInString(x.text[x.at:])
		x.at += int32(size)
	}
	for ; x.column > max(column, 1); x.column-- {
		_, size := utf8.DecodeLastRuneInString(x.text[:x.at])
		x.at -= int32(size)
	}
	return x.at
}
