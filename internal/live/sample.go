package live

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler"
)

// spread picks some items at even steps.
func spread[T any](all []T, most int) []T {
	if len(all) <= most {
		return all
	}
	picked := make([]T, most)
	for i := range picked {
		picked[i] = all[i*len(all)/most]
	}
	return picked
}

// Typical picks minions from groups: from as many as it can, and from different places within them.
func Typical(groups [][]string, most int) (ids []string) {
	groups = spread(groups, most)
	for round := 0; len(ids) < most; round++ {
		picked := len(ids)
		for i, group := range groups {
			if round < len(group) && len(ids) < most {
				ids = append(ids, group[(i*len(group)/len(groups)+round)%len(group)])
			}
		}
		if len(ids) == picked {
			break
		}
	}
	return ids
}

// sample picks the minions to check first, and counts all that read a changed file.
func (r *reference) sample(v *View, changed []string) (sample []compiler.Minion, affected int) {
	var ids []string
	// Only a minion that has a mistake can show that it has been mended.
	for _, d := range r.report.Diagnostics {
		isSampled := func(id string) bool { _, found := slices.BinarySearch(d.Minions, id); return found }
		if len(d.Minions) > 0 && len(ids) < sampleSize/2 && slices.Contains(changed, d.File) && !slices.ContainsFunc(ids, isSampled) {
			ids = append(ids, d.Minions[0])
		}
	}
	// After a checkout of another branch, a few of the files give sample enough.
	readers := r.readersOf(changed[:min(len(changed), sampleSize)])
	ids = append(ids, readers.typical...)
	for _, id := range ids {
		if m, ok := v.Minion(id); ok && len(sample) < sampleSize && !slices.Contains(sample, m) {
			sample = append(sample, m)
		}
	}
	if len(changed) > sampleSize || v.disk.Workspace != r.view.disk.Workspace {
		return sample, len(v.Minions())
	}
	return sample, max(readers.count, len(sample))
}

// readers is the minions that read some files.
type readers struct {
	typical []string
	count   int
}

// readersOf is worked out once for all the keystrokes in the same files.
func (r *reference) readersOf(files []string) (found readers) {
	key := strings.Join(files, "\x00")
	if known, ok := r.readers.Load(key); ok {
		return known.(readers)
	}
	all := map[string]bool{}
	for _, name := range files {
		groups := r.assistant.Readers(name)
		found.typical = append(found.typical, Typical(groups, sampleSize)...)
		for _, id := range slices.Concat(groups...) {
			all[id] = true
		}
	}
	found.count = len(all)
	r.readers.Store(key, found)
	return found
}
