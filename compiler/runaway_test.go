package compiler_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/testsite"
)

func TestARunawayIsNotRunToItsLimitForEachMinion(t *testing.T) {
	// Renders that start together may all reach the limit.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const loops = "{% set id = grains.id %}{% for a in range(grains.n) %}{% for b in range(99999) %}BODY{% endfor %}{% endfor %}"
	for name, body := range map[string]string{"steps": "", "output": "   ", "memory": "{% set s = ' ' * 100 %}"} {
		var fleet []compiler.Minion
		for i := range 8 {
			fleet = append(fleet, compiler.Minion{ID: fmt.Sprint("m", i), Grains: fmt.Sprintf(`{"id":"m%d","n":%d}`, i, 99999-i)})
		}
		fleet = append(fleet, compiler.Minion{ID: "slow", Grains: `{"id":"slow","n":4}`})
		files := oneSLS(strings.Replace(loops, "BODY", body, 1), "")
		b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), fleet, compiler.Options{}, nil)
		testsite.Must(t, err)
		inFull := 0
		for m, status := range b.Minions() {
			if (status == plan.OK) != (m.ID == "slow") || (status == plan.OK && b.IsTransient(m.ID)) {
				t.Errorf("%s: %s is %s", name, m.ID, status)
			}
			if status == plan.Failed && !b.IsTransient(m.ID) {
				inFull++
			}
		}
		if found := b.Report().Diagnostics; inFull > 2 || len(found) != 1 || found[0].Code != diag.Limit {
			t.Errorf("%s: %d renders ran to the limit, and gave %s", name, inFull, encode(found))
		}
	}
}

func TestATimeOutIsTransient(t *testing.T) {
	files := oneSLS("{% if grains.id != 'db1' %}{{ ('a' * 60 ~ '!') | regex_match('(a+)+$') }}{% endif %}{{ nothing }}", "")
	b, err := new(compiler.Compiler).Build(t.Context(), files.Release(""), diffFleet[:2], compiler.Options{}, nil)
	testsite.Must(t, err)
	for id, want := range map[string]bool{"db1": false, "web1": true, "absent": false} {
		if b.IsTransient(id) != want {
			t.Errorf("IsTransient(%q) is not %v", id, want)
		}
	}
}
