package report

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler/diag"
)

// GitHub refuses a whole SARIF file for one result without a location.
func TestEverySARIFResultHasALocation(t *testing.T) {
	text, err := json.Marshal(SARIF(&diag.Report{Diagnostics: []diag.Diagnostic{{Code: diag.TopMissing, Related: []diag.Place{{Label: "nowhere"}}}}}, "1"))
	if err != nil || !strings.Contains(string(text), `"locations":[{"physicalLocation":{"artifactLocation":{"uri":"."}`) || strings.Contains(string(text), `"uri":""`) {
		t.Errorf("it gives %s (%v)", text, err)
	}
}
