package judge

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/plan"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// Changed lists the minions of a saltenv for whom two of its releases differ, in groups that get the same change.
func (j *Judge) Changed(ctx context.Context, from, to string) (groups [][]string, err error) {
	s, inventory := j.Saltenvs.Now(), j.Fleet.Roll()
	r, err := j.Releases.Release(to)
	if err != nil {
		return nil, err
	}
	before, err := j.ensure(ctx, from, inventory, s.Served[r.Saltenv], s.Heads[r.Saltenv])
	if err != nil {
		return nil, err
	}
	after, err := j.ensure(ctx, to, inventory, s.Heads[r.Saltenv], before)
	if err != nil {
		return nil, err
	}
	recompiled := after.Build.Recompiled(before.Build)
	var diff *plan.Diff
	if diff = new(plan.Diff); len(recompiled) > 0 {
		err = j.withPreviewTurn(ctx, func() (err error) {
			diff, err = j.compare(ctx, before.Release, after.Release)
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	grouped := map[string]bool{}
	addGroup := func(ids []string) {
		if ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return grouped[id] }); len(ids) > 0 {
			groups = append(groups, ids)
		}
		for _, id := range ids {
			grouped[id] = true
		}
	}
	for _, group := range diff.Groups {
		addGroup(group.Minions)
	}
	// A diff shows neither a changed secret nor what lies behind an unknown.
	addGroup(slices.DeleteFunc(recompiled, func(id string) bool {
		old, now := before.Build.Plan(id), after.Build.Plan(id)
		return grouped[id] || (old != nil && now.Status != plan.Incomplete && old.Digest() == now.Digest())
	}))
	// Nor does it show custom modules, which every minion loads.
	differs, err := j.customCodeDiffers(before.Release, after.Release, s.Envs[r.Saltenv])
	if differs {
		var all []string
		for _, m := range inventory.BySaltenv[r.Saltenv] {
			all = append(all, m.ID)
		}
		addGroup(all)
	}
	return groups, err
}

func (j *Judge) customCodeDiffers(before, after *releases.Release, e *records.Env) (bool, error) {
	var sums [2]map[string]string
	for i, r := range []*releases.Release{before, after} {
		sums[i] = map[string]string{}
		for _, name := range append([]string{e.Name}, e.Reads...) {
			if r.States[name] == "" {
				continue
			}
			snapshot, err := j.Releases.Snapshot(r.States[name])
			if err != nil {
				return false, err
			}
			for _, f := range snapshot.Files {
				if strings.HasPrefix(f.Path, "_") && path.Ext(f.Path) == ".py" {
					sums[i][name+"\x00"+f.Path] = f.SHA256
				}
			}
		}
	}
	return !maps.Equal(sums[0], sums[1]), nil
}
