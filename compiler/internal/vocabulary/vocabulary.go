// Package vocabulary knows the words of a tree's sources. Where an unknown could supply a
// missing name, a name that stands nowhere else and is one slip from one that does is still worth a warning.
package vocabulary

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/tree"
	"github.com/saltern/saltern/internal/spell"
)

// use says in which ways a word stands in the tree.
type use uint8

const (
	// mentioned is any identifier, and inTwoFiles one that several files have.
	mentioned use = 1 << iota
	inTwoFiles
	// declared is a key, a variable that is set, or any identifier of a Python file.
	declared
	// partOfName is a run of letters anywhere but in a requisite's entry.
	partOfName
	// stateName is a whole ID or name.
	stateName
	// fileName is an identifier that .sls follows.
	fileName
)

// Words is the vocabulary of one file or of several.
type Words map[string]use

// maxSize is that of the largest file that is read for its words.
const maxSize = 1 << 20

// IsSource reports whether a file may declare names.
func IsSource(file *tree.File) bool {
	return slices.Contains([]string{".sls", ".jinja", ".j2", ".yaml", ".yml", ".json", ".py", ".example", ".map", ".jinja2"}, path.Ext(file.Path)) && file.Size() <= maxSize
}

func isLetter(r rune) bool { return r|0x20 >= 'a' && r|0x20 <= 'z' }

// parts returns the runs of letters in a text.
func parts(text string) []string {
	return strings.FieldsFunc(text, isNoLetter)
}

func isWordByte(c byte) bool { return isLetter(rune(c)) || c == '_' || (c >= '0' && c <= '9') }

// identifiers yields each identifier of a text, with the text that follows it.
func identifiers(text string) iter.Seq2[string, string] {
	return func(yield func(word, rest string) bool) {
		for start := 0; start < len(text); start++ {
			end := start
			for end < len(text) && isWordByte(text[end]) {
				end++
			}
			if end > start && !yield(text[start:end], text[end:]) {
				return
			}
			start = end
		}
	}
}

// Read returns the words of a file.
func Read(name, text string) Words {
	words, always := Words{}, mentioned
	if path.Ext(name) == ".py" {
		always |= declared
	}
	for line := range strings.Lines(text) {
		words.readLine(strings.TrimRight(line, " \r\n"), always)
	}
	return words
}

func (w Words) readLine(line string, always use) {
	content := strings.TrimLeft(line, " ")
	entry, isItem := strings.CutPrefix(content, "- ")
	key, val, hasValue := strings.Cut(entry, ": ")
	switch {
	case isItem && key == "name":
		w[strings.Trim(val, ` '"`)] |= stateName
	case isItem && !hasValue:
		w[strings.Trim(entry, ` '"`)] |= stateName
	case content == line && strings.HasSuffix(line, ":"):
		w[strings.Trim(line, `:'"`)] |= stateName
	}
	// A requisite's entry cannot be told from an argument here, and neither declares a state.
	mayDeclare, isTag, binds := !isItem || !hasValue || key == "name", strings.Contains(line, "{%"), false
	for word, rest := range identifiers(line) {
		how := always
		after := strings.TrimLeft(rest, ` '"`)
		if binds = binds && word != "in"; binds || strings.HasPrefix(after, ":") || (strings.HasPrefix(after, "=") && !strings.HasPrefix(after, "==")) {
			how |= declared
		}
		binds = (binds && !strings.HasPrefix(after, "=") && !strings.HasPrefix(strings.TrimLeft(after, ")-+ "), "%}")) || (isTag && slices.Contains(binders, word))
		if strings.HasPrefix(rest, ".sls") && !strings.HasPrefix(content, "#") {
			how |= fileName
		}
		if w[word] |= how; mayDeclare {
			for part := range strings.FieldsFuncSeq(word, isNoLetter) {
				w[part] |= partOfName
			}
		}
	}
}

// binders are the words of Jinja after which variables are named.
var binders = []string{"set", "for", "import", "macro", "call", "as"}

func isNoLetter(r rune) bool { return !isLetter(r) }

// lastWord is the identifier that ends a file's name before .sls.
func lastWord(name string) (last string) {
	for word := range identifiers(strings.TrimSuffix(name, ".sls")) {
		last = word
	}
	return last
}

// Add takes in the words of another file.
func (w Words) Add(file Words) {
	for word, how := range file {
		if w[word]&how&mentioned != 0 {
			how |= inTwoFiles
		}
		w[word] |= how
	}
}

func (w Words) slipOf(word string, how use) string {
	return spell.Slip(word, func(candidate string) bool { return w[candidate]&how != 0 })
}

// Verdict is what the tree says of a doubt.
type Verdict struct {
	// Stands says that the name looks like a mistake, and Sure that nothing could supply it.
	Stands, Sure bool
	// Meant is the likely name, or "".
	Meant string
}

// Judge decides on a doubt. line is the source line that it is about.
func (w Words) Judge(doubt *finding.Doubt, line string) Verdict {
	name := doubt.Name
	switch doubt.Kind {
	case finding.Variable:
		// A file that holds states gets variables only from one that names it.
		isSet := w[name]&declared != 0
		return Verdict{Stands: !isSet || (doubt.StateFile != "" && w[lastWord(doubt.StateFile)]&fileName == 0), Sure: !isSet}
	case finding.Key:
		if w[name]&(declared|inTwoFiles) != 0 || !strings.Contains(line, name) {
			return Verdict{}
		}
		meant := w.slipOf(name, declared)
		return Verdict{Stands: meant != "", Meant: meant}
	case finding.State:
	}
	typed := parts(line)
	for _, part := range parts(name) {
		if w[part]&partOfName == 0 && slices.Contains(typed, part) {
			if meant := w.slipOf(part, partOfName); meant != "" {
				return Verdict{Stands: true, Sure: doubt.Alone, Meant: strings.Replace(name, part, meant, 1)}
			}
		}
	}
	// Names that differ in a number are usually two things.
	isNear := doubt.Near != "" && !slices.Equal(parts(strings.ReplaceAll(name, "_", "x")), parts(strings.ReplaceAll(doubt.Near, "_", "x")))
	if isNear && w[name]&stateName == 0 && strings.Contains(line, name) {
		return Verdict{Stands: true, Meant: doubt.Near}
	}
	return Verdict{}
}
