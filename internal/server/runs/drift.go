package runs

import (
	"slices"

	"github.com/saltern/saltern/internal/server/records"
)

// Drift is where some minions differ from their plans.
type Drift struct {
	Tested                    int
	WouldChange, AlwaysChange []*Drifted
}

// Drifted is a state as the first of some minions had it.
type Drifted struct {
	records.StateResult
	Minions []string
}

// A state that has changed in this many highstates in a row is taken to change in all.
const restlessRuns = 3

// Drift groups the states that the minions' last tests would change, and those that their highstates keep changing.
func (r *Runs) Drift(minions []string) (d Drift, err error) {
	var would, always driftGroups
	for _, id := range minions {
		a := r.Judge.Fleet.ActivityOf(id)
		var tests, last []records.Run
		if a.Test != nil {
			if d.Tested++; a.Test.Changed > 0 || a.Test.Outcome != records.RunSucceeded {
				tests, err = r.Judge.Fleet.LastTest(id)
			}
		}
		if err == nil && a.Restless >= restlessRuns {
			last, err = r.Judge.Fleet.Highstates(id, restlessRuns)
		}
		if err != nil {
			return d, err
		}
		for _, test := range tests {
			if would.add(id, test.States); len(test.States) == 0 {
				would.add(id, failedStates(test, nil))
			}
		}
		if len(last) == restlessRuns {
			always.add(id, changedInAll(last))
		}
	}
	d.WouldChange, d.AlwaysChange = would.largestFirst(), always.largestFirst()
	return d, nil
}

func changedInAll(runs []records.Run) []records.StateResult {
	counts := map[string]int{}
	for _, run := range runs {
		for _, s := range run.States {
			if s.Changed {
				counts[s.Key()]++
			}
		}
	}
	return slices.DeleteFunc(runs[0].States, func(s records.StateResult) bool { return counts[s.Key()] < len(runs) })
}

type driftGroups struct {
	all   []*Drifted
	byKey map[driftKey]*Drifted
}

type driftKey struct {
	id, function string
	failed       bool
}

func (g *driftGroups) add(minion string, states []records.StateResult) {
	if g.byKey == nil {
		g.byKey = map[driftKey]*Drifted{}
	}
	for _, s := range states {
		key := driftKey{s.ID, s.Function, s.Failed}
		if own := g.byKey[key]; own == nil {
			g.byKey[key] = &Drifted{s, []string{minion}}
			g.all = append(g.all, g.byKey[key])
		} else if own.Minions[len(own.Minions)-1] != minion {
			own.Minions = append(own.Minions, minion)
		}
	}
}

func (g *driftGroups) largestFirst() []*Drifted {
	return slices.SortedStableFunc(slices.Values(g.all), func(a, b *Drifted) int { return len(b.Minions) - len(a.Minions) })
}
