package validate

import (
	"github.com/saltern/saltern/compiler/internal/argrule"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// CheckPillar checks the execution functions that pillar's mine_functions and schedule name.
// locate finds the place that set a path of keys, if that is in the tree.
func (v *Validator) CheckPillar(pillar *value.Dict, locate func(keys []string) (source.Loc, bool)) {
	check := func(function value.Value, effect string, keys ...string) {
		name, isText := function.(string)
		call := &namedCall{function: name, effect: effect}
		if !isText || v.judgeNamedCall(call) == nil {
			return
		}
		for found := false; !found && len(keys) > 1; keys = keys[:len(keys)-1] {
			if call.at, found = locate(keys); found {
				v.job.Findings.Add(nil, v.judgeNamedCall(call))
			}
		}
	}
	if mine, ok := pillar.At("mine_functions").(*value.Dict); ok {
		for _, alias := range mine.StringKeys() {
			check(mineFunction(alias, mine.At(alias)), "the mine gets nothing for it", "mine_functions", alias, "mine_function")
		}
	}
	if schedule, ok := pillar.At("schedule").(*value.Dict); ok {
		for _, name := range schedule.StringKeys() {
			if job, ok := schedule.At(name).(*value.Dict); ok {
				check(job.At("function"), jobFails, "schedule", name, "function")
			}
		}
	}
}

// mineFunction returns the function of an entry of mine_functions: its mine_function, or else its key.
func mineFunction(alias string, definition value.Value) value.Value {
	if value.IsOpen(definition) {
		return &value.Unknown{}
	}
	for _, entry := range argrule.Entries(definition) {
		if d, ok := entry.(*value.Dict); ok && d.Has("mine_function") {
			return d.At("mine_function")
		} else if value.IsUnknown(entry) || value.IsOpen(entry) {
			return &value.Unknown{}
		}
	}
	return alias
}
