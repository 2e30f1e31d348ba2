package judge

import (
	"context"
	"errors"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/builds"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/refusal"
	"github.com/saltern/saltern/internal/server/saltenvs"
)

// PlanStatuses gives the status of each minion's served plan, as far as it has been built.
func (j *Judge) PlanStatuses() map[string]plan.Status {
	statuses, s := make(map[string]plan.Status, j.Fleet.Size()), j.Saltenvs.Now()
	for name := range s.Served {
		if b := ServedBuild(s, name); b != nil {
			for m, status := range b.Build.Minions() {
				statuses[m.ID] = status
			}
		}
	}
	return statuses
}

// ServedBuild returns the build of what a saltenv serves now, or nil. Just after a rollback, s.Served still holds that of the release before.
func ServedBuild(s *saltenvs.State, name string) *builds.Built {
	if e := s.Envs[name]; e != nil && s.Served[name].IsOf(e.Served, 0) {
		return s.Served[name]
	}
	return nil
}

// ReportOnServed returns the report of the release that a saltenv's minions get, and waits for its build if need be.
func (j *Judge) ReportOnServed(ctx context.Context, name string) (*diag.Report, error) {
	inventory := j.Fleet.Roll()
	if _, err := j.Saltenvs.Now().ServedEnv(name); err != nil {
		return nil, err
	}
	if !inventory.IsActive(name) {
		return nil, refusal.NotFound.Errorf("no minion is assigned to %s, so only its head has a report", name)
	}
	b, err := j.awaitServed(ctx, name, inventory.Version)
	if err != nil {
		return nil, err
	}
	return b.Report(), nil
}

// servedBeside returns the served builds of the saltenvs with minions, but for one.
func (j *Judge) servedBeside(ctx context.Context, own string, inventory *fleet.Roll) (others []*compiler.Build, err error) {
	for name, e := range j.Saltenvs.Now().Envs {
		if name != own && e.Served != "" && len(inventory.BySaltenv[name]) > 0 {
			b, failure := j.awaitServed(ctx, name, inventory.Version)
			if err = errors.Join(err, failure); failure == nil {
				others = append(others, b.Build)
			}
		}
	}
	return others, err
}

// emptiedBy lists the minions that a saltenv's head would leave without states or pillar.
func emptiedBy(s *saltenvs.State, name string) []string {
	head := s.Heads[name]
	if worse := head.Worse.Load(); worse != nil && s.Envs[name].Head != s.Envs[name].Served {
		return worse.Emptied
	}
	return head.Emptied
}
