package diag

import "testing"

func TestWhatIsNew(t *testing.T) {
	mistake := func(change func(*Diagnostic)) Diagnostic {
		d := Diagnostic{Severity: Error, Code: SourceMissing, Place: Place{File: "a.sls", Line: 1}, State: "conf", Message: "a", Minions: []string{"db1", "web1"}}
		change(&d)
		return d
	}
	same := mistake(func(*Diagnostic) {})
	warning := mistake(func(d *Diagnostic) { d.Severity = Warning })
	possible := mistake(func(d *Diagnostic) { d.Severity, d.Possible = Warning, true })
	other := mistake(func(d *Diagnostic) { d.Line, d.Message = 9, "b" })
	fewer := mistake(func(d *Diagnostic) { d.Minions = []string{"db1"} })
	for name, test := range map[string]struct {
		before, now []Diagnostic
		want        int
	}{
		"nothing before":        {nil, []Diagnostic{same, warning}, 1},
		"moved and reworded":    {[]Diagnostic{same}, []Diagnostic{other}, 0},
		"one more in its state": {[]Diagnostic{same}, []Diagnostic{same, other}, 1},
		"a warning before":      {[]Diagnostic{warning}, []Diagnostic{possible}, 1},
		"only possible before":  {[]Diagnostic{possible}, []Diagnostic{same}, 1},
		"only possible now":     {[]Diagnostic{same}, []Diagnostic{possible}, 0},
		"more minions":          {[]Diagnostic{fewer}, []Diagnostic{same}, 1},
		"fewer minions":         {[]Diagnostic{same}, []Diagnostic{fewer}, 0},
	} {
		if got := (&Report{Diagnostics: test.now}).NewErrors(&Report{Diagnostics: test.before}); len(got) != test.want {
			t.Errorf("%s gives %+v", name, got)
		}
	}
}
