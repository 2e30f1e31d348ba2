package web

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/saltern/saltern/internal/report"
)

var functions = template.FuncMap{
	"link": link, "ago": ago, "clip": clip, "count": report.Count, "seconds": seconds, "sentence": sentence,
	"short": func(id string) string { return cmp.Or(id[:min(len(id), 8)], "none") },
	"inc":   func(n int) int { return n + 1 },
	"pair":  func(first, second any) any { return struct{ First, Second any }{first, second} },
}

// link makes a page's address from names and values in turn, and leaves out the empty ones.
func link(page string, pairs ...any) string {
	query := url.Values{}
	for pair := range slices.Chunk(pairs, 2) {
		if value := fmt.Sprint(pair[1]); value != "" {
			query.Set(pair[0].(string), value)
		}
	}
	if len(query) == 0 {
		return page
	}
	return page + "?" + query.Encode()
}

// clip shortens a text from a tree, and shows the characters that would hide or reorder others.
func clip(limit int, text string) string {
	if len(text) > limit {
		for limit > 0 && !utf8.RuneStart(text[limit]) {
			limit--
		}
		text = text[:limit] + "…"
	}
	return report.Printable(text)
}

func sentence(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if text == "" {
		return ""
	}
	return string(unicode.ToUpper(first)) + clip(1000, text[size:]) + "."
}

func ago(at time.Time) string {
	switch age := time.Since(at); {
	case age < 5*time.Second:
		return "just now"
	case age < 2*time.Minute:
		return report.Count(int(age.Seconds()), "second") + " ago"
	case age < 2*time.Hour:
		return report.Count(int(age.Minutes()), "minute") + " ago"
	case age < 48*time.Hour:
		return report.Count(int(age.Hours()), "hour") + " ago"
	default:
		return report.Count(int(age.Hours()/24), "day") + " ago"
	}
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.3g ms", s*1000)
	}
	return fmt.Sprintf("%.1f s", s)
}

// paged is the part of a list that one page shows.
type paged[T any] struct {
	Items []T
	// First counts from 0. Back and More are addresses, or "".
	First, Last, Total int
	Back, More         string
}

// pageBytes bounds the text of a page's items, which markup and escaping may triple.
const pageBytes = 120 << 10

// pageOf shows up to most items from the parameter from, and fewer if their weights pass pageBytes. weigh may be nil.
func pageOf[T any](v *view, all []T, most int, weigh func(*T) int) paged[T] {
	first, _ := strconv.Atoi(v.query.Get("from"))
	p := paged[T]{First: max(min(first, len(all)-1), 0), Total: len(all)}
	p.Last = p.First
	for weight := 0; p.Last < min(len(all), p.First+most) && weight < pageBytes; p.Last++ {
		if weigh != nil {
			weight += weigh(&all[p.Last])
		}
	}
	at := func(from int) string {
		query := maps.Clone(v.query)
		query.Set("from", strconv.Itoa(from))
		return "?" + query.Encode()
	}
	if p.Items = all[p.First:p.Last]; p.First > 0 {
		p.Back = at(max(p.First-most, 0))
	}
	if p.Last < len(all) {
		p.More = at(p.Last)
	}
	return p
}

// names is the first few of some minions.
type names struct {
	Shown       []string
	Total, Rest int
}

func someOf(all []string, most int) names {
	shown := all[:min(len(all), most)]
	return names{shown, len(all), len(all) - len(shown)}
}

func (n names) weight() (bytes int) {
	for _, name := range n.Shown {
		bytes += 2*len(name) + 15
	}
	return bytes
}
