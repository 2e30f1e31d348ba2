package fleet

import (
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// reportOf takes every release but those that start with "canary" to have been served.
func reportOf(minion string, run records.Run) Report {
	return Report{minion, run, func(release string) bool { return !strings.HasPrefix(release, "canary") }}
}

func runOf(release string, failing ...string) records.Run {
	run := records.Run{Release: release, Outcome: records.RunSucceeded, Failed: len(failing)}
	for _, id := range failing {
		run.Outcome, run.States = records.RunFailed, append(run.States, records.StateResult{ID: id, Function: "test.nop", Failed: true})
	}
	return run
}

func fleetOfOne(t *testing.T) *Fleet {
	durable, err := store.Open(t.TempDir(), store.Key{})
	must(t, err)
	t.Cleanup(func() { must(t, durable.Close()) })
	f, err := Open(&records.Journal{Store: durable, Log: slog.New(slog.DiscardHandler)}, "base", func() {})
	must(t, err)
	edit := f.Edit()
	defer edit.End()
	_, err = edit.Save([]records.Minion{{ID: "a"}}, nil)
	must(t, err)
	return f
}

func TestAFailureIsNewUnlessAServedReleaseHadIt(t *testing.T) {
	f := fleetOfOne(t)
	olderAgent := func(release string, count int) records.Run {
		return records.Run{Release: release, Outcome: records.RunFailed, Failed: count, Failures: []string{"test.nop in web"}}
	}
	for i, step := range []struct {
		run  records.Run
		want bool
	}{
		{runOf("r1", "old"), true},
		{runOf("canary1", "old"), false},
		{runOf("canary2", "old", "new"), true},
		{runOf("canary3", "new"), true},
		{runOf("canary3", "new"), true},
		{runOf("r2"), false},
		{runOf("r3", "old"), true},
		{olderAgent("r4", 1), true},
		{olderAgent("canary4", 1), false},
		{olderAgent("canary5", 2), true},
	} {
		must(t, f.NoteRuns(reportOf("a", step.run)))
		if got := f.ActivityOf("a").Highstate.Regressed; got != step.want {
			t.Errorf("run %d: regressed is %v", i, got)
		}
	}
}

func TestTheHistoryIsBoundedAndKeepsHighstatesApart(t *testing.T) {
	f := fleetOfOne(t)
	var reporting sync.WaitGroup
	for range 3 * KeptHighstates {
		reporting.Go(func() {
			if err := f.NoteRuns(reportOf("a", runOf("r1", "x")), reportOf("absent", runOf("r1"))); err != nil {
				t.Error(err)
			}
		})
	}
	reporting.Wait()
	for i := range 3 * KeptOtherRuns {
		other := runOf("r1")
		if other.Test, other.Partial = i%3 == 0, i%3 == 1; i%3 == 2 {
			other.Outcome = records.RunRefused
		}
		must(t, f.NoteRuns(reportOf("a", other)))
	}
	runs, err := f.Runs("a")
	if a := f.ActivityOf("a"); err != nil || len(runs) != KeptHighstates+KeptOtherRuns || a.Highstates != 3*KeptHighstates || f.Failing()["base"] != 1 {
		t.Fatalf("%d runs, %v, %+v", len(runs), err, a)
	}
	edit := f.Edit()
	defer edit.End()
	_, err = edit.Save(nil, []string{"a"})
	must(t, err)
	if keys, err := f.journal.Store.Keys(records.RunPrefix); err != nil || len(keys) > 0 {
		t.Errorf("a removed minion leaves %q, %v", keys, err)
	}
}
