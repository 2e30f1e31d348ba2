package gate

import (
	"fmt"
	"slices"

	"github.com/saltern/saltern/internal/config"
	"github.com/saltern/saltern/internal/report"
	"github.com/saltern/saltern/internal/server/records"
)

// Audience is the minions whose plans a release changes.
type Audience struct {
	// Groups holds them by the change that they get, the likeliest to report first.
	Groups [][]string
	// Enrolled reports whether a minion can be given a release of its own, and Matches whether a stage's target names it.
	Enrolled func(minion string) bool
	Matches  func(target, minion string) bool
}

// Stages gives each stage its minions, and names one minion for each change that none of them gets.
func (a Audience) Stages(configured []config.Stage) (stages []records.Stage, untried []string) {
	// Taking from each group in turn makes a small count try as many changes as it can.
	var inTurn []string
	var groups [][]string
	for _, group := range a.Groups {
		groups = append(groups, slices.DeleteFunc(slices.Clone(group), func(id string) bool { return !a.Enrolled(id) }))
	}
	for left, round := slices.Clone(groups), 0; len(left) > 0; round++ {
		left = slices.DeleteFunc(left, func(group []string) bool { return round >= len(group) })
		for _, group := range left {
			inTurn = append(inTurn, group[round])
		}
	}
	taken := map[string]bool{}
	for _, own := range configured {
		var chosen []string
		// fill takes from some minions until so many of them have the release.
		fill := func(from []string, total int) {
			free := slices.DeleteFunc(slices.Clone(from), func(id string) bool { return taken[id] })
			for _, id := range free[:min(max(total-(len(from)-len(free)), 0), len(free))] {
				taken[id], chosen = true, append(chosen, id)
			}
		}
		stage := records.Stage{Soak: own.Soak, Deadline: own.Deadline, Approval: own.Approval}
		switch {
		case own.Canaries > 0:
			stage.Label = report.Count(own.Canaries, "minion") + " for each change"
			for _, group := range groups {
				fill(group, own.Canaries)
			}
		case own.Count > 0:
			stage.Label = "up to " + report.Count(own.Count, "minion")
			fill(inTurn, own.Count)
		case own.Percent > 0:
			stage.Label = fmt.Sprintf("up to %d%%", own.Percent)
			fill(inTurn, (len(inTurn)*own.Percent+99)/100)
		default:
			stage.Label = own.Target
			fill(slices.DeleteFunc(slices.Clone(inTurn), func(id string) bool { return !a.Matches(own.Target, id) }), len(inTurn))
		}
		slices.Sort(chosen)
		stage.Minions, stage.Tolerance = chosen, own.Silent.Of(len(chosen))
		stages = append(stages, stage)
	}
	for _, group := range a.Groups {
		if !slices.ContainsFunc(group, func(id string) bool { return taken[id] }) {
			untried = append(untried, group[0])
		}
	}
	return stages, untried
}
