package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/saltern/saltern/internal/report"
)

// functions returns the templates', with one of two ways to clip.
func functions(clip func(int, string) string) template.FuncMap {
	return template.FuncMap{
		"link": link, "ago": ago, "exactly": exactly, "count": report.Count, "seconds": seconds, "short": short, "repository": repositoryName,
		"clip":     func(limit int, text string) string { return report.Printable(clip(limit, text)) },
		"sentence": func(text string) string { return sentence(report.Printable(clip(1000, text))) },
		"value": func(encoded string) []string {
			lines := strings.Split(clip(300, asBlock(encoded)), "\n")
			for i := range lines {
				lines[i] = report.Printable(lines[i])
			}
			return lines
		},
		// tabbed cuts a line of code at its tabs, which the page then draws.
		"tabbed": func(text string) []string { return strings.Split(report.Visible(text), "\t") },
		"lines":  func(text string) []string { return strings.Split(text, "\n") },
		"inc":    func(n int) int { return n + 1 },
		"pair":   func(first, second any) any { return struct{ First, Second any }{first, second} },
	}
}

func short(id string) string { return cmp.Or(id[:min(len(id), 8)], "none") }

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

// clipped ends a text that clip has shortened. Its invisible second character tells the page to offer the whole.
const clipped = "…\u2060"

// clip shortens a text to some characters.
func clip(limit int, text string) string {
	for at := range text {
		if limit--; limit < 0 {
			return text[:at] + clipped
		}
	}
	return text
}

func unmarked(text string) string { return strings.ReplaceAll(text, clipped, "…") }

// shorten is for a label, whose whole text is a click away.
func shorten(limit int, text string) string {
	return report.Printable(unmarked(clip(limit, text)))
}

// elide shortens a name in its middle, since paths and numbered names differ at their ends.
func elide(limit int, text string) string {
	if runes := []rune(text); len(runes) > limit {
		text = string(runes[:limit/3]) + "…" + string(runes[len(runes)-(limit-limit/3-1):])
	}
	return report.Printable(text)
}

// asBlock writes a JSON text of several lines as YAML would. Any other value stays JSON.
func asBlock(encoded string) string {
	var text string
	if !strings.Contains(encoded, `\n`) || json.Unmarshal([]byte(encoded), &text) != nil || !strings.Contains(strings.TrimSuffix(text, "\n"), "\n") {
		return encoded
	}
	return "|\n" + strings.TrimSuffix(text, "\n")
}

func sentence(text string) string {
	if text = strings.TrimSpace(text); text == "" {
		return ""
	}
	if last, _ := utf8.DecodeLastRuneInString(text); !strings.ContainsRune(".?!"+clipped, last) {
		text += "."
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

func exactly(at time.Time) string { return at.UTC().Format(time.DateTime) + " UTC" }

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
	if s < 0.9995 {
		return fmt.Sprintf("%.3g ms", s*1000)
	}
	return fmt.Sprintf("%.1f s", s)
}
