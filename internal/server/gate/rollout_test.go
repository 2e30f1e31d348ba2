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

func TestResumingDoesNotForgiveAFailure(t *testing.T) {
	at := func(minute int) Act { return Act{At: time.Unix(1e9+60*int64(minute), 0)} }
	base, mate := &records.Env{Name: "base", Head: "new", Served: "old"}, &records.Env{Name: "mate", Head: "new", Served: "old"}
	group, last := []*records.Env{base, mate}, map[string]*records.Result{}
	heard := func(id string) (*records.Result, bool) { return last[id], true }
	reports := func(minute int, id string, regressed bool) {
		last[id] = &records.Result{Run: records.Run{Release: "new", At: at(minute).At}, Regressed: regressed}
		for range 2 {
			at(minute).Step(group, base, heard, time.Time{})
		}
	}
	for _, e := range group {
		at(0).StartRollout(e, e.HeadPointer(), []string{"base", "mate"})
	}
	at(0).Begin(group, base, Schedule{Changed: 2, Stages: []records.Stage{{Minions: []string{"a"}, Deadline: time.Hour}, {Minions: []string{"b"}, Deadline: time.Hour, Tolerance: 1}}})
	reports(1, "a", false)
	reports(2, "a", true)
	at(2).Fail(group, base, NewlyFailed(base.Rollout, heard), nil, "a has failed")
	if _, err := at(3).Resume(group); err != nil || mate.Rollout.State != records.RolloutPreparing {
		t.Fatalf("a rollout that had no stages yet is %+v, %v", mate.Rollout, err)
	}
	if reports(4, "b", false); base.Rollout.State != records.RolloutRunning {
		t.Fatalf("without a good run of a, it is %s", base.Rollout.State)
	}
	if reports(5, "a", false); base.Rollout.State != records.RolloutPassed || at(5).Complete(group) != nil {
		t.Errorf("with one, it is %s, and %s is served", base.Rollout.State, base.Served)
	}
}
