// Package pyre runs Python regular expressions on regexp2, which has lookaround
// and backreferences. Errors are raised as in package value.
package pyre

import (
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"

	"github.com/saltern/saltern/compiler/internal/value"
)

// Timeout bounds one use of an expression, which can backtrack without end.
const Timeout = 2 * time.Second

const maxCached, maxPatternBytes = 2000, 64 << 10

// Flags are the options that Salt's filters offer.
type Flags struct{ IgnoreCase, Multiline bool }

// Regexp is a compiled expression, safe for concurrent use.
type Regexp struct {
	re    *regexp2.Regexp
	names map[string]int
}

type cacheKey struct {
	pattern  string
	flags    Flags
	anchored bool
}

var cache = struct {
	sync.RWMutex
	compiled map[cacheKey]*Regexp
}{compiled: map[cacheKey]*Regexp{}}

// Compile prepares a pattern. An anchored one matches only at the start, like re.match.
func Compile(pattern string, flags Flags, anchored bool) *Regexp {
	key := cacheKey{pattern, flags, anchored}
	cache.RLock()
	compiled := cache.compiled[key]
	cache.RUnlock()
	if compiled != nil {
		return compiled
	}
	if len(pattern) > maxPatternBytes {
		panic(value.Errorf(value.LimitError, "a regular expression is longer than the limit of %d bytes", maxPatternBytes))
	}
	t := translator{rest: pattern, names: map[string]int{}}
	if flags.IgnoreCase {
		t.options |= regexp2.IgnoreCase
	}
	if flags.Multiline {
		t.options |= regexp2.Multiline
	}
	translated := t.run()
	re, err := regexp2.Compile(translated, t.options)
	if err == nil && anchored {
		re, err = regexp2.Compile(`\A(?:`+translated+`)`, t.options)
	}
	if err != nil || t.invalid {
		panic(value.Errorf(value.ValueError, "%s is not a valid regular expression", value.Repr(pattern)))
	}
	re.MatchTimeout = Timeout
	compiled = &Regexp{re, t.names}
	cache.Lock()
	defer cache.Unlock()
	if len(cache.compiled) >= maxCached {
		clear(cache.compiled)
	}
	cache.compiled[key] = compiled
	return compiled
}

// Match is bool(re.match(pattern, text)).
func Match(pattern, text string) bool {
	return Compile(pattern, Flags{}, true).Groups(text) != nil
}

func checked(m *regexp2.Match, err error) *regexp2.Match {
	if err != nil {
		panic(tooSlow())
	}
	return m
}

func tooSlow() *value.Error {
	e := value.Errorf(value.LimitError, "a regular expression ran past the limit of %v", Timeout)
	e.Cause = value.Timeout{}
	return e
}

// Groups returns the first match's groups, None for those that took no part,
// or nil if nothing matches.
func (r *Regexp) Groups(text string) *value.List {
	m := checked(r.re.FindStringMatch(text))
	if m == nil {
		return nil
	}
	groups := make([]value.Value, m.GroupCount()-1)
	for i, group := range m.Groups()[1:] {
		if len(group.Captures) > 0 {
			groups[i] = group.String()
		}
	}
	return value.NewTuple(groups...)
}

// Find returns the first match, which there must be.
func (r *Regexp) Find(text string) string { return checked(r.re.FindStringMatch(text)).String() }

// Replace is re.sub.
func (r *Regexp) Replace(text, template string) string {
	parts := r.parseTemplate(template)
	runes := []rune(text)
	deadline := time.Now().Add(Timeout)
	var out strings.Builder
	done := 0
	for m := checked(r.re.FindRunesMatch(runes)); m != nil; m = checked(r.re.FindNextMatch(m)) {
		out.WriteString(string(runes[done:m.Index]))
		done = m.Index + m.Length
		for _, part := range parts {
			if group, ok := part.(int); ok {
				part = m.GroupByNumber(group).String()
			}
			out.WriteString(part.(string))
			value.CheckText(out.Len())
		}
		if time.Now().After(deadline) {
			panic(tooSlow())
		}
	}
	return out.String() + string(runes[done:])
}

// parseTemplate splits a replacement into literal texts and group numbers.
func (r *Regexp) parseTemplate(template string) []any {
	var parts []any
	for {
		literal, rest, found := strings.Cut(template, `\`)
		if parts = append(parts, literal); !found {
			return parts
		}
		part, size := r.templateEscape(rest)
		if group, ok := part.(int); part == nil || (ok && group >= len(r.re.GetGroupNumbers())) {
			panic(value.Errorf(value.ValueError, "the replacement has an unknown escape or group at %s", value.Repr(`\`+rest)))
		}
		parts, template = append(parts, part), rest[size:]
	}
}

func (r *Regexp) templateEscape(rest string) (part any, size int) {
	if rest == "" {
		return nil, 0
	}
	if end := strings.IndexByte(rest, '>'); strings.HasPrefix(rest, "g<") && end > 0 {
		if group, ok := r.names[rest[2:end]]; ok {
			return group, end + 1
		}
		if group, err := strconv.Atoi(rest[2:end]); err == nil && group >= 0 {
			return group, end + 1
		}
	}
	digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
	if octal := min(len(rest)-len(strings.TrimLeft(rest, "01234567")), 3); octal == 3 || rest[0] == '0' {
		code, _ := strconv.ParseInt(rest[:octal], 8, 32)
		return string(rune(code)), octal
	}
	if digits > 0 {
		group, _ := strconv.Atoi(rest[:min(digits, 2)])
		return group, min(digits, 2)
	}
	if i := strings.IndexByte(`abfnrtv\`, rest[0]); i >= 0 {
		return "\a\b\f\n\r\t\v\\"[i : i+1], 1
	}
	if isLetter(rest[0]) {
		return nil, 0
	}
	return `\`, 0
}

// Escape is re.escape.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strings.ContainsRune("()[]{}?*+-|^$\\.&~# \t\n\r\v\f", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
