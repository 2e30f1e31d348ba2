package orchestrate

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/internal/highstate"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// job reads an entry of a schedule, whose arguments are under prefix+"args" and prefix+"kwargs". It is nil if the job does not run.
func job(args *highstate.Flat, prefix string) *call {
	function, enabled := given(args, "function"), args.Arg("enabled")
	if function == nil || !is[string](function.Val) || !strings.HasPrefix(function.Val.(string), "state.") || (enabled != nil && enabled.Val != true) {
		return nil
	}
	c := &call{function: function.Val.(string), at: function.At, open: args.Open}
	if arg := args.Arg(prefix + "args"); arg != nil {
		c.addList(arg)
	}
	if arg := args.Arg(prefix + "kwargs"); arg != nil {
		c.addMapping(arg)
	}
	return c
}

// Scheduled lists the jobs by which a minion applies SLS files to itself: those of its states, and those under
// the key schedule of its pillar. locate returns the line that set a path of pillar.
func Scheduled(chunks []*highstate.Chunk, pillar *value.Dict, saltenv string, locate func(keys ...string) source.Pos) (steps []*Step) {
	add := func(step Step, c *call) *Application {
		if c == nil {
			return nil
		}
		if step.Runs, step.Applies = c.function, c.application(saltenv); step.Applies != nil {
			steps = append(steps, &step)
		}
		return step.Applies
	}
	for _, c := range chunks {
		if c.State == "schedule" && c.Function == "present" {
			add(Step{ID: c.ID, Function: "schedule.present", At: c.At.Pos(), Possible: c.IsPossible() || c.Via().Pos().Branch != 0}, job(c.Flat, "job_"))
		}
	}
	jobs, _ := pillar.At("schedule").(*value.Dict)
	if jobs == nil {
		return steps
	}
	for _, entry := range entries(jobs, source.Loc{}) {
		// Merged pillar has no marks that lead to a file.
		if a := add(Step{ID: entry.Key, Function: "schedule"}, job(fromList(&entry), "")); a != nil {
			at := locate("schedule", entry.Key, "args")
			if at.File == nil {
				at = locate("schedule", entry.Key, "kwargs")
			}
			steps[len(steps)-1].At = at
			for i := range a.SLS {
				a.SLS[i].At = at
			}
		}
	}
	return slices.Clip(steps)
}
