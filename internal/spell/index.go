package spell

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// Index answers many questions about one list of candidates, without a pass over the list for each.
type Index struct {
	// entries is sorted by lower case, and names as written.
	entries []entry
	names   []string
}

type entry struct{ lower, name string }

// NewIndex makes an index.
func NewIndex(candidates []string) *Index {
	x := &Index{names: slices.Sorted(slices.Values(candidates))}
	for _, name := range candidates {
		x.entries = append(x.entries, entry{strings.ToLower(name), name})
	}
	slices.SortFunc(x.entries, func(a, b entry) int { return cmp.Compare(a.lower, b.lower) })
	return x
}

// Within is the function Within, for the index's candidates.
func (x *Index) Within(name string, limit int) string {
	return Within(name, x.near(name, limit), limit)
}

// Hint is the function Hint, for the index's candidates.
func (x *Index) Hint(name string) string {
	candidates := x.near(name, usualLimit(name))
	for end := range min(len(name), maxName) {
		if _, found := slices.BinarySearch(x.names, name[:end]); found {
			candidates = append(candidates, name[:end])
		}
	}
	first, _ := slices.BinarySearch(x.names, name)
	for i := first; i < len(x.names) && strings.HasPrefix(x.names[i], name); i++ {
		candidates = append(candidates, x.names[i])
	}
	return Hint(name, candidates)
}

// near returns some candidates, among which are the nearest to name. Candidates that start
// alike share the rows of the distance table, and are skipped together once their start is too far.
func (x *Index) near(name string, limit int) (found []string) {
	if len(name) > maxName {
		return nil
	}
	lower := strings.ToLower(name)
	// rows[i] holds the distances from the first i bytes of last to each start of the name.
	rows, last := [][]int{make([]int, len(lower)+1)}, ""
	for j := range rows[0] {
		rows[0][j] = j
	}
	for rest := x.entries; len(rest) > 0; {
		candidate, depth := rest[0].lower, 0
		for depth < min(len(candidate), len(last)) && candidate[depth] == last[depth] {
			depth++
		}
		for depth < len(candidate) && slices.Min(rows[depth]) <= limit {
			if depth++; depth == len(rows) {
				rows = append(rows, make([]int, len(lower)+1))
			}
			fillRow(candidate[:depth], lower, rows[max(depth-2, 0)], rows[depth-1], rows[depth])
		}
		if last = candidate[:depth]; slices.Min(rows[depth]) > limit {
			rest = rest[sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].lower, last) }):]
			continue
		}
		if d := rows[depth][len(lower)]; d <= limit && rest[0].name != name {
			found, limit = append(found, rest[0].name), d
		}
		rest = rest[1:]
	}
	return found
}
