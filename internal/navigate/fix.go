package navigate

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/internal/outline"
	"github.com/saltern/saltern/internal/spell"
)

// Fix puts a text in place of some bytes.
type Fix struct {
	outline.Span
	Text string
}

var (
	suggestion = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:did you mean|leave out the extension: write) '(.+?)'(?: for '(.+?)')?(?:\?|$)`)
	})
	quotation = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`'([^']+)'|"([^"]+)"`) })
)

// FixOf makes the edit that a diagnostic suggests, if the text has the misspelt name.
func FixOf(text string, d *diag.Diagnostic) (Fix, bool) {
	said := d.Message + "; " + d.Hint
	match := suggestion().FindStringSubmatch(said)
	if match == nil {
		return Fix{}, false
	}
	meant, wrong, at := match[1], match[2], Offset(text, d.Place)
	if wrong == "" {
		wrong = misspelt(strings.Replace(said, match[0], "", 1), meant, d.Code)
	}
	// A misspelt module is suggested with its function, which is already written.
	if module, _, isDotted := strings.Cut(meant, "."); isDotted && !strings.Contains(wrong, ".") && strings.Contains(said, " module ") {
		meant = module
	}
	// The name may be written in part: relative to the file, or with Jinja in it.
	for _, pair := range [][2]string{{wrong, meant}, differing(wrong, meant)} {
		if start, ok := findNear(text, pair[0], at); ok {
			return Fix{outline.Span{Start: start, End: start + len(pair[0])}, pair[1]}, true
		}
	}
	return Fix{}, false
}

// misspelt finds the name in a message that a suggestion is for.
func misspelt(message, meant string, code diag.Code) string {
	var names []string
	for _, quoted := range quotation().FindAllStringSubmatch(message, -1) {
		names = append(names, quoted[1]+quoted[2])
	}
	words := strings.FieldsFunc(quotation().ReplaceAllString(message, " "), func(r rune) bool { return strings.ContainsRune(" ,;()[]", r) })
	isDotted := func(word string) bool { return strings.Contains(strings.Trim(word, "."), ".") }
	// What is meant need not look like it: running for service.start, or runas for user.
	if i := slices.IndexFunc(words, isDotted); i >= 0 && code == diag.UnknownFunction && !isDotted(meant) {
		return words[i][strings.LastIndexByte(words[i], '.')+1:]
	} else if len(names) == 1 && (code == diag.UnknownArgument || code == diag.MisspeltArgument) {
		return names[0]
	}
	for _, name := range slices.Concat(names, words) {
		name = strings.TrimSuffix(strings.TrimPrefix(name, "salt://"), ":")
		if names = append(names, name, name[strings.LastIndexAny(name, ".:@")+1:]); strings.HasPrefix(meant, "salt://") {
			names = append(names, "salt://"+name)
		}
	}
	// The padding makes even a short name long enough to be compared.
	const padding = "___"
	for i := range names {
		names[i] = padding + names[i]
	}
	return strings.TrimPrefix(spell.Within(padding+meant, names, len(message)+len(meant)), padding)
}

func isWordRune(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// differing leaves out the words that two names start and end with alike, but keeps at least one of each.
func differing(a, b string) [2]string {
	isBreak := func(c byte) bool { return c < utf8.RuneSelf && !isWordRune(rune(c)) }
	start, end := 0, 0
	for i := 0; i < min(len(a), len(b))-1 && a[i] == b[i]; i++ {
		if isBreak(a[i]) {
			start = i + 1
		}
	}
	for i := 1; i < min(len(a), len(b))-start && a[len(a)-i] == b[len(b)-i]; i++ {
		if isBreak(a[len(a)-i]) {
			end = i
		}
	}
	return [2]string{a[start : len(a)-end], b[start : len(b)-end]}
}

// A diagnostic's place is at most this many lines above its name, as in a list or in a tag of several lines.
const maxLinesBelow = 8

// findNear finds a whole name: at or after an offset on its line, else before it there, else just below, else in its only place.
func findNear(text, name string, offset int) (start int, ok bool) {
	var all []int
	for from := 0; name != "" && strings.Contains(text[from:], name); {
		at := from + strings.Index(text[from:], name)
		before, _ := utf8.DecodeLastRuneInString(text[:at])
		if after, _ := utf8.DecodeRuneInString(text[at+len(name):]); !isWordRune(before) && !isWordRune(after) {
			all = append(all, at)
		}
		from = at + 1
	}
	next, _ := slices.BinarySearch(all, offset)
	linesTo := func(i int) int { return strings.Count(text[min(all[i], offset):max(all[i], offset)], "\n") }
	switch {
	case next > 0 && all[next-1]+len(name) > offset:
		return all[next-1], true
	case next < len(all) && linesTo(next) == 0:
		return all[next], true
	case next > 0 && (linesTo(next-1) == 0 || len(all) == 1):
		return all[next-1], true
	case next < len(all) && (linesTo(next) <= maxLinesBelow || len(all) == 1):
		return all[next], true
	}
	return 0, false
}
