//go:build integration && unix

package httpapi

import (
	"fmt"
	"slices"
	"strings"

	"github.com/saltern/saltern/httpapi/api"
)

// clusterRollout is the setting for a saltenv of its own, so that base still serves each push at once.
const clusterRollout = "saltenvs: {staged: {rollout: {on_failure: rollback, stages: [count: 1, count: 2]}}}"

// checkRollout kills the holder of the lease in the middle of a stage, and reports to the other replicas.
func (c *trial) checkRollout() {
	h := &harness{Client: c.Client, Repo: c.Repo, t: c.t}
	push := func(version int) string {
		commit := c.PushBranch("staged", files{"states/top.sls": "staged:\n  '*': [app]\n", "states/app.sls": fmt.Sprintf("app:\n  test.nop:\n    - version: %d\n", version)})
		h.sync()
		return commit
	}
	reaches := func(summary string) (r *api.Rollout) {
		c.t.Helper()
		eventually(c.t, "the rollout says "+summary, func() bool {
			r, _ = c.Rollout(c.t.Context(), "staged")
			return r != nil && strings.Contains(r.Summary, summary)
		})
		return r
	}
	// A replica without the lease takes the report.
	report := func(minion, release string, not *member, failed ...string) {
		holder := c.holder(not)
		other := c.members[slices.IndexFunc(c.members, func(m *member) bool { return m != holder && m != not })]
		eventually(c.t, "the run was taken", func() bool { return other.NoteRun(c.t.Context(), minion, failing(release, failed...)) == nil })
	}
	good := push(1)
	for _, id := range []string{"staged1", "staged2", "staged3"} {
		_, err := c.PatchMinion(c.t.Context(), id, api.MinionPatch{Grains: []byte(`{"id": "` + id + `"}`), Saltenv: new("staged")})
		must(c.t, err)
		h.token(api.RoleMinion, id)
	}
	h.expect("staged", good, "")
	bad := push(2)
	release := reaches("stage 1 of 2").Release
	report("staged1", release, nil)
	reaches("stage 2 of 2")
	killed := c.holder(nil)
	kill(killed.process)
	eventually(c.t, "the new holder has fetched", func() bool { _, err := c.holder(killed).Sync(c.t.Context()); return err == nil })
	for id, isCanary := range map[string]bool{"staged1": true, "staged2": true, "staged3": false} {
		if p, err := c.Plan(c.t.Context(), id, "", "", 0); err != nil || (p.Release == release) != isCanary {
			c.t.Fatalf("%s has the plan %+v, %v", id, p, err)
		}
	}
	report("staged2", release, killed, "app test.nop")
	reaches("it was rolled back, since the state app (test.nop) failed on staged2: this release changed its version, at states/app.sls:3, in commit " + bad[:10])
	c.startMember(killed)
	eventually(c.t, "a replica without mirrors names the commit", func() bool {
		failures, _ := killed.Failures(c.t.Context(), "staged", "")
		return len(failures) == 1 && failures[0].Causes[0].Commit == bad
	})
	fixed := push(3)
	report("staged2", reaches("stage 1 of 2").Release, nil)
	report("staged1", reaches("stage 2 of 2").Release, nil)
	reaches("is served to all")
	h.expect("staged", fixed, "")
	c.hook.hears(c.t, "rollout-halt", "rollout-end")
}
