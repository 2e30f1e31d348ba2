package jinja

import (
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// FuzzLex checks the adapter around gonja: each token is the source's own text, in order.
// The compiler's FuzzTree covers the parser and the evaluator.
func FuzzLex(f *testing.F) {
	for _, seed := range []string{
		"a {{- x.0.1 | f('\\\\', 1if y else 0x_1) -}} b", "{%+ set\n a = {'k': [1.5e3, \"}}\"]} %}{# c #}", "{% raw %}{{{% endraw %}", "{{ a ** b // c != d <= é }}",
	} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, trim bool) {
		syntax := DefaultSyntax()
		syntax.TrimBlocks, syntax.LstripBlocks = trim, trim
		var all []token
		if raised := value.Catch(func() { all = new(scanner).lex(&source.File{Text: text}, syntax) }); raised != nil && raised.Kind != SyntaxError {
			t.Fatalf("it raises %s: %s", raised.Kind, raised.Message)
		}
		end := 0
		for _, tok := range all {
			if int(tok.at) < end || !strings.HasPrefix(text[tok.at:], tok.text) {
				t.Fatalf("the token %q at %d is out of place", tok.text, tok.at)
			}
			end = int(tok.at) + len(tok.text)
		}
	})
}
