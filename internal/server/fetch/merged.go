package fetch

import "github.com/saltern/saltern/internal/server/releases"

// Merged returns a saltenv's release as it is, and as it would be with another's branches merged into it.
// Both are nil if no repository has the two branches, and on a replica that does not fetch.
func (f *Fetcher) Merged(from, into string) (pair [2]*releases.Release, conflicts []string, err error) {
	now := f.Catalog()
	if now == nil {
		return pair, nil, nil
	}
	merged, conflicts, err := now.MergeSaltenv(from, into)
	if merged == nil {
		return pair, nil, err
	}
	in := f.Releases.Intake()
	defer in.End()
	sides, err := f.sidesOf(in, now, merged)
	for i := 0; err == nil && i < len(pair); i++ {
		pair[i], err = f.newRelease(in, sides[i], into)
	}
	return pair, conflicts, err
}
