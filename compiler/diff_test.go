package compiler_test

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

var diffFleet = []compiler.Minion{
	{ID: "db1", Grains: `{"id":"db1","role":"db","ipv4":["10.0.0.3","127.0.0.1"]}`},
	{ID: "web1", Grains: `{"id":"web1","role":"web","ipv4":["10.0.0.1","127.0.0.1"]}`},
	{ID: "web10", Grains: `{"id":"web10","role":"web","ipv4":["10.0.0.10","127.0.0.1"]}`},
}

func diffOf(t *testing.T, before, changes testsite.Files) *plan.Diff {
	t.Helper()
	after := maps.Clone(before)
	maps.Copy(after, changes)
	var shared compiler.Compiler
	options := compiler.Options{KeepPlans: true, KeepTexts: true, WholeTree: true, StandIns: compiler.StandIns{Encrypted: true, Keys: compiler.SecretKeys}}
	old, err := shared.Build(t.Context(), before.Release(""), diffFleet, options, nil)
	testsite.Must(t, err)
	now, err := shared.Build(t.Context(), after.Release(""), diffFleet, options, old)
	testsite.Must(t, err)
	d, err := now.Diff(t.Context(), old)
	testsite.Must(t, err)
	return d
}

func outline(groups []plan.Group) string {
	var words []string
	for _, g := range groups {
		words = append(words, fmt.Sprint(g.Minions))
		for i, changes := range [][]plan.StateChange{g.Added, g.Removed, g.Changed} {
			for _, s := range changes {
				words = append(words, fmt.Sprint("+-!"[i:i+1], s.ID, s.Arguments))
			}
		}
		for _, move := range g.Moved {
			words = append(words, move.ID+" after "+move.After)
		}
		for _, f := range g.Files {
			words = append(words, f.Path, strings.ReplaceAll(f.Diff, "\n", "|"))
		}
	}
	return strings.Join(words, " ")
}

func TestDiffShowsWhatChangesForWhom(t *testing.T) {
	const (
		a, b, c  = "a: test.nop\n", "b: test.nop\n", "c: test.nop\n"
		everyone = "[db1 web1 web10] "
		managed  = "/etc/x: {file.managed: [source: salt://x.j2, template: jinja]}\n"
	)
	with := func(arguments string) string { return "a:\n  test.nop: [" + arguments + "]\n" }
	for name, test := range map[string]struct{ before, after, template, want string }{
		"a comment":          {a, "# note\n" + a, "", ""},
		"order numbers":      {with("order: 5") + b, with("order: 7") + b, "", ""},
		"a new first state":  {b + c, a + b + c, "", everyone + "+a[]"},
		"a removed state":    {a + b, b, "", everyone + "-a[]"},
		"one moved state":    {a + b + c, b + c + a, "", everyone + "a after c"},
		"a requisite's move": {a + b, with("require: [b]") + b, "", everyone + `!a[{require  ["b"]}] b after `},
		"a nested argument":  {with("context: {x: 1, z: 1}"), with("context: {x: 2, z: 1}"), "", everyone + "!a[{context.x 1 2}]"},
		"a list's entry":     {with("pkgs: [p, q]"), with("pkgs: [p, r]"), "", everyone + `!a[{pkgs[] "q" } {pkgs[]  "r"}]`},
		"a pillar argument":  {with(`x: ['\"]'], pillar: {z: 1}`), with(`x: ['\"]'], pillar: {z: 2}`), "", everyone + "!a[{pillar.z 1 2}]"},
		"another function":   {a, "a: test.succeed_without_changes\n", "", everyone + `!a[{fun "nop" "succeed_without_changes"}]`},
		"own names":          {a, with("x: '{{ grains.id }} {{ grains.ipv4[0] }}'"), "", everyone + `!a[{x  "db1 10.0.0.3"}]`},
		"roles":              {a, with("x: {{ grains.role }}"), "", `[web1 web10] !a[{x  "web"}] [db1] !a[{x  "db"}]`},
		"a template":         {managed, managed, "host {{ grains.id }}\n", everyone + "/etc/x @@ -1 +1 @@|-old|+host db1|"},
		"the same text":      {managed, managed, "{{ 'old' }}\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			before := oneSLS(test.before, "")
			before["states/x.j2"] = "old\n"
			d := diffOf(t, before, testsite.Files{"states/app.sls": test.after, "states/x.j2": cmp.Or(test.template, "old\n")})
			if got := outline(d.Groups); got != test.want || d.Verdict() != diag.Passed {
				t.Errorf("%s with %q, want %q", d.Verdict(), got, test.want)
			}
		})
	}
}

func TestDiffTellsErrorsApart(t *testing.T) {
	missing := func(id string) string { return id + ": {file.managed: [source: salt://" + id[1:] + "]}\n" }
	d := diffOf(t, oneSLS(missing("/old")+missing("/fixed"), ""), testsite.Files{"states/app.sls": "\n\n" + missing("/new") + missing("/old")})
	for want, list := range map[string][]diag.Diagnostic{"/new": d.NewErrors, "/old": d.OldErrors, "/fixed": d.FixedErrors} {
		if len(list) != 1 || list[0].State != want {
			t.Errorf("want only %s in %+v", want, list)
		}
	}
	if d.Verdict() != diag.Failed {
		t.Errorf("the verdict is %s", d.Verdict())
	}
}

func TestDiffNeverPassesWhatItCouldNotCheck(t *testing.T) {
	before := oneSLS("a: test.nop\n", "")
	d := diffOf(t, before, testsite.Files{"states/app.sls": "a: test.nop\n# {{ salt['cmd.run']('id') if grains.role == 'db' }}\n"})
	if d.Verdict() != diag.Unverified || fmt.Sprint(d.Unverified) != "[db1]" {
		t.Errorf("%s, with %v unverified", d.Verdict(), d.Unverified)
	}
	if d = diffOf(t, before, testsite.Files{"states/top.sls": "base: {'web*': [app]}"}); d.Verdict() != diag.Failed || fmt.Sprint(d.Emptied) != "[db1]" {
		t.Errorf("%s, with %v emptied", d.Verdict(), d.Emptied)
	}
}

func TestADiffShowsThatASecretChangedAndNoMore(t *testing.T) {
	before := oneSLS("a:\n  test.nop: [x: {{ pillar.db.password }}]\n", "db: {password: first-secret}\n")
	got := outline(diffOf(t, before, testsite.Files{"pillar/data.sls": "db: {password: second-secret}\n"}).Groups)
	if strings.Count(got, "(hidden ") != 2 || strings.Contains(got, "secret") {
		t.Errorf("the diff is %s", got)
	}
}
