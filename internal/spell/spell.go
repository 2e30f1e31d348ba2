// Package spell finds the name that a misspelt one most likely meant.
package spell

import (
	"slices"
	"strings"
)

// Nearest returns the candidate closest to name, or "" if none is close.
// The order of the candidates does not matter.
func Nearest(name string, candidates []string) string {
	return Within(name, candidates, usualLimit(name))
}

func usualLimit(name string) int { return 1 + min(len(name), 18)/6 }

// A longer name gets no suggestion.
const maxName = 200

// Within is Nearest with at most limit edits. A change of case is no edit.
func Within(name string, candidates []string, limit int) string {
	if len(name) < 3 || len(name) > maxName {
		return ""
	}
	best, lower := "", strings.ToLower(name)
	for _, candidate := range candidates {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > limit {
			continue
		}
		d := distance(lower, strings.ToLower(candidate))
		if d < limit || (d == limit && (best == "" || candidate < best)) {
			best, limit = candidate, d
		}
	}
	return best
}

// Hint asks whether the nearest candidate was meant, or is "". Failing a near
// miss, a candidate that starts the name or starts with it will do.
func Hint(name string, candidates []string) string {
	best := Nearest(name, candidates)
	if best == "" && len(name) >= 4 {
		for _, c := range candidates {
			related := len(c) >= 4 && c != name && (strings.HasPrefix(name, c) || strings.HasPrefix(c, name))
			if related && (best == "" || len(c) < len(best) || (len(c) == len(best) && c < best)) {
				best = c
			}
		}
	}
	if best == "" {
		return ""
	}
	return "did you mean '" + best + "'?"
}

// distance counts insertions, deletions, substitutions and swaps of neighbours.
func distance(a, b string) int {
	width := len(b) + 1
	rows := make([]int, 3*width)
	older, previous, current := rows[:width], rows[width:2*width], rows[2*width:]
	for j := range previous {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		fillRow(a[:i], b, older, previous, current)
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}

// fillRow sets current to the distances from a to each start of b. previous and older hold those for a less one and two bytes.
func fillRow(a, b string, older, previous, current []int) {
	i := len(a)
	current[0] = i
	for j := 1; j <= len(b); j++ {
		cost := 1
		if a[i-1] == b[j-1] {
			cost = 0
		}
		current[j] = min(previous[j]+1, current[j-1]+1, previous[j-1]+cost)
		if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
			current[j] = min(current[j], older[j-2]+1)
		}
	}
}

// minWord is the length below which names are near one another by chance.
const minWord = 4

// IsWord reports whether a name is made of letters and underscores, and long enough for a slip in it to show.
func IsWord(name string) bool {
	return len(name) >= minWord && len(name) <= 100 && !strings.ContainsFunc(name, func(r rune) bool { return r != '_' && (r|0x20 < 'a' || r|0x20 > 'z') })
}

// minChanged is the length below which one letter more, less or other often makes another real word.
const minChanged = 6

// Slip returns a known word that one slip of the fingers turns into this one, or "": two letters
// swapped, or in a longer word one letter wrong, left out or added. The first and last are taken to be right.
func Slip(word string, known func(string) bool) string {
	if !IsWord(word) {
		return ""
	}
	for i := range len(word) - 1 {
		if swapped := word[:i] + word[i+1:i+2] + word[i:i+1] + word[i+2:]; swapped != word && known(swapped) {
			return swapped
		}
	}
	for i := 1; i < len(word) && len(word) >= minChanged; i++ {
		candidates := []string{}
		// An underscore more or less is a matter of style.
		isInner := i < len(word)-1 && word[i] != '_'
		if isInner {
			candidates = append(candidates, word[:i]+word[i+1:])
		}
		for _, letter := range "abcdefghijklmnopqrstuvwxyz" {
			if candidates = append(candidates, word[:i]+string(letter)+word[i:]); isInner {
				candidates = append(candidates, word[:i]+string(letter)+word[i+1:])
			}
		}
		if j := slices.IndexFunc(candidates, func(c string) bool { return c != word && known(c) }); j >= 0 {
			return candidates[j]
		}
	}
	return ""
}
