package gate

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/server/records"
)

func TestStagesPickTheirMinions(t *testing.T) {
	audience := Audience{
		Groups:   [][]string{strings.Fields("stock1 w1 w2 w3 w4 w5"), {"d1", "d2"}, {"c1"}, {"stock2"}},
		Enrolled: func(id string) bool { return !strings.HasPrefix(id, "stock") },
		Matches:  func(target, id string) bool { return strings.HasPrefix(id, target) },
	}
	for want, configured := range map[string][]config.Stage{
		"[c1 d1 w1] [d2 w2] untried [stock2]":            {{Canaries: 1}, {Canaries: 2}},
		"[d1 w1] [c1 w2] [] untried [stock2]":            {{Count: 2}, {Percent: 50}, {Count: 3}},
		"[w1] untried [d1 c1 stock2]":                    {{Percent: 1}},
		"[d1 d2] [c1 w1] [w2 w3 w4 w5] untried [stock2]": {{Target: "d"}, {Canaries: 1}, {Count: 100}},
		"[] untried [stock1 d1 c1 stock2]":               {{Target: "stock"}},
	} {
		stages, untried := audience.Stages(configured)
		got := ""
		for _, stage := range stages {
			got += fmt.Sprint(stage.Minions, " ")
		}
		if got += fmt.Sprint("untried ", untried); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAStageGoesByItsReportsAndTheClock(t *testing.T) {
	start := time.Unix(1e9, 0)
	minute := func(n int) time.Time { return start.Add(time.Duration(n) * time.Minute) }
	for _, c := range []struct {
		name, good string
		tolerance  int
		since, now int
		want       string
	}{
		{"one is still to report", "a", 1, 0, 9, "stage 1 of 1 waits for runs until 10"},
		{"all have reported", "a b", 0, 0, 2, "stage 1 of 1 soaks until 7"},
		{"a silent one is tolerated", "a", 1, 0, 10, "stage 1 of 1 soaks until 15"},
		{"a silent one is not", "a", 0, 0, 10, "only 1 of the 2 minions of stage 1 reported within 10m0s; silent: b"},
		{"no tolerance covers all", "", 2, 0, 10, "only 0 of the 2 minions of stage 1 reported within 10m0s; silent: a, b"},
		{"the server was down", "", 0, 60, 61, "stage 1 of 1 waits for runs until 70"},
	} {
		e := &records.Env{Name: "base", Head: "new", Served: "old"}
		group, heard := []*records.Env{e}, func(id string) (*records.Result, bool) {
			if !strings.Contains(c.good, id) {
				return &records.Result{Run: records.Run{Release: "old", At: minute(1)}}, true
			}
			return &records.Result{Run: records.Run{Release: "new", At: minute(1)}}, true
		}
		Act{At: start}.StartRollout(e, e.HeadPointer(), []string{"base"})
		Act{At: start}.Begin(group, e, Schedule{Changed: 2, Stages: []records.Stage{{Minions: []string{"a", "b"}, Soak: 5 * time.Minute, Deadline: 10 * time.Minute, Tolerance: c.tolerance}}})
		var next time.Time
		for before := (*records.Rollout)(nil); e.Rollout != before && e.Rollout.IsUnderWay(); {
			before = e.Rollout
			_, next = Act{At: minute(c.now)}.Step(group, e, heard, minute(c.since))
		}
		got := Progress(e.Rollout)
		if !next.IsZero() {
			got += fmt.Sprint(" until ", next.Sub(start).Minutes())
			if (Act{At: next}).Step(group, e, heard, minute(c.since)); strings.Contains(got, "soaks") && (Act{}.Complete(group) == nil || e.Served != "new") {
				t.Errorf("%s: after the soak, it is %+v", c.name, e.Rollout)
			}
		}
		if got != c.want {
			t.Errorf("%s: %s", c.name, got)
		}
	}
}
