package secret

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/saltern/saltern/compiler/internal/standin"
	"github.com/saltern/saltern/compiler/internal/value"
)

// Mask takes the place of a secret in a message.
const Mask = "***"

// MinLength is the length below which a text turns up elsewhere by chance.
const MinLength = 4

// Words is a set of runs of letters and digits. Parsers quote a value only as far as they
// understood it, so a message may hold a word of a secret without the rest.
type Words map[string]bool

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// Add adds the words of a text.
func (w Words) Add(text string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) }) {
		w[word] = true
	}
}

// MaskWords masks the secret words of a message. A short one is masked only where a quotation starts.
func MaskWords(message string, isSecret func(word string) bool) string {
	var masked strings.Builder
	for {
		start := strings.IndexFunc(message, isWordRune)
		if start < 0 {
			return masked.String() + message
		}
		word := message[start:]
		if end := strings.IndexFunc(word, func(r rune) bool { return !isWordRune(r) }); end >= 0 {
			word = word[:end]
		}
		masked.WriteString(message[:start])
		isQuoted := start > 0 && strings.IndexByte(`'"!&*`, message[start-1]) >= 0
		if message = message[start+len(word):]; (isQuoted || len(word) >= MinLength) && isSecret(word) {
			word = Mask
		}
		masked.WriteString(word)
	}
}

// NewReplacer replaces each of the texts. The longest goes first, so that no part of it is left behind a shorter one.
func NewReplacer(texts []string, with func(text string) string) *strings.Replacer {
	slices.SortFunc(texts, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for _, text := range slices.Compact(texts) {
		pairs = append(pairs, text, with(text))
	}
	return strings.NewReplacer(pairs...)
}

// IsExempt reports whether a text is no secret, even under a secret key: a path in the tree, or a stand-in.
func IsExempt(text string) bool { return strings.HasPrefix(text, "salt://") || standin.Is(text) }

// Scalar is a key or a value that Walk has found.
type Scalar struct {
	Value value.Value
	IsKey bool
	// Secret says that it stands under a secret key.
	Secret bool
}

// Walk visits the keys and values in some data, but for None and booleans. secret says that all of it is under a secret key.
func Walk(root value.Value, secret bool, isSecret func(key value.Value) bool, visit func(Scalar)) {
	seen := map[Scalar]bool{}
	var walk func(s Scalar)
	walk = func(s Scalar) {
		switch v := s.Value.(type) {
		case nil, bool:
		case *value.Unknown:
			for part := range strings.SplitSeq(value.Blank(v.Text), value.Placeholder) {
				walk(Scalar{part, s.IsKey, s.Secret})
			}
		case *value.List:
			if !seen[s] {
				seen[s] = true
				for _, item := range v.Items {
					walk(Scalar{item, false, s.Secret})
				}
			}
		case *value.Dict:
			if v != nil && !seen[s] {
				seen[s] = true
				for _, e := range v.Entries() {
					walk(Scalar{e.Key, true, s.Secret})
					walk(Scalar{e.Val, false, s.Secret || isSecret(e.Key)})
				}
			}
		default:
			visit(s)
		}
	}
	walk(Scalar{Value: root, Secret: secret})
}

// A lower-case key up to this length is taken for the name of a field, such as user or private_key.
const maxFieldName = 12

// IsFieldName reports whether a scalar is a key that says what its value is, and so is not itself a secret to look for elsewhere.
func (s Scalar) IsFieldName() bool {
	name, _ := s.Value.(string)
	return s.IsKey && name != "" && len(name) <= maxFieldName && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == ""
}
