// Package glob matches as Python's fnmatch does: * and ? match any character,
// a slash included, and nothing escapes.
package glob

import (
	"strings"
	"unicode/utf8"
)

// IsPattern reports whether text can match anything but itself.
func IsPattern(text string) bool { return len(Prefix(text)) < len(text) }

// Prefix is the literal text that every match starts with.
func Prefix(pattern string) string {
	for i := range len(pattern) {
		if c := pattern[i]; c == '*' || c == '?' || c == '[' {
			return pattern[:i]
		}
	}
	return pattern
}

// Match reports whether the whole name fits the pattern.
func Match(pattern, name string) bool {
	starPattern, starName, starred := "", "", false
	for name != "" || pattern != "" {
		if pattern != "" && pattern[0] == '*' {
			if pattern = pattern[1:]; pattern == "" {
				return true
			}
			starPattern, starName, starred = pattern, name, true
			continue
		}
		if pattern != "" && name != "" {
			r, size := utf8.DecodeRuneInString(name)
			if rest, ok := matchOne(pattern, r); ok {
				pattern, name = rest, name[size:]
				continue
			}
		}
		if !starred || starName == "" {
			return false
		}
		_, size := utf8.DecodeRuneInString(starName)
		starName = starName[size:]
		pattern, name = starPattern, starName
	}
	return true
}

// Filter returns the names that fit the pattern.
func Filter(pattern string, names []string) []string {
	var matched []string
	for _, name := range names {
		if Match(pattern, name) {
			matched = append(matched, name)
		}
	}
	return matched
}

func matchOne(pattern string, r rune) (rest string, ok bool) {
	first, size := utf8.DecodeRuneInString(pattern)
	if first != '[' {
		return pattern[size:], first == '?' || first == r
	}
	class, negated := strings.CutPrefix(pattern[1:], "!")
	end := -1
	if class != "" {
		end = strings.IndexByte(class[1:], ']')
	}
	if end < 0 {
		return pattern[1:], r == '['
	}
	members := []rune(class[:end+1])
	for i := 0; i < len(members); i++ {
		low, high := members[i], members[i]
		if i+2 < len(members) && members[i+1] == '-' {
			i += 2
			high = members[i]
		}
		ok = ok || (low <= r && r <= high)
	}
	return class[end+2:], ok != negated
}
