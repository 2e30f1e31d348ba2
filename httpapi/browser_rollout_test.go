//go:build integration

package httpapi

import (
	"testing"

	"github.com/saltern/saltern/httpapi/api"
)

func browseRollout(t *testing.T) {
	s := serveStaged(t, "stages: [{count: 1, approval: true}, {percent: 100, silent: 1}]", "")
	b := signedIn(s.harness, s.operator("base"))
	commit := s.pushes(files{"states/web.sls": smallSite["states/web.sls"] + "    - version: 2\n"})
	s.reaches("1 waiting", "web-0")

	b.step("the page follows the stages, and an operator approves one", func() {
		b.sees("A release is being rolled out")
		b.press("Watch it")
		b.sees("Waiting for")
		s.runs("web-0")
		b.sees("Stage 1 of 2 waits for approval")
		b.press("Pass this stage")
		b.sees("Stage 2 of 2 waits for runs")
	})
	b.step("a failure shows with its commit, and leads to its line", func() {
		run := failing(s.releaseOf("web1"), "web test.nop")
		run.States[0].Comment = "first line\nsecond line"
		s.noteRun("web1", run)
		b.sees("What failed")
		b.sees(commit[:8] + " change by test")
		b.has("#stages .badge", "passed", "stopped")
		b.press("Abort")
		b.sees("Try it again")
		b.press("states/web.sls:5")
		b.sees("version: 2")
	})
	b.step("a test does not hide the failure, and shows as drift", func() {
		s.noteRun("web1", api.Run{Release: s.releaseOf("web1"), Outcome: api.RunSucceeded, Test: true, Succeeded: 2, Changed: 1, States: []api.StateResult{
			{ID: "/etc/motd", Function: "file.managed", Comment: "The file is set to be changed", Changed: true},
		}})
		b.open("", "1 minion failing")
		b.open("minion?id=web1", "Its runs, and why it failed")
		b.press("Its runs")
		b.sees("This release changed its version")
		b.press("Drift")
		b.sees("The file is set to be changed")
		b.has(".result .names a", "web1")
	})
}
