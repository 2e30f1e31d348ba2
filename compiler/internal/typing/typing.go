// Package typing finds values that YAML silently reads as something other than what was typed.
package typing

import (
	"slices"
	"strings"

	"github.com/saltern/saltern/compiler/diag"
	"github.com/saltern/saltern/compiler/internal/finding"
	"github.com/saltern/saltern/compiler/internal/source"
	"github.com/saltern/saltern/compiler/internal/value"
)

// textKeys are the arguments whose value is meant as text wherever they occur.
var textKeys = []string{"name", "names", "user", "group", "password", "contents", "content", "text", "country", "target", "runas", "shell"}

// commandKeys are the arguments in which a # is more likely meant than a comment.
var commandKeys = []string{"name", "contents", "unless", "onlyif", "password", "content", "text", "repl"}

type checker struct {
	findings []*finding.Finding
	seen     map[value.Value]bool
	// hasEscapes says that the text holds a backslash, which few do.
	hasEscapes bool
}

// Check looks through a parsed document. Messages quote only what the author typed.
func Check(root value.Value, at source.Loc) []*finding.Finding { return CheckChanged(root, nil, at) }

// CheckChanged is Check, but passes over the containers that root shares with clean: a document of the same shape without findings, or nil.
func CheckChanged(root, clean value.Value, at source.Loc) []*finding.Finding {
	c := checker{hasEscapes: at.Text != nil && strings.Contains(at.Text.Text, `\`)}
	c.walk("", root, clean, at)
	return c.findings
}

func childOf(container value.Value, i int) value.Value {
	if container == nil {
		return nil
	}
	return *value.ChildAt(container, i)
}

func (c *checker) walk(key string, v, clean value.Value, at source.Loc) {
	switch v := v.(type) {
	case *value.Dict:
		if v == clean || (v.Shared && c.again(v)) {
			return
		}
		for i, e := range v.Entries() {
			inner, _ := e.Key.(string)
			if mark := v.Mark(i); mark.Key >= 0 {
				c.escape(inner, at.At(mark.Key))
			}
			if key == "pkgs" {
				inner = "version"
			}
			if mark := v.Mark(i); mark.Val >= 0 {
				c.walk(inner, e.Val, childOf(clean, i), at.At(mark.Val))
			}
		}
	case *value.List:
		if v == clean || (v.Shared && c.again(v)) {
			return
		}
		for i, mark := range v.Marks {
			c.walk(key, v.Items[i], childOf(clean, i), at.At(mark.Val))
		}
	case string:
		c.comment(key, v, at)
		c.escape(v, at)
	case int, float64, bool:
		c.scalar(key, v, at)
	}
}

func (c *checker) again(v value.Value) bool {
	if c.seen == nil {
		c.seen = map[value.Value]bool{}
	}
	was := c.seen[v]
	c.seen[v] = true
	return was
}

// rest returns the text from a value's start, as far as a short look needs.
func rest(at source.Loc, length int) string {
	text := at.Text.Text[min(int(at.Offset), len(at.Text.Text)):]
	return text[:min(length, len(text))]
}

func (c *checker) scalar(key string, v value.Value, at source.Loc) {
	typed := rest(at, 64)
	if end := strings.IndexAny(typed, " \t\r\n,]}"); end >= 0 {
		typed = typed[:end]
	}
	if typed == "" || strings.IndexByte("!*&", typed[0]) >= 0 {
		return
	}
	meantAsText := slices.Contains(textKeys, key) || strings.Contains(key, "version") || strings.HasSuffix(key, "release")
	_, isBool := v.(bool)
	var reading string
	switch {
	case strings.Contains(typed, ":"):
		reading = "a number in base 60"
	case !meantAsText:
		return
	case isBool && len(typed) <= len("yes"):
		reading = "a boolean"
	case !isBool && typed != value.Str(v):
		reading = "a number, which is written differently"
	default:
		return
	}
	subject := "the value"
	if key != "" {
		subject = "the value of " + key
	}
	f := finding.New(diag.YAMLType, at.Pos(), "YAML reads %s as %s", subject, reading).WithHint("write it with | yaml_encode, or put the tag in quotes")
	if f.Output = at; at.Literal() && key != "password" {
		f.Message = "YAML reads " + subject + ", " + typed + ", as " + strings.TrimSuffix(reading, ", which is written differently") + ": " + value.Str(v)
		f.Hint = "put it in quotes: '" + typed + "'"
	}
	c.findings = append(c.findings, f)
}

// comment reports " #word" after an unquoted value. A real comment usually has a space after its #.
func (c *checker) comment(key, text string, at source.Loc) {
	after, plain := strings.CutPrefix(rest(at, len(text)+3), text)
	if plain && len(after) == 3 && after[:2] == " #" && after[2] > ' ' && after[2] != '#' &&
		slices.Contains(commandKeys, key) && (strings.Contains(text, " ") || key == "password") {
		c.findings = append(c.findings, finding.New(diag.YAMLComment, at.At(at.Offset+int32(len(text))+1).Pos(),
			"YAML reads the rest of this line as a comment, and drops it from %s", key).
			WithHint("put the whole value in quotes, or a space after the # if it is a comment"))
	}
}
