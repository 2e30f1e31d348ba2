package report

import (
	"testing"

	"github.com/saltern/saltern/compiler/diag"
)

func TestAnotherRepositorysFileIsNotAnnotatedInThisOne(t *testing.T) {
	r := &diag.Report{Diagnostics: []diag.Diagnostic{{Place: diag.Place{File: "web.sls", Line: 3, Repository: "https://example.com/pillar.git"}, Message: "it is wrong"}}}
	Rebase(r, "salt", "saltern.yaml")
	if d := r.Diagnostics[0]; d.File != "saltern.yaml" || d.Message != "web.sls:3 (repository https://example.com/pillar.git): it is wrong" {
		t.Errorf("got %+v", d)
	}
}
