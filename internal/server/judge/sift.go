package judge

import (
	"cmp"
	"slices"
	"time"

	"github.com/saltern/saltern/compiler"
	"github.com/saltern/saltern/internal/server/fleet"
	"github.com/saltern/saltern/internal/server/records"
	"github.com/saltern/saltern/internal/server/releases"
)

// Pillar that is exported or imported holds a copy of git's. That is taken out before it is used, or it would hide a later push.

// maxEarlierReleases is how far back an old copy of a value is recognised.
const maxEarlierReleases = 10

// releasesAt names the releases whose pillar a master may have had at a time: the one served, and the head.
// For a time before the first release, it names that.
func releasesAt(e *records.Env, moment time.Time) [2]string {
	served, head := e.Served, e.Head
	for _, promotion := range e.History {
		if served = promotion.Release; !promotion.At.After(moment) {
			break
		}
	}
	if len(e.Builds) > 0 && e.Builds[0].At.After(moment) {
		head = served
		if i := slices.IndexFunc(e.Builds, func(b records.Build) bool { return !b.At.After(moment) }); i >= 0 {
			head = e.Builds[i].Release
		}
	}
	return [2]string{cmp.Or(served, head), cmp.Or(head, served)}
}

// SiftPillar sifts the pillar of the records that need it, in place. takenAt says when a minion's copy was made, and
// is nil for now. A record stays as it is while its saltenv has no release.
func (j *Judge) SiftPillar(given []records.Minion, takenAt func(id string) time.Time) error {
	type group struct {
		env      *records.Env
		releases [2]string
	}
	groups, s := map[group][]*records.Minion{}, j.Saltenvs.Now()
	for i := range given {
		m, moment := &given[i], time.Now()
		if e := s.Envs[cmp.Or(m.Saltenv, j.Config.UsualSaltenv())]; m.NeedsSifting() && e != nil && e.Head+e.Served != "" {
			if takenAt != nil {
				moment = takenAt(m.ID)
			}
			key := group{e, releasesAt(e, moment)}
			groups[key] = append(groups[key], m)
		}
	}
	j.Sweeping.RLock()
	defer j.Sweeping.RUnlock()
	for g, members := range groups {
		found := j.storedReleases(slices.Compact(g.releases[:]))
		if found == nil {
			// That release is gone, and the oldest one that is left comes closest.
			if found = j.storedReleases(pastReleases(g.env)); found == nil {
				continue
			}
			found = found[len(found)-1:]
		}
		if err := j.siftAgainst(members, found, j.storedReleases(pastReleases(g.env))); err != nil {
			return err
		}
	}
	return nil
}

// pastReleases names the head and the latest releases that were served, newest first.
func pastReleases(e *records.Env) []string {
	ids := []string{e.Head}
	for _, promotion := range e.History[:min(len(e.History), maxEarlierReleases)] {
		ids = append(ids, promotion.Release)
	}
	return slices.Compact(ids)
}

// storedReleases returns those of the releases that have not been swept.
func (j *Judge) storedReleases(ids []string) (found []*releases.Release) {
	for _, id := range ids {
		if r, err := j.Releases.Release(id); id != "" && err == nil {
			found = append(found, r)
		}
	}
	return found
}

func (j *Judge) siftAgainst(given []*records.Minion, found, past []*releases.Release) (err error) {
	var minions []compiler.Minion
	// A record that cannot be read is left for Save to refuse.
	given = slices.DeleteFunc(given, func(data *records.Minion) bool {
		m, err := fleet.Prepare(*data)
		if err != nil {
			return true
		}
		minions = append(minions, m.Compiled)
		return false
	})
	var earlier []*compiler.Release
	for _, r := range past {
		earlier = append(earlier, j.Releases.ForCompiler(r))
	}
	for _, r := range found {
		if minions, err = j.Compiler.SiftPillar(j.Life, j.Releases.ForCompiler(r), minions, j.Options(r), earlier...); err != nil {
			return err
		}
	}
	for i, m := range minions {
		given[i].Pillar, given[i].PillarFills = m.Pillar, m.PillarFills
	}
	return nil
}

// SiftStoredPillar sifts what was stored before there was a release, by the configuration's inventory, or by an earlier version.
func (j *Judge) SiftStoredPillar() error {
	unsifted := func() []*fleet.Minion { return j.Fleet.Filter((*fleet.Minion).NeedsSifting) }
	if j.Config.ReplacePillar || !j.Leads() || unsifted() == nil {
		return nil
	}
	edit := j.Fleet.Edit()
	defer edit.End()
	var given []records.Minion
	takenAt := map[string]time.Time{}
	for _, m := range unsifted() {
		data := m.Minion
		if data.FromFile && data.FilePillar == "" {
			data.FilePillar = records.ShortHash([]byte(data.Pillar))
		}
		given, takenAt[m.ID] = append(given, data), m.Updated
		if cached := j.Fleet.ActivityOf(m.ID).Cached; !cached.IsZero() && cached.Before(m.Updated) && m.FilePillar == "" {
			takenAt[m.ID] = cached
		}
	}
	if err := j.SiftPillar(given, func(id string) time.Time { return takenAt[id] }); err != nil {
		return err
	}
	_, err := edit.Save(given, nil)
	return err
}
