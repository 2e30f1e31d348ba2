package web

import (
	"maps"
	"strconv"
	"strings"

	"github.com/saltern/saltern/internal/server/records"
)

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
	return pageBy(v, "from", all, most, weigh)
}

func pageBy[T any](v *view, parameter string, all []T, most int, weigh func(*T) int) paged[T] {
	if weigh == nil {
		weigh = func(*T) int { return 0 }
	}
	first, _ := strconv.Atoi(v.query.Get(parameter))
	p := paged[T]{First: max(min(first, len(all)-1), 0), Total: len(all)}
	p.Last = p.First
	for weight := 0; p.Last < min(len(all), p.First+most) && weight < pageBytes; p.Last++ {
		weight += weigh(&all[p.Last])
	}
	if p.Items = all[p.First:p.Last]; p.First > 0 {
		p.Back = v.with(parameter, strconv.Itoa(startBefore(all, p.First-1, most, weigh)))
	}
	if p.Last < len(all) {
		p.More = v.with(parameter, strconv.Itoa(p.Last))
	}
	return p
}

// startBefore finds the earliest start of a page that still reaches the item last.
func startBefore[T any](all []T, last, most int, weigh func(*T) int) int {
	start := last
	for weight := 0; start > 0 && last-start+1 < most; start-- {
		if weight += weigh(&all[start-1]); weight >= pageBytes {
			break
		}
	}
	return start
}

// with is the page's own address with one parameter changed, or left out if its value is "".
func (v *view) with(parameter, value string) string {
	query := maps.Clone(v.query)
	if query.Set(parameter, value); value == "" {
		query.Del(parameter)
	}
	return "?" + query.Encode()
}

// firstOf keeps the first few of a list, unless the visitor has asked for the whole page. The layout then offers that.
func firstOf[T any](v *view, all []T, most int) []T {
	if len(all) <= most || v.isWhole() {
		return all
	}
	v.isCut = true
	return all[:most]
}

func (v *view) isWhole() bool { return v.query.Has("whole") }

// length is what a text adds to a page's weight, if it is clipped at a limit.
func (v *view) length(text string, limit int) int {
	if v.isWhole() {
		return len(text)
	}
	return min(len(text), limit)
}

// names is the first few of some minions. More is the address of them all.
type names struct {
	Shown       []string
	Total, Rest int
	More        string
	// At is the release that their links lead to, if the visitor may follow them.
	At     place
	Linked bool
}

const maxNames = 8

// someOf shows a few minions. The rest are on the same page under the parameter list, so that whoever may see the page may see them.
func (v *view) someOf(all []string, at place) names {
	shown := all[:min(len(all), maxNames)]
	n := names{Shown: shown, Total: len(all), Rest: len(all) - len(shown), At: at, Linked: v.Token != nil}
	if n.Rest > 0 {
		key := records.ShortHash([]byte(strings.Join(all, "\n")))
		if n.More = v.with("list", key); key == v.query.Get("list") {
			v.list = &namesPage{at, n.Linked, pageBy(v, "at", all, 1000, func(name *string) int { return 80 + 2*len(*name) }), v.with("list", "")}
		}
	}
	return n
}

type namesPage struct {
	At     place
	Linked bool
	Names  paged[string]
	Back   string
}

func weighNames(all []string) (bytes int) {
	for _, name := range all[:min(len(all), maxNames)] {
		bytes += 2*len(name) + 60
	}
	return bytes
}
