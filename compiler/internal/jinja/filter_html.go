package jinja

import (
	"fmt"
	"html"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/saltern/saltern/compiler/internal/value"
)

func dropBetween(text, open, closing string) string {
	var out strings.Builder
	for {
		before, rest, opened := strings.Cut(text, open)
		_, after, closed := strings.Cut(rest, closing)
		if !opened || !closed {
			return out.String() + text
		}
		out.WriteString(before)
		text = after
	}
}

func urlQuote(v Value, query bool) string {
	text := value.Str(v)
	if raw, ok := v.(value.Bytes); ok {
		text = string(raw)
	}
	var out strings.Builder
	for _, c := range []byte(text) {
		switch {
		case c < 0x80 && (isAlnum(rune(c)) || strings.IndexByte("_.-~", c) >= 0 || (c == '/' && !query)):
			out.WriteByte(c)
		case c == ' ' && query:
			out.WriteByte('+')
		default:
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	value.CheckText(out.Len())
	return out.String()
}

func urlencode(c value.Call) Value {
	input := c.Args[0]
	if isString(input) || !value.Iterable(input) {
		return urlQuote(input, false)
	}
	if d, ok := input.(*value.Dict); ok {
		input = &value.View{Dict: d, Kind: value.ItemsView}
	}
	var fields []string
	for _, item := range value.Items(input) {
		pair := value.Items(item)
		if len(pair) != 2 {
			panic(value.Errorf(value.ValueError, "urlencode takes a text, a dictionary or pairs"))
		}
		fields = append(fields, urlQuote(pair[0], true)+"="+urlQuote(pair[1], true))
	}
	return value.Join(fields, "&")
}

func xmlattr(c value.Call) Value {
	var attributes []string
	for _, e := range c.Dict(0).Entries() {
		if e.Val == nil || is[*value.Undefined](e.Val) {
			continue
		}
		if strings.ContainsAny(value.Text(e.Key), " \t\n\r\f\v/>=") {
			panic(value.Errorf(value.ValueError, "%s is not an attribute name", value.Repr(e.Key)))
		}
		attributes = append(attributes, string(value.Escape(e.Key)+`="`+value.Escape(e.Val)+`"`))
	}
	if c.Bool(1) && len(attributes) > 0 {
		attributes = slices.Insert(attributes, 0, "")
	}
	return value.Join(attributes, " ")
}

var linkPatterns = sync.OnceValue(func() (p struct{ word, web, mail *regexp.Regexp }) {
	p.word = regexp.MustCompile(`^((?:[(<]|&lt;)*)(.*?)((?:[)>.,]|&gt;)*)$`)
	p.web = regexp.MustCompile(`(?i)^((https?://|www\.)([\w%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})|` +
		`([\w%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)|https?://(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\]))(:\d{1,5})?([/?#]\S*)?$`)
	p.mail = regexp.MustCompile(`^\S+@\w[\w.-]*\.\w+$`)
	return p
})

func urlize(c value.Call) Value {
	rel := []string{"noopener"}
	if c.Bool(4) {
		rel = append(rel, strings.Fields(c.Text(4))...)
	}
	if c.Bool(2) {
		rel = append(rel, "nofollow")
	}
	slices.Sort(rel)
	attributes := ` rel="` + string(value.Escape(strings.Join(slices.Compact(rel), " "))) + `"`
	if c.Bool(3) {
		attributes += ` target="` + string(value.Escape(c.Args[3])) + `"`
	}
	patterns := linkPatterns()
	return mapWords(string(value.Escape(c.Args[0])), func(r rune) bool { return !value.IsSpace(r) }, func(word string) string {
		parts := patterns.word.FindStringSubmatch(word)
		link, tail := parts[2], parts[3]
		for strings.Count(link, "(") > strings.Count(link, ")") && strings.Contains(tail, ")") {
			end := strings.IndexByte(tail, ')') + 1
			link, tail = link+tail[:end], tail[end:]
		}
		address := strings.TrimPrefix(link, "mailto:")
		extra := c.Bool(5) && slices.ContainsFunc(value.Items(c.Args[5]), func(scheme Value) bool {
			return link != scheme && strings.HasPrefix(link, value.Text(scheme))
		})
		switch web := patterns.web.MatchString(link); {
		case web || extra:
			target, shown := link, link
			if web && !strings.HasPrefix(link, "http://") && !strings.HasPrefix(link, "https://") {
				target = "https://" + link
			}
			if web && c.Args[1] != nil && value.Len(link) > c.Int(1) {
				shown = value.Slice(link, nil, c.Args[1], nil).(string) + "..."
			}
			link = `<a href="` + target + `"` + attributes + `>` + shown + `</a>`
		case patterns.mail.MatchString(address) && (address != link || !(strings.Contains(link, ":") || strings.HasPrefix(link, "www.") || link[0] == '@')):
			link = `<a href="mailto:` + address + `">` + address + `</a>`
		}
		return parts[1] + link + tail
	})
}

func init() {
	add := filters.Add
	add("escape(value)", func(c value.Call) Value { return value.Escape(c.Args[0]) }, "e")
	add("forceescape(value)", func(c value.Call) Value { return value.Escape(c.Str(0)) })
	add("safe(value)", func(c value.Call) Value { return value.Markup(c.Str(0)) })
	add("striptags(value)", func(c value.Call) Value {
		text := dropBetween(dropBetween(c.Str(0), "<!--", "-->"), "<", ">")
		return html.UnescapeString(strings.Join(split(text, nil, -1), " "))
	})
	add("urlencode(value)", urlencode)
	add("xmlattr(value, autospace=True)", xmlattr)
	add("urlize(value, trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None)", urlize)
}
