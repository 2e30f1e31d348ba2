package navigate

import (
	"testing"

	"github.com/saltern/saltern/compiler/diag"
)

func FuzzFixOf(f *testing.F) {
	f.Add("a:\n  - sls: .confg\n", "there is no SLS 'web.confg'", "did you mean 'web.config'?", 2, 5)
	f.Add("é: db:pasword", "there is no key", "did you mean 'password' for 'pasword'?", 1, 40)
	f.Fuzz(func(t *testing.T, text, message, hint string, line, column int) {
		fix, ok := FixOf(text, &diag.Diagnostic{Message: message, Hint: hint, Place: diag.Place{Line: line, Column: column}})
		if ok && (text[fix.Start:fix.End] == "" || fix.Text == "") {
			t.Fatalf("%+v", fix)
		}
	})
}
