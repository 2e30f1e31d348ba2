package compiler

import (
	"cmp"
	"slices"
)

// groupAlike orders indexes of minions so that those follow one another whose grains differ only in numbers.
// They use the same results, which then stay in the processor's cache.
func groupAlike(indexes []int, minions []Minion) {
	kinds := make([]uint32, len(minions))
	for _, i := range indexes {
		kinds[i] = kindOf(minions[i].Grains)
	}
	slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(kinds[a], kinds[b]) })
}

// kindOf sums the letters that no number has, not even in hexadecimal. A collision costs nothing but a little speed.
func kindOf(grains string) (sum uint32) {
	for _, c := range []byte(grains) {
		if c > 'f' {
			sum += uint32(c)
		}
	}
	return sum
}
