// Package secret finds what stands under secret keys, in pillar's files and in its data, and masks it in messages.
package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Source is the parts of a file that stand under secret keys. They are found from the text
// alone, because a file that fails to parse has no data.
type Source struct {
	spans []span
	// Words holds the words of those parts.
	Words Words
}

type span struct{ start, end int }

var (
	// definition matches a YAML or JSON key, a Jinja variable or argument that is set, or a YAML anchor.
	definition = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`([\pL\pN_.-]+)["']?[ \t]*([:=])|(?:&|\bset\s+|\b(?:load_\w+|import_\w+\s+\S+)\s+as\s+)([\w-]+)`)
	})
	reference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\*[\w-]+|\{\{.*?\}\}`) })
	keyLine   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^#].*:(\s|$)`) })
)

// A value is followed back through this many anchors and variables.
const maxReferences = 4

// Scan finds the values of secret keys, and the anchors and variables that those values use.
func Scan(text string, isSecret func(key string) bool) *Source {
	definitions, used := definition().FindAllStringSubmatchIndex(text, -1), Words{}
	var s *Source
	for range maxReferences + 1 {
		s = &Source{Words: Words{}}
		end, known := 0, len(used)
		for _, d := range definitions {
			if d[0] < end {
				continue
			}
			isKey := d[2] >= 0 && text[d[4]] == ':'
			name := text[max(d[2], d[6]):max(d[3], d[7])]
			if !isSecret(name) && (isKey || !used[name]) {
				continue
			}
			end = valueEnd(text, d[0])
			start := d[1]
			if d[2] < 0 {
				// A mistake in imported data is traced to the tag that imports it.
				start = d[0]
			}
			s.spans = append(s.spans, span{start, end})
			s.Words.Add(text[d[1]:end])
			for _, use := range reference().FindAllString(text[d[1]:end], -1) {
				for name := range strings.FieldsFuncSeq(use, func(r rune) bool { return !isWordRune(r) && r != '_' && r != '-' }) {
					used[name] = true
				}
			}
		}
		if len(used) == known {
			break
		}
	}
	return s
}

// valueEnd returns the end of the last line that belongs to the key at an offset. In doubt, a line belongs to it.
func valueEnd(text string, key int) int {
	start := strings.LastIndexByte(text[:key], '\n') + 1
	first, _, _ := strings.Cut(text[start:], "\n")
	depth := len(first) - len(strings.TrimLeft(first, " -"))
	end := start + len(first)
	at := min(end+1, len(text))
	for line := range strings.Lines(text[at:]) {
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		isItem := strings.HasPrefix(content, "- ")
		switch at += len(line); {
		case content == "" || (indent <= depth && (content[0] == '#' || strings.HasPrefix(content, "{%") || strings.HasPrefix(content, "{#"))):
		case isItem && indent < depth, !isItem && indent <= depth && keyLine().MatchString(content):
			return end
		default:
			end = at - len(line) + len(strings.TrimSuffix(line, "\n"))
		}
	}
	return end
}

// Covers reports whether a byte of the file is part of a secret value.
func (s *Source) Covers(offset int) bool {
	i, _ := slices.BinarySearchFunc(s.spans, offset, func(s span, offset int) int { return s.end - offset })
	return i < len(s.spans) && s.spans[i].start <= offset
}
