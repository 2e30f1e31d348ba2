package gate

import (
	"slices"
	"strings"
	"testing"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/records"
)

func among(ids ...string) func(string) bool {
	return func(id string) bool { return slices.Contains(ids, id) }
}

func pushed(name string) Case {
	return Case{Env: &records.Env{Name: name, Head: "new", Served: "old"}, HasMinions: true, Worse: &compiler.Regressions{}, Knows: among("web1", "db1"), Judges: among("web1", "db1")}
}

func breaks(c *Case) {
	c.Worse.Errors = []diag.Diagnostic{{Severity: diag.Error, Minions: []string{"web1"}}}
}

func wasHeld(c *Case) {
	c.Env.Hold, c.Env.Harmed = &records.Hold{Reason: records.HeldForErrors}, []string{"web1"}
}

func reasonOf(v Verdict) string {
	if v.Hold == nil {
		return ""
	}
	return v.Hold.Reason
}

func TestVerdicts(t *testing.T) {
	for name, test := range map[string]struct {
		change  func(*Case)
		promote config.Promotion
		want    string
	}{
		"a good push":                      {func(*Case) {}, config.NoNewErrors, ""},
		"a new error":                      {breaks, config.NoNewErrors, "errors"},
		"a new error, promoted always":     {breaks, config.Always, ""},
		"a new error, promoted by hand":    {breaks, config.Manual, "errors"},
		"a good push, promoted by hand":    {func(*Case) {}, config.Manual, "manual"},
		"the first release":                {func(c *Case) { breaks(c); c.Env.Served = "" }, config.Manual, ""},
		"an emptied minion":                {func(c *Case) { c.Worse.Emptied = []string{"db1"} }, config.NoNewErrors, "emptied"},
		"a deleted branch with minions":    {func(c *Case) { c.Env.Head, c.Worse = "", nil }, config.Always, "deleted"},
		"a deleted branch without":         {func(c *Case) { c.Env.Head, c.Worse, c.HasMinions = "", nil, false }, config.Manual, ""},
		"a freeze":                         {func(c *Case) { c.Freeze = &records.Freeze{} }, config.Always, "frozen"},
		"an error under a freeze":          {func(c *Case) { breaks(c); c.Freeze = &records.Freeze{} }, config.NoNewErrors, "errors"},
		"a harmed minion that is mended":   {wasHeld, config.NoNewErrors, ""},
		"a harmed minion that has gone":    {func(c *Case) { wasHeld(c); c.Knows = among("db1") }, config.NoNewErrors, "errors"},
		"a harmed minion that has moved":   {func(c *Case) { wasHeld(c); c.Judges = among("db1") }, config.NoNewErrors, ""},
		"a held branch that gets a minion": {func(c *Case) { wasHeld(c); c.Env.HeldIdle, c.Judges = true, among("db1") }, config.NoNewErrors, "errors"},
	} {
		c := pushed("base")
		test.change(&c)
		c.Promote = test.promote
		if got := reasonOf(Decide([]Case{c})[0]); got != test.want {
			t.Errorf("%s gives %q", name, got)
		}
	}
}

func TestAGroupIsHeldWhole(t *testing.T) {
	group := []Case{pushed("base"), pushed("dev")}
	breaks(&group[1])
	group[0].Promote, group[1].Promote = config.Manual, config.Manual
	if got := Decide(group); reasonOf(got[0]) != "group" || reasonOf(got[1]) != "errors" || !slices.Equal(got[1].Harmed, []string{"web1"}) {
		t.Errorf("%+v", got)
	}
	envs := map[string]*records.Env{"base": {Reads: []string{"common"}}, "common": {}, "dev": {Reads: []string{"common"}}, "idle": {Reads: []string{"base"}}}
	if groups := Groups(envs, among("base", "dev")); !slices.Equal(groups["base"], []string{"base", "common", "dev"}) || groups["idle"] != nil {
		t.Errorf("%v", groups)
	}
}

func TestFreezesAndPins(t *testing.T) {
	for steps, want := range map[string]string{
		"rollback:ann":                           "pin by ann",
		"rollback:ann rollback:bob":              "pin by bob",
		"rollback:ann unfreeze:bob":              "",
		"rollback:ann freeze:bob":                "freeze by bob",
		"rollback:ann freeze:bob unfreeze:bob":   "pin by ann",
		"freeze:ann rollback:bob unfreeze:ann":   "pin by bob",
		"freeze:ann rollback:bob force:bob":      "freeze by ann",
		"rollback:ann force:bob":                 "",
		"freeze:a rollback:b force:b unfreeze:a": "",
	} {
		e := &records.Env{Name: "base", Head: "cccc"}
		for _, id := range []string{"aaaa", "bbbb", "cccc"} {
			Act{}.Serve(e, records.Pointer{Release: id}, "promote")
		}
		for step := range strings.FieldsSeq(steps) {
			var err error
			switch action, by, _ := strings.Cut(step, ":"); action {
			case "rollback":
				var id string
				id, err = RollbackTarget(e, "")
				Act{By: by}.Rollback(e, records.Pointer{Release: id})
				if again, err := RollbackTarget(e, id); again != id || err != nil {
					t.Errorf("in %s, repeating the rollback gives %q, %v", steps, again, err)
				}
			case "freeze":
				Act{By: by}.Freeze(e)
			case "unfreeze":
				_, err = Act{By: by}.Unfreeze([]*records.Env{e})
			case "force":
				_, err = Act{By: by}.Promote([]*records.Env{e}, "", true, false)
			}
			if err != nil {
				t.Fatalf("in %s, %s gives %v", steps, step, err)
			}
		}
		got := ""
		if e.Freeze != nil {
			got = map[bool]string{true: "pin", false: "freeze"}[e.Freeze.Pinned] + " by " + e.Freeze.By
		}
		if got != want {
			t.Errorf("%s leaves %q", steps, got)
		}
	}
}
