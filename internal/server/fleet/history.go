package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/store"
)

// A minion's history is two rings, so that tests and partial runs never push out a highstate.
const (
	KeptHighstates = 20
	KeptOtherRuns  = 5
)

// The keys of the count'th run of each kind.
func highstateKey(id string, count int) string {
	return records.RunPrefix + id + "/h" + strconv.Itoa(count%KeptHighstates)
}

func otherRunKey(id string, count int) string {
	return records.RunPrefix + id + "/o" + strconv.Itoa(count%KeptOtherRuns)
}

// testKey is that of the last whole test, which partial runs must not push out either.
func testKey(id string) string { return records.RunPrefix + id + "/test" }

func lastKeys(key func(string, int) string, id string, count, most int) (keys []string) {
	for n := count; n > max(count-most, 0); n-- {
		keys = append(keys, key(id, n))
	}
	return keys
}

func ringKeys(id string, a records.Activity) []string {
	return append(lastKeys(highstateKey, id, a.Highstates, KeptHighstates), lastKeys(otherRunKey, id, a.OtherRuns, KeptOtherRuns)...)
}

func runKeys(id string, a records.Activity) []string {
	if a.OtherRuns > 0 {
		return append(ringKeys(id, a), testKey(id))
	}
	return ringKeys(id, a)
}

// Report is a minion's run, checked and with its secrets masked.
type Report struct {
	Minion string
	Run    records.Run
	// WasServed reports whether a release has been served to its whole saltenv. Only such a one is a baseline.
	WasServed func(release string) bool
}

// reportQueue gathers the reports that come while others are being written, so that they share one write to the disk.
type reportQueue struct {
	mu   sync.Mutex
	open *reportBatch
}

type reportBatch struct {
	reports []Report
	written sync.Once
	err     error
}

// NoteRuns adds runs to their minions' histories. Those of minions that have been removed are dropped.
func (f *Fleet) NoteRuns(reports ...Report) error {
	q := &f.reports
	q.mu.Lock()
	q.open = cmp.Or(q.open, &reportBatch{})
	batch := q.open
	batch.reports = append(batch.reports, reports...)
	q.mu.Unlock()
	batch.written.Do(func() {
		edit := f.Edit()
		defer edit.End()
		q.mu.Lock()
		q.open = nil
		q.mu.Unlock()
		batch.err = edit.saveRuns(batch.reports)
	})
	return batch.err
}

func (e Edit) saveRuns(reports []Report) error {
	f, heard := e.fleet, map[string]records.Activity{}
	var changes []store.Change
	for _, report := range reports {
		if _, err := f.Get(report.Minion); err != nil {
			continue
		}
		a, isHeard := heard[report.Minion]
		if !isHeard {
			a = f.ActivityOf(report.Minion)
		}
		changes = append(changes, report.addTo(&a)...)
		heard[report.Minion] = a
	}
	return e.saveActivity(heard, changes)
}

// addTo brings a minion's activity up to date, and returns the run's own records.
func (r Report) addTo(a *records.Activity) (changes []store.Change) {
	run, last := r.Run, a.LastHighstate()
	run.At, run.States = time.Now().UTC(), slices.Clone(run.States)
	baseline := a.Baseline
	if last != nil && last.Release != run.Release && r.WasServed(last.Release) {
		baseline = last
	}
	for i, s := range run.States {
		run.States[i].FailedBefore = s.Failed && baseline.HadFailed(s.Key())
	}
	result := &records.Result{Run: run, Failing: run.FailingKeys()}
	result.States, result.Regressed = nil, isRegression(result, baseline)
	a.LastRun, a.Highstate = &result.Run, last
	if run = trimmed(run); !run.IsHighstate() {
		if a.OtherRuns++; run.IsWhole() {
			a.Test, changes = result, append(changes, records.Put(testKey(r.Minion), run))
		}
		return append(changes, records.Put(otherRunKey(r.Minion, a.OtherRuns), run))
	}
	a.Highstate, a.Baseline, a.Test, a.Highstates = result, baseline, nil, a.Highstates+1
	if a.Restless++; run.Changed == 0 {
		a.Restless = 0
	}
	if run.Outcome == records.RunSucceeded {
		a.Applied = run.Release
	}
	return append(changes, records.Put(highstateKey(r.Minion, a.Highstates), run))
}

// isRegression counts a failure that is not named as new, unless no more have failed than before.
func isRegression(now, baseline *records.Result) bool {
	if now.Outcome == records.RunSucceeded {
		return false
	}
	return baseline == nil || now.Failed > baseline.Failed || slices.ContainsFunc(now.Failing, func(key string) bool { return !baseline.HadFailed(key) })
}

// MaxKeptStates is how many of a run's states its history lists.
const MaxKeptStates = 100

// trimmed keeps the states that tell most: new failures, old ones, those that they blocked, and changes.
func trimmed(run records.Run) records.Run {
	rank := func(s records.StateResult) int {
		return slices.Index([]bool{s.Failed && !s.Blocked && !s.FailedBefore, s.Failed && !s.Blocked, s.Failed, true}, true)
	}
	slices.SortStableFunc(run.States, func(a, b records.StateResult) int { return rank(a) - rank(b) })
	run.States = run.States[:min(len(run.States), MaxKeptStates)]
	return run
}

// Runs lists a minion's history, newest first.
func (f *Fleet) Runs(id string) ([]records.Run, error) {
	if _, err := f.Get(id); err != nil {
		return nil, err
	}
	a := f.ActivityOf(id)
	if a.Highstates+a.OtherRuns == 0 && a.LastRun != nil {
		return []records.Run{*a.LastRun}, nil
	}
	return f.readRuns(ringKeys(id, a))
}

// Highstates lists a minion's last few, newest first.
func (f *Fleet) Highstates(id string, most int) ([]records.Run, error) {
	a := f.ActivityOf(id)
	if last := a.LastHighstate(); a.Highstates == 0 && last != nil {
		return []records.Run{last.Run}, nil
	}
	return f.readRuns(lastKeys(highstateKey, id, a.Highstates, most))
}

// LastTest lists a minion's last whole test, unless a highstate has followed it.
func (f *Fleet) LastTest(id string) ([]records.Run, error) {
	if f.ActivityOf(id).Test == nil {
		return nil, nil
	}
	return f.readRuns([]string{testKey(id)})
}

func (f *Fleet) readRuns(keys []string) (runs []records.Run, err error) {
	found, err := records.Reread[records.Run](f.journal.Store, "", keys)
	for run := range maps.Values(found) {
		if run != nil {
			runs = append(runs, *run)
		}
	}
	slices.SortFunc(runs, func(a, b records.Run) int { return b.At.Compare(a.At) })
	return runs, err
}

// Failing counts, for each saltenv, the minions whose last highstate did not succeed.
func (f *Fleet) Failing() map[string]int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	counts := map[string]int{}
	for id, a := range f.activity {
		if last, m := a.LastHighstate(), f.minions[id]; m != nil && last != nil && last.Outcome != records.RunSucceeded {
			counts[cmp.Or(m.Saltenv, f.usual)]++
		}
	}
	return counts
}
