// Package runtext words runs and their failures, for the commands and the pages.
package runtext

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
	"github.com/saltern/saltern/internal/report"
)

// Outcome says how a run ended, and marks one that was no highstate.
func Outcome(run *api.Run) string {
	var marks []string
	if run.Test {
		marks = append(marks, "test")
	}
	if run.Partial {
		marks = append(marks, "partial")
	}
	if marks == nil {
		return string(run.Outcome)
	}
	return fmt.Sprintf("%s (%s)", run.Outcome, strings.Join(marks, ", "))
}

// StateResult names a state of a run, and says where it is written.
func StateResult(s api.StateResult) string {
	switch {
	case s.Function == "":
		return s.ID
	case s.File != "":
		return fmt.Sprintf("%s (%s) at %s:%d", s.ID, s.Function, s.File, s.Line)
	}
	return fmt.Sprintf("%s (%s) in %s", s.ID, s.Function, cmp.Or(s.SLS, "no SLS"))
}

// Cause says in one line what a release has to do with a failure.
func Cause(c api.Cause) string {
	return c.Detail + report.Blamed(c.File, c.Line, c.Commit, c.Author, c.Subject)
}

// Unexamined counts the minions of a failure for which no cause was looked for.
func Unexamined(f api.Failure) int {
	if f.Function == "" || f.Blocked {
		return 0
	}
	count := len(f.Minions)
	for _, c := range f.Causes {
		count -= len(c.Minions)
	}
	return count
}

// FailureLines describes a failure. All lines but the first are indented.
func FailureLines(f api.Failure) []string {
	lines := []string{fmt.Sprintf("%s failed on %s: %s", StateResult(f.StateResult), report.Count(len(f.Minions), "minion"), report.Some(f.Minions))}
	for line := range strings.Lines(f.Comment) {
		lines = append(lines, "  | "+strings.TrimRight(line, "\r\n"))
	}
	for _, c := range f.Causes {
		if len(c.Minions) == len(f.Minions) {
			lines = append(lines, "  Cause: "+Cause(c))
		} else {
			lines = append(lines, fmt.Sprintf("  Cause on %s: %s", report.Some(c.Minions), Cause(c)))
		}
	}
	if count := Unexamined(f); count > 0 {
		lines = append(lines, fmt.Sprintf("  The cause was not looked for on %s.", report.Count(count, "minion")))
	}
	return lines
}
