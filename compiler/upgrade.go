package compiler

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/catalog"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/ledger"
	"github.com/saltern/saltern/compiler/internal/settings"
	"github.com/saltern/saltern/compiler/internal/value"
	"github.com/saltern/saltern/compiler/plan"
)

// CheckUpgrade builds a release under two major versions of Salt, whatever version the options give, and compares them.
// Templates may read a minion's version from its grains, so those are made to fit each side.
func (c *Compiler) CheckUpgrade(ctx context.Context, release *Release, minions []Minion, options Options, from, to int) (*plan.Upgrade, error) {
	if from >= to {
		return nil, fmt.Errorf("going from Salt %d to %d is no upgrade", from, to)
	}
	options.KeepPlans, options.KeepTexts, options.VersionFromGrains = true, true, false
	var builds []*Build
	for _, version := range []int{from, to} {
		options.SaltVersion = version
		b, err := c.Build(ctx, release, running(minions, settings.Version(version)), options, nil)
		if err != nil {
			return nil, err
		}
		builds = append(builds, b)
	}
	before, after := builds[0], builds[1]
	d, err := after.Diff(ctx, before)
	if err != nil {
		return nil, err
	}
	u := &plan.Upgrade{From: strconv.Itoa(from), To: strconv.Itoa(to), Verdict: d.Verdict(), Departed: after.departed(), Diff: d}
	u.Minions = after.sumUpUpgrade(before, u)
	d.NewWarnings = slices.DeleteFunc(d.NewWarnings, finding.IsDeparted)
	if len(u.Departed) > 0 {
		u.Verdict = diag.Failed
	}
	return u, nil
}

// running returns the minions with the grains that they have on the newest release of a version, unless they run that version already.
func running(minions []Minion, version settings.Version) []Minion {
	if !slices.Contains(settings.Versions, version) {
		return minions
	}
	newest := catalog.Of(version, catalog.States).Release
	_, patch, _ := strings.Cut(newest, ".")
	minions = slices.Clone(minions)
	for i := range minions {
		// The build reports grains that cannot be read.
		_ = value.Catch(func() {
			grains := value.Mapping(value.ParseJSON(minions[i].Grains, false))
			if had, _ := grains.At("saltversion").(string); !strings.HasPrefix(had, newest[:4]) && (had != "" || grains.Has("saltversioninfo")) {
				grains.Set("saltversion", newest)
				grains.Set("saltversioninfo", value.NewList([]value.Value{int(version), value.ParseJSON(patch, false)}))
				minions[i].Grains = string(value.Compact.Append(nil, grains))
			}
		})
	}
	return minions
}

// departed lists the modules that have left Salt's core, unless the site has turned off or ignores their warnings.
func (b *Build) departed() []plan.Departed {
	byModule := map[string]*plan.Departed{}
	add := func(minion string, notes []*ledger.Note) {
		for _, n := range notes {
			if n.Departed == nil || b.reader.Severity(n) == diag.Off {
				continue
			}
			d := byModule[n.Departed.Module]
			if d == nil {
				d = &plan.Departed{Module: n.Departed.Module, Extension: n.Departed.Extension, Place: n.Place, Minions: []string{}}
				byModule[d.Module] = d
			}
			if minion != "" && !slices.Contains(d.Minions[max(len(d.Minions)-1, 0):], minion) {
				d.Minions = append(d.Minions, minion)
			}
		}
	}
	for _, o := range b.minions {
		add(o.minion.ID, o.notes)
	}
	add("", b.minionless())
	for _, source := range b.settings.ForeignPillar {
		if catalog.HasLeft(settings.Version(b.options.SaltVersion), catalog.Pillar, source.Name) {
			add("", []*ledger.Note{{
				Diagnostic: diag.Diagnostic{Code: diag.UnknownModule, Severity: diag.Warning},
				Departed:   &finding.Departed{Module: "ext_pillar " + source.Name, Extension: catalog.Extension(source.Name)},
			}})
		}
	}
	all := []plan.Departed{}
	for d := range maps.Values(byModule) {
		all = append(all, *d)
	}
	slices.SortFunc(all, func(a, b plan.Departed) int {
		return cmp.Or(cmp.Compare(a.Extension, b.Extension), cmp.Compare(a.Module, b.Module))
	})
	return all
}

func (b *Build) sumUpUpgrade(before *Build, u *plan.Upgrade) []plan.MinionUpgrade {
	all, byID := make([]plan.MinionUpgrade, 0, len(b.minions)), map[string]*plan.MinionUpgrade{}
	for o, old := range b.beside(before) {
		all = append(all, plan.MinionUpgrade{ID: o.minion.ID, Before: old.status, After: o.status, Departed: []string{}})
		byID[o.minion.ID] = &all[len(all)-1]
	}
	for _, e := range u.Diff.NewErrors {
		for _, id := range e.Minions {
			byID[id].Errors++
		}
	}
	for _, g := range u.Diff.Groups {
		for _, id := range g.Minions {
			byID[id].Moved, byID[id].Changed = len(g.Moved), len(g.Added)+len(g.Removed)+len(g.Changed)+len(g.Files)
		}
	}
	for _, d := range u.Departed {
		for _, id := range d.Minions {
			byID[id].Departed = append(byID[id].Departed, d.Module)
		}
	}
	return all
}
