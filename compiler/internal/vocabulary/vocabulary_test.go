package vocabulary

import (
	"testing"

	"github.com/saltern/saltern/compiler/internal/finding"
)

const sample = "{% from 'm.jinja' import dirs, shells as sh %}{% for name, user in users.items() %}\nnginx-conf:\n  pkg.installed:\n    - package: {{ d.socket }}\n    - pkg: apache\n"

func TestJudge(t *testing.T) {
	words := Read("a.sls", sample)
	for doubt, want := range map[finding.Doubt]Verdict{
		{Kind: finding.Variable, Name: "sh"}:                          {},
		{Kind: finding.Variable, Name: "user"}:                        {},
		{Kind: finding.Variable, Name: "users"}:                       {Stands: true, Sure: true},
		{Kind: finding.Variable, Name: "dirs", StateFile: "b.sls"}:    {Stands: true},
		{Kind: finding.Key, Name: "pakcage"}:                          {Stands: true, Meant: "package"},
		{Kind: finding.Key, Name: "packages"}:                         {},
		{Kind: finding.Key, Name: "sokcet"}:                           {},
		{Kind: finding.State, Name: "ngnix-conf", Alone: true}:        {Stands: true, Sure: true, Meant: "nginx-conf"},
		{Kind: finding.State, Name: "nginx_conf", Near: "nginx-conf"}: {Stands: true, Meant: "nginx-conf"},
		{Kind: finding.State, Name: "web2", Near: "web1"}:             {},
		{Kind: finding.State, Name: "apcahe"}:                         {},
	} {
		if got := words.Judge(&doubt, "- x: "+doubt.Name); got != want {
			t.Errorf("%+v gives %+v, want %+v", doubt, got, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		words := Read("a.sls", text)
		for word := range identifiers(text) {
			if words[word]&mentioned == 0 {
				t.Errorf("%q is missing", word)
			}
		}
	})
}
